"""The size at which a top or a dress is worn."""

from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats
from wildvidfit.engines.drape.fields import profile
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.survey import Wearer
from wildvidfit.engines.drape.wrap import MAGNIFIED

# In torso lengths.
# A dress's length against its width at the chest or shoulders, and its hem below the shoulder joints: mini to maxi.
DRESS_HEMS = [2, 2.3, 2.7, 3, 3.3, 3.8], [1.55, 1.62, 1.87, 2.17, 2.38, 2.52]
SAME_HEM = 0.14  # a top that is longer than the old one by less than this ends where that one did
USUAL_WIDTH = 0.8  # a slim wearer's size is narrower than this, but no shorter
COLLAR_STAND, NECKBAND = 0.1, 0.05  # above the neck's root

CLOSE_NECK = 0.105  # chest widths; an opening so shallow has a band that lies close round the neck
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
        is_close = pattern.neck_depth < CLOSE_NECK and pattern.sleeve_length > 0
        collar = wearer.collar - (COLLAR_STAND if pattern.has_collar else NECKBAND * is_close)
        wide = 2 * wearer.chest * MAGNIFIED
        if pattern.kind is Kind.DRESS:  # on a dummy, its chest looks narrower than laid flat, and its shoulders do not
            hem = float(np.interp(pattern.length / max(pattern.shoulder_width, 1), *DRESS_HEMS))
        else:  # a top never ends above the old one, whose place would have to be bared
            shortest = 0.88 if wearer.in_dress or wearer.in_coat else max(wearer.hem, 0.75)
            hem = float(np.clip(collar + pattern.length * max(wide, USUAL_WIDTH), shortest, max(shortest, 1.06)))
        keeps_hem = (
            pattern.kind is not Kind.DRESS and not wearer.in_dress and max(hem - SAME_HEM, 0.8) < wearer.hem <= hem
        )
        hem = wearer.hem if keeps_hem else hem
        room = (hem - collar) / pattern.length
        # A slim photo on a broad body would squash its print: draw it narrower, and squeeze the part below.
        narrowing = float(np.clip(wide / (1.2 * room), 1, 1.25))
        tall = float(np.clip(wide / narrowing, 0.85 * room, 1.25 * room))
        return cls(collar, hem, wide / narrowing, tall, keeps_hem, narrowing)

    def along(self, pattern: Pattern, down: Floats) -> Floats:
        upper = PRINT_ZONE * pattern.length * self.tall
        knots = [self.collar - upper, self.collar + upper, 2 * self.hem - self.collar - upper]
        return profile(down, knots, [-PRINT_ZONE, PRINT_ZONE, 2 - PRINT_ZONE])
