# The try-on model that ships: the paper's network at a CPU's size, which also takes drape's draft.
# checkpoints/mini/README.md describes its data.
task: tryon
unet:
  block_out_channels: [32, 64, 96]
  down_block_types: [DownBlock2D, DownBlock2D, CrossAttnDownBlock2D]
  up_block_types: [CrossAttnUpBlock2D, CrossAttnUpBlock2D, UpBlock2D]
  layers_per_block: 1
  attention_head_dim: 2
  cross_attention_dim: 64
  norm_num_groups: 8
prediction: sample
low_noise_bias: 1.5
draft: true
draft_dropout: 0.5
draft_weight: 8
edge_dropout: 0.12
autoencoder: tiny-autoencoder
garment_encoder: facebook/dinov2-small
garment_size: 70
width: 160
height: 224
augment:
  bend: 0.5
variants: 2
steps: 10000
batch_size: 16
optimizer: muon
learning_rate: 2.0e-3
weight_decay: 0.1
warmup_steps: 60
schedule: cosine
ema_decay: 0.995
checkpoint_every: 500

sampling:
  draft: true
  keep_detail: true
  light: 0.5  # the model is often wrong, so half of its light is nearer the truth than all of it
  steps: 2
  strength: 0.5
  guidance_scale: 1.0
  attention: none  # across frames it changes this model's light by almost nothing
  stride: 16
  cache_condition: true
  precision: fastest
  mae:
    model: mini-videomae
    weight: 0
  similarity:
    model: facebook/dinov2-small
    weight: 0
    size: 56
  guidance:
    max_drop: 0.1
    chunk: 8
