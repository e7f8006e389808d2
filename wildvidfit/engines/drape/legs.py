"""Legs: where they lie in their old clothes, and their skin where those are taken off."""

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, grown, joined
from wildvidfit.engines.drape.flesh import LEG, RINGS, taper, within_outline
from wildvidfit.engines.drape.form import Limb
from wildvidfit.engines.drape.sight import SIDES
from wildvidfit.engines.drape.skin import lay_skin, limb_light, under_hem

HIP = 0.3  # of the thigh; no skin is drawn above that, whatever the cloth leaves
INSTEP = 0.12  # its width, in torso lengths


def _bow(canvas: Canvas, side: int) -> Floats:
    """Torso lengths by which each ring of a leg lies off its bones: the calf stands out, and back."""
    places, facing = np.linspace(0, 2, RINGS), canvas.form.pose.facing
    outward = np.interp(places, [0.6, 0.9, 1.3, 1.7, 2], [0, -0.008, 0.013, 0.01, 0])
    forward = np.interp(places, [0, 0.5, 1, 1.35, 1.85], [0, 0.012, 0.005, -0.026, 0])
    return outward * np.cos(facing) * SIDES[side] + forward * np.sin(facing)


def fitted_legs(canvas: Canvas) -> list[Limb]:
    real, trousers, posed = canvas.has(Part.LEGS), where(canvas.crop.parts, Part.TROUSERS), canvas.form.legs
    sides = [(leg.gap < other.gap) & (leg.gap < 0.4 * canvas.unit) for leg, other in (posed, posed[::-1])]
    return [
        within_outline(leg, trousers & own, real & own, canvas.unit, LEG, _bow(canvas, side))
        for side, (leg, own) in enumerate(zip(posed, sides, strict=True))
    ]


def _instep(canvas: Canvas, side: int, leg: Limb, old: Mask) -> Mask:
    """From the ankle to where the old cloth met the shoe, which a long hem hides most of."""
    instep, own = np.zeros(old.shape, np.uint8), canvas.form.legs[side].gap < canvas.form.legs[1 - side].gap
    meeting = canvas.has(Part.SHOES) & old & own & (leg.along > 1.9) & (leg.distance < 0.5 * canvas.unit)
    ankle = (abs(leg.along - 1.95) < 0.05) & (leg.gap < 0)
    if meeting.any() and ankle.any():
        ends = (np.argwhere(end).mean(0)[::-1].round().astype(int).tolist() for end in (ankle, meeting))
        cv2.line(instep, *ends, 1, max(round(INSTEP * canvas.unit), 1))
    return instep.view(bool)


def bare_legs(canvas: Canvas, old: Mask) -> None:
    """Take old cloth off the legs."""
    if not old.any():
        return
    box = around(old, 0.3 * canvas.unit)
    canvas, old = canvas.window(box), old[box]
    real, near, legs = canvas.has(Part.LEGS), grown(old, 0.04 * canvas.unit), fitted_legs(canvas)
    ring = real * under_hem(old, Part.LEGS, canvas.unit)
    canvas.clear(old)
    for side, leg in enumerate(legs):
        foot = (leg.along > 1.9) & (leg.along < 2.25) & (abs(leg.aside) < leg.radius) | _instep(canvas, side, leg, near)
        flesh = joined(((leg.gap < 0) | foot) & near, real & (leg.gap < 0.05 * canvas.unit), 0.22 * canvas.unit)
        if canvas.wearer.shows_legs:
            flesh |= taper(flesh, (ring > 0.5) & (leg.gap <= legs[1 - side].gap), canvas.unit) & old
        flesh &= near & (leg.along > HIP) & ~canvas.has(Part.SHOES, Part.ARMS, Part.TOP)
        flesh &= ~canvas.has(Part.LEGS) | grown(old, 2 * canvas.rim)
        cover = np.maximum(flesh, ring * (leg.gap <= legs[1 - side].gap) * (leg.along > HIP))
        lay_skin(canvas, cover, limb_light(canvas, leg, Part.LEGS, side), Part.LEGS)
