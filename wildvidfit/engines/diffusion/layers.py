"""Laying patches on crops, and on each other."""

from dataclasses import replace

import numpy as np

from wildvidfit.arrays import Floats, Pixels
from wildvidfit.engines.base import Crop, Patch


def over(below: Pixels, above: Pixels, alpha: Floats) -> Pixels:
    return np.rint(below + alpha[..., None] * (above.astype(np.float32) - below)).astype(np.uint8)


def wearing(crop: Crop, patch: Patch) -> Crop:
    return replace(crop, image=over(crop.image, patch.image, patch.alpha))


def stacked(top: Patch, under: Patch) -> Patch:
    """One patch that does what the two do in turn."""
    alpha = top.alpha + under.alpha * (1 - top.alpha)
    return Patch(over(under.image, top.image, top.alpha / np.maximum(alpha, 1e-6)), alpha)
