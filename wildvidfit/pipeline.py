"""The flow: read, analyse, plan, render, composite, write."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
import torch

from wildvidfit.ahead import behind
from wildvidfit.analysis.analyser import Analyser, Person
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.identity import Identity
from wildvidfit.analysis.keyframes import KeyframeSampler, split_settings
from wildvidfit.arrays import Pixels
from wildvidfit.choice import ModelChoice
from wildvidfit.devices import choose_device
from wildvidfit.engines.base import Engine
from wildvidfit.engines.registry import load_engine
from wildvidfit.errors import WildVidFitError
from wildvidfit.fitting import Fitted, Fitting
from wildvidfit.footage import Bookmark, Clip, Footage
from wildvidfit.media.sink import Memory, Sink, check_output
from wildvidfit.media.source import Frame, SourceLike
from wildvidfit.media.stills import ImageLike
from wildvidfit.media.trim import TimeLike
from wildvidfit.order import Order
from wildvidfit.outfit import Wardrobe
from wildvidfit.preview import ANY_SHEET, CANDIDATES, COLUMNS, sampled, sheet
from wildvidfit.progress import Meter, Progress, unseen
from wildvidfit.results import Result, destination, result_path, twice_as_wide

WRITE_BEHIND = 2  # frames


def _lay(write: Callable[[int, Frame, Pixels], None], compare: bool, fitted: Fitted) -> None:
    write(fitted.index, fitted.frame, np.hstack([fitted.frame.image, fitted.image()]) if compare else fitted.image())


def _result(path: Path | None, sink: Sink | Memory, mark: Bookmark, fitting: Fitting, notes: Sequence[str]) -> Result:
    frames = sink.frames if isinstance(sink, Memory) else []
    return Result(path, frames, mark.done, mark.dressed, fitting.kinds, [*notes, *sink.notes, *fitting.notes])


class WildVidFit:
    def __init__(self, engine: Engine, device: torch.device, choice: ModelChoice | None = None) -> None:
        self.engine, self.device = engine, device
        self._settings = choice.settings if choice else {}
        self._model = choice.fingerprint() if choice else token_hex()  # an engine of unknown origin never resumes

    @classmethod
    def load(cls, choice: ModelChoice) -> "WildVidFit":
        device = choose_device(choice.device)
        return cls(load_engine(choice.name, device, split_settings(choice.settings)[1]), device, choice)

    @classmethod
    def from_pretrained(cls, model: str | Path = "auto", device: str = "auto", **settings: Any) -> "WildVidFit":
        """`model` is "auto", "drape", "mini", "catvton", a checkpoint folder or a hub id; `settings` are its own."""
        return cls.load(ModelChoice(str(model), device, settings))

    @property
    def description(self) -> str:
        return f"Model: {self.engine.description}. Device: {self.device}."

    @cached_property
    def _analyser(self) -> Analyser:
        return Analyser(self.device)

    @cached_property
    def _wardrobe(self) -> Wardrobe:
        return Wardrobe(GarmentCutter(self.device))

    def people(self, image: Pixels) -> list[Person]:
        """Everyone in an RGB picture, the most prominent first. `Identity.of` one of them is a `person` to dress."""
        return self._analyser.people(image)

    def open(
        self, video: SourceLike, *, person: int | Identity | None = None, start: TimeLike = None, end: TimeLike = None
    ) -> Footage:
        """A clip that is analysed once, however often it is given to `generate`. Use it in a `with` block."""
        return Footage(Clip(video, person, start, end), lambda: self._analyser, reused=True)

    def generate(
        self,
        video: SourceLike | Footage,
        cloth: ImageLike | Sequence[ImageLike],
        output: str | Path | None = None,
        *,
        person: int | Identity | None = None,
        start: TimeLike = None,
        end: TimeLike = None,
        cloth_back: ImageLike | Sequence[ImageLike] | None = None,
        category: str | Sequence[str] | None = None,
        mask: SourceLike | None = None,
        instruction: str | None = None,
        compare: bool = False,
        preview: bool = False,
        progress: Progress = unseen,
        **settings: Any,
    ) -> Result:
        """Dress the person in `video`. docs/python-api.md describes each argument."""
        if isinstance(video, Footage) and (person, start, end) != (None, None, None):
            raise WildVidFitError("An opened clip has its person, start and end already. Give them to open().")
        choosing, engine_settings = split_settings(self._settings, settings)
        engine = self.engine.configured(engine_settings) if engine_settings else self.engine
        if preview:
            choosing = replace(choosing, count=choosing.count or COLUMNS)
        sampler = KeyframeSampler(instruction, choosing, self.device)
        with (
            nullcontext(video)
            if isinstance(video, Footage)
            else Footage(Clip(video, person, start, end), lambda: self._analyser)
        ) as footage:
            order = Order(footage, cloth, cloth_back, category, mask, self._model, settings, instruction, compare)
            if preview:
                return self._preview(order, engine, sampler, output, progress)
            return self._dress(order, engine, sampler, output, progress, compare)

    def _dress(
        self,
        order: Order,
        engine: Engine,
        sampler: KeyframeSampler,
        output: str | Path | None,
        progress: Progress,
        compare: bool,
    ) -> Result:
        source = order.footage.source
        shown, meter = twice_as_wide(source) if compare else source, Meter(progress, source.likely_count)
        path = result_path(output, source, "dressed", shown.result_suffix)
        with destination(shown, path, order.files, order.fingerprint) as (sink, work):
            outfit = self._wardrobe.outfit(order.fronts, order.backs, order.categories)
            fitting, mark = Fitting(engine, outfit, order.masks, sampler), work.restore(sink)
            while not mark.is_end:
                with (
                    order.footage.span(mark, meter) as span,
                    work.writing(span, sink) as write,
                    behind(partial(_lay, write, compare), WRITE_BEHIND) as hand_over,
                ):
                    for fitted in fitting.frames(span, fitting.keyframes(span), meter):
                        hand_over(fitted)
                mark = span.following
        return _result(path, sink, mark, fitting, [*source.notes, *work.notes])

    def _preview(
        self, order: Order, engine: Engine, sampler: KeyframeSampler, output: str | Path | None, progress: Progress
    ) -> Result:
        source = order.footage.source
        if path := result_path(output, source, "preview", ANY_SHEET.result_suffix):
            check_output(ANY_SHEET, path, order.files)
        outfit = self._wardrobe.outfit(order.fronts, order.backs, order.categories)
        count = CANDIDATES if sampler.instruction else COLUMNS
        samples = sampled(source, count)
        fitting = Fitting(engine, outfit, order.masks and sampled(order.masks, count), sampler)
        meter, show_all = Meter(progress, samples.frame_count), not sampler.instruction
        with order.footage.samples(samples, meter) as span:
            captions = fitting.keyframes(span)
            picture = sheet(
                (fitted.frame.image, fitted.image(), captions.get(fitted.index, ""))
                for fitted in fitting.frames(span, captions, meter, others=show_all)
                if fitted.layer or show_all
            )
        with destination(picture, path, order.files, order.fingerprint) as (sink, _):
            sink.write(frame := next(picture.frames()), frame.image)
        shown = span.following if show_all else Bookmark(len(captions), len(captions))
        return _result(path, sink, shown, fitting, source.notes)
