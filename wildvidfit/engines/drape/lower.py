"""Lower garments, and what they replace."""

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import closed, grown
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.legs import bare_legs
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.skirt import UNDER_SKIRT, hang_skirt
from wildvidfit.engines.drape.survey import WAIST
from wildvidfit.engines.drape.trousers import put_on_trousers
from wildvidfit.engines.drape.wrap import lay_round_trunk

# In torso lengths below the shoulder joints.
SHORTEST = 1.42
RAGGED = 0.07  # torso lengths; a tongue of the old top that is thinner than twice this is a wrong label


def _old_lower(canvas: Canvas, with_top: bool) -> tuple[Mask, Mask]:
    """What the new garment replaces, and what stays over it."""
    form = canvas.form
    cuff, close = canvas.wearer.sleeve + 0.15, 0.03 * canvas.unit
    sleeves = np.logical_or(*((arm.gap < close) & (arm.along < cuff) for arm in form.arms))
    if with_top and canvas.wearer.in_dress:  # a bell sleeve hangs beside the hips, and goes with the bodice
        beside = (
            abs(form.aside - canvas.wearer.seat_centre) > canvas.wearer.seat * apparent_width(form.pose.facing) + 0.06
        )
        sleeves |= beside & (form.down < 1) & (form.arm_gap < 0.35 * canvas.unit)
    skirts = canvas.has(Part.DRESS, Part.TOP) if canvas.wearer.in_dress else canvas.has(Part.DRESS)
    old = canvas.has(Part.TROUSERS, Part.SKIRT) | (skirts & (form.down > WAIST) & ~sleeves)
    if with_top:  # the old one is going, so its tails hide nothing
        old |= canvas.has(Part.TOP) & ~sleeves & (form.down > (WAIST if canvas.wearer.in_coat else canvas.wearer.hem))
    old |= closed(old, RAGGED * canvas.unit) & canvas.has(Part.TOP) & ~sleeves
    old |= grown(old, canvas.rim + 1) & canvas.has(Part.TOP)  # its colour bleeds into the top's hem
    return old, canvas.has(Part.TOP, Part.DRESS, Part.ARMS) & ~old


def _put_on_skirt(canvas: Canvas, pattern: Pattern, old: Mask, over: Mask, hem: float, scale: float) -> None:
    form, down, waist = canvas.form, canvas.form.down, canvas.wearer.waist
    # Old trousers show the hips' own shape; an old skirt does so only above them.
    seat = old & (down < np.where(canvas.has(Part.TROUSERS), 1.15, 0.95))
    seat &= abs(form.aside - np.float32(canvas.wearer.seat_centre)) < canvas.wearer.hips + 0.1
    skirt = hang_skirt(canvas, pattern, seat, waist, hem, scale)
    cloth = ((skirt.region | seat) & ~over) | (skirt.hides & (~over | (down > canvas.wearer.hem + 0.05)))
    canvas.release(skirt.hides)
    bare_legs(canvas, old & ~cloth)
    canvas.cast_shadow(cloth, canvas.has(Part.LEGS, Part.SHOES), 0.36, UNDER_SKIRT)
    along = (skirt.down - waist) / (hem - waist)
    lay_round_trunk(canvas, pattern, cloth, skirt.across, along, (scale, hem - waist), Part.SKIRT, skirt=skirt)


def put_on_lower(canvas: Canvas, pattern: Pattern, with_top: bool) -> None:
    """`with_top` says that a new top or dress will follow."""
    scale = 2.3 * canvas.wearer.hips  # torso lengths to the garment's width
    hem = float(np.clip(WAIST + pattern.length * scale, SHORTEST, 2.55))
    put_on = _put_on_skirt if pattern.kind is Kind.SKIRT else put_on_trousers
    put_on(canvas, pattern, *_old_lower(canvas, with_top), hem, scale)
