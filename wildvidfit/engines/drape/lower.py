"""Trousers, shorts, skirts and the skirts of dresses."""

import cv2
import numpy as np

from wildvidfit.analysis.body import KNEES, LEGS, Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, grown, joined, profile, ramp
from wildvidfit.engines.drape.flesh import LEG, within_outline
from wildvidfit.engines.drape.form import LEG_SHAPE, apparent_width
from wildvidfit.engines.drape.pattern import ROWS, Pattern
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.skin import lay_skin, limb_light
from wildvidfit.engines.drape.wrap import lay_round_trunk

# Heights, in torso lengths below the shoulder joints.
WAIST, CROTCH, SHORTEST = 0.72, 1.2, 1.42
THIGH = 0.8  # torso lengths


def bare_legs(canvas: Canvas, old: Mask) -> None:
    """Take old cloth off the legs."""
    if not old.any():
        return
    box = around(old, 0.3 * canvas.unit)
    canvas, old = canvas.window(box), old[box]
    real, near, legs = canvas.has(Part.LEGS), grown(old, 0.04 * canvas.unit), canvas.form.legs
    trousers = where(canvas.crop.parts, Part.TROUSERS)
    canvas.clear(old)
    for side, posed in enumerate(legs):
        own = (posed.gap < legs[1 - side].gap) & (posed.gap < 0.4 * canvas.unit)
        leg = within_outline(posed, trousers & own, real & own, canvas.unit, LEG)
        to_shoe = (leg.along > 1.9) & (leg.along < 2.25) & (abs(leg.aside) < leg.radius)
        flesh = joined(((leg.gap < 0) | to_shoe) & near, real & (leg.gap < 0.05 * canvas.unit), 0.22 * canvas.unit)
        flesh &= near & ~canvas.has(Part.SHOES, Part.ARMS, Part.TOP)
        flesh &= ~canvas.has(Part.LEGS) | grown(old, 2 * canvas.rim)
        lay_skin(canvas, flesh, limb_light(leg, Part.LEGS, canvas.form.outward(side)), Part.LEGS)


def skirt_outline(canvas: Canvas, pattern: Pattern, top: float, hem: float, scale: float) -> tuple[Mask, Floats]:
    """One unbroken shape from the hips down, with the garment's flare and room for both legs; and the way across it."""
    form, wearer = canvas.form, canvas.wearer
    seat, heights = wearer.seat * apparent_width(form.pose.facing), np.linspace(0.95, hem, 5)
    widths = np.interp(heights, np.linspace(top, hem, ROWS), pattern.widths)
    flare = np.clip(0.38 * (widths - widths[0]) * scale, 0, 0.4 * (heights - heights[0]))
    lefts, rights = wearer.centre - seat - flare, wearer.centre + seat + flare
    for leg in LEGS:
        aside, down = form.place(leg)
        down = np.maximum.accumulate(down)
        axis, radius = np.interp(heights, down, aside), np.interp(np.interp(heights, down, range(3)), *LEG_SHAPE) + 0.05
        lefts[1:], rights[1:] = np.minimum(lefts, axis - radius)[1:], np.maximum(rights, axis + radius)[1:]
    left = profile(form.down, heights, np.minimum.accumulate(lefts))
    right = profile(form.down, heights, np.maximum.accumulate(rights))
    across = (2 * form.aside - left - right) / (right - left)
    ripple = np.sin(7 * form.round_trunk(across)) * np.float32(0.006 + 0.05 * flare[-1])
    inside = (abs(across) < 1) & (form.down > 0.95) & (form.down + 0.05 * np.square(across) + ripple < hem)
    return inside & ~canvas.has(Part.ARMS), across


def _old_lower(canvas: Canvas) -> tuple[Mask, Mask]:
    """What the new garment replaces, and what stays over it."""
    form = canvas.form
    cuff, close = canvas.wearer.sleeve + 0.15, 0.03 * canvas.unit
    sleeves = np.logical_or(*((arm.gap < close) & (arm.along < cuff) for arm in form.arms))
    skirts = canvas.has(Part.DRESS, Part.TOP) if canvas.wearer.in_dress else canvas.has(Part.DRESS)
    old = canvas.has(Part.TROUSERS, Part.SKIRT) | (skirts & (form.down > WAIST) & ~sleeves)
    return old, canvas.has(Part.TOP, Part.DRESS, Part.ARMS) & ~old


def _put_on_skirt(canvas: Canvas, pattern: Pattern, hem: float, scale: float) -> None:
    down, (old, over) = canvas.form.down, _old_lower(canvas)
    skirt, across = skirt_outline(canvas, pattern, WAIST, hem, scale)
    cloth = (skirt | grown(old & (down < 1), canvas.rim)) & ~over
    bare_legs(canvas, old & ~cloth)
    canvas.cast_shadow(cloth, canvas.has(Part.LEGS))
    lay_round_trunk(canvas, pattern, cloth, across, (down - WAIST) / (hem - WAIST), (scale, hem - WAIST), Part.SKIRT)


