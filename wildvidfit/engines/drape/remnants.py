"""Scraps of old cloth that the analyser took for skin, hair, a thing carried or a gap. Left alone, they would show."""

import numpy as np

from wildvidfit.analysis.body import Groups, Part, where
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.engines.drape.fields import (
    around,
    blurred,
    closed,
    grown,
    rounded,
)
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.shading import FLARE
from wildvidfit.engines.drape.survey import Wearer

SUSPECTS = (Part.HANDS, Part.ARMS, Part.NECK, Part.FACE, Part.HAIR, Part.CARRIED, Part.BACKGROUND)
SLIT = 0.04  # torso lengths; only scenery that is hemmed in so closely is suspect
# Distances between `_tints`. A head has many colours, so it must stand further from the dye.
ALIKE, DISTINCT = 18, {Part.FACE: 36, Part.HAIR: 36}
MOTTLE = {Part.HAIR: 20, Part.CARRIED: 20}  # how far their own shadows and patterns stray
SAMPLES = 400  # pixels of a part that tell its colours
SHADES = (1, 0.7, 0.45)
TINT = np.array([[55, -55, 0], [0, 55, -55], [7, 13, 3]], np.float32)


def _tints(colours: np.ndarray) -> Floats:
    """Ratios of colours, which a shadow leaves nearly alone, and a little of their lightness."""
    return np.log(colours + np.float32(FLARE)) @ TINT.T


def _few(colours: Pixels) -> Pixels:
    return colours[:: len(colours) // SAMPLES + 1]


def _nearest_shade(tints: Floats, shades: Floats) -> Floats:
    """The distance of each tint from the nearest of a dye's shades."""
    squares = np.square(shades).sum(1)[:, None] - 2 * shades @ tints.T
    return np.sqrt(np.maximum(squares.min(0) + np.einsum("ij,ij->i", tints, tints), 0))


def reclaimed(image: Pixels, parts: Labels, form: Form, wearer: Wearer, groups: Groups) -> Labels:
    """The labels, with those scraps given back to the garment beside them, if that is of one of the groups."""
    labels, few_parts, few_colours = parts.copy(), parts[::4, ::4].ravel(), image[::4, ::4].reshape(-1, 3)
    samples = {part: _tints(_few(few_colours[where(few_parts, part)])) for part in SUSPECTS}
    samples[Part.NECK] = _tints(wearer.skin[None])  # a high collar can be most of what was taken for the neck
    for group in groups:
        if len(seen := few_colours[where(few_parts, *group)]) < 8:
            continue
        dye = np.median(seen, axis=0)
        # Deep shadow on a strong dye is still of that dye; on a dull one it could be anything.
        shades = _tints(np.outer(SHADES[: 3 if np.ptp(dye) > 0.6 * dye.max() + FLARE else 2], dye))
        # How near to the dye a pixel of each part must be: well nearer than that part's own colour is.
        reach = np.zeros(len(Part), np.float32)
        for part, tints in samples.items():
            # Above the median, since a thin strap's label is half cloth.
            apart = np.sort(_nearest_shade(tints, shades))[int(0.65 * len(tints))] if len(tints) else 0
            if apart > DISTINCT.get(part, 20):
                reach[part] = np.clip(0.45 * (apart - MOTTLE.get(part, 0)), 0, ALIKE + 0.15 * apart)
        box = around(where(parts, *group), 0.1 * form.unit)
        near, cloth = parts[box], where(parts[box], *group)
        doubtful = where(near, *(part for part in SUSPECTS if reach[part])) & grown(cloth, 0.1 * form.unit)
        doubtful &= (closed_in := closed(~where(near, Part.BACKGROUND), SLIT * form.unit))
        doubtful[doubtful] = _nearest_shade(_tints(image[box][doubtful]), shades) < reach.take(near[doubtful])
        scraps = around(doubtful, 0.03 * form.unit)
        # A speck of doubt is a shadow between fingers, and a speck amid doubt is cloth too.
        amid = (blurred(doubtful[scraps], 0.02 * form.unit) > 0.3) & where(near[scraps], *SUSPECTS) & closed_in[scraps]
        solid = (doubtful[scraps] | amid) & rounded(doubtful[scraps] | cloth[scraps], 0.012 * form.unit)
        labels[box][scraps][solid] = max(group, key=lambda part: np.count_nonzero(where(few_parts, part)))
    return labels
