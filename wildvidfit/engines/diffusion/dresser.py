"""One garment put on a stream of crops: mask and encode them, sample, and decode frames as they finish."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise, tee
from math import cos
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.masks import Room, paste_alpha, steady_masks
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.base import Crop, Patch, Worked
from wildvidfit.engines.diffusion.between import Denoised, carried, is_too_far
from wildvidfit.engines.diffusion.denoiser import ConditionOnce
from wildvidfit.engines.diffusion.layers import over
from wildvidfit.engines.diffusion.safety import CHECK_EVERY
from wildvidfit.engines.diffusion.settings import DiffusionSettings
from wildvidfit.engines.diffusion.weights import Weights
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.conditions import agnostic_image, image_tensor, mask_tensor, pose_map, to_pixels
from wildvidfit.models.tryon.model import PaperModel
from wildvidfit_guidance import Frame, Sampler

Item = TypeVar("Item")


@dataclass(frozen=True)
class Masked:
    """A crop to denoise."""

    crop: Crop
    mask: Mask
    alphas: list[Pixels]  # of the frames skipped since the last one, then its own; in 8 bits, to keep them small


@dataclass(frozen=True)
class _Waiting:
    """What decoding needs of a frame that is in the sampler."""

    alphas: list[Pixels]
    draft: Tensor | None  # its latent


def _batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def masked(crops: Iterable[Crop], garment: Garment, every: int = 1) -> Iterator[Masked]:
    """One crop in `every` of each shot, with its first and last, and more where the person moves too fast to follow."""
    room = Room.for_garment(garment)
    for _, shot in groupby(crops, lambda crop: crop.shot):
        ahead, behind = tee(shot)
        masks = steady_masks(((crop.parts, crop.pose) for crop in ahead), room)
        alphas, last = [], None
        for now, following in pairwise(chain(zip(behind, masks, strict=True), [None])):
            assert now
            crop, mask = now[0], now[1] if now[0].user_mask is None else now[0].user_mask
            alphas.append(np.ceil(255 * paste_alpha(mask, crop.parts, crop.pose, room.category)).astype(np.uint8))
            if last is None or following is None or len(alphas) == every or is_too_far(last, following[0].pose):
                yield Masked(crop, mask, alphas)
                alphas, last = [], crop.pose


class Dresser:
    """With `draft` on, the crops that it is given wear their drafts already."""

    def __init__(self, weights: Weights, sampler: Sampler, settings: DiffusionSettings, garment: Garment) -> None:
        self._weights, self._model, self._sampler, self._settings = weights, weights.model, sampler, settings
        self._garment, self._size = garment, (settings.width, settings.height)
        sides = [garment.image, garment.back.image] if garment.back else [garment.image]
        with torch.no_grad():
            self._contexts = self._model.garment(sides, self._size).to(weights.dtype)
        if not settings.edge_map and isinstance(self._model, PaperModel) and self._model.garment_encoder.edges:
            self._contexts[..., self._contexts.shape[-1] // 2 :] = 0

    def dress(
        self, chosen: Iterable[Masked], crops: Iterable[Crop], anchors: Mapping[int, Sequence[Crop]], worked: Worked
    ) -> Iterator[Patch]:
        """`crops` are read again for decoding, so that no source frame waits for the sampler.

        `anchors` has any shot's keyframes, each as a shot of its own.
        """
        again, done = iter(crops), 0
        for number, shot in groupby(chosen, lambda item: item.crop.shot):
            keys = [frame for frame, _ in self._encoded(masked(anchors.get(number, ()), self._garment))]
            for index, (image, patch) in enumerate(self._shot(shot, again, keys, worked, done)):
                if self._weights.safety and index % CHECK_EVERY == 0:
                    self._weights.safety.check(over(image, patch.image, patch.alpha))
                done += 1
                yield patch

    def _shot(
        self, shot: Iterable[Masked], crops: Iterator[Crop], anchors: Sequence[Frame], worked: Worked, done: int
    ) -> Iterator[tuple[Pixels, Patch]]:
        waiting: deque[_Waiting] = deque()
        read, work = 0, 0.0

        def frames() -> Iterator[Frame]:
            nonlocal read
            for frame, held in self._encoded(shot):
                waiting.append(held)
                read += len(held.alphas)
                yield frame

        def advance(frames: float) -> None:
            nonlocal work
            work += frames * self._settings.every
            worked(done + min(work, read))

        last = None
        for latents in _batches(self._sampler.sample(frames(), anchors, advance), self._settings.guidance.chunk):
            held = [waiting.popleft() for _ in latents]
            runs = [[(next(crops).image, alpha / np.float32(255)) for alpha in each.alphas] for each in held]
            images = self._decoded(latents, [run[-1] for run in runs], [each.draft for each in held])
            for (*skipped, (given, alpha)), image in zip(runs, images, strict=True):
                now = Denoised(given, Patch(image, alpha))
                patches = carried(last or now, now, skipped, self._settings.draft)
                yield from zip((picture for picture, _ in skipped), patches, strict=True)
                yield given, now.patch
                last = now

    @torch.no_grad()
    def _encoded(self, chosen: Iterable[Masked]) -> Iterator[tuple[Frame, _Waiting]]:
        model, denoiser = self._model, self._sampler.denoiser
        for batch in _batches(chosen, self._settings.guidance.chunk):
            crops = [item.crop for item in batch]
            images, masks = image_tensor([crop.image for crop in crops]), mask_tensor([item.mask for item in batch])
            poses = image_tensor([pose_map(crop.pose, self._size) for crop in crops])
            drafts = model.autoencoder.encode(images) if self._settings.draft else None
            people = model.person(images, masks, poses, drafts).to(self._contexts)
            people = denoiser.pack(people) if isinstance(denoiser, ConditionOnce) else people
            cells = max_pool2d(masks, model.autoencoder.downscale)
            areas = model.canvas(cells, torch.zeros_like(cells))[:, 0].bool()
            for index, item in enumerate(batch):
                context = self._contexts[-1 if cos(item.crop.pose.facing) < 0 else 0]
                draft = None if drafts is None else drafts[index, None]
                start = None if draft is None else model.canvas(draft, context[None])[0]
                yield Frame(people[index], context, areas[index], draft=start), _Waiting(item.alphas, draft)

    @torch.no_grad()
    def _decoded(
        self, latents: Sequence[Tensor], given: Sequence[tuple[Pixels, Floats]], drafts: Sequence[Tensor | None]
    ) -> Pixels:
        autoencoder = self._model.autoencoder
        people = torch.stack(list(latents))[:, :, : self._settings.height // autoencoder.downscale]
        images, masks = image_tensor([image for image, _ in given]), mask_tensor([alpha > 0 for _, alpha in given])
        if self._settings.relights:  # what the autoencoder loses is lost from both, and cancels
            before = torch.cat([draft for draft in drafts if draft is not None])
            images = images + (autoencoder.decode(people) - autoencoder.decode(before)).cpu()
        else:
            images = autoencoder.decode_with_skips(people, agnostic_image(images, masks), masks)
        if not images.isfinite().all():
            raise WildVidFitError(
                "The model gave values that are not numbers. "
                "Try precision=fp32, or lower mae.weight and similarity.weight."
            )
        return to_pixels(images)
