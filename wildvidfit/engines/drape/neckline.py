"""The neck opening of a top: where it shows skin, and how the photo's collar is brought onto its edge."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, depth, grown, profile, ramp
from wildvidfit.engines.drape.fit import Fit
from wildvidfit.engines.drape.pattern import Pattern, neck_opening
from wildvidfit.engines.drape.skin import lay_skin, neck_light

# In torso lengths.
LOWEST = 0.13  # below the shoulder joints: above the bust, whatever the photo shows
NECK, WIDEST = 0.115, 0.22  # half widths
SAME_DEPTH = 0.05  # a round neck that ends so near the old one takes its place: a drawn sliver would look worse
PULL = 0.2  # how far from the opening the cloth is drawn towards it


def _shade_of_head(canvas: Canvas, neck: Mask) -> Floats:
    """The factor on a drawn neck's light: beside the jaw and the hair, as dim as the skin that it meets there."""
    jaw = canvas.crop.image[canvas.has(Part.FACE) & grown(neck, 0.02 * canvas.unit)]
    dimmest = np.clip(jaw.mean() / (canvas.wearer.skin.mean() + 1), 0.45, 0.85) if len(jaw) else 0.85
    nearness = ramp(depth(~canvas.has(Part.FACE, Part.HAIR)), 0.09 * canvas.unit, 0)
    return 1 - np.float32(1 - dimmest) * np.square(nearness)


@dataclass(frozen=True)
class Neckline:
    """It turns with the body, and is shallow at the back."""

    canvas: Canvas
    fit: Fit
    cut: tuple[float, float]  # the photo's half width and depth, at the wearer's size
    width: float
    depth: float
    is_old: bool
    stands: bool  # as a collar does

    @classmethod
    def of(cls, canvas: Canvas, pattern: Pattern, fit: Fit) -> "Neckline":
        cut, cosine = (
            (pattern.neck_width * fit.wide / 2, pattern.neck_depth * fit.tall),
            np.cos(canvas.form.pose.facing),
        )
        old, stands = canvas.wearer.neckline - fit.collar, pattern.has_collar
        width = canvas.wearer.throat if stands else np.clip(cut[0], NECK, WIDEST)
        front = np.clip(cut[1], 0.05 if stands else 0.09, LOWEST - fit.collar)
        is_old = bool(abs(front - old) < SAME_DEPTH and width < NECK + 0.04 and old < 0.18) and not stands
        depth = float(np.interp(cosine, [-0.5, 0.5], [0.01 if stands else 0.03, old if is_old else front]))
        width = (NECK if is_old else width) * (0.85 + 0.15 * abs(cosine))
        return cls(canvas, fit, cut, float(width), depth, is_old, stands)

    def _aside(self, aside: Floats, down: Floats) -> Floats:
        """From the opening's middle line, which runs from the neck to the front of the chest."""
        lean = np.float32(np.sin(self.canvas.form.pose.facing) * (0.06 + 0.5 * self.depth))
        share = np.clip((down - self.fit.collar) / self.depth, 0.4, 1)
        return aside - np.float32(self.canvas.wearer.neck) * (1.2 - 0.5 * share) - lean * share

    def opening(self) -> Mask:
        canvas, form, top = self.canvas, self.canvas.form, self.fit.collar
        opening = (form.down < top + self.depth) & (abs(form.aside) < 0.4)
        box = around(opening, 0)
        down, half = form.down[box], profile(form.down[box], [top - 0.04, top], [NECK, self.width])
        across = self._aside(form.aside[box], down) / half
        opening[box] = neck_opening(across, (down - top) / self.depth, self.depth / self.width)
        skin = canvas.has(Part.NECK)
        if self.is_old:
            skin &= ~grown(canvas.has(*CLOTHES), canvas.rim + 1)
            opening = skin & grown(opening, 0.03 * canvas.unit)
        throat = skin & (form.down < top if self.stands else (form.down < top + 0.015) | opening)
        return opening | throat | (grown(throat, canvas.rim + 1) & canvas.has(Part.BACKGROUND))

    def bare(self, region: Mask) -> None:
        """Skin where the old collar was."""
        if not region.any():
            return
        form, top = self.canvas.form, self.canvas.wearer.collar
        box, light = around(region, 0.12 * form.unit), np.ones(region.shape, np.float32)
        light[box] = neck_light(self._aside(form.aside[box], form.down[box]), form.down[box] - top)
        light[box] *= _shade_of_head(self.canvas.window(box), region[box])
        lay_skin(self.canvas, region, light, Part.NECK)

    def pull(self, middle: float) -> tuple[Floats, Floats]:
        """What to add to each pixel's place, aside and down, so that the photo's collar lies along the opening.

        `middle` is where the photo's middle line would lie without that.
        """
        form, bottom = self.canvas.form, self.fit.collar + self.depth
        shifts = np.zeros((2, *form.down.shape), np.float32)
        box = around(form.down < bottom + PULL, 0)
        aside, down = form.aside[box], form.down[box]
        own = self._aside(aside, down)
        near = ramp(down, bottom + PULL, bottom) * ramp(abs(own), self.width + 1.5 * PULL, self.width)
        near = near * near * (3 - 2 * near) * np.float32(np.interp(np.cos(form.pose.facing), [0.3, 0.75], [0, 1]))
        widening = np.clip(self.cut[0] - self.width, -0.05, 0.06) * (own / self.width).clip(-1, 1)
        deepening = np.clip(self.cut[1] - self.depth, -0.05, 0.07) * ramp(down, self.fit.collar, bottom)
        shifts[0][box], shifts[1][box] = near * (middle + own - aside + widening), near * deepening
        return shifts[0], shifts[1]
