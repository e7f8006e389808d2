"""Crops in, patches out: mask and encode each crop, sample, and decode frames as they finish."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, tee
from math import cos
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.analysis.masks import Room, paste_alpha, steady_masks
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.diffusion.safety import CHECK_EVERY
from wildvidfit.engines.diffusion.settings import DiffusionSettings, MaeSettings, resolve_settings
from wildvidfit.engines.diffusion.weights import Weights
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import MANIFEST, Checkpoint
from wildvidfit.models.tryon.conditions import agnostic_image, image_tensor, mask_tensor, pose_map, to_pixels
from wildvidfit_guidance import Frame, Sampler


def load(model: str, device: torch.device, overrides: Mapping[str, Any]) -> "DiffusionEngine":
    """The engine for "catvton", a checkpoint folder or a hub id, with `overrides` over its own settings."""
    checkpoint = Checkpoint.open(model)
    try:
        resolve_settings(checkpoint.manifest.sampling)
    except WildVidFitError as error:
        raise WildVidFitError(f"{MANIFEST} of {model}: {error}") from error
    layers = (checkpoint.manifest.sampling, dict(overrides))
    return DiffusionEngine(model, Weights(checkpoint, device, resolve_settings(*layers)), layers)


def _over(below: Pixels, above: Pixels, alpha: Floats) -> Pixels:
    return np.rint(below + alpha[..., None] * (above.astype(np.float32) - below)).astype(np.uint8)


def _wearing(crops: Iterable[Crop], patches: Iterable[Patch]) -> Iterator[Crop]:
    for crop, patch in zip(crops, patches, strict=True):
        if crop.user_mask is not None:
            raise WildVidFitError("A mask of your own marks the place of one garment. Give only one garment with it.")
        yield replace(crop, image=_over(crop.image, patch.image, patch.alpha))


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
        if any(side % model.autoencoder.downscale for side in self.crop_size):
            raise WildVidFitError(f"Settings 'width' and 'height' must be multiples of {model.autoencoder.downscale}.")
        guidance = weights.guidance(self.settings)
        try:
            self.sampler = Sampler(model.network.unet, model.network, model.scheduler, self.settings, guidance)
        except ValueError as error:
            raise WildVidFitError(f"Setting {error}.") from error

    @property
    def description(self) -> str:
        licences = [self._weights.checkpoint.manifest.licence]
        if self.settings.mae.weight and self.settings.mae.model == MaeSettings.model:
            licences.append("VideoMAE: CC BY-NC 4.0, non-commercial")
        return f"{self._name} ({'; '.join(filter(None, licences))})" if any(licences) else self._name

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.settings.width, self.settings.height

    def configured(self, overrides: Mapping[str, Any]) -> "DiffusionEngine":
        """An engine on the same weights, with these settings changed."""
        engine = DiffusionEngine(self._name, self._weights, [*self._layers, dict(overrides)])
        for name in ("precision", "xformers"):
            if getattr(engine.settings, name) != getattr(self.settings, name):
                raise WildVidFitError(f"Setting '{name}' is fixed once the model is loaded. Give it when loading.")
        return engine

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment]) -> Iterator[Patch]:
        """The networks take one garment, so an outfit is put on piece by piece, the top last."""
        *earlier, garment = sorted(outfit, key=lambda piece: piece.kind.category is Category.UPPER)
        if not earlier:
            yield from self._dress(crops, crops, garment)
            return
        ahead, behind, beneath = tee(self.render(crops, earlier), 3)
        patches = self._dress(_wearing(crops, ahead), _wearing(crops, behind), garment)
        for top, under in zip(patches, beneath, strict=True):
            alpha = top.alpha + under.alpha * (1 - top.alpha)
            yield Patch(_over(under.image, top.image, top.alpha / np.maximum(alpha, 1e-6)), alpha)

    def _dress(self, crops: Iterable[Crop], crops_again: Iterable[Crop], garment: Garment) -> Iterator[Patch]:
        """Decoding reads the crops a second time, so that no source frame waits for the sampler."""
        alphas: deque[Pixels] = deque()
        with memory_advice(_advice(self.settings)):
            sides = [garment.image, garment.back.image] if garment.back else [garment.image]
            with torch.no_grad():
                contexts = self.model.garment(sides, self.crop_size).to(self._weights.dtype)
            latents = (
                numbered
                for _, shot in groupby(crops, lambda crop: crop.shot)
                for numbered in enumerate(self.sampler.sample(self._frames(shot, garment, contexts, alphas)))
            )
            for (index, latent), crop in zip(latents, crops_again, strict=True):
                alpha = alphas.popleft() / np.float32(255)
                patch = Patch(self._decode(latent, crop.image, alpha > 0), alpha)
                if self._weights.safety and index % CHECK_EVERY == 0:
                    self._weights.safety.check(_over(crop.image, patch.image, alpha))
                yield patch

    @torch.no_grad()
    def _frames(
        self, shot: Iterable[Crop], garment: Garment, contexts: Tensor, alphas: deque[Pixels]
    ) -> Iterator[Frame]:
        """One shot as the sampler takes it. Each frame's alpha joins `alphas`, in 8 bits to keep it small."""
        ahead, crops = tee(shot)
        room, model = Room.for_garment(garment), self.model
        for crop, own in zip(crops, steady_masks(((crop.parts, crop.pose) for crop in ahead), room), strict=True):
            mask = own if crop.user_mask is None else crop.user_mask
            alphas.append(np.ceil(255 * paste_alpha(mask, crop.parts, crop.pose, room.category)).astype(np.uint8))
            masks, poses = mask_tensor([mask]), image_tensor([pose_map(crop.pose, self.crop_size)])
            person = model.person(image_tensor([crop.image]), masks, poses)
            cells = max_pool2d(masks, model.autoencoder.downscale)
            area = model.canvas(cells, torch.zeros_like(cells))[0, 0].bool()
            yield Frame(person[0].to(contexts), contexts[-1 if cos(crop.pose.facing) < 0 else 0], area)

    @torch.no_grad()
    def _decode(self, latent: Tensor, source: Pixels, mask: Mask) -> Pixels:
        autoencoder, masks = self.model.autoencoder, mask_tensor([mask])
        person = latent[None, :, : self.settings.height // autoencoder.downscale]
        image = autoencoder.decode_with_skips(person, agnostic_image(image_tensor([source]), masks), masks)
        if not image.isfinite().all():
            raise WildVidFitError(
                f"{self._name} gave values that are not numbers. "
                "Try precision=fp32, or lower mae.weight and similarity.weight."
            )
        return to_pixels(image)[0]
