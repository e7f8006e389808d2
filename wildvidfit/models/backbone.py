"""Frozen DINOv2-small, whose patch features the analyser and the garment cutter both read.

It runs on the published weights with torch alone: importing transformers would double the command's start-up, and its
model cannot spend fewer tokens on scenery.
"""

from collections.abc import Iterable
from copy import copy
from functools import cache, lru_cache
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from wildvidfit.devices import fast_dtype
from wildvidfit.hub import fetch
from wildvidfit.models.adapters import Adapter, Layer

BACKBONE = "facebook/dinov2-small"
PATCH, WIDTH, HEADS, EPSILON = 14, 384, 6, 1e-6
TAPPED_BLOCKS = (6, 9, 12)
ADAPTED_BLOCKS = 8  # the last ones
FEATURE_CHANNELS = WIDTH * len(TAPPED_BLOCKS)
TOKEN_MULTIPLE = 32  # a CPU multiplies matrices of such sizes a third faster
POOL = 2  # patches to a side of a square of scenery that shares one token


def normalise(images: Tensor) -> Tensor:
    """uint8 images, batch x height x width x 3, as channels-first floats with ImageNet's statistics."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=images.device)
    return ((images / 255 - mean) / deviation).permute(0, 3, 1, 2)


def attend(mixed: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Self-attention. `mixed` is batch x token x (query, key, value); `bias` is added to each key's scores."""
    query, key, value = mixed.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    if (mixed.device.type, mixed.dtype) == ("cpu", torch.bfloat16):  # where the fused kernel takes twice as long
        query, key, value = (each.contiguous().flatten(0, 1) for each in (query, key, value))
        start = mixed.new_zeros(1) if bias is None else bias
        scores = torch.baddbmm(start, query, key.mT, alpha=query.shape[-1] ** -0.5)
        result = (scores.softmax(-1) @ value).unflatten(0, (-1, heads))
    else:
        result = functional.scaled_dot_product_attention(query, key, value, bias)
    return result.transpose(1, 2).flatten(2)


class _Block:
    def __init__(self, weights: dict[str, Tensor], prefix: str, dtype: torch.dtype) -> None:
        def layer(*names: str, gain: str | None = None) -> tuple[Tensor, Tensor]:
            """The weight and bias of those layers side by side, with the gain that follows them folded in."""
            weight, bias = (
                torch.cat([weights[f"{prefix}.{name}.{kind}"] for name in names]) for kind in ("weight", "bias")
            )
            if gain:
                scale = weights[f"{prefix}.{gain}.lambda1"]
                weight, bias = weight * scale[:, None], bias * scale
            return weight.to(dtype), bias.to(dtype)

        self._norms = layer("norm1"), layer("norm2")
        self._layers = [
            Layer(*layer(*(f"attention.attention.{name}" for name in ("query", "key", "value")))),
            Layer(*layer("attention.output.dense", gain="layer_scale1")),
            Layer(*layer("mlp.fc1")),
            Layer(*layer("mlp.fc2", gain="layer_scale2")),
        ]

    def adapted(self, adapters: Iterable[Any]) -> "_Block":
        block = copy(self)
        block._layers = [layer.adapted(adapter) for layer, adapter in zip(self._layers, adapters, strict=True)]
        return block

    def _normed(self, tokens: Tensor, which: int) -> Tensor:
        weight, bias = self._norms[which]
        return functional.layer_norm(tokens, [WIDTH], weight, bias, EPSILON)

    def __call__(self, tokens: Tensor, bias: Tensor) -> Tensor:
        mix, attended, widen, narrow = self._layers
        tokens = tokens + attended(attend(mix(self._normed(tokens, 0)), HEADS, bias))
        return tokens + narrow(functional.gelu(widen(self._normed(tokens, 1))))


class Adapters(nn.ModuleList):
    """For each adapted block, one for each of its layers."""

    def __init__(self) -> None:
        shapes = (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)
        super().__init__(nn.ModuleList(Adapter(*shape) for shape in shapes) for _ in range(ADAPTED_BLOCKS))


def _token_numbers(focus: Tensor) -> Tensor:
    """Each patch's token, from 1. A square of patches that are all out of focus shares one."""
    rows, columns = focus.shape
    own = torch.arange(rows * columns).view(rows, columns)
    row, column = torch.arange(rows)[:, None] // POOL, torch.arange(columns) // POOL
    sharp = functional.max_pool2d(focus[None].float(), POOL, ceil_mode=True)[0, row, column] > 0
    return 1 + torch.where(sharp, own, own[row * POOL, column * POOL]).flatten().unique(return_inverse=True)[1]


class Backbone:
    def __init__(self, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        weights = load_file(fetch(hf_hub_download, BACKBONE, filename="model.safetensors"), str(device))
        self._blocks = [_Block(weights, f"encoder.layer.{index}", self.dtype) for index in range(TAPPED_BLOCKS[-1])]
        places = weights["embeddings.position_embeddings"][0].clone()
        self._summary = weights["embeddings.cls_token"][0, 0] + places[0]
        self._project = weights["embeddings.patch_embeddings.projection.weight"].flatten(1).to(self.dtype, copy=True)
        places = places[1:] + weights["embeddings.patch_embeddings.projection.bias"]
        grid = places.T.unflatten(1, (round(len(places) ** 0.5), -1))[None]
        self._places = lru_cache(32)(lambda size: functional.interpolate(grid, size, mode="bicubic")[0].flatten(1).T)

    def adapted(self, adapters: Adapters) -> "Backbone":
        backbone, later = copy(self), zip(self._blocks[-ADAPTED_BLOCKS:], adapters, strict=True)
        backbone._blocks = self._blocks[:-ADAPTED_BLOCKS] + [block.adapted(own.children()) for block, own in later]
        return backbone

    def __call__(self, images: Tensor, focus: Tensor | None = None) -> Tensor:
        """Features of uint8 images whose sides are multiples of PATCH: batch x FEATURE_CHANNELS x rows x columns.

        Outside `focus`, a mask of rows x columns, they are coarser and cheaper.
        """
        size = images.shape[1] // PATCH, images.shape[2] // PATCH
        numbers = _token_numbers(torch.ones(size) if focus is None else focus)
        shares = numbers.bincount(minlength=(int(numbers.max()) // TOKEN_MULTIPLE + 1) * TOKEN_MULTIPLE)
        shares[0] = 1  # the class token
        numbers, shares = numbers.to(self.device), shares.to(self.device)
        pixels = normalise(images.to(self.device)).to(self.dtype).unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        patches = pixels.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2) @ self._project.T + self._places(size)
        tokens = patches.new_zeros(len(images), len(shares), WIDTH).index_add_(1, numbers, patches)
        tokens[:, 0] = self._summary
        tokens = (tokens / shares.clamp(min=1)[:, None]).to(self.dtype)
        # A token is heeded as much as the patches that it stands for would be; padding stands for none.
        bias, taps = shares.log().to(self.dtype)[None], []
        for number, block in enumerate(self._blocks, 1):
            tokens = block(tokens, bias)
            if number in TAPPED_BLOCKS:
                taps.append(functional.layer_norm(tokens, [WIDTH]))
        return torch.cat(taps, 2)[:, numbers].unflatten(1, size).permute(0, 3, 1, 2)


@cache
def shared_backbone(device: torch.device) -> Backbone:
    """One copy a device, however many heads read it."""
    return Backbone(device)
