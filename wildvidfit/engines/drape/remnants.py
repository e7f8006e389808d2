"""Scraps of old cloth that the analyser took for skin, hair or a thing carried. Left alone, they would show."""

import cv2
import numpy as np

from wildvidfit.analysis.body import GARMENT_GROUPS, Part, where
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.survey import LONG_SLEEVE, Wearer

SUSPECTS = (Part.HANDS, Part.ARMS, Part.NECK, Part.FACE, Part.HAIR, Part.CARRIED)
# Distances in Lab, with lightness discounted. A head has many colours, so it must stand further from the dye.
ALIKE, DISTINCT = 15, {Part.FACE: 36, Part.HAIR: 36}


def _usual(lab: Floats, region: Mask) -> Floats:
    samples = lab[::3, ::3][region[::3, ::3]]
    return np.median(samples, axis=0) if len(samples) > 8 else np.full(3, np.nan)


def as_worn(parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """One frame may mistake a dress for a top and skirt, or the reverse; the whole shot has voted."""
    if wearer.in_dress:
        return np.where(where(parts, Part.TOP, Part.SKIRT), np.uint8(Part.DRESS), parts)
    below = (form.down > min(wearer.hem, 1)) & (abs(form.aside) < 0.4 + (form.down > 1.2))
    return np.where(parts == Part.DRESS, np.where(below, np.uint8(Part.SKIRT), np.uint8(Part.TOP)), parts)


def reclaimed(image: Pixels, parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """The labels, with those scraps given back to the garment beside them."""
    lab = cv2.transform(cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(np.float32), np.diag([0.35, 1, 1]))
    labels, colours = parts.copy(), {part: _usual(lab, parts == part) for part in SUSPECTS}
    for group in GARMENT_GROUPS:
        cloth = where(parts, *group)
        dye = _usual(lab, cloth)
        # How near to the dye a pixel of each part must be: well nearer than that part's own colour is.
        reach = np.zeros(len(Part), np.float32)
        for part, colour in colours.items():
            apart = np.linalg.norm(colour - dye)
            reach[part] = min(0.4 * apart, ALIKE) if apart > DISTINCT.get(part, 20) else 0
        doubtful = (reach > 0).take(parts) & grown(cloth, 0.07 * form.unit)
        doubtful[doubtful] = np.linalg.norm(lab[doubtful] - dye, axis=1) < reach.take(parts[doubtful])
        labels[doubtful] = max(group, key=lambda part: np.count_nonzero(parts == part))
    if wearer.sleeve >= LONG_SLEEVE:  # then bare arm, away from the arms, is a pale print
        astray = (np.minimum(*(arm.gap for arm in form.arms)) > 0.02 * form.unit) & (abs(form.aside) < 0.3)
        labels[astray & (parts == Part.ARMS) & (form.down < 0.85)] = Part.TOP
    return labels
