"""The trunk in its new garment: the old outline, less its bulk, and with what the new one adds."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.collar import collar_outline
from wildvidfit.engines.drape.fields import adrift, around, closed, grown, profile, touching
from wildvidfit.engines.drape.fit import Fit
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.skirt import DRESS_WAIST

ARMPIT = 0.24  # torso lengths below the shoulder joints
SLIT = 0.05  # torso lengths; half the widest gap between a hanging sleeve and the trunk


def trunk_outline(canvas: Canvas) -> tuple[Floats, Floats, Floats]:
    """The trunk's half width at each pixel's height, the way across it from -1 to 1, and the pixels outside it."""
    form, wearer = canvas.form, canvas.wearer
    turned = apparent_width(form.pose.facing)
    half_width = profile(form.down, [0.55, 0.95], [wearer.chest * turned, wearer.seat * turned])
    across = (form.aside - profile(form.down, [0.55, 0.95], [wearer.centre, wearer.seat_centre])) / half_width
    return half_width, across, (abs(across) - 1) * half_width * canvas.unit


def _room_in_dress(canvas: Canvas, pattern: Pattern) -> Floats:
    """How far outside the usual trunk old cloth may stay. A flared jacket would leave a ledge over the skirt."""
    # Only a top is loose enough to take in, and only from the front is the figure's width known.
    square_on = np.interp(abs(np.cos(canvas.form.pose.facing)), [0.75, 0.95], [0, 1])
    nip = square_on * (pattern.has_waist and not canvas.wearer.in_dress)
    room = np.array([0.3, 0.18, 0.1]) - nip * np.array([0.22, 0.19, 0.04])
    return profile(canvas.form.down, [0.3, DRESS_WAIST, 0.9], room)


def _bulk(canvas: Canvas, pattern: Pattern, trunk: Mask, trunk_gap: Floats) -> Mask:
    """The old cloth that lies where only a hood, a raised collar, a coat or a sleeve that is now gone could reach."""
    form, wearer, aside = canvas.form, canvas.wearer, abs(canvas.form.aside)
    old = trunk & ~canvas.has(Part.NECK, Part.TROUSERS, Part.SKIRT, Part.LEGS)
    is_bulky = wearer.in_coat or wearer.is_padded
    shoulder_line = wearer.collar - (0.065 if is_bulky else 0.095) + 0.25 * np.minimum(aside, 0.35)
    bulk = old & (form.down < shoulder_line) & (aside > 0.13)
    box = around(bulk, 0)
    bulk[box] &= form.window(box).arm_gap > 0.05 * canvas.unit
    # In profile, a belly or a seat may stand well outside the usual trunk.
    outside = trunk_gap / np.float32(canvas.unit) - np.float32(0.15 * np.sin(form.pose.facing) ** 4)
    beside = old & (outside > 0.05) & (form.down > ARMPIT)
    if is_bulky:
        bulk |= beside
    elif not pattern.sleeve_length:
        bulk |= beside & (form.down < 0.3 + 0.5 * min(wearer.sleeve, 1))
    if wearer.in_dress and (canvas.has(Part.TROUSERS, Part.SKIRT) & (canvas.crop.parts == Part.DRESS)).any():
        # Its skirt is gone, so what still hangs beside the hips is the end of a bell sleeve.
        bulk |= trunk & (outside > 0.05) & (form.down > 0.6) & (form.down < 1.02) & (form.arm_gap < 0.35 * canvas.unit)
    if pattern.kind is Kind.DRESS:
        bulk |= trunk & (outside > _room_in_dress(canvas, pattern)) & (form.down > ARMPIT) & (form.down < 1)
    return bulk


def new_trunk(
    canvas: Canvas, pattern: Pattern, fit: Fit, trunk_gap: Floats, old_sleeves: Mask, uncovered: Mask
) -> tuple[Mask, Mask]:
    """Where a bodice may lie, and the old cloth that must go. `uncovered` is the part of the sleeves that comes off."""
    down, unit, inside, scenery = canvas.form.down, canvas.unit, trunk_gap < 0, canvas.has(Part.BACKGROUND)
    trunk = (canvas.has(*CLOTHES, Part.NECK) & ~old_sleeves) | (old_sleeves & inside)
    trunk |= old_sleeves & grown(trunk, 2) & ~uncovered & (down < ARMPIT)  # or the seam would gape
    # A sleeve that hung over the trunk becomes part of it, and so must the slit between them.
    if (hung_over := uncovered & (flank := inside & (down > ARMPIT))).any():
        trunk |= grown(hung_over, 0.15 * unit) & closed(trunk, SLIT * unit) & flank & scenery
        trunk |= adrift(scenery, scenery & ~flank) & grown(hung_over, 0.15 * unit)
    trunk |= canvas.has(Part.LEGS) & (trunk_gap < 0.1 * unit)
    trunk |= grown(trunk, 1 + pattern.ease * unit) & scenery
    bulk = _bulk(canvas, pattern, trunk, trunk_gap)
    if uncovered.any():  # the far edge of a wide cuff goes with its sleeve
        bulk |= trunk & (down < 1.1) & ~touching(trunk, (trunk_gap < 0.15 * unit) & ~grown(uncovered, 2 * canvas.rim))
    collar = collar_outline(canvas, pattern, fit)
    return (trunk & ~bulk) | collar, bulk & ~collar
