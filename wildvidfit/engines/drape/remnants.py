"""Scraps of old cloth that the analyser took for skin, hair or a thing carried. Left alone, they would show."""

import cv2
import numpy as np

from wildvidfit.analysis.body import GARMENT_GROUPS, Part, where
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import around, grown, rounded
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.shading import FLARE
from wildvidfit.engines.drape.survey import LONG_SLEEVE, Wearer

SUSPECTS = (Part.HANDS, Part.ARMS, Part.NECK, Part.FACE, Part.HAIR, Part.CARRIED)
# Distances between `_tints`. A head has many colours, so it must stand further from the dye.
ALIKE, DISTINCT = 18, {Part.FACE: 36, Part.HAIR: 36}
MOTTLE = {Part.HAIR: 20, Part.CARRIED: 20}  # how far their own shadows and patterns stray
SHADES = (1, 0.7)
TINT = np.array([[55, -55, 0], [0, 55, -55], [7, 13, 3]], np.float32)


def _tints(colours: np.ndarray) -> Floats:
    """Ratios of colours, which a shadow leaves nearly alone, and a little of their lightness."""
    return np.log(colours + np.float32(FLARE)) @ TINT.T


def _distances(colours: np.ndarray, dye: Floats) -> Floats:
    """From the dye, in light or in shade."""
    tints = _tints(colours)
    return np.minimum.reduce([np.linalg.norm(tints - shade, axis=-1) for shade in _tints(np.outer(SHADES, dye))])


def as_worn(parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """One frame may mistake a dress for a top and skirt, or the reverse; the whole shot has voted."""
    if wearer.in_dress:
        return np.where(where(parts, Part.TOP, Part.SKIRT), np.uint8(Part.DRESS), parts)
    if not where(parts, Part.DRESS).any():
        return parts
    below = (form.down > min(wearer.hem, 1)) & (abs(form.aside) < 0.4 + (form.down > 1.2))
    return np.where(parts == Part.DRESS, np.where(below, np.uint8(Part.SKIRT), np.uint8(Part.TOP)), parts)


def _islands(parts: Labels, unit: float, wears_strap: bool) -> Mask:
    """Things "carried" that lie wholly on the old top and hang from nothing: a print, a lapel, or a badge whose cord
    is unseen. A strap that shows in most frames may have gaps in some."""
    carried = where(parts, Part.CARRIED)
    if not carried.any():
        return carried
    _, pieces = cv2.connectedComponents(grown(carried, (0.06 if wears_strap else 0.03) * unit).view(np.uint8))
    held = np.unique(pieces[~where(parts, Part.CARRIED, Part.TOP, Part.DRESS)])
    return carried & ~np.isin(pieces, held)


def reclaimed(image: Pixels, parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """The labels, with those scraps given back to the garment beside them."""
    labels, sparse = parts.copy(), np.s_[::4, ::4]
    samples = {part: image[sparse][where(parts[sparse], part)] for part in SUSPECTS}
    samples[Part.NECK] = wearer.skin[None]  # a high collar can be most of what was taken for the neck
    for group in GARMENT_GROUPS:
        cloth = where(parts, *group)
        if np.count_nonzero(cloth[sparse]) < 8:
            continue
        dye = np.median(image[sparse][cloth[sparse]], axis=0)
        # How near to the dye a pixel of each part must be: well nearer than that part's own colour is.
        reach = np.zeros(len(Part), np.float32)
        for part, colours in samples.items():
            # Above the median, since a thin strap's label is half cloth.
            apart = np.percentile(_distances(colours, dye), 65) if len(colours) else 0
            if apart > DISTINCT.get(part, 20):
                reach[part] = np.clip(0.45 * (apart - MOTTLE.get(part, 0)), 0, ALIKE + 0.15 * apart)
        doubtful = where(parts, *(part for part in SUSPECTS if reach[part])) & grown(cloth, 0.1 * form.unit)
        doubtful[doubtful] = _distances(image[doubtful], dye) < reach.take(parts[doubtful])
        doubtful &= rounded(doubtful | cloth, 0.012 * form.unit)  # a speck is a shadow between fingers
        labels[doubtful] = max(group, key=lambda part: np.count_nonzero(where(parts, part)))
    labels[_islands(parts, form.unit, wearer.wears_strap)] = Part.DRESS if wearer.in_dress else Part.TOP
    # Under long sleeves, bare arm that lies away from the arms is a pale print.
    if wearer.sleeve >= LONG_SLEEVE and (bare := where(parts, Part.ARMS) & (abs(form.aside) < 0.3)).any():
        near = form.window(box := around(bare, 0))
        labels[box][bare[box] & (near.arm_gap > 0.02 * form.unit) & (near.down < 0.85)] = Part.TOP
    return labels
