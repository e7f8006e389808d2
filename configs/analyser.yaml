# The person analyser that ships. checkpoints/analyser.md describes its data.
task: analyser
scenes: 10000
steps: 9000
batch_size: 8
learning_rate: 1.5e-3
weight_decay: 0.05
max_grad_norm: 5
warmup_steps: 200
schedule: cosine
ema_decay: 0.995
checkpoint_every: 500
