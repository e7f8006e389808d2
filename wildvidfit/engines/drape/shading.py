"""The scene's light on the new cloth: the old garment's folds and shadows, without its print or colour."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import median_filter

from wildvidfit.analysis.body import Groups, Part, where
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import around, blurred, grown, mean_near, ramp
from wildvidfit.engines.drape.form import Form

FLARE = 22  # levels added before taking ratios, so that noise in dark cloth is not read as folds
FAINT = 0.015  # a line of less light than this is noise
FRONT, STRIPS = 0.25, 48  # torso lengths to each side of the spine, and the strips that a placket is sought in


@dataclass(frozen=True)
class Shading:
    light: Floats  # the log of the factor on the cloth's colour
    relief: Floats  # its part at the scale of folds, which also bends the print
    plainness: Floats  # 1 where the old surface showed its folds, 0 where it hid them


def _dyed(colours: Floats, usual: Floats, lightness: Floats) -> Mask:
    """Shadow changes lightness a little and hue hardly at all; anything else is dye."""
    hue = (usual + FLARE) / np.linalg.norm(usual + FLARE)
    shaded = (usual + 4) / np.linalg.norm(usual + 4)  # shadow dims the dye, and not the flare
    astray = cv2.transform(colours - usual.astype(np.float32), np.eye(3) - np.outer(shaded, shaded))
    tolerance = (0.06 + 0.16 * np.ptp(hue)) * np.linalg.norm(usual + FLARE) + 2
    off_hue = cv2.transform(np.square(astray), np.ones((1, 3))) > tolerance**2
    steepest = np.interp(usual.mean(), [90, 210], [0.65, 0.15])  # dark cloth has deep creases; light cloth fills them
    steep = cv2.morphologyEx(lightness, cv2.MORPH_GRADIENT, np.ones((3, 3))) > steepest
    return off_hue | steep | (lightness > 0.42) | (lightness < -0.75)


def _of_surface(image: Pixels, surface: Mask, unit: float) -> tuple[Floats, Floats, Floats]:
    """Light, relief and plainness of one old surface."""
    colours, inner = image.astype(np.float32), ~grown(~surface, 0.012 * unit)
    inner = inner if inner.any() else surface
    usual = np.median(colours[::3, ::3][inner[::3, ::3]] if inner[::3, ::3].any() else colours[inner], axis=0)
    usual_grey = float(usual @ (0.299, 0.587, 0.114)) + FLARE
    lightness = cv2.log((cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY) + FLARE) / usual_grey)
    clean = (inner & ~grown(_dyed(colours, usual, lightness), 0.012 * unit)).astype(np.float32)
    plainness = ramp(mean_near(clean, inner.astype(np.float32), 0.07 * unit), 0.4, 0.75)
    plainness = blurred(plainness, 0.03 * unit) * ramp(cv2.countNonZero(clean) / np.count_nonzero(inner), 0.2, 0.45)
    broad = mean_near(lightness, clean, 0.08 * unit)
    # The darker the old cloth, the more of its detail is the camera's noise.
    fine, gain = (
        float(np.interp(usual_grey - FLARE, [25, 110], ends)) for ends in ([0.7 + 0.006 * unit, 0.6], [2.6, 4.4])
    )
    detail = blurred((lightness - broad) * clean, fine) * plainness
    light = 0.8 * np.clip(broad, -0.45, 0.2) * blurred(plainness, 0.06 * unit) + 0.4 * np.tanh(detail * gain)
    return light, blurred(detail, 0.015 * unit), plainness


def _take_out_placket(light: Floats, top: Mask, form: Form) -> None:
    """A line that runs straight down the whole front is a zip or a placket, and no fold."""
    front = top & (abs(form.aside) < FRONT) & (form.down > 0.05)
    if not front.any():
        return
    strips = (form.aside[front] + FRONT) * np.float32(STRIPS / (2 * FRONT))
    counts, sums = (np.bincount(strips.astype(int), weights, STRIPS + 1) for weights in (None, light[front]))
    means = sums / (counts + 0.1 * counts.max())
    lines = means - median_filter(means, STRIPS // 4, mode="nearest")
    lines -= lines.clip(-FAINT, FAINT)
    light[front] -= np.interp(strips, np.arange(len(lines)) + 0.5, lines)


def shading(image: Pixels, parts: Labels, form: Form, groups: Groups) -> Shading:
    fields, unit = np.zeros((3, *parts.shape), np.float32), form.unit
    for group in groups:
        surface = where(parts, *group)
        if np.count_nonzero(surface) > 0.03 * unit**2:
            box = around(surface, 0)
            own = _of_surface(image[box], np.ascontiguousarray(surface[box]), unit)
            covered = grown(surface[box], 2)
            for field, values in zip(fields, own, strict=True):
                np.copyto(field[box], values, where=covered)
    _take_out_placket(fields[0], where(parts, Part.TOP, Part.DRESS), form)
    return Shading(*fields)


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


def made_up_light(folds: Floats, across: Floats, light_side: float) -> Floats:
    """The log of the light on round cloth: `folds` from `creases`, and a side that is turned to the lamp."""
    return (folds - 128) * np.float32(0.0012) + across.clip(-1, 1) * np.float32(0.11 * light_side)


def shadow_of(region: Mask, length: float) -> Floats:
    """0 to 1. It falls that many pixels, and spreads as far."""
    fall = max(round(length), 1)
    return blurred(cv2.copyMakeBorder(region.view(np.uint8), fall, 0, 0, 0, cv2.BORDER_CONSTANT)[:-fall], length)
