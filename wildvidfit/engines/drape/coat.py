"""What a long coat hid: the lower garment, carried up from where it shows."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.analysis.body import LEGS, Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fabric import reflected
from wildvidfit.engines.drape.fields import depth, filled_across, grown, ramp, spread
from wildvidfit.engines.drape.form import Limb
from wildvidfit.engines.drape.legs import bare_legs, fitted_legs
from wildvidfit.engines.drape.lower import SHORTEST
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.trousers import inseam, thigh

KNEE = (0.09, 0.14)  # the least and greatest half width of a trouser leg there, in torso lengths
HEM_SHADOW = 0.1  # torso lengths
FOREIGN = 30  # levels from the usual tint


def _without_flaws(canvas: Canvas, cloth: Mask) -> Mask:
    """A rip or a badge on plain cloth is not to be repeated; a pattern is."""
    colours, odd = canvas.image[cloth], np.zeros_like(cloth)
    tints = colours - colours.mean(1, keepdims=True)
    odd[cloth] = np.linalg.norm(tints - np.median(tints, axis=0), axis=1) > FOREIGN
    plain = cloth & ~grown(odd, 0.04 * canvas.unit)
    return plain if plain.sum() > 0.5 * cloth.sum() else cloth


def _mirrored_up(canvas: Canvas, side: int, cloth: Floats, seen: Mask) -> Floats:
    """One leg's cloth, with the stretch that is seen repeated up to the hip."""
    leg, joints = canvas.form.legs[side], canvas.form.pose.joints[LEGS[side]]
    usual = np.percentile(cloth[seen], 60, axis=0).astype(np.float32)
    if len(known := leg.along[seen & (leg.gap < 0)]) < 0.01 * canvas.unit**2:
        return np.full_like(cloth, usual)
    first, last = np.percentile(known, [15, 85]) + np.array([0, 0.01])
    along = first + reflected(first - leg.along, last - first)
    x, y = (np.interp(along, range(3), axis).astype(np.float32) for axis in joints.T)
    reach = 0.05 * canvas.unit  # further out lie the leg's own shadow and the gap beside it
    x += reflected(leg.aside + reach, 2 * reach).astype(np.float32) - reach
    repeated = cv2.remap(cloth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # A short stretch's wrinkles would come back so often that they made a pattern.
    return usual + (repeated - usual) * np.float32(np.interp(last - first, [0.15, 0.35], [0, 1]))


def _mirrored_aside(cloth: Floats, seen: Mask, unit: float) -> tuple[Floats, Floats]:
    """A skirt that shows between a coat's fronts, repeated to each side; and how far each row shows enough for that."""
    seen = ~grown(~filled_across(seen), 0.02 * unit)
    rows, columns = np.indices(seen.shape, np.float32)
    shows, widths = seen.any(1), seen.sum(1)
    if not shows.any():
        return cloth, np.zeros_like(rows)
    left, width = (
        gaussian_filter1d(np.interp(np.arange(len(seen)), np.flatnonzero(shows), each[shows]), 0.02 * unit)[:, None]
        for each in (seen.argmax(1), widths - 1)
    )
    places = (left + reflected(columns - left, width)).astype(np.float32)
    enough = ramp(gaussian_filter1d(widths / unit, 0.02 * unit)[:, None], 0.04, 0.1)
    return cv2.remap(cloth, places, rows, cv2.INTER_LINEAR), np.repeat(enough, seen.shape[1], 1).astype(np.float32)


def _legs_cloth(canvas: Canvas, side: int, leg: Limb, lower: Mask) -> Mask:
    """As wide at the knee as the cloth that shows below it."""
    own = lower & (abs(leg.along - 1.3) < 0.3) & (leg.gap < 0.1 * canvas.unit)
    own &= canvas.form.legs[side].gap <= canvas.form.legs[1 - side].gap
    knee = np.percentile(leg.distance[own], 90) / canvas.unit if own.any() else KNEE[1]
    return thigh(canvas, side, leg, float(np.clip(knee, *KNEE)) * canvas.unit) | (leg.gap < 0)


def uncover_below(canvas: Canvas, coat: Mask) -> None:
    """Takes off the skirts of a coat. If too little shows of what is under them, what covers the legs stays."""
    if not coat.any():
        return
    form, unit, with_rim = canvas.form, canvas.unit, grown(coat, 2 * canvas.rim)
    lower = canvas.has(Part.TROUSERS, Part.SKIRT, Part.DRESS) & ~with_rim
    shapes = [_legs_cloth(canvas, side, leg, lower) for side, leg in enumerate(fitted_legs(canvas))]
    skirt = filled_across(shapes[0] | shapes[1])
    if lower.sum() < 0.02 * unit**2:
        canvas.clear(coat & ~grown(skirt, 0.05 * unit))
        return
    in_trousers = (lower & canvas.has(Part.TROUSERS)).sum() >= 0.5 * lower.sum()
    shapes[0] = shapes[0] if in_trousers else skirt
    cloth = spread(canvas.image, _without_flaws(canvas, lower))
    covered = with_rim & ~canvas.has(Part.ARMS, Part.BACKGROUND)
    past_hem = (form.down > max(form.down[lower].max(), SHORTEST)) & canvas.has(Part.LEGS).any()
    # The old hem's shadow lies on the cloth below it, so the drawn cloth fades in over that.
    fading = lower * ramp(depth(~coat), HEM_SHADOW * unit, 0.3 * HEM_SHADOW * unit)
    canvas.clear(coat & ~past_hem)
    bare_legs(canvas, coat & past_hem)
    seam = 0.45 * inseam(canvas, form.legs) if in_trousers else 0
    between_fronts = None if in_trousers else _mirrored_aside(cloth, lower, unit)
    for side, (leg, shape) in enumerate(zip(form.legs, shapes, strict=True)):
        across = leg.aside / (leg.radius + 0.04 * unit)
        folds = creases(5, 13).at(across, leg.along / 2 + 0.04 * across, (64, 192))
        light = 1 - 0.3 * np.minimum(np.square(across), 1) * ramp(form.down, 1, 1.4) + 0.0016 * (folds - 128)
        light -= seam
        cover = np.maximum(covered & shape & ~past_hem, fading * (leg.gap <= form.legs[1 - side].gap))
        colours = _mirrored_up(canvas, side, cloth, lower)
        if between_fronts:
            level, share = between_fronts
            colours = cv2.blendLinear(level, colours, share, 1 - share)
        canvas.lay(cover, colours * light[..., None], Part.TROUSERS)
