"""Putting an outfit on the frames of one span: plan the crops, render them, and lay the patches on."""

from collections.abc import Iterator
from dataclasses import dataclass

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.geometry import View
from wildvidfit.analysis.keyframes import KeyframeSampler
from wildvidfit.analysis.masks import Room
from wildvidfit.analysis.plan import plan_views
from wildvidfit.arrays import Pixels
from wildvidfit.engines.base import Engine, Patch
from wildvidfit.engines.crops import Crops, composite
from wildvidfit.footage import Span
from wildvidfit.media.reel import Excerpt, Reel
from wildvidfit.media.source import Frame, Source
from wildvidfit.progress import Meter


@dataclass(frozen=True)
class Fitted:
    """A frame and what goes on it. Compositing is left to `image`, so that another thread can do it."""

    index: int  # in the span
    frame: Frame
    layer: tuple[Patch, View] | None

    def image(self) -> Pixels:
        return composite(self.frame.image, *self.layer) if self.layer else self.frame.image


class Fitting:
    def __init__(self, engine: Engine, outfit: list[Garment], masks: Source | None, sampler: KeyframeSampler) -> None:
        self._engine, self._outfit, self._sampler = engine, outfit, sampler
        self._masks = Reel(masks) if masks else None
        self._categories = {garment.kind.category for garment in outfit}
        self.kinds = [garment.kind for garment in outfit]
        self._notes: list[tuple[str, ...]] = []

    @property
    def notes(self) -> list[str]:
        """Those true of every span: a view that one span lacks, another may show."""
        return [note for notes in self._notes[:1] for note in notes if all(note in other for other in self._notes)]

    def keyframes(self, span: Span) -> dict[int, str]:
        """Each keyframe's place in the span, and what it shows."""
        if not any(span.track.records):
            return {}
        chosen = self._sampler.choose(span.source, span.track, self._categories)
        self._notes.append(chosen.notes)
        return chosen.frames

    def frames(self, span: Span, keyframes: dict[int, str], meter: Meter, others: bool = True) -> Iterator[Fitted]:
        """Every frame of the span. Without `others`, only the keyframes are dressed."""
        rooms = [Room.for_garment(garment) for garment in self._outfit]
        views = plan_views(span.track, self._categories, span.source.size, self._engine.crop_size, rooms)
        views = [view if others or index in keyframes else None for index, view in enumerate(views)]
        reel = self._masks
        masks = Excerpt(reel, 0 if reel.source.is_still else span.first, len(views)) if reel else None
        meter.dressed(span.first)
        crops = Crops(span.source, span.track, views, masks, keyframes)
        patches = self._engine.render(crops, self._outfit, lambda done: meter.dressed(span.first + done))
        layers = ((next(patches), view) if view else None for view in views)
        for index, (layer, frame) in enumerate(zip(layers, crops.frames(), strict=True)):
            yield Fitted(index, frame, layer)
            meter.dressed(span.first + index + 1)
