# WildVidFit as the paper gives it.
sampling:
  width: 384
  height: 512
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
