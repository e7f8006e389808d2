"""The scene's light on the new cloth: the old garment's folds and shadows, without its print or colour."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.geometry import mask_bounds, pixel_grid
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import blurred, grown, mean_near, ramp

FLARE = 22  # levels added before taking ratios, so that noise in dark cloth is not read as folds


@dataclass(frozen=True)
class Shading:
    light: Floats  # the log of the factor on the cloth's colour
    relief: Floats  # its part at the scale of folds, which also bends the print
    plainness: Floats  # 1 where the old surface showed its folds, 0 where it hid them


def _of_surface(image: Pixels, surface: np.ndarray, unit: float, fine: float) -> Floats:
    """Light, relief and plainness of one old surface, stacked."""
    red, green, blue = cv2.split(cv2.log(image.astype(np.float32) + FLARE))
    brightness = 0.3 * red + 0.59 * green + 0.11 * blue
    inner = ~grown(~surface, 0.012 * unit)
    inner = inner if inner.any() else surface
    stride = max(int(inner.sum()) // 3000, 1)
    # Shadow changes brightness a little and hue hardly at all; anything else is dye.
    offs = [field - np.median(field[inner][::stride]) for field in (brightness, red - green, blue - green)]
    tolerance = 0.13 + 0.3 * np.hypot(*(np.median(field[inner][::stride]) for field in (red - green, blue - green)))
    dyed = (offs[0] > 0.42) | (offs[0] < -0.75) | (cv2.magnitude(offs[1], offs[2]) > tolerance)
    steep = cv2.morphologyEx(offs[0], cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.4
    clean = (inner & ~grown(dyed | steep, 0.012 * unit)).astype(np.float32)
    plainness = ramp(mean_near(clean, inner.astype(np.float32), 0.07 * unit), 0.45, 0.8) * ramp(
        clean.sum() / inner.sum(), 0.2, 0.45
    )
    plainness = blurred(plainness, 0.04 * unit)
    broad = mean_near(offs[0], clean, 0.08 * unit)
    detail = blurred((offs[0] - broad) * clean, fine) * plainness
    light = 0.75 * np.clip(broad, -0.45, 0.2) * blurred(plainness, 0.06 * unit) + 0.4 * np.tanh(detail * 3)
    return np.stack([light, blurred(detail, 0.015 * unit), plainness])


def shading(image: Pixels, parts: Labels, surfaces: list[tuple[Part, ...]], unit: float) -> Shading:
    """Each of `surfaces` is a group of parts of one colour."""
    fields = np.zeros((3, *parts.shape), np.float32)
    for group in surfaces:
        surface = where(parts, *group)
        if surface.sum() > 0.03 * unit**2:
            (left, top), (right, bottom) = mask_bounds(surface).astype(int)
            box = np.s_[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3]
            own = _of_surface(image[box], np.ascontiguousarray(surface[box]), unit, fine=0.6)
            np.copyto(fields[:, box[0], box[1]], own, where=grown(surface, 2)[box])
    return Shading(*(blurred(field, 0.4) for field in fields))


@cache
def creases(across: int, along: int) -> Piece:
    """Made-up folds for where the old surface showed none, with about that many each way; 128 is flat."""
    random, size = np.random.default_rng(across), (192, 192)
    waves, strength, wander = (
        cv2.resize(random.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)
        for cells in ((along, across), (4, 4), (4, 4))
    )
    waves = cv2.remap(
        waves, pixel_grid(size) + 9 * wander[..., None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    return Piece((128 + 100 * np.tanh(waves) * ramp(strength, -1.5, 1)).astype(np.uint8))
