"""Lower garments: what they replace, and the shape of a skirt, which a dress has too."""

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import closed, grown, profile
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.legs import HIP, bare_legs, fitted_legs
from wildvidfit.engines.drape.pattern import ROWS, Pattern
from wildvidfit.engines.drape.survey import WAIST
from wildvidfit.engines.drape.trousers import put_on_trousers
from wildvidfit.engines.drape.wrap import lay_round_trunk

# In torso lengths below the shoulder joints.
SHORTEST = 1.42
SKIRT_TOP, DRESS_WAIST = 0.95, 0.62  # where a skirt starts to flare, alone and on a bodice
RAGGED = 0.07  # torso lengths; a tongue of the old top that is thinner than twice this is a wrong label


def _reach(edge: Floats, heights: Floats, aside: Floats, down: Floats, is_dress: bool) -> Floats:
    """A skirt's edge at each height, pushed out to hold those points. Cloth hangs from them, and is taut above them."""
    if is_dress:  # it starts at the bodice's width, without a ledge. A skirt's own top may be hidden
        at_top = aside[down < heights[0]].max(initial=edge[0] - 0.15)
        edge = np.minimum(edge, at_top + 0.4 * (heights - heights[0]))
    np.maximum.at(edge, np.searchsorted(heights, down).clip(0, len(edge) - 1), aside)
    edge = np.maximum.accumulate(edge)
    for low in range(2, len(edge)):
        edge[:low] = np.maximum(edge[:low], np.interp(heights[:low], heights[[0, low]], edge[[0, low]]))
    return edge


def skirt_outline(
    canvas: Canvas, pattern: Pattern, above: Mask, top: float, hem: float, scale: float
) -> tuple[Mask, Floats]:
    """One unbroken shape that hangs from the cloth `above`, with the garment's flare and room for both legs; and the
    way across it."""
    form, wearer, is_dress = canvas.form, canvas.wearer, pattern.kind is Kind.DRESS
    start = DRESS_WAIST if is_dress else SKIRT_TOP
    hips = wearer.seat if is_dress else wearer.hips  # a bodice keeps the old top's bulk
    seat, heights = hips * apparent_width(form.pose.facing), np.linspace(start, hem, ROWS)
    widths = np.interp(heights, np.linspace(top, hem, ROWS), pattern.widths)
    flare = np.clip(0.46 * (widths - widths[0]) * scale, 0, 0.4 * (heights - heights[0]))
    legs = np.logical_or(*((leg.gap < 0.04 * canvas.unit) & (leg.along > HIP) for leg in fitted_legs(canvas)))
    legs |= grown(canvas.has(Part.LEGS), 0.02 * canvas.unit)
    hangs_from = above & (form.down > start - 0.06)
    held = ((legs & (form.down > 1.05) & (form.down < hem)) | hangs_from)[::2, ::2]
    aside, down = form.aside[::2, ::2][held], form.down[::2, ::2][held]
    edges = [
        side * _reach(side * wearer.seat_centre + seat + flare, heights, side * aside, down, is_dress)
        for side in (-1, 1)
    ]
    left, right = (profile(form.down, heights, edge) for edge in edges)
    across = (2 * form.aside - left - right) / (right - left)
    ripple = np.sin(7 * form.round_trunk(across)) * np.float32(0.006 + 0.05 * flare[-1])
    inside = (abs(across) < 1) & (form.down > start) & (form.down + 0.05 * np.square(across) + ripple < hem)
    return inside & ~canvas.has(Part.ARMS), across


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
    skirt, across = skirt_outline(canvas, pattern, seat, waist, hem, scale)
    cloth = (skirt | seat) & ~over
    bare_legs(canvas, old & ~cloth)
    canvas.cast_shadow(cloth, canvas.has(Part.LEGS))
    lay_round_trunk(canvas, pattern, cloth, across, (down - waist) / (hem - waist), (scale, hem - waist), Part.SKIRT)


def put_on_lower(canvas: Canvas, pattern: Pattern, with_top: bool) -> None:
    """`with_top` says that a new top or dress will follow."""
    scale = 2.3 * canvas.wearer.hips  # torso lengths to the garment's width
    hem = float(np.clip(WAIST + pattern.length * scale, SHORTEST, 2.55))
    put_on = _put_on_skirt if pattern.kind is Kind.SKIRT else put_on_trousers
    put_on(canvas, pattern, *_old_lower(canvas, with_top), hem, scale)
