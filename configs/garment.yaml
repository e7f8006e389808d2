# The garment cutter that ships. checkpoints/garment.md describes its data.
task: garment
steps: 8000
batch_size: 8
learning_rate: 2e-3
weight_decay: 0.05
max_grad_norm: 5
warmup_steps: 150
schedule: cosine
checkpoint_every: 250
