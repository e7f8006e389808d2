"""Where a bare arm ends and its hand starts. Nothing in the picture marks it, so its label is ragged, as no cuff is."""

import numpy as np

from wildvidfit.analysis.body import WRISTS, Part, where
from wildvidfit.analysis.geometry import bounds, pixel_grid
from wildvidfit.arrays import Labels
from wildvidfit.engines.drape.fields import grown, within
from wildvidfit.engines.drape.form import Form

SOUGHT, REDRAWN = 0.17, 0.085  # torso lengths round the joint, and round the middle of the border


def square_off_wrists(parts: Labels, form: Form) -> None:
    """Redraws each border in place, as an arc across the arm."""
    for wrist in form.pose.joints[WRISTS]:
        box = within(bounds(wrist[None], (SOUGHT + REDRAWN) * form.unit), parts.shape)
        near, corner = parts[box], (box[1].start, box[0].start)
        arm, hand = where(near, Part.ARMS), where(near, Part.HANDS)
        places = (pixel_grid(near.shape[::-1]) + corner - wrist) / form.unit
        border = places[arm & grown(hand, 1)]
        if not len(border := border[np.linalg.norm(border, axis=1) < SOUGHT]):
            continue
        places -= np.median(border, axis=0)
        close = np.hypot(*np.moveaxis(places, -1, 0)) < REDRAWN
        if not ((arm & close).any() and (hand & close).any()):
            continue
        x, y = places[hand & close].mean(0) - places[arm & close].mean(0)
        skin = places[close := close & (arm | hand)]
        onward, aside = (skin @ np.array([[x, y], [y, -x]]) / (np.hypot(x, y) + 1e-6)).T
        near[close] = np.where(onward + 3 * aside**2 > 0.004, Part.HANDS, Part.ARMS)
