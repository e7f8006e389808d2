# KeyTailor at a size that a CPU can train, with its autoencoder and base transformer from scratch. It proves data
# and code; it is far too small to dress people well.
task: keytailor
width: 48
height: 64
frames: 9
variants: 2
autoencoder:
  steps: 2000
  batch_size: 4
  optimizer: muon
  learning_rate: 3.0e-3
  warmup_steps: 30
  schedule: cosine
  checkpoint_every: 500
transformer:
  steps: 500
  batch_size: 8
  optimizer: muon
  learning_rate: 3.0e-3
  warmup_steps: 30
  schedule: cosine
  checkpoint_every: 250
design:
  rank: 24
  guider_channels: [8, 16, 32, 32]
  distiller_channels: 32
  garment_patch: 2
shift: 2
steps: 900
batch_size: 8
optimizer: muon
learning_rate: 4.0e-3
warmup_steps: 30
schedule: cosine
precision: fp32
checkpoint_every: 300