def thigh(canvas: Canvas, side: int, knee_radius: float) -> Mask:
    """The cloth of one leg as it tapers from its half of the seat to the knee. In profile that half is the whole."""
    form, wearer, facing = canvas.form, canvas.wearer, canvas.form.pose.facing
    # Seen from the side, much of the seat's depth is belly and buttock, which the thigh does not reach.
    seat = form.outward(side) * wearer.seat * apparent_width(facing) * (1 - 0.45 * np.sin(facing) ** 2)
    inner = -seat * (0.04 + 0.9 * np.sin(facing) ** 2)
    hip = form.pixels(wearer.centre + np.array([seat, seat, inner, inner]), np.array([1, 1.1, 1, CROTCH]))
    knee = form.pose.joints[KNEES[side]] + knee_radius * np.array([[-1, 0], [1, 0], [0, 0.5], [0, -0.5]])
    outline = cv2.convexHull(np.vstack([hip, knee]).round().astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(canvas.parts.shape, np.uint8), outline, 1).view(bool)


def _put_on_trousers(canvas: Canvas, pattern: Pattern, hem: float, scale: float) -> None:
    assert pattern.leg_widths is not None
    form, unit, (old, over) = canvas.form, canvas.unit, _old_lower(canvas)
    start = (WAIST - 1) / THIGH
    end = 2 if pattern.kind is Kind.TROUSERS else min((hem - 1) / THIGH, 1.1)
    hugged = grown((old & canvas.has(Part.TROUSERS)) | canvas.has(Part.LEGS), canvas.rim)
    # Old trousers have a seat of the right shape; a skirt has one only above the hips.
    room = profile(form.down, [0.9, 1.1], [0.1, 0]) + 0.1 * canvas.has(Part.TROUSERS)
    seat = grown(old, canvas.rim) & (form.down < CROTCH) & (abs(form.aside) < canvas.wearer.seat + room)
    on_hips = ramp(form.down, 1.4, 1) * np.float32(np.interp(abs(np.cos(form.pose.facing)), [0.4, 0.8], [0, 1]))
    across_hips = (form.aside - np.float32(canvas.wearer.centre)) / np.float32(canvas.wearer.seat + 0.02)
    legs, widths = [], pattern.leg_widths * scale * 0.43 * unit  # half widths
    for index, leg in enumerate(form.legs):
        along = (leg.along - start) / (end - start)
        cut = profile(along, np.linspace(0, 1, ROWS)[::3], widths[::3])
        radius = np.clip(cut, leg.radius + 0.015 * unit, 0.2 * unit)
        nearest = leg.gap <= form.legs[1 - index].gap
        knee = np.clip(np.interp((1 - start) / (end - start), np.linspace(0, 1, ROWS), widths), 0.1 * unit, 0.2 * unit)
        own = thigh(canvas, index, knee) | ((leg.distance < radius) & (leg.along > 0.9))
        own |= nearest & (seat | (hugged & (leg.gap < 0.1 * unit)))
        # Long trousers end on the shoes, wherever the ankle was guessed to be.
        ends = (along < 1) | (old & (pattern.kind is Kind.TROUSERS))
        region = own & ends & ~over & (nearest | (leg.along > 0.3)) & ~canvas.has(Part.SHOES)
        # The two legs share one level waistband and one fly, whichever way each points.
        across = np.clip(leg.aside / (radius + 0.03 * unit), -1.3, 1.3)
        across += on_hips * ((2 * across_hips - form.outward(index)).clip(-1.08, 1.08) - across)
        along = along + on_hips * (((form.down - 1) / THIGH - start) / (end - start) - along)
        legs.append((region, across, along))
    bare_legs(canvas, old & ~legs[0][0] & ~legs[1][0])
    from_behind = np.cos(form.pose.facing) < 0
    for index in (0, 1) if np.sin(form.pose.facing) > 0 else (1, 0):
        region, across, along = legs[index]
        half = 0.5 if (index == 0) != from_behind else -0.5
        size = (scale * unit, (end - start) * THIGH * unit)
        colours = (pattern.back if from_behind else pattern.front).at(half + 0.46 * across, along, size)
        folds = creases(5, 13).at(across, along + 0.04 * across, (64, 192))
        canvas.cast_shadow(region, canvas.has(Part.LEGS))
        canvas.lay_cloth(
            region, colours, np.minimum(np.square(across), 1) * ramp(form.down, 0.9, 1.3), folds, Part.TROUSERS
        )


def put_on_lower(canvas: Canvas, pattern: Pattern) -> None:
    scale = 2.3 * canvas.wearer.seat  # torso lengths to the garment's width
    hem = float(np.clip(WAIST + pattern.length * scale, SHORTEST, 2.55))
    (_put_on_skirt if pattern.kind is Kind.SKIRT else _put_on_trousers)(canvas, pattern, hem, scale)
