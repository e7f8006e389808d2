"""The mannequin clip and garment that `--demo` uses. scripts/make_demo.py renders them."""

from pathlib import Path

CLIP = Path(__file__).with_name("mannequin.mp4")
GARMENT = Path(__file__).with_name("shirt.png")
