"""Trousers and shorts: a seat, and a tube round each leg."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wildvidfit.analysis.body import ANKLES, LEGS, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.analysis.geometry import convex_hull
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import chosen, grown, profile, ramp
from wildvidfit.engines.drape.form import LEG_SHAPE, Form, Limb, apparent_width
from wildvidfit.engines.drape.legs import bare_legs, fitted_legs
from wildvidfit.engines.drape.pattern import ROWS, Pattern
from wildvidfit.engines.drape.shading import creases, made_up_light

# In torso lengths.
CROTCH = 1.2  # below the shoulder joints
THIGH = 0.8
WIDEST = 0.2  # the half width of one leg's cloth
EASE = 0.015  # between the closest cloth and the skin
FOOT = 0.2  # how much of a shoe always shows, from its sole up


def thigh(canvas: Canvas, side: int, leg: Limb, knee_radius: float, seat: Mask | None = None) -> Mask:
    """The cloth of one leg as it tapers from its half of the seat to the knee. In profile that half is the whole.

    Without the `seat` that shows, it has the wearer's usual one.
    """
    form, wearer, facing = canvas.form, canvas.wearer, canvas.form.pose.facing
    # Seen from the side, much of the seat's depth is belly and buttock, which the thigh does not reach.
    reach = wearer.hips * apparent_width(facing) * (1 - 0.45 * np.sin(facing) ** 2)
    outward = (form.aside - np.float32(wearer.seat_centre)) * form.outward(side)
    half = (abs(form.down - 1.03) < 0.07) & (outward > -reach * (0.04 + 0.9 * np.sin(facing) ** 2))
    own = half & (outward < reach)
    if seat is not None and np.count_nonzero(seen := half & seat) > 0.5 * np.count_nonzero(own):
        own = seen
    return convex_hull(own | ((abs(leg.along - 1) < 0.08) & (leg.distance < knee_radius)))


def _crossing(form: Form) -> float:
    """0 to 1: how far, seen square on, one shin passes over the other."""
    apart = float(np.subtract(*form.place(ANKLES)[0])) * form.outward(0)
    return float(np.interp(apart, [0.02, 0.14], [1, 0]) * np.interp(abs(np.cos(form.pose.facing)), [0.6, 0.85], [0, 1]))


def inseam(canvas: Canvas, legs: list[Limb]) -> Floats:
    """1 where the legs' cloth meets, below the crotch. From the side, one leg hides the other instead."""
    apart = (legs[0].gap - legs[1].gap) / np.float32(0.06 * canvas.unit)
    square_on = np.float32(np.interp(abs(np.cos(canvas.form.pose.facing)), [0.3, 0.7], [0, 1]))
    side_by_side = 1 - np.float32(_crossing(canvas.form)) * ramp(canvas.form.down, 1.4, 1.8)
    return np.exp(-abs(apart)) * ramp(canvas.form.down, CROTCH - 0.08, CROTCH + 0.06) * square_on * side_by_side


class LegPiece(NamedTuple):
    region: Mask
    across: Floats
    along: Floats
    cut: Floats  # 0 past the hem, over which the region runs on a little


def _ankle(canvas: Canvas, side: int, leg: Limb, shoe: Mask) -> float:
    """Where along the leg long trousers end: never on the foot, wherever the ankle was guessed to be."""
    if not shoe.any():
        return 2
    shin = float(np.linalg.norm(np.diff(canvas.form.pose.joints[LEGS[side][1:]], axis=0)))
    return float(np.clip(leg.along[shoe].max() - FOOT * canvas.unit / max(shin, 1), 1.7, 2))


