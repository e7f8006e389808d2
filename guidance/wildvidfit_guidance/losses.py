"""The temporal losses. Each takes a clip, frames x 3 x height x width in [0, 1], and a random generator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize
from torch.utils.checkpoint import checkpoint

Loss = Callable[[Tensor, torch.Generator], Tensor]
_TINY = 1e-8  # inside square roots, whose slope at 0 is infinite


def _square(clip: Tensor, size: int) -> Tensor:
    return interpolate(clip, (size, size), mode="bilinear", antialias=True)


def _standardise(clip: Tensor) -> Tensor:
    """ImageNet's statistics, which both DINOv2 and VideoMAE expect."""
    mean, deviation = clip.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (clip - mean) / deviation


def spherical_distance(first: Tensor, second: Tensor) -> Tensor:
    """Half the squared angle between vectors along the last axis."""
    chord = torch.linalg.vector_norm(normalize(first, dim=-1) - normalize(second, dim=-1), dim=-1)
    return 2 * (chord / 2).clamp(max=1 - 1e-6).asin() ** 2


@dataclass(frozen=True)
class SimilarityLoss:
    """Eq. 6: the mean spherical distance between adjacent frames' class tokens. `dino` is a `Dinov2Model`."""

    dino: Any
    size: int = 224
    chunk: int = 4

    def __call__(self, clip: Tensor, _random: torch.Generator) -> Tensor:
        # One chunk's activations are held at a time: the backward pass starts with the last, and recomputes the rest.
        *earlier, last = clip.split(self.chunk)
        parts = [checkpoint(self._features, part, use_reentrant=False) for part in earlier]
        features = torch.cat([*parts, self._features(last)])
        return spherical_distance(features[1:], features[:-1]).mean()

    def _features(self, frames: Tensor) -> Tensor:
        return self.dino(_standardise(_square(frames, self.size)).to(self.dino.dtype)).pooler_output.to(frames.dtype)


@dataclass(frozen=True)
class ReconstructionLoss:
    """Eq. 5: how far hidden tubelets are from what `mae`, a `VideoMAEForPreTraining`, rebuilds from the rest.

    The model's own loss builds its target without gradients, which leaves hidden pixels unguided, so the target
    is built here. A token's distance is its Euclidean norm over the root of its size.
    """

    mae: Any
    mask_ratio: float = 0.7

    def __call__(self, clip: Tensor, random: torch.Generator) -> Tensor:
        length = self.mae.config.num_frames
        # The model takes one length. Playing a clip back and forth fills it up without a jump.
        there_and_back = [*range(len(clip)), *range(len(clip) - 2, 0, -1)]
        order = [there_and_back[index % len(there_and_back)] for index in range(len(clip) + -len(clip) % length)]
        pieces = _square(clip, self.mae.config.image_size)[order].split(length)
        return torch.stack([self._error(piece, random) for piece in pieces]).mean()

    def _error(self, clip: Tensor, random: torch.Generator) -> Tensor:
        tubelets = self._tubelets(clip)
        count = min(max(round(self.mask_ratio * len(tubelets)), 1), len(tubelets) - 1)
        # Tokens are hidden one by one, not in tubes through time, so that other frames can tell what is missing.
        hidden = torch.randperm(len(tubelets), generator=random) < count
        target = tubelets[hidden]  # the mask stays on the CPU: counting it on a GPU would wait for the GPU
        logits = self.mae(_standardise(clip)[None].to(self.mae.dtype), bool_masked_pos=hidden[None]).logits
        rebuilt = logits.to(clip.dtype).view_as(target)
        if self.mae.config.norm_pix_loss:
            variance, mean = torch.var_mean(target, 1, keepdim=True)
            rebuilt = rebuilt * (variance + _TINY).sqrt() + mean
        return ((target - rebuilt).square().mean((1, 2)) + _TINY).sqrt().mean()

    def _tubelets(self, clip: Tensor) -> Tensor:
        """Tokens x pixels x colours; tokens and pixels both run by time, row and column."""
        depth, side = self.mae.config.tubelet_size, self.mae.config.patch_size
        blocks = clip.unfold(0, depth, depth).unfold(2, side, side).unfold(3, side, side)
        return blocks.movedim(1, -1).flatten(0, 2).flatten(1, 3)
