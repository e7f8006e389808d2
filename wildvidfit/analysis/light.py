"""The darkest and lightest that a picture gets: its exposure, tint and haze."""

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Pixels

REDNESS = np.array([0.5, -0.419, -0.081], np.float32)  # video's Cr
BARE_REDNESS = 5  # the least that skin has


def levels(image: Pixels) -> tuple[float, Floats]:
    """The black level, and the RGB of the highlights."""
    step = max(round(np.sqrt(image.size / 3 / 6000)), 1)
    samples = image[::step, ::step].reshape(-1, 3).astype(np.float32)
    brightness = samples.mean(1)
    black, bright = np.percentile(brightness, [0.5, 93])
    return float(black), samples[brightness >= bright].mean(0)


def redness(image: Pixels) -> Floats:
    """0 for grey. Skin of every tone has some."""
    return cv2.transform(image.astype(np.float32), REDNESS[None])
