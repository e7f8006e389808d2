# The shipped analyser's second stage: new scenes, from the first stage's weights.
extends: analyser
start_from: runs/analyser/analyser.safetensors
seed: 1
scenes: 8000
steps: 5000
learning_rate: 1e-3
