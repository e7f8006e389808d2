"""The drape engine: survey a shot, then dress each of its crops."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.cling import Cling
from wildvidfit.engines.drape.lower import put_on_lower
from wildvidfit.engines.drape.pattern import draft
from wildvidfit.engines.drape.survey import survey
from wildvidfit.engines.drape.upper import put_on_upper
from wildvidfit.settings import resolve

LAYERS = [Category.LOWER, Category.DRESS, Category.UPPER]
BACKDROP_FRAMES = range(0, 150, 5)  # of a shot, which show what its first frames hide


@dataclass
class DrapeSettings:
    seed: int = 0  # every engine takes one; drape draws nothing at random


def _watched(shot: Iterable[Crop], backdrop: Backdrop) -> Iterator[Crop]:
    for index, crop in enumerate(shot):
        if index in BACKDROP_FRAMES:
            backdrop.remember(crop, move=False)
        yield crop


class Drape:
    description = "drape"
    crop_size = None

    def configured(self, overrides: Mapping[str, Any]) -> "Drape":
        resolve(DrapeSettings, overrides)
        return self

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment]) -> Iterator[Patch]:
        patterns = [
            draft(garment) for garment in sorted(outfit, key=lambda garment: LAYERS.index(garment.kind.category))
        ]
        ahead, behind = (groupby(crops, attrgetter("shot")) for _ in range(2))
        for (_, seen), (_, shot) in zip(ahead, behind, strict=True):
            backdrop, cling = Backdrop(), Cling()
            for wearer, crop in zip(survey(_watched(seen, backdrop)), shot, strict=True):
                canvas = Canvas(crop, wearer, backdrop, cling.slide(crop, wearer))
                for pattern in patterns:
                    (put_on_lower if pattern.kind.category is Category.LOWER else put_on_upper)(canvas, pattern)
                backdrop.remember(crop, move=True)
                yield canvas.patch()
