"""The end of a bared arm: the way to its hand, or a relaxed hand if its own was in a pocket or up a sleeve."""

from itertools import pairwise

import cv2
import numpy as np

from wildvidfit.analysis.body import ELBOWS, PALMS, WRISTS, Part, where
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, grown, ramp
from wildvidfit.engines.drape.skin import lay_skin, rounding

# From back to front: a radius, then points as (towards the thumb, past the wrist). All are in torso lengths.
BONES = [
    (0.016, [(-0.045, 0.15), (-0.045, 0.23), (-0.025, 0.275)]),
    (0.018, [(-0.02, 0.16), (-0.018, 0.26), (0.005, 0.31)]),
    (0.018, [(0.008, 0.16), (0.012, 0.265), (0.035, 0.32)]),
    (0.018, [(0.036, 0.16), (0.044, 0.25), (0.064, 0.295)]),
    (0.021, [(0.03, 0.05), (0.072, 0.13), (0.09, 0.205)]),
]
BACK = [(0.048, [(0, -0.08), (0, 0.05)]), (0.06, [(-0.002, 0.09), (-0.004, 0.135)])]
CRISP = 0.003  # the blur of its shading
NEAR = 0.3  # a hand that is seen so close to the wrist is this arm's
LONGEST_CUFF = 0.45
SPECK = 0.005  # squared


def _off_axis(places: Floats, radius: float, points: list[tuple[float, float]]) -> Floats:
    """Each place's distance from a bent line, in radii."""
    gaps = []
    for start, end in pairwise(np.array(points, np.float32)):
        along = ((places - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
        gaps.append(np.linalg.norm(places - start - along[..., None] * (end - start), axis=-1))
    return np.minimum.reduce(gaps) / radius


def way_to_hand(canvas: Canvas, side: int, uncovered: Mask) -> Mask:
    """From the wrist to the palm, where that is `uncovered`; or on through a long cuff to a hand beyond it."""
    joints, unit = canvas.form.pose.joints, canvas.unit
    wrist, hands = joints[WRISTS[side]], np.argwhere(canvas.has(Part.HANDS))[:, ::-1]
    away, from_other = (np.linalg.norm(hands - joints[WRISTS[each]], axis=1) for each in (side, 1 - side))
    own = (away < LONGEST_CUFF * unit) & (away < from_other) & ((hands - wrist) @ (wrist - joints[ELBOWS[side]]) > 0)
    is_far = np.count_nonzero(own) > SPECK * unit**2 and away[own].min() > 0.08 * unit
    ends = np.round([wrist, hands[own].mean(0) if is_far else joints[PALMS[side]]]).astype(int).tolist()
    way = cv2.line(np.zeros(uncovered.shape, np.uint8), *ends, 1, max(round(0.1 * unit), 1)).view(bool)
    return way & (where(canvas.crop.parts, Part.TOP, Part.DRESS) if is_far and uncovered[way].any() else uncovered)


def lay_missing_hand(canvas: Canvas, side: int, wrist: Mask, behind: Mask) -> None:
    """`wrist` is where the drawn arm ends. Nothing is drawn where the arm passes `behind` the body."""
    if canvas.wearer.hands_seen[side] > 0.1 or np.count_nonzero(wrist) < 0.004 * canvas.unit**2:
        return
    box = around(wrist, 0.4 * canvas.unit)
    canvas, wrist, behind = canvas.window(box), wrist[box], behind[box]
    seen = grown(wrist, NEAR * canvas.unit) & (canvas.crop.parts == Part.HANDS)
    if np.count_nonzero(seen) > SPECK * canvas.unit**2:
        return
    form = canvas.form
    x, y = way = form.pose.joints[WRISTS[side]] - form.pose.joints[ELBOWS[side]]
    axes = np.array([np.array([-y, x]) * form.outward(side), way]).T / (np.hypot(x, y) + 1e-3)
    places = (pixel_grid(wrist.shape[::-1]) - np.argwhere(wrist).mean(0)[::-1]) @ axes
    places = (places / (canvas.unit * canvas.wearer.build**0.5)).astype(np.float32)
    across = np.minimum.reduce([_off_axis(places, *bone) for bone in BONES + BACK])
    whole = np.minimum(abs(places[..., 0] - 0.01) / 0.09, 1)
    curl = ramp(places[..., 1], 0.15, 0.32)  # past the knuckles, the fingers turn from the light
    light = rounding(whole) - 0.2 * curl - 0.45 * ramp(places[..., 1], 0.08, 0.2) * np.minimum(across, 1) ** 3
    hand = (across < 1) & ~behind
    canvas.cast_shadow(hand, ~canvas.has(Part.BACKGROUND, Part.ARMS), 0.35)
    lay_skin(canvas, hand * ramp(places[..., 1], -0.08, 0), light, Part.ARMS, CRISP)
