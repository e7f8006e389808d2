# The small VideoMAE that ships, for reconstruction guidance. It learns from the people of any prepared set.
task: videomae
network:
  image_size: 36
  patch_size: 6
  num_frames: 8
  tubelet_size: 1
  hidden_size: 128
  num_hidden_layers: 1
  num_attention_heads: 4
  intermediate_size: 256
  decoder_hidden_size: 128
  decoder_num_hidden_layers: 2
  decoder_num_attention_heads: 4
  decoder_intermediate_size: 256
  norm_pix_loss: false
  use_mean_pooling: false
speed: 0.005
flicker: 5
steps: 12000
batch_size: 8
optimizer: muon
learning_rate: 4.0e-3
warmup_steps: 50
schedule: cosine
checkpoint_every: 500
