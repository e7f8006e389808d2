# Fine-tunes CatVTON on your own pairs. The result keeps CatVTON's non-commercial licence.
task: catvton_lora
model: catvton
rank: 16
garment_dropout: 0.1
width: 384
height: 512
steps: 2000
batch_size: 8
accumulation: 4
gradient_checkpointing: true
learning_rate: 1.0e-4
warmup_steps: 100
checkpoint_every: 250
workers: 2
