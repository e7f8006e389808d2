# The shipped analyser's last stage: the head, with adapters in the backbone. checkpoints/analyser.md describes it.
task: analyser_tuning
seed: 2
steps: 4500
batch_size: 8
learning_rate: 7e-4
weight_decay: 0.05
max_grad_norm: 5
warmup_steps: 60
schedule: cosine
ema_decay: 0.995
checkpoint_every: 250
workers: 1
