"""The darkest and lightest that a picture gets: its exposure, tint and haze."""

import numpy as np

from wildvidfit.arrays import Floats, Pixels


def levels(image: Pixels) -> tuple[float, Floats]:
    """The black level, and the RGB of the highlights."""
    step = max(round(np.sqrt(image.size / 3 / 6000)), 1)
    samples = image[::step, ::step].reshape(-1, 3).astype(np.float32)
    brightness = samples.mean(1)
    black, bright = np.percentile(brightness, [0.5, 93])
    return float(black), samples[brightness >= bright].mean(0)
