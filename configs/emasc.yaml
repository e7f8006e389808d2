# Adds mask-aware skip connections to a try-on model's autoencoder. Name the model: model=runs/paper.
task: emasc
width: 384
height: 512
steps: 40000
batch_size: 16
accumulation: 4
learning_rate: 1.0e-4
warmup_steps: 100
checkpoint_every: 2000
workers: 4
