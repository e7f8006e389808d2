"""Telling blurred pictures and repeats."""

import cv2
import numpy as np
from skimage.measure import blur_effect

from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.geometry import View, bounds
from wildvidfit.arrays import Pixels

JUDGED_TORSO = 80  # pixels: blur is judged at one size of person, whatever the picture's
BLURRED = 0.52  # sharp photos and frames score 0.27 to 0.47; with a blur of 2 pixels at that size, 0.53 and more
THUMBNAIL = (18, 24)
ALIKE = 4.0  # root mean square difference of two thumbnails, in levels


def blur(image: Pixels, pose: Pose) -> float:
    """From 0 for sharp to 1, over the head and torso, in the worse direction. A soft backdrop does not count."""
    box = np.clip(
        bounds(pose.chest[None], 0) + pose.torso_length * np.array([[-0.5, -0.9], [0.5, 0.7]]), 0, image.shape[1::-1]
    )
    patch = View.of(box, min(1, JUDGED_TORSO / pose.torso_length), 8).cut(image)
    return float(np.nan_to_num(blur_effect(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)), nan=1))


def thumbnail(image: Pixels) -> Pixels:
    return cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA)


class Repeats:
    """Remembers thumbnails, and finds one that is nearly the same as another."""

    def __init__(self) -> None:
        self._seen: list[tuple[Pixels, str]] = []
        self._coarse = np.empty((16, 36), np.float32)  # never further apart than the thumbnails, so a quick sieve

    def earlier(self, small: Pixels, name: str) -> str | None:
        """The name of an earlier picture that this repeats. If there is none, this one is remembered."""
        values, count = small.astype(np.float32), len(self._seen)
        coarse = cv2.resize(values, (3, 4), interpolation=cv2.INTER_AREA).ravel()
        for index in np.flatnonzero(np.square(self._coarse[:count] - coarse).mean(1) < ALIKE**2):
            if np.square(self._seen[index][0] - values).mean() < ALIKE**2:
                return self._seen[index][1]
        if count == len(self._coarse):
            self._coarse = np.vstack([self._coarse] * 2)
        self._coarse[count] = coarse
        self._seen.append((small, name))
        return None
