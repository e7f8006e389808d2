"""Deep features change slowly from step to step, so a step may take them from the last (DeepCache, Ma et al.)."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import nn


def _replay(output: Any, *_args: Any, **_kwargs: Any) -> Any:
    return output


class DeepFeatures:
    """What a diffusers UNet's blocks gave, all but the two at the finest scale, for each batch of a window."""

    def __init__(self, unet: Any) -> None:
        self._blocks: list[nn.Module] = [*unet.down_blocks[1:], unet.mid_block, *unet.up_blocks[:-1]]
        self._kept: dict[Hashable, dict[nn.Module, Any]] = {}

    def forget(self) -> None:
        self._kept.clear()

    @contextmanager
    def of(self, batch: Hashable) -> Iterator[None]:
        """Within this context the deep blocks run only if nothing is kept for this batch."""
        with ExitStack() as undo:
            if kept := self._kept.setdefault(batch, {}):
                for block in self._blocks:
                    vars(block)["forward"] = partial(_replay, kept[block])
                    undo.callback(vars(block).pop, "forward")
            else:
                for block in self._blocks:
                    undo.enter_context(block.register_forward_hook(lambda block, _, out: kept.update({block: out})))
            yield
