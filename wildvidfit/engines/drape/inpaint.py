"""Scenery that no frame shows, guessed from what lies round it."""

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.fields import blurred, grown, ramp, spread

ALIKE, UNLIKE = 18, 50  # levels between the two sides of a gap
GRAIN = 16  # levels; detail that is any stronger is a thing, which a mirror would repeat


def _sides(known: Mask) -> tuple[Floats, Floats]:
    """The nearest known column to the left and to the right of each pixel; one beyond the picture if there is none."""
    width = known.shape[1]
    columns = np.arange(width, dtype=np.float32)
    left = np.maximum.accumulate(np.where(known, columns, np.float32(-1)), 1)
    return left, np.minimum.accumulate(np.where(known, columns, np.float32(width))[:, ::-1], 1)[:, ::-1].copy()


def inpainted(image: Floats, known: Mask, unit: float) -> Floats:
    """Floors, steps and skirting run on level behind a standing person, so a row whose two sides agree is joined up.
    Elsewhere colours diffuse. Either way, the grain beside the gap is mirrored into it."""
    smooth, (left, right) = spread(image, known), _sides(known)
    rows, columns = np.indices(known.shape, np.float32)

    def at(field: Floats, places: Floats) -> Floats:
        return cv2.remap(field, places, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)

    run = max(round(0.04 * unit), 1)
    level = cv2.blur(smooth, (2 * run + 1, 1))
    before, after = at(level, left - run), at(level, right + run)
    share = (columns - left) / np.maximum(right - left, 1)
    apart = np.maximum.reduce(cv2.split(cv2.absdiff(before, after)))
    sure = blurred(ramp(apart, UNLIKE, ALIKE) * ((left >= 0) & (right < known.shape[1])), 0.015 * unit)
    joined = cv2.blendLinear(cv2.blendLinear(after, before, share, 1 - share), smooth, sure, 1 - sure)
    clear = ~grown(~known, 0.02 * unit)  # of the person's own blur, which would draw their old outline
    detail = cv2.copyTo(smooth - blurred(smooth, 0.01 * unit), clear.view(np.uint8))
    detail *= abs(detail) < 2 * GRAIN
    from_left = (right == known.shape[1]) | ((share < 0.5) & (left >= 0))
    joined += at(detail, 2 * np.where(from_left, left, right) - columns).clip(-GRAIN, GRAIN)
    return cv2.copyTo(image, known.view(np.uint8), joined)
