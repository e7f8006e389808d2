"""Where a limb lies inside its old sleeve or trouser leg. Joints are guessed roughly; the cloth's outline is seen."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.analysis.geometry import convex_hull
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.fields import around, grown
from wildvidfit.engines.drape.form import Limb

RINGS = 16  # from the first joint to the last
EASE = 0.012  # torso lengths between close cloth and the skin
TAPER = 0.17  # torso lengths


@dataclass(frozen=True)
class Leeway:
    """How far the outline may overrule the pose."""

    shift: float  # torso lengths
    thinnest: float  # against the usual radius
    thickest: float


ARM, LEG = Leeway(0.09, 0.8, 1), Leeway(0.3, 0.9, 1.17)


def _at_each_pixel(by_ring: Floats, along: Floats) -> Floats:
    table = np.interp(np.arange(256) * (RINGS / 255) - 0.5, np.arange(RINGS), by_ring).astype(np.float32)
    return cv2.LUT(cv2.convertScaleAbs(np.maximum(along, 0), alpha=255 / 2), table)


def within_outline(limb: Limb, cloth: Mask, skin: Mask, unit: float, leeway: Leeway, bow: Floats | float = 0) -> Limb:
    """The limb, moved to the middle of its old `cloth` and sized to run on into its real `skin`.

    `bow` moves each ring that shows no skin, in torso lengths.
    """
    # Near its root a limb's cloth cannot be told from the trunk's.
    seen = (cloth | skin) & (limb.along > 0.35) & (limb.along < 2)
    rings, aside = (limb.along[seen] * (RINGS / 2)).astype(int), limb.aside[seen]
    counts = np.bincount(rings, minlength=RINGS)
    middle, square, radius, bare = (
        np.bincount(rings, values, RINGS) / np.maximum(counts, 1)
        for values in (aside, aside**2, limb.radius[seen], skin[seen])
    )
    half_width = np.sqrt(3 * np.maximum(square - middle**2, 0))
    ratio = (half_width - (1 - bare) * EASE * unit) / np.maximum(radius, 1)
    trust = np.minimum(counts / (0.08 * unit) ** 2, 1) * (1 + 3 * bare)
    # What shows of the limb tells how thick the rest is, however wide the cloth.
    build = np.average([*np.clip(ratio, 0.65, 1.5), 1], weights=[*trust * bare**2, 3])
    middle = np.clip(middle, -leeway.shift * unit, leeway.shift * unit)
    middle *= np.interp(ratio / build, [1.2, 1.6], [1, 0.3])  # loose cloth hangs to one side
    thickest = np.interp(ratio / build, [1.3, 1.7], [leeway.thickest, 0.97])  # nor does it tell the width
    ratio = np.clip(ratio, build * (leeway.thinnest - 0.1 * bare), build * (thickest + 0.15 * bare))
    shift, growth = (
        gaussian_filter1d(values * trust, 1.3) / (gaussian_filter1d(trust, 1.3) + 0.1) for values in (middle, ratio - 1)
    )
    aside = limb.aside - _at_each_pixel(shift + bow * unit * gaussian_filter1d(1 - bare, 1), limb.along)
    distance = np.sqrt(np.maximum(np.square(limb.distance) - np.square(limb.aside), 0) + np.square(aside))
    return Limb(limb.along, aside, distance, limb.radius * _at_each_pixel(1 + growth, limb.along))


def taper(drawn: Mask, end: Mask, unit: float) -> Mask:
    """What joins a drawn limb to the whole width of the real one's `end`, without a step."""
    box, between = around(end, TAPER * unit), np.zeros_like(drawn)
    between[box] = convex_hull(end[box] | (drawn[box] & grown(end[box], TAPER * unit)))
    return between
