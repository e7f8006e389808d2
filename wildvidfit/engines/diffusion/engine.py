"""Crops in, patches out: the settings, any draft, the anchors, and an outfit piece by piece."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import starmap, tee
from statistics import fmean
from typing import Any

import torch
from torch._dynamo.exc import TorchDynamoException

from wildvidfit.ahead import ahead
from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.engines.base import Crop, Patch, Worked, unwatched
from wildvidfit.engines.diffusion.denoiser import ConditionOnce
from wildvidfit.engines.diffusion.dresser import Dresser, masked
from wildvidfit.engines.diffusion.layers import stacked, wearing
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.diffusion.presets import with_preset
from wildvidfit.engines.diffusion.relight import relit, seen_through, windows
from wildvidfit.engines.diffusion.settings import DiffusionSettings, MaeSettings, resolve_settings
from wildvidfit.engines.diffusion.weights import Weights
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import MANIFEST, Checkpoint
from wildvidfit.models.tryon.network import TryOnNetwork
from wildvidfit.settings import require_unchanged
from wildvidfit_guidance import Sampler
from wildvidfit_guidance.sampler import Denoiser


def load(model: str, device: torch.device, overrides: Mapping[str, Any]) -> "DiffusionEngine":
    """The engine for "mini", "catvton", a checkpoint folder or a hub id, with `overrides` over its own settings."""
    checkpoint = Checkpoint.open(model)
    try:
        resolve_settings(checkpoint.manifest.sampling)
    except WildVidFitError as error:
        raise WildVidFitError(f"{MANIFEST} of {model}: {error}") from error
    layers = (checkpoint.manifest.sampling, dict(overrides))
    return DiffusionEngine(model, Weights(checkpoint, device, with_preset(checkpoint.manifest, layers)), layers)


class _Progress:
    """The mean of the work done on each piece of an outfit."""

    def __init__(self, worked: Worked, pieces: int) -> None:
        self._worked, self._done = worked, [0.0] * pieces

    def __call__(self, piece: int, done: float) -> None:
        self._done[piece] = done
        self._worked(fmean(self._done))


@contextmanager
def _compiler_advice() -> Iterator[None]:
    try:
        yield
    except TorchDynamoException as error:
        cause = str(error).strip().splitlines()[0]
        raise WildVidFitError(f"compile=true needs a C++ compiler, and Triton on a GPU: {cause}") from error


def _wearing(crops: Iterable[Crop], patches: Iterable[Patch]) -> Iterator[Crop]:
    for crop, patch in zip(crops, patches, strict=True):
        if crop.user_mask is not None:
            raise WildVidFitError("A mask of your own marks the place of one garment. Give only one garment with it.")
        yield wearing(crop, patch)


def _advice(settings: DiffusionSettings) -> str:
    first = "Set guidance.through_unet=false. " if settings.guidance.through_unet else ""
    return (
        f"{first}Lower window (now {settings.window}) and stride with it, guidance.chunk (now "
        f"{settings.guidance.chunk}), or width and height (now {settings.width} and {settings.height})."
    )


class DiffusionEngine:
    def __init__(self, name: str, weights: Weights, layers: Sequence[Mapping[str, Any]]) -> None:
        self._name, self._weights, self._layers = name, weights, layers
        self.model = model = weights.model
        self.settings: DiffusionSettings = with_preset(weights.checkpoint.manifest, layers)
        self.size = self.settings.width, self.settings.height
        if any(side % model.autoencoder.downscale for side in self.size):
            raise WildVidFitError(f"Settings 'width' and 'height' must be multiples of {model.autoencoder.downscale}.")
        guidance = weights.guidance(self.settings)
        sampling = self.settings if self.settings.draft else replace(self.settings, strength=1.0)
        denoiser: Denoiser = model.network
        if self.settings.cache_condition and isinstance(model.network, TryOnNetwork):
            denoiser = ConditionOnce(model.network)
        try:
            self.sampler = Sampler(model.network.unet, denoiser, model.scheduler, sampling, guidance)
        except ValueError as error:
            raise WildVidFitError(f"Setting {error}.") from error

    @property
    def description(self) -> str:
        licences = [self._weights.checkpoint.manifest.licence]
        if self.settings.mae.weight and self.settings.mae.model == MaeSettings.model:
            licences.append("VideoMAE: CC BY-NC 4.0, non-commercial")
        return f"{self._name} ({'; '.join(filter(None, licences))})" if any(licences) else self._name

    @property
    def crop_size(self) -> tuple[int, int] | None:
        return None if self.settings.relights else self.size

    def configured(self, overrides: Mapping[str, Any]) -> "DiffusionEngine":
        """An engine on the same weights, with these settings changed."""
        engine = DiffusionEngine(self._name, self._weights, [*self._layers, dict(overrides)])
        require_unchanged(self.settings, engine.settings, ("precision", "xformers", "compile"))
        return engine

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment], worked: Worked = unwatched) -> Iterator[Patch]:
        with memory_advice(_advice(self.settings)), _compiler_advice():
            put_on = partial(self._put_on, outfit, self._anchors(crops, outfit), _Progress(worked, len(outfit)))
            if not self.settings.draft:
                yield from put_on(lambda: crops)
                return
            # Drafts cost too much to draw again for each pass, so they wait for the sampler.
            pairs, pairs_again = tee(zip(crops, Drape().render(crops, outfit), strict=True))
            seen, *passes = tee(self._shown(crops, starmap(wearing, pairs)), 1 + 2 * len(outfit))
            for (crop, draft), shown, patch in zip(pairs_again, seen, put_on(passes.pop), strict=True):
                if self.settings.relights:
                    yield relit(draft, crop, shown, patch, self.settings.light)
                else:
                    yield stacked(patch, draft)

    def _shown(self, crops: Iterable[Crop], drafted: Iterable[Crop]) -> Iterable[Crop]:
        return map(seen_through, windows(crops, self.size), drafted) if self.settings.relights else drafted

    def _anchors(self, crops: Iterable[Crop], outfit: Sequence[Garment]) -> dict[int, list[Crop]]:
        """Each shot's keyframes, as the network is to see them. Each is drafted and masked as a photo would be."""
        if (self.settings.attention, self.settings.anchors) != ("anchor", "keyframes"):
            return {}
        keyframes = [crop for crop in crops if crop.keyframe]
        stills = [replace(crop, shot=index) for index, crop in enumerate(keyframes)]
        if stills and self.settings.draft:
            stills = list(self._shown(stills, map(wearing, stills, Drape().render(stills, outfit))))
        anchors: dict[int, list[Crop]] = {}
        for crop, still in zip(keyframes, stills, strict=True):
            anchors.setdefault(crop.shot, []).append(still)
        return anchors

    def _put_on(
        self,
        outfit: Sequence[Garment],
        anchors: Mapping[int, Sequence[Crop]],
        progress: _Progress,
        read: Callable[[], Iterable[Crop]],
    ) -> Iterator[Patch]:
        """The networks take one garment, so an outfit is put on piece by piece, the top last.

        `read` starts a pass over the crops, twice for each piece.
        """
        *earlier, garment = sorted(outfit, key=lambda piece: piece.kind.category is Category.UPPER)
        dresser, worked = Dresser(self._weights, self.sampler, self.settings, garment), partial(progress, len(earlier))
        if not earlier:
            chosen = masked(read(), garment, self.settings.every)
            # A GPU need not wait while masks are drawn. Passes over drafts share a stream, and so a thread.
            if self._weights.device.type != "cpu" and not self.settings.draft:
                chosen = ahead(chosen, self.settings.window)
            return dresser.dress(chosen, read(), anchors, worked)
        first, second, beneath = tee(self._put_on(earlier, anchors, progress, read), 3)
        chosen = masked(_wearing(read(), first), garment, self.settings.every)
        return map(stacked, dresser.dress(chosen, _wearing(read(), second), anchors, worked), beneath)
