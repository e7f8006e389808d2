# The tiny autoencoder that ships, distilled from Stable Diffusion's. --data takes any folders of photos.
task: autoencoder
teacher: stabilityai/sd-vae-ft-mse
channels: 32
blocks: [1, 1, 2, 2]
pictures: 440
picture_size: 192
crop_size: 96
steps: 7000
batch_size: 4
optimizer: muon
learning_rate: 1.2e-3
max_grad_norm: 0.5
warmup_steps: 50
schedule: cosine
ema_decay: 0.995
checkpoint_every: 1000
