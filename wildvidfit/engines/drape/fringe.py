"""Blur and compression tinge the scenery beside the old garment. Covering that fringe would fatten the new one."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part, where
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import ramp


def wash_fringe(old: Pixels, parts: Labels, new: Floats, fringe: Mask, nearness: Floats, reach: float) -> Mask:
    """A pixel of `fringe` that leans towards the old cloth's colour takes that of the scenery `reach` further out.

    `nearness` rises towards the cloth. It changes `new`, and tells where.
    """
    washed, (height, width) = np.zeros_like(fringe), fringe.shape
    if (points := cv2.findNonZero(fringe.view(np.uint8))) is None:
        return washed
    columns, rows = points.reshape(-1, 2).T

    def moved(x: Floats | int, y: Floats | int) -> tuple[np.ndarray, np.ndarray]:
        return (rows + y + 0.5).astype(int).clip(0, height - 1), (columns + x + 0.5).astype(int).clip(0, width - 1)

    x, y = nearness[moved(1, 0)] - nearness[moved(-1, 0)], nearness[moved(0, 1)] - nearness[moved(0, -1)]
    step = reach / (np.hypot(x, y) + 1e-6)
    inner, outer = moved(step * x, step * y), moved(-step * x, -step * y)
    scenery = old[outer].astype(np.float32)
    seen, cloth = old[rows, columns] - scenery, old[inner] - scenery
    share = ramp((seen * cloth).sum(1) / (np.square(cloth).sum(1) + 100), 0.02, 0.12)
    # In clutter, what lies further out says nothing of what lay here, and a fringe does not show.
    share *= ramp(abs(old[moved(-1.6 * step * x, -1.6 * step * y)] - scenery).max(1), 30, 15)
    share *= where(parts[inner], *CLOTHES) & where(parts[outer], Part.BACKGROUND)
    new[rows, columns] -= share[:, None] * seen
    washed[rows, columns] = share > 0
    return washed
