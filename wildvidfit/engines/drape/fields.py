"""Small operations on masks and pictures."""

from itertools import pairwise

import cv2
import numpy as np

from wildvidfit.analysis.geometry import mask_bounds
from wildvidfit.arrays import Floats, Mask

Box = tuple[slice, slice]
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def within(corners: Floats, shape: tuple[int, ...]) -> Box:
    """The rows and columns of a picture between two corners: never none."""
    (left, top), (right, bottom) = corners.astype(int).tolist()
    left, top = max(min(left, shape[1] - 2), 0), max(min(top, shape[0] - 2), 0)
    return slice(top, max(bottom, top + 2)), slice(left, max(right, left + 2))


def around(mask: Mask, margin: float) -> Box:
    """The rows and columns that hold a mask, so that work can stop there."""
    return within(mask_bounds(mask) + np.array([[-1], [1]]) * (margin + 3), mask.shape)


def blurred(field: np.ndarray, sigma: float) -> Floats:
    field = field.astype(np.float32, copy=False)
    if sigma < 2.5:
        return cv2.GaussianBlur(field, (2 * round(2.2 * sigma + 0.51) + 1,) * 2, max(sigma, 0.3))
    box = (2 * round(sigma * 1.22 - 0.5) + 1,) * 2  # two boxes are near enough, and cost the same at any size
    return cv2.blur(cv2.blur(field, box), box)


def mean_near(field: Floats, weights: Floats, sigma: float) -> Floats:
    """The weighted mean round each pixel."""
    return blurred(field * weights, sigma) / (blurred(weights, sigma) + 1e-6)


def depth(mask: Mask) -> Floats:
    """Each pixel's distance from the nearest one outside the mask."""
    return np.minimum(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3), 1e4)


def grown(mask: Mask, radius: float) -> Mask:
    """By an octagon: a square, then a diamond. It is near enough to a disc, and many times faster."""
    steps = max(round(radius), 1)
    square = round(0.41 * steps)
    wider = cv2.dilate(mask.view(np.uint8), np.ones((2 * square + 1,) * 2, np.uint8))
    return cv2.dilate(wider, CROSS, iterations=steps - square).view(bool)


def closed(mask: Mask, radius: float) -> Mask:
    """With every gap filled that a disc of that radius does not fit in."""
    return ~grown(~grown(mask, radius), radius)


def touching(mask: Mask, seeds: Mask) -> Mask:
    """Those pieces of a mask that hold a seed."""
    count, pieces = cv2.connectedComponents(mask.view(np.uint8))
    seeded = np.zeros(count, bool)
    seeded[pieces[seeds & mask]] = True
    return seeded.take(pieces)


def adjoining(mask: Mask, seeds: Mask, reach: float = 1) -> Mask:
    """Those pieces of a mask that have a seed within reach."""
    return mask & touching(grown(mask, reach), seeds)


def adrift(mask: Mask, moorings: Mask, reach: float = 1) -> Mask:
    """Those pieces of a mask that have no mooring within reach."""
    return mask & ~adjoining(mask, moorings, reach)


def filled_across(mask: Mask) -> Mask:
    """Each row, from its first pixel of the mask to its last."""
    columns, mirrored = np.arange(mask.shape[1], dtype=np.int16), cv2.flip(mask.view(np.uint8), 1).view(bool)
    first, from_end = (each.argmax(1).astype(np.int16)[:, None] for each in (mask, mirrored))
    return (columns >= first) & (
        columns < np.where(mask.any(1, keepdims=True), len(columns) - from_end, 0).astype(np.int16)
    )


def bridged_down(mask: Mask, gap: float) -> Mask:
    """With each column's gaps of up to that length filled."""
    upright = np.ones((2 * round(gap / 2) + 1, 1), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, upright).view(bool)


def chosen(condition: Mask, first: Floats, second: Floats) -> Floats:
    """As `np.where`, in a fifth of the time."""
    return cv2.copyTo(first, condition.view(np.uint8), second.copy())


def rounded(mask: Mask, sigma: float) -> Mask:
    return blurred(mask, sigma) > 0.5


def joined(drawn: Mask, real: Mask, reach: float) -> Mask:
    """A drawn limb and the real one that it meets, with the step between their outlines drawn out into a taper."""
    whole = blurred(drawn | real, 0.13 * reach)
    tapered = (blurred(real, 0.45 * reach) > 0.015) & ~grown(real, 0.04 * reach) & (whole < 0.8)
    return (whole > 0.5) & (~tapered | (blurred(whole > 0.5, 0.25 * reach) > 0.56))


def ramp(values: Floats, start: float, end: float) -> Floats:
    """0 at `start`, 1 at `end`, and level beyond them."""
    return ((values - np.float32(start)) * np.float32(1 / (end - start))).clip(0, 1)


def profile(values: Floats, knots: list[float] | Floats, heights: list[float] | Floats) -> Floats:
    """A piecewise linear function of a field."""
    result = np.full(values.shape, heights[0], np.float32)
    for (start, low), (end, high) in pairwise(zip(map(float, knots), map(float, heights), strict=True)):
        if rise := high - low:
            end = max(end, start + 1e-3)
            slope = rise / (end - start)
            cv2.addWeighted(values.clip(start, end), slope, result, 1, -slope * start, result, cv2.CV_32F)
    return result


def spread(image: np.ndarray, known: Mask) -> Floats:
    """The picture with the known pixels' colours diffused into the rest (push-pull)."""
    colours = cv2.cvtColor(image.astype(np.float32, copy=False), cv2.COLOR_RGB2RGBA)  # the fourth channel is 1
    levels = [cv2.copyTo(colours, known.view(np.uint8))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels.pop()
    filled /= filled[..., -1:] + 1e-9
    for level in reversed(levels):
        doubt = np.maximum(0.25 - level[..., -1], 0)
        total = level + cv2.resize(filled, level.shape[1::-1]) * cv2.merge([doubt] * 4)
        filled = total / cv2.merge([level[..., -1] + doubt] * 4)
    return cv2.cvtColor(filled, cv2.COLOR_RGBA2RGB)
