"""What a long coat hid: the lower garment, carried up from where it shows."""

import cv2
import numpy as np

from wildvidfit.analysis.body import LEGS, Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fabric import reflected
from wildvidfit.engines.drape.fields import filled_across, grown, ramp, spread
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.trousers import thigh

KNEE = 0.125  # the half width of a trouser leg there, in torso lengths


def _mirrored_up(canvas: Canvas, side: int, cloth: Floats, seen: Mask) -> Floats:
    """One leg's cloth, with the stretch that is seen repeated up to the hip."""
    leg, joints = canvas.form.legs[side], canvas.form.pose.joints[LEGS[side]]
    if len(known := leg.along[seen & (leg.gap < 0)]) < 0.01 * canvas.unit**2:
        return cloth
    first, last = np.percentile(known, [15, 85])
    along = first + reflected(first - leg.along, last - first)
    x, y = (np.interp(along, range(3), axis).astype(np.float32) for axis in joints.T)
    reach = 0.05 * canvas.unit  # further out lie the leg's own shadow and the gap beside it
    x += reflected(leg.aside + reach, 2 * reach).astype(np.float32) - reach
    return cv2.remap(cloth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def uncover_below(canvas: Canvas, coat: Mask) -> None:
    """Takes off the skirts of a coat, unless too little shows of what is under them."""
    form, unit, with_rim = canvas.form, canvas.unit, grown(coat, 2 * canvas.rim)
    lower = canvas.has(Part.TROUSERS, Part.SKIRT, Part.DRESS) & ~with_rim
    if not coat.any() or lower.sum() < 0.02 * unit**2:
        return
    cloth, covered = spread(canvas.image, lower), with_rim & ~canvas.has(Part.ARMS, Part.BACKGROUND)
    canvas.clear(coat)
    shapes = [thigh(canvas, side, leg, KNEE * unit) | (leg.gap < 0.025 * unit) for side, leg in enumerate(form.legs)]
    if (lower & canvas.has(Part.TROUSERS)).sum() < 0.5 * lower.sum():  # a skirt spans both legs
        shapes[0] = filled_across(shapes[0] | shapes[1])
    for side, (leg, shape) in enumerate(zip(form.legs, shapes, strict=True)):
        across = leg.aside / (leg.radius + 0.04 * unit)
        folds = creases(5, 13).at(across, leg.along / 2 + 0.04 * across, (64, 192))
        light = 1 - 0.3 * np.minimum(np.square(across), 1) * ramp(form.down, 1, 1.4) + 0.0016 * (folds - 128)
        canvas.lay(covered & shape, _mirrored_up(canvas, side, cloth, lower) * light[..., None], Part.TROUSERS)
