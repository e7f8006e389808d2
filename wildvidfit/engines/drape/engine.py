"""The drape engine: survey a shot, then dress each of its crops."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, starmap
from operator import attrgetter, length_hint
from typing import Any

import cv2

from wildvidfit.analysis.body import GARMENT_GROUPS, Part
from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.arrays import Floats
from wildvidfit.engines.base import Crop, Patch, Worked, unwatched
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.cling import Cling
from wildvidfit.engines.drape.lower import put_on_lower
from wildvidfit.engines.drape.pattern import Pattern, draft
from wildvidfit.engines.drape.shoes import shoe_hidden_feet
from wildvidfit.engines.drape.survey import Wearer, survey
from wildvidfit.engines.drape.upper import put_on_upper
from wildvidfit.engines.drape.workers import shared_out
from wildvidfit.settings import resolve

LAYERS = [Category.LOWER, Category.DRESS, Category.UPPER]
BACKDROP_FRAMES = range(0, 150, 6)  # of a shot; with its keyframes, they show what its first frames hide
MOST_WORKERS = 4  # more would only wait for frames
LONG_JOB = 60  # crops, which repay the start of the workers


@dataclass
class DrapeSettings:
    seed: int = 0  # every engine takes one; drape draws nothing at random


def _watched(shot: Iterable[Crop], backdrop: Backdrop) -> Iterator[Crop]:
    for index, crop in enumerate(shot):
        if index in BACKDROP_FRAMES or crop.keyframe:
            backdrop.remember(crop, move=False)
        yield crop


def _fittings(crops: Iterable[Crop]) -> Iterator[tuple[Crop, Wearer, Backdrop, Floats]]:
    """All that each crop needs of the others, so that the crops can then be dressed in any order."""
    ahead, behind = (groupby(crops, attrgetter("shot")) for _ in range(2))
    for (_, seen), (_, shot) in zip(ahead, behind, strict=True):
        backdrop, cling = Backdrop(), Cling()
        for index, (wearer, crop) in enumerate(zip(survey(_watched(seen, backdrop)), shot, strict=True)):
            # A crop is cut when first read; `replace` reads it, so that it can go to another process.
            yield replace(crop), wearer, backdrop.over(crop), cling.slide(crop, wearer)
            if index % BACKDROP_FRAMES.step == 0:
                backdrop.remember(crop, move=True)


def _dressed(crop: Crop, wearer: Wearer, backdrop: Backdrop, slide: Floats, patterns: list[Pattern]) -> Patch:
    only_top = all(pattern.kind.category is Category.UPPER for pattern in patterns)
    canvas = Canvas(crop, wearer, backdrop, slide, [(Part.TOP, Part.DRESS)] if only_top else GARMENT_GROUPS)
    if not only_top:
        shoe_hidden_feet(canvas)
    for pattern in patterns:
        if pattern.kind.category is Category.LOWER:
            put_on_lower(canvas, pattern, with_top=len(patterns) > 1)
        else:
            put_on_upper(canvas, pattern)
    return canvas.patch()


class Drape:
    description = "drape"
    crop_size = None

    def configured(self, overrides: Mapping[str, Any]) -> "Drape":
        resolve(DrapeSettings, overrides)
        return self

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment], worked: Worked = unwatched) -> Iterator[Patch]:
        patterns = [
            draft(garment) for garment in sorted(outfit, key=lambda garment: LAYERS.index(garment.kind.category))
        ]
        work, workers = partial(_dressed, patterns=patterns), min(cv2.getNumThreads(), MOST_WORKERS)
        if workers > 1 and length_hint(crops) >= LONG_JOB:
            yield from shared_out(work, _fittings(crops), workers)
        else:
            yield from starmap(work, _fittings(crops))
