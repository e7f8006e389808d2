"""Blur and compression tinge the scenery beside the old garment. Covering that fringe would fatten the new one."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part, where
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import ramp


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)


def wash_fringe(old: Pixels, parts: Labels, new: Floats, fringe: Mask, nearness: Floats, reach: float) -> Mask:
    """Each pixel of `fringe` is a mix of the old cloth and the scenery, each `reach` away. The cloth's share goes.

    `nearness` rises towards the cloth. It changes `new`, and tells where.
    """
    washed, width = np.zeros_like(fringe), fringe.shape[1]
    rows, columns = np.divmod(np.flatnonzero(fringe), width)
    x, y = (cv2.Sobel(nearness, -1, across, 1 - across, ksize=1)[fringe] for across in (1, 0))
    # From the cloth, through the pixel, to the scenery and further into it.
    steps = np.array([[1], [0], [-1], [-1.4]], np.float32) * reach / (np.hypot(x, y) + 1e-6)
    places = np.ravel_multi_index(
        ((rows + steps * y + 0.5).astype(int), (columns + steps * x + 0.5).astype(int)), fringe.shape, mode="clip"
    )
    inner, seen, scenery, further = old.reshape(-1, 3).take(places, 0).astype(np.float32)
    tinge, cloth, clutter = seen - scenery, inner - scenery, further - scenery
    mixed = _dot(tinge, cloth) / (_dot(cloth, cloth) + 100)
    # A dark line of the scenery can pass for a tinge, so less is believed further out.
    share = np.minimum(mixed, 3 * nearness[fringe]) / np.maximum(mixed, 0.05)
    # In clutter, what lies further out says nothing of what lay here, and a fringe does not show.
    share *= ramp(np.sqrt(_dot(clutter, clutter)), 45, 22)
    share *= where(parts.take(places[0]), *CLOTHES) & where(parts.take(places[2]), Part.BACKGROUND, Part.ARMS)
    washed[fringe] = tinged = share > 0.2
    new[washed] = (seen - share[:, None] * tinge)[tinged]
    return washed
