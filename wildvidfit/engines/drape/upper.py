"""Tops, jackets and the bodices of dresses."""

from dataclasses import dataclass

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
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.survey import Wearer
from wildvidfit.engines.drape.wrap import MAGNIFIED, lay_round_trunk

# Heights, in torso lengths below the shoulder joints.
LOWEST_NECKLINE = 0.13  # above the bust, whatever the photo shows
ARMPIT = 0.24
LONGEST_TOP = 1.3  # an old top that ends lower is a coat, and is taken off below the new hem
SHORTEST_DRESS = 1.55

USUAL_WIDTH = 0.8  # a slim wearer's size is narrower than this, but no shorter
NECK = 0.115  # half its width
PRINT_ZONE = 0.62  # the share of a garment's length that keeps its proportions


@dataclass(frozen=True)
class Fit:
    """How a pattern sits on a wearer, in torso lengths."""

    collar: float
    hem: float
    wide: float  # the garment's own width, at the middle of the chest
    tall: float  # the same length, down its upper part
    narrowing: float  # how much more than the photo's width is drawn across the trunk

    @classmethod
    def of(cls, pattern: Pattern, wearer: Wearer) -> "Fit":
        wide = 2 * wearer.chest * MAGNIFIED
        if pattern.kind is Kind.DRESS:
            shortest, longest = SHORTEST_DRESS, 2.55
        else:  # a top never ends above the old one, whose place would have to be bared
            shortest = 0.88 if wearer.in_dress or wearer.hem > LONGEST_TOP else max(wearer.hem, 0.75)
            longest = max(shortest, 1.06)
        # A very slim outline is a dress on a dummy, whose chest looks narrower than it would laid flat.
        length = np.interp(pattern.length, [0, 2, 3.5, 6], [0, 2, 2.7, 4])
        hem = float(np.clip(wearer.collar + length * max(wide, USUAL_WIDTH), shortest, longest))
        room = (hem - wearer.collar) / pattern.length
        # A slim photo on a broad body would squash its print: draw it narrower, and squeeze the part below.
        narrowing = float(np.clip(wide / (1.2 * room), 1, 1.25))
        return cls(
            wearer.collar, hem, wide / narrowing, float(np.clip(wide / narrowing, 0.85 * room, 1.25 * room)), narrowing
        )

    def along(self, pattern: Pattern, down: Floats) -> Floats:
        upper = PRINT_ZONE * pattern.length * self.tall
        knots = [self.collar - upper, self.collar + upper, 2 * self.hem - self.collar - upper]
        return profile(down, knots, [-PRINT_ZONE, PRINT_ZONE, 2 - PRINT_ZONE])


def _neckline(canvas: Canvas, pattern: Pattern, fit: Fit) -> Mask:
    """The opening that shows skin. It turns with the body, and is shallow at the back."""
    form, facing = canvas.form, canvas.form.pose.facing
    width = np.clip(pattern.neck_width * fit.wide / 2, NECK, 0.22) * (0.85 + 0.15 * abs(np.cos(facing)))
    front = np.clip(pattern.neck_depth * fit.tall, 0.09, LOWEST_NECKLINE - fit.collar)
    depth = float(np.interp(np.cos(facing), [-0.5, 0.5], [0.03, front]))
    down = (form.down - fit.collar) / depth
    lean = np.float32(np.sin(facing) * (0.06 + 0.5 * depth)) * np.clip(down, 0.4, 1)
    return neck_opening((form.aside - lean) / profile(form.down, [fit.collar - 0.04, fit.collar], [NECK, width]), down)


def _armholes(canvas: Canvas, pattern: Pattern, fit: Fit, across: Floats) -> Mask:
    """The shoulders that a sleeveless garment leaves bare. They turn with the body."""
    if pattern.sleeve_length:
        return np.zeros_like(canvas.in_front)
    form, wearer = canvas.form, canvas.wearer
    strap = float(np.clip(pattern.shoulder_width * fit.wide / 2, 0.2, 0.42 * wearer.span)) / wearer.chest
    sideways = np.where(abs(across) < 1, abs(np.sin(form.round_trunk(across))), 1)
    edge = profile(form.down, [-0.02, 0.1, 0.19, ARMPIT], [strap, 0.85 * strap + 0.15, (strap + 1) / 2, 1])
    over_the_shoulder = (form.down < -0.12) & (abs(form.aside) < 0.2)
    return (sideways > edge) & ~over_the_shoulder


