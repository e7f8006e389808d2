"""Tops, jackets and the bodices of dresses."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.arms import SIDES, Arm
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.coat import uncover_below
from wildvidfit.engines.drape.fields import around, filled_across, grown, profile, ramp, rounded
from wildvidfit.engines.drape.fit import SAME_HEM, Fit
from wildvidfit.engines.drape.form import DEPTH, apparent_width
from wildvidfit.engines.drape.legs import bare_legs
from wildvidfit.engines.drape.lower import skirt_outline
from wildvidfit.engines.drape.neckline import Neckline
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.skin import lay_skin, rounding
from wildvidfit.engines.drape.wrap import lay_round_trunk

ARMPIT = 0.24  # torso lengths below the shoulder joints


def _armholes(canvas: Canvas, pattern: Pattern, fit: Fit, across: Floats) -> Mask:
    """The shoulders that a sleeveless garment leaves bare. They turn with the body."""
    if pattern.sleeve_length:
        return np.zeros_like(canvas.in_front)
    form, wearer = canvas.form, canvas.wearer
    strap = float(np.clip(pattern.shoulder_width * fit.wide / 2, 0.2, 0.42 * wearer.span)) / wearer.chest
    sideways = np.where(abs(across) < 1, abs(np.sin(form.round_trunk(across))), 1)
    edge = profile(form.down, [-0.02, 0.1, 0.19, ARMPIT], [strap, 0.85 * strap + 0.15, (strap + 1) / 2, 1])
    over_the_shoulder = (form.down < -0.12) & (abs(form.aside) < 0.2)
    # In profile the outline is the chest and the back, which stay covered.
    sine = float(np.sin(form.pose.facing))
    reach = (profile(form.down, [-0.12, 0.05], [-0.015, 0.04]) + 0.4 * (1 - sine**2)) * canvas.unit
    by_arm = [arm.gap < reach for arm, side in zip(form.arms, SIDES, strict=True) if side * sine < 0.85]
    return (sideways > edge) & (form.down < ARMPIT) & ~over_the_shoulder & np.logical_or.reduce(by_arm)


def _bulk(canvas: Canvas, pattern: Pattern, trunk: Mask, trunk_gap: Floats) -> Mask:
    """The old cloth that lies where only a hood, a raised collar, a coat or a sleeve that is now gone could reach."""
    form, wearer, aside = canvas.form, canvas.wearer, abs(canvas.form.aside)
    old = trunk & ~canvas.has(Part.NECK, Part.TROUSERS, Part.SKIRT, Part.LEGS)
    bulk = old & (form.down < wearer.collar - 0.095 + 0.25 * np.minimum(aside, 0.35)) & (aside > 0.13)
    box = around(bulk, 0)
    bulk[box] &= form.window(box).arm_gap > 0.05 * canvas.unit
    # In profile, a belly or a seat may stand well outside the usual trunk.
    outside = trunk_gap / np.float32(canvas.unit) - np.float32(0.15 * np.sin(form.pose.facing) ** 4)
    beside = old & (outside > 0.05) & (form.down > ARMPIT)
    if wearer.in_coat or wearer.is_padded:
        bulk |= beside
    elif not pattern.sleeve_length:
        bulk |= beside & (form.down < 0.3 + 0.5 * min(wearer.sleeve, 1))
    if pattern.kind is Kind.DRESS:  # a flared jacket would leave a ledge over the skirt
        bulk |= trunk & (outside > profile(form.down, [0.4, 0.9], [0.3, 0.1])) & (form.down < 1)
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
        uncover_below(canvas, overhang)
        return cloth
    old |= trunk & canvas.has(Part.NECK) & (down < fit.hem)
    old &= (down > 0.5) & (down < fit.hem + 0.25)
    if wearer.is_open:  # the new hem has no notch
        old |= filled_across(old) & trunk
    return cloth | (grown(old, canvas.rim) & ~canvas.has(Part.ARMS, Part.BACKGROUND))


def _put_on_bodice(canvas: Canvas, pattern: Pattern, old_sleeves: Mask, uncovered: Mask) -> None:
    form, wearer, unit = canvas.form, canvas.wearer, canvas.unit
    fit, is_dress = Fit.of(pattern, wearer), pattern.kind is Kind.DRESS
    half_width, across, trunk_gap = _trunk_outline(canvas)
    down = form.down + 0.035 * np.minimum(np.square(across), 1) * ramp(form.down, 0.3, 1)  # hems and stripes bow
    trunk = (canvas.has(*CLOTHES, Part.NECK) & ~old_sleeves) | (old_sleeves & (trunk_gap < 0))
    trunk |= old_sleeves & grown(trunk, 2) & ~uncovered & (form.down < ARMPIT)  # or the seam would gape
    trunk |= canvas.has(Part.LEGS) & (trunk_gap < 0.1 * unit)
    trunk |= grown(trunk, 1 + pattern.ease * unit) & canvas.has(Part.BACKGROUND)
    bulk = _bulk(canvas, pattern, trunk, trunk_gap)
    trunk &= ~bulk
    armholes = _armholes(canvas, pattern, fit, across)
    neckline = Neckline.of(canvas, pattern, fit)
    bared = trunk & (neckline.opening() | armholes)
    canvas.clear(bulk)
    if is_dress:
        skirt, skirt_across = skirt_outline(canvas, pattern, trunk & (form.down < 0.95), fit.collar, fit.hem, fit.wide)
        across = across + ramp(form.down, 0.8, 1.1) * (skirt_across - across)
        cloth = (trunk & (form.down < 1) & ~bared) | skirt
        bare_legs(canvas, canvas.has(*CLOTHES) & ~old_sleeves & (form.down >= 1) & ~skirt)
    else:
        cloth = _top_outline(canvas, fit, trunk, across, down) & ~bared
    if not pattern.opening:  # else the old top is still worn, with its collar
        old_collar = grown(bared & canvas.has(*CLOTHES), 2 * canvas.rim) & ~canvas.has(Part.BACKGROUND)
        old_collar &= bared | (cloth & grown(bared, 2))  # skin runs on under the new cloth's soft edge
        neckline.bare(old_collar & ~armholes & ~(canvas.has(Part.NECK) & neckline.is_old))
    if armholes.any():
        _bare_shoulders(canvas, (armholes | (cloth & grown(armholes, 2))) & (trunk | uncovered))
    canvas.cast_shadow(cloth, ~canvas.has(Part.BACKGROUND, Part.ARMS) & ~(cloth & bool(pattern.opening)))
    free = profile(down, [fit.collar + 0.05, 0.2, 0.6, fit.hem], [0, 1, 1, 0])  # the collar and hem stay put
    aside, lower = neckline.pull(wearer.centre + DEPTH * wearer.chest * np.sin(form.pose.facing))
    across = across + (aside - free * canvas.slide[0]) / half_width
    along = fit.along(pattern, down + lower - free * canvas.slide[1])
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
