"""Windows of a given shape on a picture."""

import numpy as np

from wildvidfit.arrays import Floats


def window(box: Floats, aspect: float, size: tuple[int, int], may_overhang: bool) -> Floats:
    """The box widened to an aspect (width over height), and slid inside a picture of this size.

    If it cannot fit, it either overhangs the picture or shrinks.
    """
    height = max(box[1, 1] - box[0, 1], (box[1, 0] - box[0, 0]) / aspect, 1)
    height = height if may_overhang else min(height, size[1], size[0] / aspect)
    sides = np.array([aspect * height, height])
    spare = np.array(size) - sides
    corner = np.where(spare < 0, spare / 2, np.clip(box.mean(0) - sides / 2, 0, np.maximum(spare, 0)))
    return np.array([corner, corner + sides])
