"""How much of an arm the trunk hides. Labels cannot tell, since a sleeve and the trunk are of one cloth."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.body import CLOTHES, ELBOWS, PALMS, Part, where
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import filled_across, grown, ramp, touching
from wildvidfit.engines.drape.form import ARMS, apparent_width
from wildvidfit.engines.drape.survey import LONG_SLEEVE, WAIST

SIDES = (1, -1)  # left, right
# In torso lengths.
DOUBT = 0.14  # about the trunk's outline, beside the far arm
LEDGE_ROW, BUST = 0.025, 0.5  # the rows in which a cuff is sought, and the lowest that a bust overhangs
HANDLE = 0.45  # from a wrist to the bag that hangs from it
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


def _farness(canvas: Canvas, side: int) -> float:
    return float(SIDES[side] * np.sin(canvas.form.pose.facing))


def behind_skirt(canvas: Canvas, across: Floats) -> Mask:
    """The far forearm, its hand and what that holds. They showed beside the old clothes, and a wider skirt hides them:
    more of them as the body turns. `across` runs from -1 to 1 over the skirt."""
    form, unit, side = canvas.form, canvas.unit, int(_farness(canvas, 1) > 0)
    reach = np.interp(_farness(canvas, side), [0.15, 0.45], [0.5, 1.2], left=0)
    if not (within_reach := (abs(across) < reach) & (form.down > WAIST)).any():
        return within_reach
    far, near = form.arms[side], form.arms[1 - side]
    grasp = np.where(canvas.has(Part.CARRIED), HANDLE * unit, 0.17 * unit)  # a thin handle has no label
    by_near = (near.gap < grasp) & (near.along > 1) & (near.gap < far.gap + 0.1 * unit)
    by_far = (far.gap < 0.15 * unit) & (far.along > 0.9) & ~by_near
    things = canvas.has(Part.ARMS, Part.HANDS, Part.CARRIED) & (form.down > WAIST)
    body = filled_across(where(canvas.crop.parts, Part.DRESS, Part.SKIRT, Part.TROUSERS, Part.LEGS))
    in_front = touching(things, by_near | ~grown(~body, 0.06 * unit))
    return (by_far | things) & ~grown(in_front, 0.03 * unit) & within_reach


def _past_ledge(canvas: Canvas, side: int) -> Floats | float:
    """Pixels outside the trunk's edge as it shows under the far cuff, where the outline steps in. Far below 0 if it
    does not."""
    form, wearer, rows = canvas.form, canvas.wearer, np.arange(0, 1, LEDGE_ROW)
    outward = form.aside * np.float32(form.outward(side))
    cloth = canvas.has(*CLOTHES) & (form.down > 0) & (form.down < 1)
    edge = np.zeros(len(rows), np.float32)
    np.maximum.at(edge, (form.down[cloth] / LEDGE_ROW).astype(int).clip(0, len(rows) - 1), outward[cloth])
    steps, heights = edge[:-3] - edge[3:], rows[2:-1]
    cuff = np.interp(wearer.sleeve, range(3), form.place(ARMS[side])[1])
    highest = 0.3 if np.cos(form.pose.facing) < -0.3 else BUST  # which overhangs too
    steps *= (abs(heights - cuff) < 0.2) & (heights > highest) & (heights < wearer.hem - 0.05) & (edge[3:] > 0.1)
    if steps[ledge := steps.argmax()] < 0.03:
        return -np.inf
    doubt, above = np.interp(steps[ledge], [0.03, 0.06], [0.15, 0]), np.float32(heights[ledge]) - form.down
    past = outward - np.float32(edge[ledge + 3 : ledge + 6].min() + doubt) - 0.08 * abs(above)
    return (past - 0.3 * ramp(form.down, highest, highest - 0.1)) * np.float32(canvas.unit)


def _in_view(canvas: Canvas, side: int, skin: float | None) -> tuple[bool, bool]:
    """Whether the upper arm, and the forearm, may show in front of the trunk."""
    wearer, pose, farness = canvas.wearer, canvas.form.pose, _farness(canvas, side)
    if skin is not None and skin < 0.2:
        return farness < 0.55 and not wearer.shows_forearms, False
    if farness > 0.6 and np.linalg.norm(np.subtract(*pose.joints[PALMS])) < 0.35 * canvas.unit:
        return False, False  # in profile, the hand that is seen there is the near one
    return farness < 0.55, wearer.hands_seen[side] > 0.3 or (farness < 0.3 and np.cos(pose.facing) > -0.3)


def _with_doubt(canvas: Canvas, side: int, trunk_gap: Floats, skin: float | None) -> Floats:
    """Beside an arm that has gone behind the trunk, cloth is more likely the trunk's."""
    elbow, palm = _outside_trunk(canvas, side)
    behind = np.interp(elbow, [-0.03, 0.06], [1, 0]) * np.interp(skin or 0, [0.03, 0.25], [1, 0.15])
    if not (doubt := DOUBT * canvas.unit * float(behind * np.interp(_farness(canvas, side), [0.15, 0.6], [0, 1]))):
        return trunk_gap
    # A hand that shows beside the trunk has its forearm there.
    has_hand = palm > 0 and canvas.wearer.hands_seen[side] > 0.3
    trunk_gap = trunk_gap - doubt * (ramp(canvas.form.arms[side].along, 1.7, 1.1) if has_hand else 1)
    return np.maximum(trunk_gap, _past_ledge(canvas, side)) if skin is not None else trunk_gap


@dataclass(frozen=True)
class Sight:
    farness: float  # 1 for the far arm in profile, and -1 for the near one
    trunk_gap: Floats  # pixels outside the trunk, with any doubt given to the trunk
    unhidden: Mask
    forearm_is_ahead: bool  # of someone seen from behind, so that none of it shows

    @classmethod
    def of(cls, canvas: Canvas, side: int, trunk_gap: Floats) -> "Sight":
        farness, along = _farness(canvas, side), canvas.form.arms[side].along
        skin = _skin_past_cuff(canvas, side) if canvas.wearer.sleeve < LONG_SLEEVE else None
        (upper_shows, lower_shows), trunk_gap = _in_view(canvas, side, skin), _with_doubt(canvas, side, trunk_gap, skin)
        shows = np.where(along > 1, lower_shows, upper_shows)
        elbow, palm = _outside_trunk(canvas, side)
        if palm > -0.1 and farness > -0.3 and (farness > 0.1 or not lower_shows):
            # It hangs at its own side, and slides behind as the body turns, or on its way to a hidden forearm.
            overlap = OVERLAP * canvas.unit * float(np.interp(farness, [0.1, 0.35], [1, 0]))
            sliding = 1 if lower_shows else np.square(ramp(along, 1.7, 0))
            shows = (shows | upper_shows) & (trunk_gap > -overlap * sliding)
        is_ahead = np.cos(canvas.form.pose.facing) < -0.7 and canvas.wearer.hands_seen[side] < 0.1
        is_ahead = is_ahead and palm < min(elbow, 0.15) and elbow < 0.25
        return cls(farness, trunk_gap, shows | (trunk_gap > 0), bool(is_ahead))
