"""Features of frames and of clips, gathered as footage streams past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import Dinov2Model

from wildvidfit.arrays import Pixels
from wildvidfit.evaluation.figures import Protocol
from wildvidfit.evaluation.pictures import resized
from wildvidfit.models.backbone import SMALL, normalise
from wildvidfit.models.tryon.conditions import fit_on_white, image_tensor
from wildvidfit.models.tryon.pretrained import load_weights

SIDE, INCEPTION_SIDE = 224, 299


class Dino:
    """DINOv2-small's class token. It runs in fp32, so that figures agree from one machine to the next."""

    def __init__(self, device: torch.device) -> None:
        self._model = load_weights(Dinov2Model, SMALL.hub_id).to(device)

    def __call__(self, image: Pixels) -> Tensor:
        pixels = torch.from_numpy(fit_on_white(image, (SIDE, SIDE)))[None].to(self._model.device)
        return self._model(normalise(pixels)).pooler_output[0].cpu()


def inception_features(
    network: nn.Module, protocol: Protocol, device: torch.device, frames: Sequence[Pixels]
) -> Tensor:
    (image,) = frames
    if protocol.clean_resize:
        image = resized(image, (INCEPTION_SIDE, INCEPTION_SIDE), Image.Resampling.BICUBIC)
    return network(torch.tensor(np.moveaxis(image, 2, 0), device=device)[None])[0]


def squashed(image: Pixels) -> Pixels:
    return cv2.resize(image, (SIDE, SIDE))


def clip_features(network: nn.Module, device: torch.device, frames: Sequence[Pixels]) -> Tensor:
    return network(image_tensor(frames).transpose(0, 1)[None].to(device))[0]


@dataclass
class Gatherer:
    """The features of each run of `length` frames, end to end through every video. A shorter remainder is left."""

    extract: Callable[[Sequence[Pixels]], Tensor]
    length: int = 1
    every: int = 1  # only one run in so many is taken
    prepare: Callable[[Pixels], Pixels] = np.asarray
    rows: list[Tensor] = field(default_factory=list)
    _run: list[Pixels] = field(default_factory=list)

    def add(self, index: int, image: Pixels) -> None:
        """`index` counts from the start of the photo or video."""
        if index // self.length % self.every:
            return
        self._run = [*self._run[: index % self.length], self.prepare(image)]
        if len(self._run) == self.length:
            self.rows.append(self.extract(self._run).cpu())
