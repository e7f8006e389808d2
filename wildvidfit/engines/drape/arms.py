"""Arms: which pixels are theirs, and their new sleeves or bare skin."""

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import blurred, depth, grown, profile, ramp
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.shading import creases
from wildvidfit.engines.drape.survey import LONG_SLEEVE

SIDES = (1, -1)  # left, right


class Arm:
    def __init__(self, canvas: Canvas, index: int, old_top: Mask, trunk_gap: Floats) -> None:
        """`trunk_gap` is each pixel's distance outside the trunk."""
        self._canvas, self._index = canvas, index
        self._limb = limb = canvas.form.arms[index]
        wearer, unit, facing = canvas.wearer, canvas.unit, canvas.form.pose.facing
        self.farness = float(SIDES[index] * np.sin(facing))
        upper_shows = self.farness < 0.55
        lower_shows = wearer.hands_seen[index] > 0.3 or (self.farness < 0.3 and np.cos(facing) > -0.3)
        if wearer.sleeve < 1.4:  # then an arm that is in view shows skin past its cuff
            past_cuff = (limb.gap < 0) & (limb.along > wearer.sleeve + 0.15) & (limb.along < wearer.sleeve + 0.7)
            skin = past_cuff & canvas.has(Part.ARMS, Part.HANDS, Part.CARRIED)
            upper_shows &= bool(np.count_nonzero(skin) > 0.2 * np.count_nonzero(past_cuff))
        # Seen square on, the sleeve starts at the trunk's edge, not at the joint inside it.
        armhole = (0.13 * unit * abs(np.cos(facing))) * (1 - ramp(limb.along, 0, 0.6))
        armhole += (0.45 * unit * max(self.farness, 0)) * (limb.along <= 1)  # the far arm passes behind the chest
        self._reach = reach = limb.gap + np.where(trunk_gap < 0, armhole, 0).astype(np.float32)
        # The trunk's outline is known only roughly; beside an arm on the far side, doubt goes to the trunk.
        trunk_gap = trunk_gap - 0.14 * unit * float(np.interp(self.farness, [0.15, 0.6], [0, 1]))
        self._unhidden = (trunk_gap > 0) | np.where(limb.along > 1, lower_shows, upper_shows)
        nearest = limb.gap <= canvas.form.arms[1 - index].gap + 0.1 * unit * -self.farness
        sleeved = old_top & (limb.along < wearer.sleeve + (0.2 if wearer.sleeve < LONG_SLEEVE else 9))
        slack = 0.022 * unit
        beside = (
            (trunk_gap > 0)
            & (limb.gap < 2 * trunk_gap + slack)
            & (limb.gap < 0.25 * unit)
            & (abs(canvas.form.aside) > 0.22)
        )
        flared = old_top & (trunk_gap > 0.2 * unit) & (limb.gap < 0.5 * unit) & (canvas.form.down < 0.95)
        self.old_sleeve = nearest & (flared | (sleeved & (beside | (self._unhidden & (reach < slack)))))
        self.bare = nearest & canvas.has(Part.ARMS)

    def _within(self, length: float) -> Mask:
        """A cuff bows, as a ring round a limb does."""
        bow = 0.04 * np.minimum(np.square(self._limb.aside / self._limb.radius), 2)
        return self._limb.along < (length - bow if length < 2 else 3)

    def _is_shorter(self, pattern: Pattern) -> bool:
        """A sleeve of nearly the old length takes the old cuff: a sliver of drawn skin would look worse."""
        return not pattern.sleeve_length or pattern.sleeve_length < self._canvas.wearer.sleeve - 0.2

    def sleeve(self, pattern: Pattern) -> Mask:
        if not pattern.sleeve_length:
            return np.zeros_like(self.bare)
        canvas = self._canvas
        # Cloth stands off the skin, less so at the wrist.
        ease = profile(self._limb.along, [min(canvas.wearer.sleeve, 1.2), 1.4, 2], [0.05, 0.025, 0.012]) * canvas.unit
        loose = depth(~self.bare) <= ease
        rim = grown(self.old_sleeve, canvas.rim) & canvas.has(Part.BACKGROUND, Part.ARMS)
        added = loose & (self._limb.along < 1.97) & self._within(pattern.sleeve_length)
        return added | (
            (self.old_sleeve | rim) & self._within(pattern.sleeve_length if self._is_shorter(pattern) else 2)
        )

    def uncovered(self, pattern: Pattern) -> Mask:
        """Where the old sleeve was and the new one is not."""
        return self.old_sleeve & ~self._within(pattern.sleeve_length or -9) & self._is_shorter(pattern)

    def draw(self, pattern: Pattern) -> None:
        canvas, limb, length = self._canvas, self._limb, pattern.sleeve_length
        if self._is_shorter(pattern):
            flesh = (limb.gap < 0) & self._unhidden & (limb.along > length - 0.1 if length else self._reach < 0)
            flesh &= grown(self.uncovered(pattern), 0.05 * canvas.unit) & (
                (canvas.crop.parts != Part.ARMS) | grown(self.old_sleeve, 2 * canvas.rim)
            )
            flesh &= ~canvas.has(Part.ARMS) | (limb.along > 0.25)  # a bare shoulder is drawn with the bodice
            # Rounded together with the real arm, so that no corner shows where the two meet.
            whole = blurred(flesh | self.bare | canvas.has(Part.HANDS), 0.03 * canvas.unit)
            flesh &= (whole > 0.62) | ~grown(self.bare, 0.07 * canvas.unit) | grown(self.bare, 2 * canvas.rim)
            canvas.cast_shadow(flesh, canvas.has(Part.TOP, Part.DRESS), 0.25)
            canvas.lay_skin(flesh, limb.distance / limb.radius, Part.ARMS)
        if not (region := self.sleeve(pattern)).any():
            return
        width = limb.radius + 0.035 * canvas.unit
        across, along = (
            limb.aside / width * np.float32(-SIDES[self._index] * np.sign(np.cos(canvas.form.pose.facing))),
            profile(limb.along, [-0.18, length], [0, 1]),
        )
        size = (0.26 * canvas.unit, (0.55 * length + 0.1) * canvas.unit)
        colours = pattern.sleeves[1 - self._index].at(0.85 * across, along, size)
        folds = creases(4, 17).at(across, limb.along / 2 + 0.05 * across, (64, 192))
        canvas.cast_shadow(region, ~canvas.has(Part.BACKGROUND) & (limb.along > 0.25), 0.4)
        canvas.lay_cloth(region, colours, np.minimum(np.square(across), 1), folds, Part.TOP)
