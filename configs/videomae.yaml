# The small VideoMAE that ships, for reconstruction guidance. It learns from the people of any prepared set.
task: videomae
network:
  image_size: 48
  patch_size: 8
  num_frames: 8
  tubelet_size: 2
  hidden_size: 96
  num_hidden_layers: 1
  num_attention_heads: 3
  intermediate_size: 192
  decoder_hidden_size: 96
  decoder_num_hidden_layers: 2
  decoder_num_attention_heads: 3
  decoder_intermediate_size: 192
  norm_pix_loss: false
  use_mean_pooling: false
steps: 2000
batch_size: 8
optimizer: muon
learning_rate: 4.0e-3
warmup_steps: 50
schedule: cosine
checkpoint_every: 500
