# KeyTailor on Wan's small text-to-video model, for one GPU. It has never run on those weights.
extends: keytailor
base: Wan-AI/Wan2.1-T2V-1.3B-Diffusers
width: 480
height: 640
shift: 3

sampling:
  offload: false
