# The analyser on DINOv2-large: too slow to ship, but it can teach analyser_pupil. It needs a GPU.
extends: analyser_tuning
backbone: large
adapted_blocks: 20
seed: 3
batch_size: 16
learning_rate: 7e-4
checkpoint_every: 1000
workers: 8
