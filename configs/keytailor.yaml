# KeyTailor as in its paper, on video pairs from wildvidfit-prepare --clips. It has never run on Wan's weights. The
# paper dresses first frames with a diffusion model: for that, set first_frame and first_frame_rank.
task: keytailor
base: Wan-AI/Wan2.1-I2V-14B-720P-Diffusers
width: 816
height: 1088
frames: 81
shift: 5
steps: 14500
batch_size: 1
optimizer: adamw
learning_rate: 1.0e-4
gradient_checkpointing: true
checkpoint_every: 500
workers: 2

sampling:
  steps: 25
  offload: true
