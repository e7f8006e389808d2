"""Crops in, patches out: mask and encode each crop, sample, and decode frames as they finish."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, starmap, tee
from math import cos
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.analysis.masks import Room, paste_alpha, steady_masks
from wildvidfit.arrays import Mask, Pixels
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.diffusion.layers import over, stacked, wearing
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.diffusion.relight import relit, seen_through, windows
from wildvidfit.engines.diffusion.safety import CHECK_EVERY
from wildvidfit.engines.diffusion.settings import DiffusionSettings, MaeSettings, resolve_settings
from wildvidfit.engines.diffusion.weights import Weights
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import MANIFEST, Checkpoint
from wildvidfit.models.tryon.conditions import agnostic_image, image_tensor, mask_tensor, pose_map, to_pixels
from wildvidfit_guidance import Frame, Sampler


def load(model: str, device: torch.device, overrides: Mapping[str, Any]) -> "DiffusionEngine":
    """The engine for "mini", "catvton", a checkpoint folder or a hub id, with `overrides` over its own settings."""
    checkpoint = Checkpoint.open(model)
    try:
        resolve_settings(checkpoint.manifest.sampling)
    except WildVidFitError as error:
        raise WildVidFitError(f"{MANIFEST} of {model}: {error}") from error
    layers = (checkpoint.manifest.sampling, dict(overrides))
    return DiffusionEngine(model, Weights(checkpoint, device, resolve_settings(*layers)), layers)


@dataclass(frozen=True)
class _Waiting:
    """What decoding needs of a frame that is in the sampler."""

    alpha: Pixels  # in 8 bits, to keep it small
    draft: Tensor | None  # its latent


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
        self.settings: DiffusionSettings = resolve_settings(*layers)
        self.size = self.settings.width, self.settings.height
        self._relights = self.settings.draft and self.settings.keep_detail
        if any(side % model.autoencoder.downscale for side in self.size):
            raise WildVidFitError(f"Settings 'width' and 'height' must be multiples of {model.autoencoder.downscale}.")
        guidance = weights.guidance(self.settings)
        sampling = self.settings if self.settings.draft else replace(self.settings, strength=1.0)
        try:
            self.sampler = Sampler(model.network.unet, model.network, model.scheduler, sampling, guidance)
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
        return None if self._relights else self.size

    def configured(self, overrides: Mapping[str, Any]) -> "DiffusionEngine":
        """An engine on the same weights, with these settings changed."""
        engine = DiffusionEngine(self._name, self._weights, [*self._layers, dict(overrides)])
        for name in ("precision", "xformers"):
            if getattr(engine.settings, name) != getattr(self.settings, name):
                raise WildVidFitError(f"Setting '{name}' is fixed once the model is loaded. Give it when loading.")
        return engine

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment]) -> Iterator[Patch]:
        if not self.settings.draft:
            yield from self._put_on(lambda: crops, outfit)
            return
        # Drafts cost too much to draw again for each pass, so they wait for the sampler.
        pairs, pairs_again = tee(zip(crops, Drape().render(crops, outfit), strict=True))
        drafted: Iterable[Crop] = starmap(wearing, pairs)
        if self._relights:
            drafted = map(seen_through, windows(crops, self.size), drafted)
        seen, *passes = tee(drafted, 1 + 2 * len(outfit))
        for (crop, draft), shown, patch in zip(pairs_again, seen, self._put_on(passes.pop, outfit), strict=True):
            yield relit(draft, crop, shown, patch) if self._relights else stacked(patch, draft)

    def _put_on(self, read: Callable[[], Iterable[Crop]], outfit: Sequence[Garment]) -> Iterator[Patch]:
        """The networks take one garment, so an outfit is put on piece by piece, the top last.

        `read` starts a pass over the crops, twice for each piece.
        """
        *earlier, garment = sorted(outfit, key=lambda piece: piece.kind.category is Category.UPPER)
        if not earlier:
            return self._dress(read(), read(), garment)
        ahead, behind, beneath = tee(self._put_on(read, earlier), 3)
        return map(stacked, self._dress(_wearing(read(), ahead), _wearing(read(), behind), garment), beneath)

    def _dress(self, crops: Iterable[Crop], crops_again: Iterable[Crop], garment: Garment) -> Iterator[Patch]:
        """Decoding reads the crops a second time, so that no source frame waits for the sampler."""
        waiting: deque[_Waiting] = deque()
        with memory_advice(_advice(self.settings)):
            sides = [garment.image, garment.back.image] if garment.back else [garment.image]
            with torch.no_grad():
                contexts = self.model.garment(sides, self.size).to(self._weights.dtype)
            latents = (
                numbered
                for _, shot in groupby(crops, lambda crop: crop.shot)
                for numbered in enumerate(self.sampler.sample(self._frames(shot, garment, contexts, waiting)))
            )
            for (index, latent), crop in zip(latents, crops_again, strict=True):
                held = waiting.popleft()
                alpha = held.alpha / np.float32(255)
                patch = Patch(self._decode(latent, crop.image, alpha > 0, held.draft), alpha)
                if self._weights.safety and index % CHECK_EVERY == 0:
                    self._weights.safety.check(over(crop.image, patch.image, alpha))
                yield patch

    @torch.no_grad()
    def _frames(
        self, shot: Iterable[Crop], garment: Garment, contexts: Tensor, waiting: deque[_Waiting]
    ) -> Iterator[Frame]:
        """One shot as the sampler takes it. With `draft` on, the crops wear their drafts already."""
        ahead, crops = tee(shot)
        room, model = Room.for_garment(garment), self.model
        for crop, own in zip(crops, steady_masks(((crop.parts, crop.pose) for crop in ahead), room), strict=True):
            mask = own if crop.user_mask is None else crop.user_mask
            images, masks = image_tensor([crop.image]), mask_tensor([mask])
            draft = model.autoencoder.encode(images) if self.settings.draft else None
            alpha = paste_alpha(mask, crop.parts, crop.pose, room.category)
            waiting.append(_Waiting(np.ceil(255 * alpha).astype(np.uint8), draft))
            person = model.person(images, masks, image_tensor([pose_map(crop.pose, self.size)]), draft)
            cells = max_pool2d(masks, model.autoencoder.downscale)
            area = model.canvas(cells, torch.zeros_like(cells))[0, 0].bool()
            context = contexts[-1 if cos(crop.pose.facing) < 0 else 0]
            start = None if draft is None else model.canvas(draft, context[None])[0]
            yield Frame(person[0].to(contexts), context, area, draft=start)

    @torch.no_grad()
    def _decode(self, latent: Tensor, source: Pixels, mask: Mask, draft: Tensor | None) -> Pixels:
        autoencoder, masks = self.model.autoencoder, mask_tensor([mask])
        person = latent[None, :, : self.settings.height // autoencoder.downscale]
        image = image_tensor([source])
        if draft is not None and self._relights:  # what the autoencoder loses is lost from both, and cancels
            image = image + (autoencoder.decode(person) - autoencoder.decode(draft)).cpu()
        else:
            image = autoencoder.decode_with_skips(person, agnostic_image(image, masks), masks)
        if not image.isfinite().all():
            raise WildVidFitError(
                f"{self._name} gave values that are not numbers. "
                "Try precision=fp32, or lower mae.weight and similarity.weight."
            )
        return to_pixels(image)[0]
