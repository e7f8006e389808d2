"""Collars and hoods: cloth that stands round the neck, where the old top may have had none."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, profile
from wildvidfit.engines.drape.fit import Fit
from wildvidfit.engines.drape.pattern import Pattern

HEIGHTS = [0, 0.02, 0.085, 0.125, 0.2, 0.35, 0.5]  # torso lengths below its top
FROM_SPINE = [0, 0.3, 0.6, 0.9, 1.4, 1.9]  # radians round the trunk


@dataclass(frozen=True)
class Shape:
    """In torso lengths: how far it stands off the neck at each of HEIGHTS, and how low it hangs at FROM_SPINE."""

    beside: list[float]
    behind: list[float]
    fall: list[float]


BEFORE = [-0.01, 0, 0.01, 0.015, 0.02, -0.2, -0.2]  # under the chin, both lie flat
COLLAR = Shape(
    [0.008, 0.022, 0.05, 0.13, 0.2, -0.2, -0.2],
    [0.005, 0.015, 0.04, 0.05, 0.06, -0.2, -0.2],
    [0.1, 0.098, 0.093, 0.085, 0.075, 0],
)
HOOD = Shape(
    [0.04, 0.09, 0.14, 0.15, 0.2, -0.2, -0.2],
    [0.04, 0.09, 0.15, 0.17, 0.19, 0.17, 0.08],
    [0.5, 0.46, 0.34, 0.2, 0.14, 0],
)


def collar_outline(canvas: Canvas, pattern: Pattern, fit: Fit) -> Mask:
    """The whole ring, with no opening yet."""
    form, wearer, outline = canvas.form, canvas.wearer, np.zeros_like(canvas.in_front)
    if pattern.has_collar:
        shape, sine = HOOD if pattern.has_hood else COLLAR, float(np.sin(form.pose.facing))
        box = around((form.down > fit.collar) & (form.down < fit.collar + HEIGHTS[-1]), 0)
        down, aside = form.down[box] - np.float32(fit.collar), form.aside[box] - np.float32(wearer.neck)
        left, right = (
            profile(down, HEIGHTS, (1 - sine**2) * np.array(shape.beside) + sine**2 * np.array(turned)) + wearer.throat
            for turned in ((shape.behind, BEFORE) if sine > 0 else (BEFORE, shape.behind))
        )
        outline[box] = (down > 0) & (down < HEIGHTS[-1]) & (aside > -left) & (aside < right)
        outline &= ~canvas.has(Part.ARMS)
    return outline


def shade_under_collar(canvas: Canvas, pattern: Pattern, fit: Fit, cloth: Mask, across: Floats) -> None:
    """The photo shows its edge in front. At the back, only its shadow does."""
    form = canvas.form
    if pattern.has_collar and np.cos(form.pose.facing) < 0.5:
        box = around(cloth & (form.down < fit.collar + HEIGHTS[-1]), 0.05 * canvas.unit)
        from_spine = np.arccos(-np.cos(form.round_trunk(across[box])))
        fall = profile(from_spine, FROM_SPINE, (HOOD if pattern.has_hood else COLLAR).fall)
        hanging = cloth[box] & (form.down[box] < fit.collar + fall) & (fall > 0.03)
        strength = float(np.interp(np.cos(form.pose.facing), [0, 0.5], [0.4, 0]))
        canvas.window(box).cast_shadow(hanging, cloth[box] & ~hanging, strength)
