"""How much of an arm the trunk hides. Labels cannot tell, since a sleeve and the trunk are of one cloth."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.body import ELBOWS, PALMS, Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import ramp
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.survey import LONG_SLEEVE

SIDES = (1, -1)  # left, right
# In torso lengths.
DOUBT = 0.14  # about the trunk's outline, beside the far arm
OVERLAP = 0.25  # of an arm that hangs in front of the trunk


def _skin_past_cuff(canvas: Canvas, side: int) -> float:
    """The share of the arm there that shows skin, as it does if it is in view. Out of the frame, all of it."""
    limb, cuff = canvas.form.arms[side], canvas.wearer.sleeve
    past_cuff = (limb.gap < 0) & (limb.along > cuff + 0.15) & (limb.along < cuff + 0.7)
    skin = past_cuff & canvas.has(Part.ARMS, Part.HANDS, Part.CARRIED)
    return float(np.count_nonzero(skin) + 1) / float(np.count_nonzero(past_cuff) + 1)


def _outside_trunk(canvas: Canvas, side: int) -> Floats:
    """Torso lengths by which the elbow and the palm stand outside the trunk, on their own side."""
    form, wearer = canvas.form, canvas.wearer
    outward = (form.place([ELBOWS[side], PALMS[side]])[0] - wearer.centre) * form.outward(side)
    return outward - wearer.chest * apparent_width(form.pose.facing)


@dataclass(frozen=True)
class Sight:
    farness: float  # 1 for the far arm in profile, and -1 for the near one
    trunk_gap: Floats  # pixels outside the trunk, with any doubt given to the trunk
    unhidden: Mask

    @classmethod
    def of(cls, canvas: Canvas, side: int, trunk_gap: Floats) -> "Sight":
        wearer, unit, facing = canvas.wearer, canvas.unit, canvas.form.pose.facing
        farness, (elbow, palm) = float(SIDES[side] * np.sin(facing)), _outside_trunk(canvas, side)
        upper_shows = farness < 0.55
        lower_shows = wearer.hands_seen[side] > 0.3 or (farness < 0.3 and np.cos(facing) > -0.3)
        if farness > 0.6 and np.linalg.norm(np.subtract(*canvas.form.pose.joints[PALMS])) < 0.35 * unit:
            lower_shows = False  # in profile, the hand that is seen there is the near one
        behind = float(np.interp(elbow, [-0.03, 0.06], [1, 0]))
        if wearer.sleeve < LONG_SLEEVE:
            if (skin := _skin_past_cuff(canvas, side)) < 0.2:
                upper_shows, lower_shows = upper_shows and not wearer.shows_forearms, False
            behind *= float(np.interp(skin, [0.03, 0.25], [1, 0.15]))
        along = canvas.form.arms[side].along
        if doubt := DOUBT * unit * behind * float(np.interp(farness, [0.15, 0.6], [0, 1])):
            # A hand that shows beside the trunk has its forearm there.
            trunk_gap = trunk_gap - doubt * (ramp(along, 1.7, 1.1) if palm > 0 and wearer.hands_seen[side] > 0.3 else 1)
        shows = np.where(along > 1, lower_shows, upper_shows)
        if palm > -0.1 and farness > -0.3 and (farness > 0.1 or not lower_shows):
            # It hangs at its own side, and slides behind as the body turns, or on its way to a hidden forearm.
            overlap = OVERLAP * unit * float(np.interp(farness, [0.1, 0.35], [1, 0]))
            sliding = 1 if lower_shows else np.square(ramp(along, 1.7, 0))
            shows = (shows | upper_shows) & (trunk_gap > -overlap * sliding)
        return cls(farness, trunk_gap, shows | (trunk_gap > 0))
