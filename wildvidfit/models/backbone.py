"""Frozen DINOv2-small, whose patch features the analyser and the garment cutter both read."""

from functools import cache, lru_cache

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, Dinov2Model
from transformers.utils import logging

from wildvidfit.devices import fast_dtype
from wildvidfit.hub import fetch

BACKBONE = "facebook/dinov2-small"
PATCH = 14
TAPPED_BLOCKS = (6, 9, 12)
FEATURE_CHANNELS = 384 * len(TAPPED_BLOCKS)


def normalise(images: Tensor) -> Tensor:
    """uint8 images, batch x height x width x 3, as channels-first floats with ImageNet's statistics."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=images.device)
    return ((images / 255 - mean) / deviation).permute(0, 3, 1, 2)


def _attend_by_head(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float, **_: object
) -> tuple[Tensor, None]:
    """One head's scores fit a CPU's cache, which makes this twice as fast there as the fused kernel in bf16."""
    heads = zip(*(tensor.flatten(0, 1) for tensor in (query * scaling, key, value)), strict=True)
    mixed = torch.stack([(queries @ keys.T).softmax(-1) @ values for queries, keys, values in heads])
    return mixed.view(query.shape).transpose(1, 2).contiguous(), None


AttentionInterface.register("by_head", _attend_by_head)


class Backbone:
    def __init__(self, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        logging.disable_progress_bar()  # of "loading weights", which takes no time
        self._model = fetch(Dinov2Model.from_pretrained, BACKBONE, use_safetensors=True).to(device).eval()
        if (device.type, self.dtype) == ("cpu", torch.bfloat16):
            self._model.set_attn_implementation("by_head")
        embeddings = self._model.embeddings
        resample = embeddings.interpolate_pos_encoding
        self._model.encoder.to(self.dtype)

        @lru_cache(32)
        def positions(height: int, width: int) -> Tensor:
            return resample(torch.empty(1, 1 + height * width // PATCH**2, 384), height, width)

        embeddings.interpolate_pos_encoding = lambda _, height, width: positions(height, width)

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """Features of uint8 images whose sides are multiples of PATCH: batch x FEATURE_CHANNELS x rows x columns."""
        batch, height, width, _ = images.shape
        tokens, taps = self._model.embeddings(normalise(images.to(self.device))).to(self.dtype), []
        for number, block in enumerate(self._model.encoder.layer, 1):
            tokens = block(tokens)
            if number in TAPPED_BLOCKS:
                taps.append(torch.nn.functional.layer_norm(tokens[:, 1:], tokens.shape[-1:]))
        return torch.cat(taps, 2).view(batch, height // PATCH, width // PATCH, -1).permute(0, 3, 1, 2)


@cache
def shared_backbone(device: torch.device) -> Backbone:
    """One copy a device, however many heads read it."""
    return Backbone(device)
