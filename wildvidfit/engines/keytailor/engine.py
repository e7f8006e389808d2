"""Crops in, patches out: dress the keyframes, then sample each shot and decode it as it finishes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.masks import paste_alpha
from wildvidfit.arrays import Mask
from wildvidfit.engines.base import Crop, Patch, Worked, unwatched
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.keytailor.frames import Shown, masked, working_size
from wildvidfit.engines.keytailor.sampling import generate
from wildvidfit.engines.keytailor.settings import KeyTailorSettings
from wildvidfit.engines.keytailor.stills import Dresser
from wildvidfit.engines.keytailor.weights import FIXED, Weights
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.keytailor.checkpoint import read_manifest
from wildvidfit.models.tryon.checkpoint import MANIFEST
from wildvidfit.models.tryon.conditions import to_pixels
from wildvidfit.models.tryon.pretrained import local_folder
from wildvidfit.settings import require_unchanged, resolve


def load(model: str, device: torch.device, overrides: Mapping[str, Any]) -> "KeyTailorEngine":
    """The engine for a checkpoint folder or a hub id, with `overrides` over its own settings."""
    manifest = read_manifest(local_folder(model, MANIFEST))
    try:
        resolve(KeyTailorSettings, manifest.sampling)
    except WildVidFitError as error:
        raise WildVidFitError(f"{MANIFEST} of {model}: {error}") from error
    layers = (manifest.sampling, dict(overrides))
    settings = resolve(KeyTailorSettings, *layers)
    weights = Weights(local_folder(model, "*.json", "*.safetensors"), manifest, device, settings)
    return KeyTailorEngine(model, weights, layers)


class KeyTailorEngine:
    def __init__(self, name: str, weights: Weights, layers: Sequence[Mapping[str, Any]]) -> None:
        self._name, self._weights, self._layers, self.model = name, weights, layers, weights.model
        self.settings = resolve(KeyTailorSettings, *layers)
        self.settings.check_size(self.model.multiple)
        self._image_engine = weights.image_engine and weights.image_engine.configured(
            self.settings.first_frame_settings
        )

    @property
    def description(self) -> str:
        stills = f"keyframes by {self._image_engine.description}" if self._image_engine else ""
        return f"{self._name} ({'; '.join(filter(None, ['KeyTailor', self._weights.manifest.licence, stills]))})"

    @property
    def crop_size(self) -> tuple[int, int]:
        return working_size(self.settings.size)

    def configured(self, overrides: Mapping[str, Any]) -> "KeyTailorEngine":
        engine = KeyTailorEngine(self._name, self._weights, [*self._layers, dict(overrides)])
        require_unchanged(self.settings, engine.settings, FIXED)
        return engine

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment], worked: Worked = unwatched) -> Iterator[Patch]:
        """Three passes: for the keyframes, for the sampler, and behind it for the patches."""
        settings, dresser = self.settings, Dresser(self._image_engine, outfit, self.settings.size)
        keys_of = dresser.worn_keys if settings.same_garment else dresser.dressed_keys
        advice = f"Set offload=true, or lower window (now {settings.window}) or width and height (now {settings.size})."
        with memory_advice(advice):
            keyframes = [crop for crop in crops if crop.keyframe]
            keys, done = keys_of(keyframes) if keyframes else [], 0
            ahead, behind = (groupby(crops, attrgetter("shot")) for _ in range(2))
            for (_, shot), (_, again) in zip(ahead, behind, strict=True):
                first = next(shot)
                details = self.model.details(dresser.stills(first, keyframes, keys or keys_of([first])))
                frames = (Shown.of(*pair, settings.size) for pair in masked(chain([first], shot), outfit))
                pictures = generate(self.model, frames, details, settings, self._weights.autocast, _after(done, worked))
                for (crop, mask), picture in zip(masked(again, outfit), pictures, strict=False):
                    done += 1
                    yield self._patch(picture, crop, mask, outfit)

    def _patch(self, picture: Tensor, crop: Crop, mask: Mask, outfit: Sequence[Garment]) -> Patch:
        if not picture.isfinite().all():
            raise WildVidFitError(f"{self._name} gave values that are not numbers. Try precision=fp32.")
        image = cv2.resize(to_pixels(picture[None])[0], crop.image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        return Patch(
            image, np.max([paste_alpha(mask, crop.parts, crop.pose, each.kind.category) for each in outfit], 0)
        )


def _after(earlier: int, worked: Worked) -> Worked:
    return lambda done: worked(earlier + done)
