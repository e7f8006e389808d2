"""Tops, jackets and the bodices of dresses."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.arms import Arm
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import grown, profile, ramp, spread
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.lower import bare_legs, skirt_outline
from wildvidfit.engines.drape.pattern import Pattern, neck_opening
from wildvidfit.engines.drape.wrap import MAGNIFIED, lay_round_trunk

# Heights, in torso lengths below the shoulder joints.
COLLAR = -0.19
LOWEST_NECKLINE = 0.13  # above the bust, whatever the photo shows
ARMPIT = 0.24
LONGEST_TOP = 1.3  # an old top that ends lower is a coat, and is taken off below the new hem
SHORTEST_DRESS = 1.4


def _hem(canvas: Canvas, pattern: Pattern, scale: float) -> float:
    wearer, natural = canvas.wearer, COLLAR + pattern.length * scale
    if pattern.kind is Kind.DRESS:
        return float(np.clip(natural, SHORTEST_DRESS, 2.55))
    # A top never ends above the old one, whose place would have to be bared.
    shortest = 0.88 if wearer.in_dress or wearer.hem > LONGEST_TOP else max(wearer.hem, 0.75)
    return float(np.clip(natural, shortest, max(shortest, 1.06)))


def _neckline(canvas: Canvas, pattern: Pattern, scale: float) -> Mask:
    """The opening that shows skin. It turns with the body, and is shallow at the back."""
    form, facing = canvas.form, canvas.form.pose.facing
    width = np.clip(pattern.neck_width * scale / 2 / MAGNIFIED, 0.125, 0.21) * (0.85 + 0.15 * abs(np.cos(facing)))
    front = np.clip(pattern.neck_depth * scale, 0.11, LOWEST_NECKLINE - COLLAR)
    depth = float(np.interp(np.cos(facing), [-0.5, 0.5], [0.03, front]))
    down = (form.down - COLLAR) / depth
    lean = np.float32(np.sin(facing) * (0.06 + 0.5 * depth)) * np.clip(down, 0.4, 1)
    return neck_opening((form.aside - lean) / np.float32(width), down)


def _armholes(canvas: Canvas, pattern: Pattern) -> Mask:
    """The shoulders that a sleeveless garment leaves bare."""
    form, chest = canvas.form, canvas.wearer.chest
    if pattern.sleeve_length or abs(np.cos(form.pose.facing)) < 0.3:
        return np.zeros_like(canvas.in_front)
    strap = float(np.clip(pattern.shoulder_width * chest, 0.22, chest))
    edge = profile(form.down, [0, 0.14, ARMPIT], [strap, (strap + chest) / 2, chest + 0.05])
    return (abs(form.aside) > edge) & (form.down < ARMPIT)


def _along(down: Floats, hem: float, natural: float) -> Floats:
    """The upper part, where prints are, keeps its proportions; the rest takes up the difference."""
    length = hem - COLLAR
    upper = 0.62 * float(np.clip(natural, 0.85 * length, 1.25 * length))
    return profile(down, [COLLAR - upper, COLLAR + upper, 2 * hem - COLLAR - upper], [-0.62, 0.62, 1.38])


def _uncover_below(canvas: Canvas, coat: Mask) -> None:
    """Carry the lower garment up into the place of a coat's skirts."""
    lower = canvas.has(Part.TROUSERS, Part.SKIRT, Part.DRESS) & ~grown(coat, 2 * canvas.rim)
    gap = np.minimum(*(leg.gap for leg in canvas.form.legs))
    legs = coat & (gap < 0.03 * canvas.unit)
    if lower.sum() > 0.02 * canvas.unit**2:
        colours = (
            spread(canvas.image, lower) * (0.8 + 0.25 * ramp(gap, 0.03 * canvas.unit, -0.08 * canvas.unit))[..., None]
        )
        canvas.clear(coat & ~legs)
        canvas.lay(legs, colours, Part.TROUSERS)


def put_on_upper(canvas: Canvas, pattern: Pattern) -> None:
    form, wearer, unit = canvas.form, canvas.wearer, canvas.unit
    is_dress, turned = pattern.kind is Kind.DRESS, apparent_width(form.pose.facing)
    scale = 2 * wearer.chest * MAGNIFIED  # torso lengths to the garment's width
    hem = _hem(canvas, pattern, scale)
    aside = form.aside - np.float32(wearer.centre)
    half_width = profile(form.down, [0.55, 0.95], [wearer.chest * turned, wearer.seat * turned])
    trunk_gap = (abs(aside) - half_width) * unit
    old_top = canvas.has(Part.TOP, Part.DRESS)
    arms = sorted((Arm(canvas, index, old_top, trunk_gap) for index in (0, 1)), key=lambda arm: -arm.farness)
    old_sleeves = arms[0].old_sleeve | arms[1].old_sleeve
    uncovered = arms[0].uncovered(pattern) | arms[1].uncovered(pattern)

    across = aside / half_width
    down = form.down + 0.035 * np.minimum(np.square(across), 1) * ramp(form.down, 0.3, 1)  # hems and stripes bow
    trunk = (canvas.has(*CLOTHES, Part.NECK) & ~old_sleeves) | (old_sleeves & (trunk_gap < 0))
    trunk |= canvas.has(Part.LEGS) & (trunk_gap < 0.1 * unit)
    trunk |= grown(trunk, canvas.rim) & canvas.has(Part.BACKGROUND)
    throat = canvas.has(Part.NECK) & (form.down < COLLAR)
    bared = trunk & (_neckline(canvas, pattern, scale) | throat | _armholes(canvas, pattern))
    canvas.clear(uncovered & (trunk_gap >= 0))
    if is_dress:
        skirt, skirt_across = skirt_outline(canvas, pattern, COLLAR, hem, scale)
        across = across + ramp(form.down, 0.8, 1.1) * (skirt_across - across)
        cloth = (trunk & (form.down < 1) & ~bared) | skirt
        bare_legs(canvas, canvas.has(*CLOTHES) & ~old_sleeves & (form.down >= 1) & ~skirt)
    else:
        overhang = canvas.has(Part.TOP) & ~old_sleeves & (down >= hem)
        cloth = trunk & ~bared & (down < hem)
        if wearer.hem > LONGEST_TOP and not wearer.in_dress:
            _uncover_below(canvas, overhang)
        elif not wearer.in_dress:
            cloth |= grown(overhang & (down < hem + 0.25), canvas.rim) & ~canvas.has(Part.ARMS)
    old_collar = grown(bared & canvas.has(*CLOTHES), 2 * canvas.rim) & bared & ~canvas.has(Part.BACKGROUND)
    canvas.lay_skin(old_collar, 0.75 - 0.35 * ramp(form.down, COLLAR, 0), Part.NECK)
    canvas.cast_shadow(cloth, ~canvas.has(Part.BACKGROUND, Part.ARMS))
    along = _along(down, hem, pattern.length * scale)
    lay_round_trunk(
        canvas, pattern, cloth, across, along, (2 * wearer.chest, hem - COLLAR), Part.DRESS if is_dress else Part.TOP
    )
    for arm in arms:
        arm.draw(pattern)
