"""Dyeing a picture at random."""

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Pixels


def random_dye(random: np.random.Generator) -> Floats:
    """A 3x4 map of colours. It moves black and white too, which a turn of hue would leave as they are."""
    contrast = random.uniform(0.3, 0.8, 3)
    return np.c_[np.eye(3)[random.permutation(3)] * contrast[:, None], random.uniform(0, 255 * (1 - contrast))]


def dyed(image: Pixels, dye: Floats, alpha: Floats) -> Pixels:
    return cv2.blendLinear(cv2.transform(image, dye), image, alpha, 1 - alpha)
