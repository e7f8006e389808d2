"""The flow: read, analyse, plan, render, composite, write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.follow import Follower
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.identity import choose
from wildvidfit.analysis.plan import plan_views
from wildvidfit.analysis.track import Track
from wildvidfit.arrays import Pixels
from wildvidfit.devices import choose_device
from wildvidfit.engines.base import Engine
from wildvidfit.engines.crops import Crops, composite
from wildvidfit.engines.registry import load_engine
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import Frame, Source, SourceLike, open_source
from wildvidfit.media.stills import ImageLike, read_image
from wildvidfit.outfit import cut_outfit
from wildvidfit.preview import blank_sheet, sampled, sheet
from wildvidfit.results import Memory, Result, destination, twice_as_wide, unused_name

Progress = Callable[[str, int, int | None], None]  # the stage, frames done, and frames in all if known


def _listed(items: object) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [] if items is None else [items]


class WildVidFit:
    def __init__(self, engine: Engine, device: torch.device) -> None:
        self.engine, self.device = engine, device

    @classmethod
    def from_pretrained(cls, model: str | Path = "auto", device: str = "auto", **settings: Any) -> "WildVidFit":
        """`model` is "auto", "drape", "catvton", a checkpoint folder or a hub id; `settings` are its engine's."""
        place = choose_device(device)
        return cls(load_engine(str(model), place, settings), place)

    @cached_property
    def _analyser(self) -> Analyser:
        return Analyser(self.device)

    @cached_property
    def _cutter(self) -> GarmentCutter:
        return GarmentCutter(self.device)

    def _track(self, source: Source, person: int | None, progress: Progress, consecutive: bool) -> Track:
        # A photo needs no scouting: its most prominent person is the first found.
        identity = None if source.is_still and person is None else choose(self._analyser, source, person)
        track, images = Track(), (frame.image for frame in source.frames())
        follower = Follower(self._analyser, identity)
        stretches = follower.stretches(images) if consecutive else follower.photos(images)
        track.extend(stretches, lambda done: progress("Analysing", done, source.frame_count))
        if not any(track.records):
            track.close()
            raise WildVidFitError(f"Nobody was found in {source.name}. It must show a person from shoulders to waist.")
        progress("Analysing", len(track.records), len(track.records))
        return track

    def _dressed(
        self, engine: Engine, source: Source, track: Track, outfit: list[Garment], masks: Source | None
    ) -> Iterator[tuple[Frame, Pixels]]:
        views = plan_views(track, {garment.kind.category for garment in outfit}, source.size, engine.crop_size)
        patches = engine.render(Crops(source, track, views, masks), outfit)
        for frame, view in zip(source.frames(), views, strict=True):
            yield frame, composite(frame.image, next(patches), view) if view else frame.image

    def generate(
        self,
        video: SourceLike,
        cloth: ImageLike | Sequence[ImageLike],
        output: str | Path | None = None,
        *,
        person: int | None = None,
        cloth_back: ImageLike | Sequence[ImageLike] | None = None,
        category: str | Sequence[str] | None = None,
        mask: SourceLike | None = None,
        compare: bool = False,
        preview: bool = False,
        progress: Progress = lambda stage, done, total: None,
        **settings: Any,
    ) -> Result:
        """Dress the person in `video`. docs/python-api.md describes each argument."""
        if person is not None and person < 1:
            raise WildVidFitError(f"People are numbered from 1, starting at the left; there is no person {person}.")
        engine = self.engine.configured(settings) if settings else self.engine
        source, masks = open_source(video), None if mask is None else open_source(mask)
        fronts, backs = ([read_image(item) for item in _listed(items)] for items in (cloth, cloth_back))
        given = [video, mask, *_listed(cloth), *_listed(cloth_back)]
        inputs = [Path(item).expanduser() for item in given if isinstance(item, str | Path)]
        if preview:
            source, masks = sampled(source), masks and sampled(masks)
        shown = blank_sheet(source) if preview else twice_as_wide(source) if compare else source
        path = None if output is None else Path(output).expanduser()
        if path is None and source.path:
            path = unused_name(f"{source.path.stem}_{'preview' if preview else 'dressed'}", shown.result_suffix)
        with destination(shown, path, inputs) as sink:
            outfit = cut_outfit(self._cutter, fronts, backs, _listed(category))
            with closing(self._track(source, person, progress, consecutive=not (preview or source.is_still))) as track:
                progress("Dressing", 0, len(track.records))
                pairs = self._dressed(engine, source, track, outfit, masks)
                if preview:
                    pairs = iter([(next(shown.frames()), sheet(pairs))])
                for done, (frame, image) in enumerate(pairs, 1):
                    sink.write(frame, np.hstack([frame.image, image]) if compare and not preview else image)
                    progress("Dressing", done, len(track.records))
        frames, kinds = sink.frames if isinstance(sink, Memory) else [], [garment.kind for garment in outfit]
        return Result(
            path, frames, len(track.records), sum(map(bool, track.records)), kinds, [*source.notes, *sink.notes]
        )
