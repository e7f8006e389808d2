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
SHORTEST_DRESS = 1.55  # below the shoulder joints
SAME_HEM = 0.14  # a top that is longer than the old one by less than this ends where that one did
USUAL_WIDTH = 0.8  # a slim wearer's size is narrower than this, but no shorter
COLLAR_STAND = 0.05

CLOSE_NECK = 0.105  # chest widths; an opening so shallow has a collar that stands round the neck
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
        collar = wearer.collar - COLLAR_STAND * (pattern.neck_depth < CLOSE_NECK and pattern.sleeve_length > 0)
        wide = 2 * wearer.chest * MAGNIFIED
        if pattern.kind is Kind.DRESS:
            shortest, longest = SHORTEST_DRESS, 2.55
        else:  # a top never ends above the old one, whose place would have to be bared
            shortest = 0.88 if wearer.in_dress or wearer.in_coat else max(wearer.hem, 0.75)
            longest = max(shortest, 1.06)
        # A very slim outline is a dress on a dummy, whose chest looks narrower than it would laid flat.
        length = np.interp(pattern.length, [0, 2, 3.5, 6], [0, 2, 2.7, 4])
        hem = float(np.clip(collar + length * max(wide, USUAL_WIDTH), shortest, longest))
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
