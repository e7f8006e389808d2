"""Arms: which pixels are theirs, and their new sleeves or bare skin."""

from functools import cached_property

import cv2
import numpy as np

from wildvidfit.analysis.body import PALMS, WRISTS, Part, where
from wildvidfit.analysis.geometry import bounds
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, depth, grown, joined, profile, ramp, touching, within
from wildvidfit.engines.drape.flesh import ARM, taper, within_outline
from wildvidfit.engines.drape.form import ARMS, Limb
from wildvidfit.engines.drape.hands import lay_missing_hand, way_to_hand
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.shading import creases, made_up_light
from wildvidfit.engines.drape.sight import Sight
from wildvidfit.engines.drape.skin import lay_skin, limb_light, under_hem
from wildvidfit.engines.drape.survey import LONG_SLEEVE

WIDEST_SLEEVE, WIDEST_SHORT_SLEEVE = 0.5, 0.33  # torso lengths from the arm's axis
SAME_CUFF = 0.27  # a sleeve of nearly the old length takes the old cuff: a drawn sliver would look worse


class Arm:
    """Its masks span `box`, the part of the canvas that the arm can reach."""

    def __init__(self, canvas: Canvas, index: int, trunk_gap: Floats) -> None:
        """`trunk_gap` is each pixel's distance outside the trunk."""
        joints = canvas.form.pose.joints[[*ARMS[index], PALMS[index]]]
        widest = WIDEST_SHORT_SLEEVE if canvas.wearer.shows_forearms else WIDEST_SLEEVE
        self.box = within(bounds(joints, widest * canvas.unit), canvas.parts.shape)
        self._canvas = canvas = canvas.window(self.box)
        self._index, self._trunk_gap = index, (trunk_gap := trunk_gap[self.box])
        old_top = canvas.has(Part.TOP, Part.DRESS)
        self._limb = limb = canvas.form.arms[index]
        wearer, unit, facing = canvas.wearer, canvas.unit, canvas.form.pose.facing
        sight = Sight.of(canvas, index, trunk_gap)
        self.farness, self._unhidden = sight.farness, sight.unhidden
        # Seen square on, the sleeve starts at the trunk's edge, not at the joint inside it.
        armhole = np.float32(0.13 * unit * abs(np.cos(facing))) * (1 - ramp(limb.along, 0, 0.6))
        # The far arm passes behind the chest.
        armhole += np.float32(0.45 * unit * max(self.farness, 0)) * (limb.along <= 1)
        self._reach = reach = limb.gap + armhole * (trunk_gap < 0)
        trunk_gap = sight.trunk_gap
        nearest = limb.gap <= canvas.form.arms[1 - index].gap + 0.1 * unit * -self.farness
        sleeved = old_top & (limb.along < wearer.sleeve + (0.2 if wearer.sleeve < LONG_SLEEVE else 9))
        # Beside the cuff of a short sleeve, cloth that is off the arm and by the trunk is the trunk's.
        if wearer.shows_forearms:
            sleeved &= (limb.along < wearer.sleeve - 0.05) | (limb.gap < -0.01 * unit) | (trunk_gap > 0.12 * unit)
        slack = profile(limb.along, [1.5, 2], [0.025, 0.05]) * unit  # a cuff stands off the wrist
        beside = (
            (trunk_gap > 0)
            & (limb.gap < 2 * trunk_gap + slack)
            & (limb.gap < 0.25 * unit)
            & (abs(canvas.form.aside) > 0.22)
        )
        flared = old_top & (trunk_gap > 0.2 * unit) & (limb.distance < widest * unit) & (canvas.form.down < 0.95)
        # Below the old hem there is no trunk to mistake it for.
        self._past_hem = canvas.form.down > (9 if wearer.in_dress or wearer.in_coat else wearer.hem + 0.06)
        beside |= self._past_hem & (limb.gap < 0.1 * unit)
        self.old_sleeve = nearest & (flared | (sleeved & (beside | (self._unhidden & (reach < slack)))))
        if sight.forearm_is_ahead:
            self.old_sleeve &= (limb.along < 1.25) & ((limb.along < 1) | (trunk_gap > 0.03 * unit))
        if wearer.shows_forearms:  # a piece that lies wholly past the cuff is the trunk's
            self.old_sleeve = touching(self.old_sleeve, (limb.along < wearer.sleeve - 0.05) | flared)
        self._kept_sleeve = self.old_sleeve
        self.bare = nearest & canvas.has(Part.ARMS)

    @cached_property
    def _fitted(self) -> Limb:
        """The arm as it lies in its old sleeve."""
        limb, unit = self._limb, self._canvas.unit
        return within_outline(limb, self.old_sleeve, self.bare & (limb.gap < 0.12 * unit), unit, ARM)

    def _short_of(self, length: float) -> Floats:
        """How far along the arm each pixel lies before a cuff, which bows as a ring round a limb does."""
        return length - self._limb.along - 0.025 * np.minimum(np.square(self._limb.aside / self._limb.radius), 2)

    def _is_shorter(self, pattern: Pattern) -> bool:
        return not pattern.sleeve_length or pattern.sleeve_length < self._canvas.wearer.sleeve - SAME_CUFF

    def _is_longer(self, pattern: Pattern) -> bool:
        return pattern.sleeve_length >= min(self._canvas.wearer.sleeve + SAME_CUFF, LONG_SLEEVE)

    def _surplus(self, pattern: Pattern) -> Mask:
        """A short sleeve's flare, a bell or a coat's padding: each would bulge in the middle of the new sleeve."""
        wearer, unit = self._canvas.wearer, self._canvas.unit
        runs_on = wearer.sleeve < LONG_SLEEVE and self._is_longer(pattern)  # over bare skin, which it must taper to
        if wearer.shows_forearms and not runs_on:
            return np.zeros_like(self.bare)
        limb, room = self._fitted, [0.14, 0.04, 0.025, 0.012] if runs_on else [0.075, 0.055, 0.042, 0.04]
        free = self.old_sleeve & (self._trunk_gap > 0.04 * unit)
        return free & (limb.gap > profile(limb.along, [0, 0.45, 1.05, 1.45], room) * unit)

    def _round_drawn_arm(self, length: float) -> Mask:
        """A cuff is wider than the arm that is drawn coming out of it, wherever the old sleeve was seen."""
        canvas = self._canvas
        drawn = canvas.has(Part.ARMS) & where(canvas.crop.parts, Part.TOP, Part.DRESS) & (self._fitted.gap < 0)
        return grown(drawn & (self._limb.along < length), 0.015 * canvas.unit)

    def _sleeve(self, pattern: Pattern) -> Mask:
        """It runs on a little past a new cuff."""
        if not pattern.sleeve_length:
            return np.zeros_like(self.bare)
        canvas = self._canvas
        sleeve = self._kept_sleeve | (grown(self._kept_sleeve, canvas.rim) & canvas.has(Part.ARMS))
        sleeve |= grown(self._kept_sleeve, 1 + pattern.ease * canvas.unit) & canvas.has(Part.BACKGROUND)
        # One shoulder may be bare, or one old sleeve shorter than the other.
        gaps = self.bare & (self._limb.along < min(pattern.sleeve_length, canvas.wearer.sleeve) - SAME_CUFF)
        if gaps.any():
            sleeve |= grown(gaps, 0.02 * canvas.unit)
        if self._is_shorter(pattern):
            sleeve |= self._round_drawn_arm(pattern.sleeve_length)
            return sleeve & (self._limb.along < pattern.sleeve_length + 0.15)
        if not self._is_longer(pattern):
            return sleeve
        # Cloth lies on the shoulder and stands off the arm, less so at the wrist.
        loosest = float(np.clip(canvas.wearer.sleeve, 0.55, 1.2))
        ease = profile(self._limb.along, [0.05, 0.5, loosest, 1.4, 2], [0.008, 0.036, 0.038, 0.024, 0.012])
        ease = (ease + pattern.ease) * canvas.unit
        box, over_skin = around(self.bare, (0.04 + pattern.ease) * canvas.unit), np.zeros_like(sleeve)
        over_skin[box] = depth(~self.bare[box]) <= ease[box]
        return sleeve | (over_skin & (self._limb.along < min(pattern.sleeve_length + 0.15, 1.97)))

    def uncovered(self, pattern: Pattern) -> Mask:
        """Where the old sleeve was and the new one is not."""
        if not self._is_shorter(pattern):
            return np.zeros_like(self.bare)
        return self.old_sleeve & (self._short_of(pattern.sleeve_length or -9) < 0)

    def take_off(self, pattern: Pattern) -> None:
        surplus = self._surplus(pattern)
        self._canvas.clear((self.uncovered(pattern) | surplus) & ((self._trunk_gap >= 0) | self._past_hem))
        self._kept_sleeve = self.old_sleeve & ~surplus

    def _flesh(self, length: float, uncovered: Mask, cleared: Mask, cuff: Mask, real: Mask) -> Mask:
        """The arm that is drawn, from a cuff at that `length` to the `real` skin."""
        canvas, limb, unit = self._canvas, self._fitted, self._canvas.unit
        # An upper arm lies inside its old sleeve, wherever its joints were guessed to be.
        solid = (limb.gap < 0) & (~where(canvas.crop.parts, Part.BACKGROUND) | (limb.along > 1.1))
        solid &= (limb.along < 1.4) | grown(uncovered, 0.05 * unit)
        flesh = joined(solid | cuff, real, 0.2 * unit)
        flesh &= (self._unhidden | cleared) & (limb.along > length - 0.1 if length else self._reach < 0.02 * unit)
        return flesh & grown(uncovered, 0.07 * unit) & (~real | grown(self.old_sleeve, 2 * canvas.rim))

    def _bare(self, pattern: Pattern) -> None:
        canvas, limb, unit = self._canvas, self._fitted, self._canvas.unit
        # Wherever old cloth has gone, the trunk hides nothing: that may be all that shows of a far arm.
        cleared = canvas.has(Part.BACKGROUND) & where(canvas.crop.parts, Part.TOP, Part.DRESS)
        uncovered = self.uncovered(pattern) | (cleared & (limb.gap < 0.05 * unit))
        uncovered |= (cuff := way_to_hand(canvas, self._index, uncovered))
        real = canvas.has(Part.HANDS) | (self.bare & (canvas.crop.parts == Part.ARMS))
        flesh = self._flesh(pattern.sleeve_length, uncovered, cleared, cuff, real)
        wrist = canvas.form.pose.joints[WRISTS[self._index]].round().astype(int).tolist()
        at_wrist = cv2.circle(np.zeros(real.shape, np.uint8), wrist, round(0.11 * unit), 1, -1).view(bool)
        ring = (real & (at_wrist | ~canvas.in_front)) * under_hem(uncovered & (limb.along < 2.1), Part.ARMS, unit)
        if canvas.wearer.shows_forearms:
            flesh |= taper(flesh, (ring > 0.5) & (abs(limb.along - canvas.wearer.sleeve) < 0.4), unit) & uncovered
        canvas.cast_shadow(flesh, canvas.has(Part.TOP, Part.DRESS, Part.ARMS) & (limb.along > 1.1) & ~real, 0.35)
        # It fades into a bare shoulder, which is drawn with the bodice.
        cover = flesh * np.maximum(ramp(limb.along, 0, 0.35), ~canvas.has(Part.ARMS))
        canvas.release(ring > 0)
        light = limb_light(canvas, limb, Part.ARMS, self._index)
        lay_skin(canvas, np.maximum(cover, ring), light, Part.ARMS)
        at_end = flesh & (abs(limb.along - 1.97) < 0.08) & ~canvas.in_front
        lay_missing_hand(canvas, self._index, at_end, ~(self._unhidden | cleared))

    def draw(self, pattern: Pattern) -> None:
        canvas, limb, length = self._canvas, self._limb, pattern.sleeve_length
        if self._is_shorter(pattern):
            self._bare(pattern)
        if not (region := self._sleeve(pattern)).any():
            return
        box = around(region, 0.08 * canvas.unit)
        canvas, region, on_arm = canvas.window(box), region[box], limb.along[box]
        on_sleeve, aside = canvas.form.round_the_bend(ARMS[self._index])
        across = aside / (limb.radius[box] + 0.035 * canvas.unit) * -canvas.form.outward(self._index)
        edge = np.minimum(np.square(across), 1)
        keeps_cuff = not (self._is_shorter(pattern) or self._is_longer(pattern))
        # An old cuff may lie further down, and the piece must reach it.
        along = (on_sleeve + 0.04 * edge + 0.16) / (max(length, (canvas.wearer.sleeve + 0.1) * keeps_cuff) + 0.18)
        size = (0.26 * canvas.unit, (0.55 * length + 0.1) * canvas.unit)
        colours = pattern.sleeves[1 - self._index].at(across * (0.75 + 0.25 * edge), along, size)
        folds = creases(4, 17).at(across, on_sleeve / 2 + 0.05 * across, (64, 192))
        cut = (
            ramp(self._short_of(length)[box], -1 / canvas.unit, 1 / canvas.unit)
            if length < 2 and not keeps_cuff
            else None
        )
        canvas.cast_shadow(
            region if cut is None else region & (cut > 0.5), ~canvas.has(Part.BACKGROUND) & (on_arm > 0.25), 0.4
        )
        roundness = edge * ramp(on_arm, -0.3, 0.4)
        armhole = canvas.has(Part.TOP, Part.DRESS) & (on_arm < 0.3)
        light = made_up_light(
            folds, across * ramp(on_arm, -0.3, 0.4), -canvas.form.outward(self._index) * canvas.wearer.light_side
        )
        canvas.lay_cloth(region, colours, roundness, light, Part.TOP, armhole, cut)