def _bulk(canvas: Canvas, trunk_gap: Floats) -> Mask:
    """Where only a hood, a raised collar or a coat could reach."""
    form = canvas.form
    above = (form.down < canvas.wearer.collar - 0.09 + 0.2 * np.minimum(abs(form.aside), 0.35)) & (
        abs(form.aside) > 0.13
    )
    off_arms = np.minimum(*(arm.gap for arm in form.arms)) > 0.05 * canvas.unit
    is_coat = canvas.wearer.hem > LONGEST_TOP and not canvas.wearer.in_dress
    return (above & off_arms) | (is_coat & (trunk_gap > 0.08 * canvas.unit) & (form.down > ARMPIT))


def _bare_shoulders(canvas: Canvas, region: Mask) -> None:
    """Skin that slopes from the neck and rounds off into each arm."""
    form = canvas.form
    roundness = np.minimum(*(arm.distance / arm.radius for arm in form.arms))
    slope = (abs(form.aside) < form.span / 2) & (form.down > -0.11 - 0.3 * (form.span / 2 - abs(form.aside)))
    flesh = region & (slope | (roundness < 1) | ((abs(form.aside) < 0.7 * canvas.wearer.chest) & (form.down > -0.12)))
    canvas.clear(region & ~flesh)
    canvas.lay_skin(
        flesh, roundness * (0.45 + 0.55 * ramp(abs(form.aside), form.span / 2 - 0.08, form.span / 2)), Part.ARMS
    )


def _uncover_below(canvas: Canvas, coat: Mask) -> None:
    """Carry the lower garment up into the place of a coat's skirts."""
    lower = canvas.has(Part.TROUSERS, Part.SKIRT, Part.DRESS) & ~grown(coat, 2 * canvas.rim)
    gap = np.minimum(*(leg.gap for leg in canvas.form.legs))
    legs = coat & (gap < 0.03 * canvas.unit)
    if lower.sum() > 0.02 * canvas.unit**2:
        colours = (
            spread(canvas.image, lower) * (0.8 + 0.25 * ramp(gap, 0.03 * canvas.unit, -0.08 * canvas.unit))[..., None]
        )
        folds = creases(9, 9).at(canvas.form.aside * 1.5, canvas.form.down - 1, (192, 192))
        colours *= (1 + 0.0016 * (folds - 128))[..., None]
        canvas.clear(coat & ~legs)
        canvas.lay(legs, colours, Part.TROUSERS)


def put_on_upper(canvas: Canvas, pattern: Pattern) -> None:
    form, wearer, unit = canvas.form, canvas.wearer, canvas.unit
    is_dress, turned = pattern.kind is Kind.DRESS, apparent_width(form.pose.facing)
    fit = Fit.of(pattern, wearer)
    hem = fit.hem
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
    bulk = trunk & _bulk(canvas, trunk_gap) & ~canvas.has(Part.NECK, Part.TROUSERS, Part.SKIRT, Part.LEGS)
    if not pattern.sleeve_length:  # what is left of an old sleeve on the far side
        bulk |= (
            trunk
            & old_top
            & (trunk_gap > 0.05 * unit)
            & (form.down > ARMPIT)
            & (form.down < 0.3 + 0.5 * min(wearer.sleeve, 1))
        )
    trunk &= ~bulk
    armholes = _armholes(canvas, pattern, fit, across)
    throat = canvas.has(Part.NECK) & (form.down < fit.collar)
    bared = trunk & (_neckline(canvas, pattern, fit) | throat | armholes)
    canvas.clear(bulk | (uncovered & (trunk_gap >= 0)))
    if is_dress:
        skirt, skirt_across = skirt_outline(canvas, pattern, fit.collar, hem, fit.wide)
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
    canvas.lay_skin(
        old_collar & ~armholes, 0.85 - 0.4 * ramp(form.down, fit.collar - 0.05, fit.collar + 0.2), Part.NECK
    )
    if armholes.any():
        _bare_shoulders(canvas, armholes & (trunk | uncovered))
    canvas.cast_shadow(cloth, ~canvas.has(Part.BACKGROUND, Part.ARMS))
    free = profile(down, [fit.collar + 0.05, 0.2, 0.6, hem], [0, 1, 1, 0])  # the collar and hem stay put
    across, along = across - free * canvas.slide[0] / half_width, fit.along(pattern, down - free * canvas.slide[1])
    lay_round_trunk(
        canvas,
        pattern,
        cloth,
        across,
        along,
        (2 * wearer.chest, hem - fit.collar),
        Part.DRESS if is_dress else Part.TOP,
        fit.narrowing,
    )
    for arm in arms:
        arm.draw(pattern)
