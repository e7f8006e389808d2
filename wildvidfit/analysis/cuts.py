"""Hard cuts: changes between two frames that neither motion nor a fade explains."""

import cv2
import numpy as np

from wildvidfit.analysis.flow import flow, grey, pulled
from wildvidfit.arrays import Pixels

SIZE = (96, 96)
SURE, SUDDEN = 0.3, 0.16  # unexplained change that is always a cut; that is one after calm frames


class CutFinder:
    def __init__(self) -> None:
        self._last: Pixels | None = None
        self._usual = SURE / 10

    def starts_shot(self, image: Pixels) -> bool:
        """Call it with each frame in turn."""
        step = max(min(image.shape[:2]) // (3 * SIZE[0]), 1)
        small = cv2.resize(image[::step, ::step], SIZE, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, small
        if last is None:
            return True
        moved = pulled(last, flow(grey(small), grey(last)))
        first, second = ((picture - picture.mean()) / (picture.std() + 6) for picture in (moved, small))
        change = float(np.abs(first - second).mean())
        if change > SURE or (change > SUDDEN and change > 4 * self._usual):
            return True
        self._usual += 0.3 * (change - self._usual)
        return False
