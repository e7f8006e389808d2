"""Plain shoes for the feet that a long skirt or wide trousers hid, in the colour of any that were seen."""

import cv2
import numpy as np

from wildvidfit.analysis.body import ANKLES, Part
from wildvidfit.analysis.geometry import bounds, convex_hull, pixel_grid
from wildvidfit.arrays import Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import blurred, grown, within

# In torso lengths.
LENGTH, SPLAY = 0.3, 0.06  # from heel to toe, and how far the toe turns out
REACH = 0.45
LOWER = (Part.SKIRT, Part.DRESS, Part.TROUSERS)


def _outline(canvas: Canvas, side: int) -> Mask:
    """A heel under the ankle, and a toe that points where the body faces."""
    facing = canvas.form.pose.facing
    places = (pixel_grid(canvas.parts.shape[::-1]) - canvas.form.pose.joints[ANKLES[side]]) / canvas.unit
    toe = LENGTH * np.sin(facing) + SPLAY * canvas.form.outward(side), 0.16 + 0.05 * np.cos(facing)
    balls = (0, 0.05, 0.058), (0, 0.15, 0.06), (*toe, 0.05 + 0.02 * abs(np.cos(facing)))
    shape = np.logical_or.reduce([np.linalg.norm(places - (x, y), axis=2) < radius for x, y, radius in balls])
    return convex_hull(shape)


def _is_hidden(canvas: Canvas, side: int, shoe: Mask) -> bool:
    if canvas.has(Part.SKIRT, Part.DRESS)[shoe].mean() > 0.4:
        return True
    if canvas.wearer.feet_seen[side] > 0.5:  # it shows in the frames round this one, which is only misread
        return False
    # A trouser leg must end there, or the ankle was only guessed too high.
    trousers, sole = canvas.has(Part.TROUSERS), np.flatnonzero(shoe.any(1))[-1]
    below = trousers[sole + round(0.12 * canvas.unit) :]
    return bool(trousers[shoe].mean() > 0.75 and len(below) and not below.any())


def _lay_shoe(canvas: Canvas, shoe: Mask) -> None:
    labels = canvas.parts.copy()
    canvas.clear(grown(shoe, canvas.rim) & canvas.has(*LOWER))  # or old cloth would tinge its edge
    canvas.parts[:] = labels  # the ring round it is still to be dressed
    swell = blurred(shoe, 0.035 * canvas.unit)
    light = 0.55 + 0.5 * swell + 0.012 * canvas.unit * cv2.Sobel(swell, -1, 0, 1)  # from above
    sheen = 30 * np.square(swell)
    canvas.lay(shoe, (light[..., None] * canvas.wearer.shoes + sheen[..., None]).astype(np.float32), Part.SHOES)


def shoe_hidden_feet(canvas: Canvas) -> None:
    for side, ankle in enumerate(canvas.form.pose.joints[ANKLES]):
        near = canvas.window(within(bounds(ankle[None], REACH * canvas.unit), canvas.parts.shape))
        if not near.has(*LOWER).any() or not (shoe := _outline(near, side)).any():
            continue
        real = grown(shoe, 0.06 * canvas.unit) & (near.crop.parts == Part.SHOES)
        if _is_hidden(near, side, shoe) and np.count_nonzero(real) < 0.3 * np.count_nonzero(shoe):
            _lay_shoe(near, shoe & ~real)