def _leg_pieces(
    canvas: Canvas, legs: list[Limb], old: Mask, widths: Floats, span: tuple[float, float], is_long: bool
) -> Iterator[LegPiece]:
    """`widths` are one leg's half widths in pixels, and `span` is where the cloth starts and ends along the leg."""
    form, wearer, unit, facing = canvas.form, canvas.wearer, canvas.unit, canvas.form.pose.facing
    (start, end), places = span, np.linspace(0, 1, ROWS)
    skin, old_trousers = grown(canvas.has(Part.LEGS), canvas.rim + 0.008 * unit), old & canvas.has(Part.TROUSERS)
    shoes = canvas.has(Part.SHOES)
    # Long trousers reach the shoes, of which the old cloth may have hidden the tops.
    never_cut = grown(old, 1) & ~shoes & is_long
    # Old trousers have a seat of the right shape; a skirt has one only above the hips.
    room = profile(form.down, [0.8, 1], [0.1, 0.02]) + 0.1 * old_trousers
    aside = form.aside - np.float32(wearer.seat_centre)
    to_crotch = old_trousers | (abs(aside) < 0.6 * wearer.hips * apparent_width(facing))
    seat = old & (form.down < np.where(to_crotch, CROTCH, 1.1)) & (abs(aside) < wearer.hips + room)
    on_hips = ramp(form.down, 1.4, 1) * np.float32(np.interp(abs(np.cos(facing)), [0.4, 0.8], [0, 1]))
    across_hips = aside / np.float32(wearer.hips + 0.02)
    snuggest = (np.interp(1, *LEG_SHAPE) * wearer.build + EASE) * unit
    knee = np.clip(np.interp((1 - start) / (end - start), places, widths), snuggest, WIDEST * unit)
    # They keep the old ones' outline, but not the ledge at the hem of shorts.
    slack = profile(form.down, [1.05, 1.35], [0.1, 0.01 if is_long and wearer.shows_legs else 0.1]) * unit
    overlap = np.float32(0.5 * np.sin(facing) ** 2) + np.float32(0.4 * _crossing(form)) * ramp(form.down, 1.3, 2)
    for side, leg in enumerate(legs):
        along = (leg.along - start) / (end - start)
        radius = np.clip(profile(along, places[::3], widths[::3]), leg.radius + EASE * unit, WIDEST * unit)
        lead = legs[1 - side].gap - leg.gap
        nearest, body = lead >= 0, (leg.gap < 0.012 * unit) & (leg.along > 0.15)
        off_axis = chosen(leg.along > 2, abs(leg.aside), leg.distance)  # a tube's end is not round
        shoe = shoes & (lead > -0.1 * unit) & (off_axis < 0.4 * unit) & (leg.along > 0.9)
        own = thigh(canvas, side, leg, knee, seat) | ((off_axis < radius) & (leg.along > 0.9))
        own &= lead > -unit * overlap  # wide legs that stand side by side press together
        off_leg = off_axis - leg.radius - 0.1 * unit * ramp(leg.along, 1.7, 2)  # a long hem spreads
        own |= body | (nearest & (seat | skin | (old_trousers & (off_leg < slack))))
        across = np.clip(leg.aside / (radius + 0.03 * unit), -1.3, 1.3)
        bow = np.float32(0.05 / (end - start)) * np.minimum(np.square(across), 1) * ramp(along, 0.5, 1)
        hem = _ankle(canvas, side, leg, shoe) if is_long else end
        to_hem = (hem - leg.along - bow * (end - start)) * np.float32(THIGH * unit)
        own |= grown(shoe, canvas.rim) & nearest & (to_hem > 0) & is_long  # a boot or a sock goes inside
        cut = np.maximum(ramp(to_hem, -1, 1), never_cut & (leg.along < leg.along[shoe].min(initial=9) + 0.08))
        region = own & ((to_hem > -0.08 * unit) | (cut > 0)) & (nearest | (leg.along > 0.3))
        # The two legs share one level waistband and one fly, whichever way each points.
        across += on_hips * ((2 * across_hips - form.outward(side)).clip(-1.08, 1.08) - across)
        along = along + on_hips * (((form.down - 1) / THIGH - start) / (end - start) - along)
        yield LegPiece(region, across, along + bow, cut)


def put_on_trousers(canvas: Canvas, pattern: Pattern, old: Mask, over: Mask, hem: float, scale: float) -> None:
    """They replace the `old` cloth, and go under what is `over`."""
    assert pattern.leg_widths is not None
    form, unit, facing = canvas.form, canvas.unit, canvas.form.pose.facing
    legs, is_long = fitted_legs(canvas), pattern.kind is Kind.TROUSERS
    start, end = (canvas.wearer.waist - 1) / THIGH, 2 if is_long else min((hem - 1) / THIGH, 1.1)
    pieces = list(_leg_pieces(canvas, legs, old, pattern.leg_widths * scale * 0.43 * unit, (start, end), is_long))
    worn = [piece.region & (piece.cut > 0.5) for piece in pieces]
    left_over = old & ~worn[0] & ~worn[1]
    if is_long:
        canvas.clear(left_over)
    else:
        bare_legs(canvas, left_over)
    from_behind, seam = np.cos(facing) < 0, inseam(canvas, legs)
    for side in (0, 1) if np.sin(facing) > -0.5 * _crossing(form) else (1, 0):
        region, across, along, cut = pieces[side]
        region &= ~over
        half = 0.5 if (side == 0) != from_behind else -0.5
        size = (scale * unit, (end - start) * THIGH * unit)
        colours = (pattern.back if from_behind else pattern.front).at(half + 0.46 * across, along, size)
        folds = creases(5, 13).at(across, along + 0.04 * across, (64, 192))
        canvas.cast_shadow(worn[side] & ~over, canvas.has(Part.LEGS, Part.SHOES), length=0.012 if is_long else 0.03)
        roundness = np.minimum(np.square(across), 1) * ramp(form.down, 0.9, 1.3) + 3 * seam
        light = made_up_light(folds, across * ramp(form.down, 1, 1.4), canvas.wearer.light_side)
        canvas.lay_cloth(region, colours, roundness, light, Part.TROUSERS, cut=cut)
