"""Hard cuts: changes between two frames that neither motion nor a fade explains."""

import cv2
import numpy as np

from wildvidfit.analysis.flow import flow, grey, pulled
from wildvidfit.arrays import Pixels

SIZE = (96, 96)
SURE, SUDDEN = 0.3, 0.16  # unexplained change that is always a cut; that is one after calm frames
CALM = SUDDEN / 4  # so little change that motion need not explain it


def _change(*pictures: Pixels) -> float:
    """Between two pictures, apart from their brightness and contrast."""
    levels = []
    for picture in pictures:
        mean, deviation = (value.item() for value in cv2.meanStdDev(picture.reshape(len(picture), -1)))
        levels.append((picture - np.float32(mean)) / np.float32(deviation + 6))
    return float(np.abs(levels[0] - levels[1]).mean())


class CutFinder:
    def __init__(self) -> None:
        self._last: Pixels | None = None
        self._usual = SURE / 10

    def starts_shot(self, image: Pixels) -> bool:
        """Call it with each frame in turn."""
        small = cv2.resize(image, (4 * SIZE[0], 4 * SIZE[1]), interpolation=cv2.INTER_NEAREST)
        for _ in range(2):  # halving is far quicker than one resize by area
            small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, small
        if last is None:
            return True
        if (change := _change(last, small)) > CALM:
            change = _change(pulled(last, flow(grey(small), grey(last))), small)
        if change > SURE or (change > SUDDEN and change > 4 * self._usual):
            return True
        self._usual += 0.3 * (change - self._usual)
        return False
