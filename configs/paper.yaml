# WildVidFit as the paper gives it. If memory runs out, raise accumulation or set gradient_checkpointing.
task: tryon
base: stable-diffusion-v1-5/stable-diffusion-v1-5
freeze_encoder: true
autoencoder: stabilityai/sd-vae-ft-mse
garment_encoder: facebook/dinov2-large
garment_size: 224
edge_map: true
garment_dropout: 0.1
width: 384
height: 512
steps: 100000
batch_size: 16
learning_rate: 5.0e-5
checkpoint_every: 2000
workers: 8

# The trained model's defaults in wildvidfit-try. Its size follows the width and height above.
sampling:
  steps: 30
  guidance_scale: 2.0
  attention: full
  window: 16
  stride: 8
  mae:
    model: MCG-NJU/videomae-base
    weight: 2000.0
    mask_ratio: 0.7
  similarity:
    model: facebook/dinov2-large
    weight: 1000.0
