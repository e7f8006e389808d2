"""Skin that the old garment hid: the person's own tone, shaped as a limb is and lit as their face is."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, SKIN, Part, where
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import around, blurred, depth, grown, profile, ramp, spread
from wildvidfit.engines.drape.form import Limb

JOINS = {Part.NECK: (Part.NECK,), Part.ARMS: (Part.ARMS, Part.HANDS), Part.LEGS: (Part.LEGS,)}
BLENDS = {Part.NECK: 0.22, Part.ARMS: 0.45, Part.LEGS: 1.2}  # torso lengths over which real skin gives its tone
HEM_SHADOW = {Part.NECK: 0, Part.ARMS: 0.032, Part.LEGS: 0.07}  # how far it falls on the skin, in torso lengths
REDDENING = (0.85, 1.05, 1.15)  # skin reddens as it darkens
# Highlights and hollows, with the limb's outer side to the right: where along and across it, how long and how wide,
# and by how much it is lighter there.
SHOULDER, ITS_GROOVE, BICEPS = (0.05, 0.2, 0.2, 0.6, 0.1), (0.42, 0.3, 0.12, 0.7, -0.07), (0.68, -0.1, 0.2, 0.45, 0.05)
ELBOW, FOREARM, ULNA = (1.0, -0.2, 0.07, 0.7, -0.1), (1.3, 0.25, 0.22, 0.4, 0.08), (1.65, -0.3, 0.3, 0.3, -0.05)
THIGH, KNEE, KNEECAP = (0.5, 0.2, 0.3, 0.4, 0.07), (0.99, -0.4, 0.15, 1, -0.13), (0.97, 0.15, 0.055, 0.33, 0.11)
BELOW_KNEE, SHIN, CALF = (1.09, -0.1, 0.045, 0.5, -0.07), (1.5, 0.05, 0.3, 0.22, 0.1), (1.45, -0.6, 0.2, 0.3, -0.06)
# How much darker the inner edge is, at places along the limb: from the bare limbs in street photos.
INNER_SHADE = {Part.ARMS: ([0, 0.35, 1.9], [0, 0.27, 0.16]), Part.LEGS: ([0.5, 1.1, 1.35], [0.3, 0.14, 0.02])}
ALONG, ACROSS = (-0.5, 2.5), 1.5  # what a relief spans


def _relief(*marks: tuple[float, ...]) -> Piece:
    """128 is flat."""
    along, across = np.linspace(*ALONG, 128)[:, None], np.linspace(-ACROSS, ACROSS, 32)
    light = sum(
        gain * np.exp(-(((along - row) / length) ** 2) - ((across - column) / width) ** 2)
        for row, column, length, width, gain in marks
    )
    mottle = 0.03 * blurred(np.random.default_rng(0).standard_normal((128, 32)), 1)
    return Piece((128 + 512 * (mottle + light)).astype(np.uint8))


RELIEFS = {
    Part.ARMS: _relief(SHOULDER, ITS_GROOVE, BICEPS, ELBOW, FOREARM, ULNA),
    Part.LEGS: _relief(THIGH, KNEE, KNEECAP, BELOW_KNEE, SHIN, CALF),
}


def rounding(across: Floats) -> Floats:
    """The light on a round surface, from -1 to 1 across it."""
    edge = np.minimum(np.square(across), 1)
    return 1.06 - 0.17 * edge - 0.14 * np.square(edge)


def limb_light(canvas: Canvas, limb: Limb, part: Part, side: int) -> Floats:
    """The side that is turned to the body is dark, and the other hardly so. Dark on both, a limb looks like a pipe."""
    along, across = (limb.along - ALONG[0]) / (ALONG[1] - ALONG[0]), (limb.aside / limb.radius).clip(-ACROSS, ACROSS)
    outward, square_on = across * np.float32(canvas.form.outward(side)), abs(float(np.cos(canvas.form.pose.facing)))
    relief = (RELIEFS[part].at(outward / ACROSS, along, (32, 128)) - 128) / 512
    inner = np.square(ramp(outward, 0.2, -1)) * profile(limb.along, *INNER_SHADE[part])
    edge = (rounding(limb.distance / limb.radius) - 1) * (1 - 0.55 * square_on)
    return 1.02 + relief + edge - square_on * inner + across * np.float32(0.06 * canvas.wearer.light_side)


def neck_light(aside: Floats, down: Floats) -> Floats:
    """At those torso lengths from the neck's root: shade under the jaw, collarbones, and the hollow between them."""
    off = abs(aside)
    throat = rounding(np.minimum(off / 0.13, 1) * ramp(down, 0.06, -0.02)) - 0.12 * ramp(down, 0.06, -0.06)
    below_bone = (down - 0.125 + 0.12 * off) / 0.022
    bones = 0.11 * below_bone * np.exp(-np.square(below_bone)) * ramp(off, 0.015, 0.05)
    return throat + bones - 0.09 * np.exp(-np.square(off / 0.025) - np.square((down - 0.1) / 0.025))


