"""Tops, jackets and the bodices of dresses."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.arms import Arm
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.coat import uncover_below
from wildvidfit.engines.drape.collar import shade_under_collar
from wildvidfit.engines.drape.fields import around, bridged_down, filled_across, grown, profile, ramp, rounded
from wildvidfit.engines.drape.fit import SAME_HEM, Fit
from wildvidfit.engines.drape.form import DEPTH
from wildvidfit.engines.drape.legs import bare_legs
from wildvidfit.engines.drape.neckline import Neckline
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.sight import SIDES
from wildvidfit.engines.drape.skin import lay_skin, rounding
from wildvidfit.engines.drape.skirt import DRESS_WAIST, UNDER_SKIRT, hang_skirt
from wildvidfit.engines.drape.trunk import ARMPIT, new_trunk, trunk_outline
from wildvidfit.engines.drape.wrap import lay_round_trunk

STRAP = 0.045  # the least width, in torso lengths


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


def _straps(canvas: Canvas, armholes: Mask) -> Mask:
    """Seen from the side, the neck opening would run into the armhole, and the garment would hang from nothing."""
    if not armholes.any():
        return armholes
    return grown(armholes, STRAP * canvas.unit) & ~(canvas.has(Part.NECK) & (canvas.form.down < -0.15))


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
        cloth |= bridged_down(old | cloth, 0.2 * canvas.unit) & trunk & (down > 0.5)  # a hand may hide one panel
    return cloth | (grown(old, canvas.rim) & ~canvas.has(Part.ARMS, Part.BACKGROUND))


def _put_on_bodice(canvas: Canvas, pattern: Pattern, old_sleeves: Mask, uncovered: Mask) -> None:
    form, wearer = canvas.form, canvas.wearer
    fit, is_dress = Fit.of(pattern, wearer), pattern.kind is Kind.DRESS
    half_width, across, trunk_gap = trunk_outline(canvas)
    down = form.down + 0.035 * np.minimum(np.square(across), 1) * ramp(form.down, 0.3, 1)  # hems and stripes bow
    trunk, bulk = new_trunk(canvas, pattern, fit, trunk_gap, old_sleeves, uncovered)
    armholes = _armholes(canvas, pattern, fit, across)
    neckline = Neckline.of(canvas, pattern, fit)
    bared = trunk & ((neckline.opening() & ~_straps(canvas, armholes)) | armholes)
    canvas.clear(bulk)
    skirt = None
    if is_dress:
        waist = trunk & (form.down < 0.95) & ((trunk_gap < 0.06 * canvas.unit) | (form.arm_gap > 0.2 * canvas.unit))
        skirt = hang_skirt(canvas, pattern, waist, fit.collar, fit.hem, fit.wide)
        across = across + ramp(form.down, DRESS_WAIST - 0.1, DRESS_WAIST + 0.2) * (skirt.across - across)
        down = down + ramp(form.down, DRESS_WAIST, 1.3) * (skirt.down - down)
        cloth = (trunk & (form.down < 1) & ~bared) | skirt.region
        canvas.release(skirt.hides)
        bare_legs(canvas, canvas.has(*CLOTHES) & ~old_sleeves & (form.down >= 1) & ~skirt.region)
        canvas.cast_shadow(skirt.region, canvas.has(Part.LEGS, Part.SHOES), 0.3, UNDER_SKIRT)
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
    lay_round_trunk(canvas, pattern, cloth, across, along, size, part, fit.narrowing, skirt)
    shade_under_collar(canvas, pattern, fit, cloth, across)
    if skirt:
        canvas.in_front |= skirt.hides  # the arms are drawn next


def put_on_upper(canvas: Canvas, pattern: Pattern) -> None:
    *_, trunk_gap = trunk_outline(canvas)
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
