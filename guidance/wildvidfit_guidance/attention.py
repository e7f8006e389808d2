"""Cross-frame attention (Eq. 9). Hooks leave each layer's own processor, SDPA or xformers, to do the work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from diffusers.models.attention_processor import Attention
from torch import Tensor, nn


@contextmanager
def cross_frame_attention(unet: nn.Module, frames: int, anchors: int = 0) -> Iterator[None]:
    """Within this context, the UNet's self-attention reaches across frames.

    The batch is one or more clips of `frames` frames, which do not see each other. A frame attends to its whole
    clip or, if `anchors` is given, to itself and the clip's first `anchors` frames.
    """

    def join(_layer: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return (args[0].unflatten(0, (-1, frames)).flatten(1, 2), *args[1:])

    def part(_layer: nn.Module, _args: Any, tokens: Tensor) -> Tensor:
        return tokens.unflatten(1, (frames, -1)).flatten(0, 1)

    def share(_projection: nn.Module, _args: Any, tokens: Tensor) -> Tensor:
        seen = tokens.unflatten(0, (-1, frames))[:, : anchors or frames].flatten(1, 2).repeat_interleave(frames, 0)
        return torch.cat([tokens, seen], 1) if anchors else seen

    with ExitStack() as hooks:
        for layer in unet.modules():
            if not isinstance(layer, Attention) or layer.is_cross_attention:
                continue
            # One long sequence needs no copies of the keys, but would mix the frames' statistics in a group norm.
            if anchors or layer.group_norm is not None:
                hooks.enter_context(layer.to_k.register_forward_hook(share))
                hooks.enter_context(layer.to_v.register_forward_hook(share))
            else:
                hooks.enter_context(layer.register_forward_pre_hook(join))
                hooks.enter_context(layer.register_forward_hook(part))
        yield