def under_hem(old: Mask, part: Part, unit: float) -> Floats:
    """How much of the real skin beside `old` cloth to draw anew: its rim and shadow would stay there as a ring."""
    return ramp(depth(~old), HEM_SHADOW[part] * unit, 0.44 * HEM_SHADOW[part] * unit)


def _tone(canvas: Canvas, region: Mask, part: Part) -> tuple[Floats, Floats | float]:
    """The person's usual one, which runs into the real skin that it meets; and how much shading it still needs."""
    usual = canvas.wearer.legs if part is Part.LEGS else canvas.wearer.skin
    tone = cv2.merge([np.full(region.shape, level, np.float32) for level in usual])
    real = ~grown(~where(canvas.crop.parts, *JOINS[part]), 2 * canvas.rim) & grown(region, 0.08 * canvas.unit)
    if (unshadowed := real & ~grown(where(canvas.crop.parts, *CLOTHES), HEM_SHADOW[part] * canvas.unit)).any():
        real = unshadowed
    seen = canvas.crop.image[real] + 1.0
    lightness = seen.sum(1)
    # A sock may be labelled as a leg, and a cuff as a hand.
    off_hue, dimmest = (0.15, 0.35) if part is Part.LEGS else (0.09, 0.55)  # an ankle lies in its hem's shadow
    hues = abs(seen / lightness[:, None] - usual / usual.sum()).max(1)
    real[real] = (hues < off_hue) & (lightness > dimmest * usual.sum())
    if not real.any():
        return tone, 1
    away = depth(~real) / np.float32(canvas.unit)
    nearness = 0.95 * np.square(1 - ramp(away, 0, BLENDS[part]))
    return cv2.blendLinear(spread(canvas.crop.image, real), tone, nearness, 1 - nearness), ramp(away, 0.01, 0.12)


def lay_skin(canvas: Canvas, cover: Mask | Floats, light: Floats, part: Part, softness: float = 0.012) -> None:
    """`light` is the factor on the tone, from the body's own shape."""
    if not (region := cover > 0).any():
        return
    box, unit = around(region, 0.1 * canvas.unit), canvas.unit
    canvas, region = canvas.window(box), region[box]
    body = blurred(region | canvas.has(*SKIN), 0.04 * unit)
    # Light comes from above, and from the side that the face shows.
    slope = cv2.Sobel(body, -1, 0, 1) - np.float32(canvas.wearer.side_light) * cv2.Sobel(body, -1, 1, 0)
    light = blurred(light[box], softness * unit)  # flesh has no sharp crease where a limb folds
    light = np.maximum(light + 0.6 * blurred(canvas.shading.light, 0.03 * unit) + 0.002 * unit * slope, 0.3)
    haze = min(canvas.wearer.haze, float(canvas.wearer.skin.min()))
    tone, unshaded = _tone(canvas, region, part)
    light = 1 + (light - 1) * unshaded
    colours = haze + (tone - haze) * cv2.merge([cv2.pow(light, power) for power in REDDENING])
    outline = ramp(blurred(region | canvas.has(*SKIN), 0.012 * unit), 0.5 - 18 / unit, 0.5 + 18 / unit)
    # Against the scenery the outline is smoothed, which may add a pixel.
    outline = np.maximum(outline, region & ~canvas.has(Part.BACKGROUND))
    canvas.lay(cv2.dilate(cover[box].astype(np.float32), None) * outline, colours, part)
