"""Frozen DINOv2, whose patch features the analyser and the garment cutter both read. The large one only teaches.

It runs on the published weights with torch alone: importing transformers would double the command's start-up, and its
model cannot spend fewer tokens on scenery.
"""

from collections.abc import Iterable
from copy import copy
from functools import cache, lru_cache
from typing import Any, NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from wildvidfit.devices import fast_dtype
from wildvidfit.hub import fetch
from wildvidfit.models.adapters import Adapter, Layer

PATCH, HEAD_WIDTH, EPSILON = 14, 64, 1e-6
TOKEN_MULTIPLE = 32  # a CPU multiplies matrices of such sizes a third faster
POOL = 2  # patches to a side of a square of scenery that shares one token


class Dino(NamedTuple):
    hub_id: str
    width: int
    tapped_blocks: tuple[int, ...]

    @property
    def feature_channels(self) -> int:
        return self.width * len(self.tapped_blocks)


SMALL = Dino("facebook/dinov2-small", 384, (6, 9, 12))
DINOS = {"small": SMALL, "large": Dino("facebook/dinov2-large", 1024, (12, 18, 24))}


def normalise(images: Tensor) -> Tensor:
    """uint8 images, batch x height x width x 3, as channels-first floats with ImageNet's statistics."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=images.device)
    return ((images / 255 - mean) / deviation).permute(0, 3, 1, 2)


def attend(mixed: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Self-attention. `mixed` is batch x token x (query, key, value); `bias`, batch x token, adds to a key's scores."""
    query, key, value = mixed.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    if (mixed.device.type, mixed.dtype) == ("cpu", torch.bfloat16):  # where the fused kernel takes twice as long
        query, key, value = (each.contiguous().flatten(0, 1) for each in (query, key, value))
        start = mixed.new_zeros(1) if bias is None else bias.repeat_interleave(heads, 0)[:, None]
        scores = torch.baddbmm(start, query, key.mT, alpha=query.shape[-1] ** -0.5)
        result = (scores.softmax(-1) @ value).unflatten(0, (-1, heads))
    else:
        result = functional.scaled_dot_product_attention(
            query, key, value, None if bias is None else bias[:, None, None]
        )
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
        return functional.layer_norm(tokens, weight.shape, weight, bias, EPSILON)

    def __call__(self, tokens: Tensor, bias: Tensor) -> Tensor:
        mix, attended, widen, narrow = self._layers
        tokens = tokens + attended(attend(mix(self._normed(tokens, 0)), tokens.shape[2] // HEAD_WIDTH, bias))
        return tokens + narrow(functional.gelu(widen(self._normed(tokens, 1))))


class Adapters(nn.ModuleList):
    """For each of the last blocks, one for each of its layers."""

    def __init__(self, width: int, blocks: int, rank: int) -> None:
        shapes = (width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)
        super().__init__(nn.ModuleList(Adapter(*shape, rank) for shape in shapes) for _ in range(blocks))

    def start_from(self, other: "Adapters") -> None:
        own, theirs = ([part for part in each.modules() if isinstance(part, Adapter)] for each in (self, other))
        for adapter, old in zip(reversed(own), reversed(theirs), strict=False):
            adapter.start_from(old)


def _token_numbers(focus: Tensor) -> Tensor:
    """Each patch's token, from 1: batch x patch. A square of patches that are all out of focus shares one."""
    _, rows, columns = focus.shape
    own = torch.arange(rows * columns, device=focus.device).view(rows, columns)
    row, column = own // columns // POOL, own % columns // POOL
    sharp = functional.max_pool2d(focus.float(), POOL, ceil_mode=True)[:, row, column] > 0
    owners = torch.where(sharp, own, own[row * POOL, column * POOL]).flatten(1)
    return (owners == own.flatten()).cumsum(1).gather(1, owners)


class Backbone:
    def __init__(self, device: torch.device, dino: Dino = SMALL) -> None:
        self.device, self.dtype, self.dino = device, fast_dtype(device), dino
        weights = load_file(fetch(hf_hub_download, dino.hub_id, filename="model.safetensors"), str(device))
        self._blocks = [
            _Block(weights, f"encoder.layer.{index}", self.dtype) for index in range(dino.tapped_blocks[-1])
        ]
        places = weights["embeddings.position_embeddings"][0].clone()
        self._summary = weights["embeddings.cls_token"][0, 0] + places[0]
        self._project = weights["embeddings.patch_embeddings.projection.weight"].flatten(1).to(self.dtype, copy=True)
        places = places[1:] + weights["embeddings.patch_embeddings.projection.bias"]
        grid = places.T.unflatten(1, (round(len(places) ** 0.5), -1))[None]
        self._places = lru_cache(32)(lambda size: functional.interpolate(grid, size, mode="bicubic")[0].flatten(1).T)

    def adapted(self, adapters: Adapters) -> "Backbone":
        backbone, later = copy(self), zip(self._blocks[-len(adapters) :], adapters, strict=True)
        backbone._blocks = self._blocks[: -len(adapters)] + [block.adapted(own.children()) for block, own in later]
        return backbone

    def __call__(self, images: Tensor, focus: Tensor | None = None) -> Tensor:
        """Features of uint8 images whose sides are multiples of PATCH: batch x channel x rows x columns.

        Outside `focus`, masks of batch x rows x columns, they are coarser and cheaper.
        """
        size = images.shape[1] // PATCH, images.shape[2] // PATCH
        numbers = _token_numbers(torch.ones(len(images), *size) if focus is None else focus)
        count = (int(numbers.max()) // TOKEN_MULTIPLE + 1) * TOKEN_MULTIPLE
        numbers = numbers.to(self.device) + count * torch.arange(len(images), device=self.device)[:, None]
        shares = numbers.flatten().bincount(minlength=len(images) * count).view(-1, count)
        shares[:, 0] = 1  # the class token
        pixels = normalise(images.to(self.device)).to(self.dtype).unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        patches = pixels.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2) @ self._project.T + self._places(size)
        tokens = patches.new_zeros(*shares.shape, self.dino.width)
        tokens.flatten(0, 1).index_add_(0, numbers.flatten(), patches.flatten(0, 1))
        tokens[:, 0] = self._summary
        tokens = (tokens / shares.clamp(min=1)[..., None]).to(self.dtype)
        # A token is heeded as much as the patches that it stands for would be; padding stands for none.
        bias, taps = shares.log().to(self.dtype), []
        with torch.autocast(self.device.type, enabled=False):  # which would norm in fp32 while training
            for number, block in enumerate(self._blocks, 1):
                tokens = block(tokens, bias)
                if number in self.dino.tapped_blocks:
                    taps.append(functional.layer_norm(tokens, [self.dino.width]))
        features = torch.cat(taps, 2).flatten(0, 1).index_select(0, numbers.flatten())
        return features.view(len(images), *size, -1).permute(0, 3, 1, 2)


@cache
def shared_backbone(device: torch.device, dino: Dino) -> Backbone:
    """One copy a device, however many heads read it."""
    return Backbone(device, dino)
