"""Plain shoes for the feet that a long skirt or wide trousers hid, in the colour of any that were seen."""

import numpy as np

from wildvidfit.analysis.body import ANKLES, Part
from wildvidfit.analysis.geometry import bounds, convex_hull, pixel_grid
from wildvidfit.arrays import Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import adjoining, blurred, grown, within

# In torso lengths.
LENGTH, SPLAY = 0.3, 0.06  # from heel to toe, and how far the toe turns out
REACH = 0.7
SOLE = 0.022
LOWER = (Part.SKIRT, Part.DRESS, Part.TROUSERS)


def _outline(canvas: Canvas, side: int) -> Mask:
    """A heel under the ankle, and a toe that points where the body faces."""
    facing = canvas.form.pose.facing
    places = (pixel_grid(canvas.parts.shape[::-1]) - canvas.form.pose.joints[ANKLES[side]]) / canvas.unit
    toe = LENGTH * np.sin(facing) + SPLAY * canvas.form.outward(side), 0.16 + 0.05 * np.cos(facing)
    balls = (0, 0.09, 0.055), (0, 0.15, 0.06), (*toe, 0.05 + 0.02 * abs(np.cos(facing)))
    shape = np.logical_or.reduce([np.linalg.norm(places - (x, y), axis=2) < radius for x, y, radius in balls])
    return convex_hull(shape)


def _is_hidden(canvas: Canvas, side: int, shoe: Mask) -> bool:
    if canvas.has(Part.SKIRT, Part.DRESS)[shoe].mean() > 0.4:
        return True
    if canvas.wearer.feet_seen[side] > 0.5:  # it shows in the frames round this one, which is only misread
        return False
    # A trouser leg must end there, or the ankle was only guessed too high.
    trousers, sole = canvas.has(Part.TROUSERS), np.flatnonzero(shoe.any(1))[-1]
    nearer = np.diff(canvas.form.pose.joints[[ANKLES[side], ANKLES[1 - side]], 1])[0]  # the other foot stands lower
    below = trousers[sole + round(0.12 * canvas.unit + np.clip(nearer, 0, 0.25 * canvas.unit)) :]
    return bool(trousers[shoe].mean() > 0.75 and len(below) and not below.any())


def _lay_shoe(canvas: Canvas, shoe: Mask) -> None:
    labels, shoe_rows = canvas.parts.copy(), np.flatnonzero(shoe.any(1))
    ring = grown(shoe, canvas.rim) & canvas.has(*LOWER)
    ring[: shoe_rows[0] + round(0.05 * canvas.unit)] = False  # the leg goes in there
    canvas.clear(ring)  # or old cloth would tinge its edge
    canvas.parts[:] = labels  # the ring round it is still to be dressed
    canvas.cast_shadow(shoe, ~shoe & canvas.has(Part.BACKGROUND), 0.45, 0.025)
    swell = blurred(shoe, 0.025 * canvas.unit)
    sole = blurred(shoe & ~np.roll(shoe, -max(round(SOLE * canvas.unit), 1), 0), 0.6)
    light = (0.55 + 0.5 * swell) * (1 - 0.6 * sole)
    rows = np.arange(len(shoe))[:, None] - shoe_rows[-1]
    sheen = 55 * swell**8 * np.exp(-np.square(rows / (0.035 * canvas.unit) + 2.3))  # on the toe
    canvas.lay(shoe, (light[..., None] * canvas.wearer.shoes + sheen[..., None]).astype(np.float32), Part.SHOES)


def shoe_hidden_feet(canvas: Canvas) -> None:
    for side, ankle in enumerate(canvas.form.pose.joints[ANKLES]):
        near = canvas.window(within(bounds(ankle[None], REACH * canvas.unit), canvas.parts.shape))
        if not near.has(*LOWER).any() or not (shoe := _outline(near, side)).any():
            continue
        real = adjoining(near.crop.parts == Part.SHOES, shoe, 0.06 * canvas.unit)
        real &= (near.form.legs[side].distance < near.form.legs[1 - side].distance) | grown(shoe, 0.06 * canvas.unit)
        if _is_hidden(near, side, shoe) and np.count_nonzero(real) < 0.3 * np.count_nonzero(shoe):
            _lay_shoe(near, shoe & ~real)
