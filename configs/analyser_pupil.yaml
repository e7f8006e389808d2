# A wider, steadier analyser for a GPU to train. Give it teacher=FILE. checkpoints/analyser.md describes it.
extends: analyser_tuning
adapted_blocks: 12
rank: 48
steadiness: 1
seed: 4
batch_size: 16
learning_rate: 7e-4
ema_decay: 0.998
checkpoint_every: 1000
workers: 14
