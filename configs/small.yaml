# The paper's network at a size that a CPU can train, every layer from scratch. It proves data and code; it is
# far too small to dress people well.
task: tryon
unet:
  block_out_channels: [32, 64, 64, 64]
  down_block_types: [DownBlock2D, CrossAttnDownBlock2D, CrossAttnDownBlock2D, DownBlock2D]
  up_block_types: [UpBlock2D, CrossAttnUpBlock2D, CrossAttnUpBlock2D, UpBlock2D]
  layers_per_block: 1
  attention_head_dim: 2
  cross_attention_dim: 64
  norm_num_groups: 8
prediction: v_prediction
autoencoder: tiny-autoencoder
garment_encoder: facebook/dinov2-small
garment_size: 84
width: 96
height: 128
augment:
  recolour: 0.9
variants: 64
steps: 2000
batch_size: 8
optimizer: muon
learning_rate: 1.5e-3
warmup_steps: 100
schedule: cosine
ema_decay: 0.99
checkpoint_every: 500

sampling:
  steps: 10
  guidance_scale: 1.5
  attention: anchor
  mae:
    weight: 0
  similarity:
    model: facebook/dinov2-small
    weight: 0
