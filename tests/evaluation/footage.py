"""Clips whose motion, light and garment are known exactly."""

import cv2
import numpy as np
from PIL import Image

from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source

HEIGHT, WIDTH = 96, 80


def texture(seed=0, width=WIDTH):
    """Smooth enough for optical flow, with room to be made lighter or darker."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(HEIGHT, width, 3)), None, 2)
    return np.clip(128 + 25 * noise / noise.std(), 50, 205).astype(np.uint8)


def panning(count, seed=0, speed=2):
    wide = texture(seed, WIDTH + speed * count)
    return [wide[:, speed * index :][:, :WIDTH].copy() for index in range(count)]


def lit(frames, levels):
    return [(frame.astype(int) + level).astype(np.uint8) for frame, level in zip(frames, levels, strict=True)]


def garment_mask():
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[20:76, 20:60] = 255
    return mask


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        source = open_source(content)
        with open_sink(source, path) as sink:
            for frame in source.frames():
                sink.write(frame, frame.image)
    else:
        Image.fromarray(content).save(path)
    return path
