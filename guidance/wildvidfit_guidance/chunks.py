"""Gradients through a large network, a few frames at a time."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint


def in_chunks(network: Callable[[Tensor], Tensor], frames: Tensor, chunk: int) -> Tensor:
    """`network(frames)`, where the backward pass recomputes and holds the activations of `chunk` frames at a time."""
    if len(frames) <= chunk:
        return network(frames)
    return torch.cat([checkpoint(network, part, use_reentrant=False) for part in frames.split(chunk)])
