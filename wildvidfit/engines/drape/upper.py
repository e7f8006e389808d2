"""Tops, jackets and the bodices of dresses."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.arms import Arm
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, grown, profile, ramp, rounded, spread
from wildvidfit.engines.drape.form import apparent_width
from wildvidfit.engines.drape.lower import bare_legs, skirt_outline
from wildvidfit.engines.drape.pattern import Pattern, neck_opening
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.skin import lay_skin, rounding
from wildvidfit.engines.drape.survey import Wearer
from wildvidfit.engines.drape.wrap import MAGNIFIED, lay_round_trunk

# Heights, in torso lengths below the shoulder joints.
LOWEST_NECKLINE = 0.13  # above the bust, whatever the photo shows
ARMPIT = 0.24
SHORTEST_DRESS = 1.55
SAME_HEM = 0.14  # a top that is longer than the old one by less than this ends where that one did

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
    keeps_hem: bool  # the old top's, which is real and moves as cloth does
    narrowing: float  # how much more than the photo's width is drawn across the trunk

    @classmethod
    def of(cls, pattern: Pattern, wearer: Wearer) -> "Fit":
        wide = 2 * wearer.chest * MAGNIFIED
        if pattern.kind is Kind.DRESS:
            shortest, longest = SHORTEST_DRESS, 2.55
        else:  # a top never ends above the old one, whose place would have to be bared
            shortest = 0.88 if wearer.in_dress or wearer.in_coat else max(wearer.hem, 0.75)
            longest = max(shortest, 1.06)
        # A very slim outline is a dress on a dummy, whose chest looks narrower than it would laid flat.
        length = np.interp(pattern.length, [0, 2, 3.5, 6], [0, 2, 2.7, 4])
        hem = float(np.clip(wearer.collar + length * max(wide, USUAL_WIDTH), shortest, longest))
        keeps_hem = (
            pattern.kind is not Kind.DRESS and not wearer.in_dress and max(hem - SAME_HEM, 0.8) < wearer.hem <= hem
        )
        hem = wearer.hem if keeps_hem else hem
        room = (hem - wearer.collar) / pattern.length
        # A slim photo on a broad body would squash its print: draw it narrower, and squeeze the part below.
        narrowing = float(np.clip(wide / (1.2 * room), 1, 1.25))
        tall = float(np.clip(wide / narrowing, 0.85 * room, 1.25 * room))
        return cls(wearer.collar, hem, wide / narrowing, tall, keeps_hem, narrowing)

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
    opening = (form.down < fit.collar + depth) & (abs(form.aside) < 0.4)
    box = around(opening, 0)
    down, half = (
        (form.down[box] - fit.collar) / depth,
        profile(form.down[box], [fit.collar - 0.04, fit.collar], [NECK, width]),
    )
    lean = np.float32(np.sin(facing) * (0.06 + 0.5 * depth)) * np.clip(down, 0.4, 1)
    opening[box] = neck_opening((form.aside[box] - lean) / half, down, depth / width)
    return opening


def _armholes(canvas: Canvas, pattern: Pattern, fit: Fit, across: Floats) -> Mask:
    """The shoulders that a sleeveless garment leaves bare. They turn with the body."""
    if pattern.sleeve_length:
        return np.zeros_like(canvas.in_front)
    form, wearer = canvas.form, canvas.wearer
    strap = float(np.clip(pattern.shoulder_width * fit.wide / 2, 0.2, 0.42 * wearer.span)) / wearer.chest
    sideways = np.where(abs(across) < 1, abs(np.sin(form.round_trunk(across))), 1)
    edge = profile(form.down, [-0.02, 0.1, 0.19, ARMPIT], [strap, 0.85 * strap + 0.15, (strap + 1) / 2, 1])
    over_the_shoulder = (form.down < -0.12) & (abs(form.aside) < 0.2)
    return (sideways > edge) & (form.down < ARMPIT) & ~over_the_shoulder


def _bulk(canvas: Canvas, old: Mask, trunk_gap: Floats) -> Mask:
    """The old cloth that lies where only a hood, a raised collar or a coat could reach."""
    form, aside = canvas.form, abs(canvas.form.aside)
    bulk = old & (form.down < canvas.wearer.collar - 0.09 + 0.2 * np.minimum(aside, 0.35)) & (aside > 0.13)
    box = around(bulk, 0)
    bulk[box] &= form.window(box).arm_gap > 0.05 * canvas.unit
    if canvas.wearer.in_coat:
        bulk |= old & (trunk_gap > 0.08 * canvas.unit) & (form.down > ARMPIT)
    return bulk


def _bare_shoulders(canvas: Canvas, region: Mask) -> None:
    """Skin that slopes from the neck and rounds off into each arm."""
    box = around(region, 0.2 * canvas.unit)
    canvas, region = canvas.window(box), region[box]
    form = canvas.form
    roundness = np.minimum(*(arm.distance / (arm.radius + 0.012 * canvas.unit) for arm in form.arms))
    slope = (abs(form.aside) < form.span / 2) & (form.down > -0.11 - 0.3 * (form.span / 2 - abs(form.aside)))
    chest = (abs(form.aside) < profile(form.down, [0, 0.15], [0.7, 1.2]) * canvas.wearer.chest) & (form.down > -0.12)
    caps = np.logical_or(*((arm.gap < 0) & (arm.along < 0.45) for arm in form.arms))  # each arm draws its own rest
    flesh = region & rounded(slope | caps | chest, 0.04 * canvas.unit)
    canvas.clear(region & ~flesh)
    outer = 0.45 + 0.55 * ramp(abs(form.aside), form.span / 2 - 0.08, form.span / 2)
    lay_skin(canvas, flesh, rounding(np.minimum(roundness, 1.2) * outer), Part.ARMS)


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


def _trunk_outline(canvas: Canvas) -> tuple[Floats, Floats, Floats]:
    """The trunk's half width at each pixel's height, the way across it from -1 to 1, and the pixels outside it."""
    form, wearer = canvas.form, canvas.wearer
    turned = apparent_width(form.pose.facing)
    half_width = profile(form.down, [0.55, 0.95], [wearer.chest * turned, wearer.seat * turned])
    across = (form.aside - np.float32(wearer.centre)) / half_width
    return half_width, across, (abs(across) - 1) * half_width * canvas.unit


def _top_outline(canvas: Canvas, fit: Fit, trunk: Mask, across: Floats, down: Floats) -> Mask:
    wearer, old = canvas.wearer, trunk & canvas.has(Part.TOP)
    overhang = old & (down >= fit.hem)
    # Past the old top it hangs straight, and does not follow the legs outwards.
    cloth = trunk & (down < fit.hem - SAME_HEM * fit.keeps_hem)
    cloth &= (abs(across) < 1.15) | (down < 0.8) | grown(trunk & canvas.has(Part.TOP, Part.DRESS), canvas.rim)
    if wearer.in_dress:
        return cloth
    if wearer.in_coat:
        _uncover_below(canvas, overhang)
        return cloth
    old |= trunk & canvas.has(Part.NECK) & (down < fit.hem)
    return cloth | (grown(old & (down > 0.5) & (down < fit.hem + 0.25), canvas.rim) & ~canvas.has(Part.ARMS))


def _put_on_bodice(canvas: Canvas, pattern: Pattern, old_sleeves: Mask, uncovered: Mask) -> None:
    form, wearer, unit = canvas.form, canvas.wearer, canvas.unit
    fit, is_dress = Fit.of(pattern, wearer), pattern.kind is Kind.DRESS
    half_width, across, trunk_gap = _trunk_outline(canvas)
    down = form.down + 0.035 * np.minimum(np.square(across), 1) * ramp(form.down, 0.3, 1)  # hems and stripes bow
    trunk = (canvas.has(*CLOTHES, Part.NECK) & ~old_sleeves) | (old_sleeves & (trunk_gap < 0))
    trunk |= canvas.has(Part.LEGS) & (trunk_gap < 0.1 * unit)
    trunk |= grown(trunk, canvas.rim) & canvas.has(Part.BACKGROUND)
    bulk = _bulk(canvas, trunk & ~canvas.has(Part.NECK, Part.TROUSERS, Part.SKIRT, Part.LEGS), trunk_gap)
    if not pattern.sleeve_length:  # what is left of an old sleeve on the far side
        beside = (trunk_gap > 0.05 * unit) & (form.down > ARMPIT) & (form.down < 0.3 + 0.5 * min(wearer.sleeve, 1))
        bulk |= trunk & canvas.has(Part.TOP, Part.DRESS) & beside
    trunk &= ~bulk
    armholes = _armholes(canvas, pattern, fit, across)
    throat = canvas.has(Part.NECK) & (form.down < fit.collar)
    bared = trunk & (_neckline(canvas, pattern, fit) | throat | armholes)
    canvas.clear(bulk)
    if is_dress:
        skirt, skirt_across = skirt_outline(canvas, pattern, fit.collar, fit.hem, fit.wide)
        across = across + ramp(form.down, 0.8, 1.1) * (skirt_across - across)
        cloth = (trunk & (form.down < 1) & ~bared) | skirt
        bare_legs(canvas, canvas.has(*CLOTHES) & ~old_sleeves & (form.down >= 1) & ~skirt)
    else:
        cloth = _top_outline(canvas, fit, trunk, across, down) & ~bared
    if not pattern.opening:  # else the old top is still worn, with its collar
        old_collar = grown(bared & canvas.has(*CLOTHES), 2 * canvas.rim) & bared & ~canvas.has(Part.BACKGROUND)
        shade = 0.85 - 0.4 * ramp(form.down, fit.collar - 0.05, fit.collar + 0.2)
        lay_skin(canvas, old_collar & ~armholes, rounding(shade), Part.NECK)
    if armholes.any():
        _bare_shoulders(canvas, armholes & (trunk | uncovered))
    canvas.cast_shadow(cloth, ~canvas.has(Part.BACKGROUND, Part.ARMS) & ~(cloth & bool(pattern.opening)))
    free = profile(down, [fit.collar + 0.05, 0.2, 0.6, fit.hem], [0, 1, 1, 0])  # the collar and hem stay put
    across, along = across - free * canvas.slide[0] / half_width, fit.along(pattern, down - free * canvas.slide[1])
    size, part = (2 * wearer.chest, fit.hem - fit.collar), Part.DRESS if is_dress else Part.TOP
    lay_round_trunk(canvas, pattern, cloth, across, along, size, part, fit.narrowing)


def put_on_upper(canvas: Canvas, pattern: Pattern) -> None:
    *_, trunk_gap = _trunk_outline(canvas)
    arms = sorted((Arm(canvas, index, trunk_gap) for index in (0, 1)), key=lambda arm: -arm.farness)
    old_sleeves, uncovered = np.zeros((2, *trunk_gap.shape), bool)
    for arm in arms:
        old_sleeves[arm.box] |= arm.old_sleeve
        uncovered[arm.box] |= arm.uncovered(pattern)
    # A dress may flare anywhere; a top stays close to the old one.
    reach = (canvas.has(*CLOTHES, Part.NECK) & ~old_sleeves) | (pattern.kind is Kind.DRESS)
    box = around(reach | (old_sleeves & (trunk_gap < 0.15 * canvas.unit)), 0.12 * canvas.unit)
    for arm in arms:
        arm.take_off(pattern)
    _put_on_bodice(canvas.window(box), pattern, old_sleeves[box], uncovered[box])
    for arm in arms:
        arm.draw(pattern)
