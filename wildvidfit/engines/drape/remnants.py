"""Scraps of old cloth that the analyser took for skin, hair or a thing carried. Left alone, they would show."""

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import Form

SUSPECTS = (Part.HANDS, Part.ARMS, Part.NECK, Part.HAIR, Part.CARRIED)
WORN = ((Part.TOP, Part.DRESS), (Part.TROUSERS, Part.SKIRT))
DISTINCT, ALIKE = 42, 16  # distances in Lab, with lightness halved


def _usual(lab: Floats, region: Mask) -> Floats:
    samples = lab[::3, ::3][region[::3, ::3]]
    return np.median(samples, axis=0) if len(samples) > 8 else np.full(3, np.nan)


def reclaimed(image: Pixels, parts: Labels, form: Form, long_sleeved: bool) -> Labels:
    """The labels, with those scraps given back to the garment beside them."""
    lab = cv2.transform(cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(np.float32), np.diag([0.5, 1, 1]))
    labels, colours = parts.copy(), {part: _usual(lab, parts == part) for part in SUSPECTS}
    for group in WORN:
        cloth = where(parts, *group)
        dye = _usual(lab, cloth)
        if unlike := [part for part, colour in colours.items() if np.linalg.norm(colour - dye) > DISTINCT]:
            doubtful = where(parts, *unlike) & grown(cloth, 0.07 * form.unit)
            doubtful[doubtful] = np.linalg.norm(lab[doubtful] - dye, axis=1) < ALIKE
            labels[doubtful] = max(group, key=lambda part: np.count_nonzero(parts == part))
    if long_sleeved:  # then bare arm, away from the arms, is a pale print
        astray = (np.minimum(*(arm.gap for arm in form.arms)) > 0.02 * form.unit) & (abs(form.aside) < 0.3)
        labels[astray & (parts == Part.ARMS) & (form.down < 0.85)] = Part.TOP
    return labels
