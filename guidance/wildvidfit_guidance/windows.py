"""Overlapping-window co-denoising (Eq. 7), as a wavefront that sweeps along a clip of any length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

Extra = TypeVar("Extra")
# (step, index of the window's first frame, its latents, what each frame carries) -> the latents one step on
Advance = Callable[[int, int, Tensor, Sequence[Extra]], Tensor]


@dataclass
class _Slot(Generic[Extra]):
    latent: Tensor
    extra: Extra
    total: Tensor
    votes: int = 0


class _Step(Generic[Extra]):
    """One denoising step over a stream. It holds one window, and lets a frame go once its last window has run."""

    def __init__(self, number: int, advance: Advance[Extra], window: int, stride: int, taper: bool) -> None:
        self.number, self.advance, self.window, self.stride = number, advance, window, stride
        self.weights = [min(place + 1, window - place) if taper else 1 for place in range(window)]
        self.slots: list[_Slot[Extra]] = []
        self.start = 0

    def push(self, frames: Iterable[tuple[Tensor, Extra]], last: bool) -> list[tuple[Tensor, Extra]]:
        finished = []
        for latent, extra in frames:
            self.slots.append(_Slot(latent, extra, torch.zeros_like(latent)))
            if len(self.slots) == self.window:
                self._run()
                finished += self._release(self.stride)
        if last and self.slots:
            if not self.slots[-1].votes:
                self._run()
            finished += self._release(len(self.slots))
        return finished

    def _run(self) -> None:
        latents, extras = torch.stack([slot.latent for slot in self.slots]), [slot.extra for slot in self.slots]
        results = self.advance(self.number, self.start, latents, extras)
        for slot, result, weight in zip(self.slots, results, self.weights[: len(self.slots)], strict=True):
            slot.total, slot.votes = slot.total + weight * result, slot.votes + weight

    def _release(self, count: int) -> list[tuple[Tensor, Extra]]:
        done, self.slots, self.start = self.slots[:count], self.slots[count:], self.start + count
        return [(slot.total / slot.votes, slot.extra) for slot in done]


def co_denoise(
    frames: Iterable[tuple[Tensor, Extra]],
    advance: Advance[Extra],
    steps: int,
    window: int,
    stride: int,
    taper: bool = False,
) -> Iterator[Tensor]:
    """Take each frame's latent through all steps; after each, it is the mean over the windows that hold it.

    Windows start every `stride` frames until one reaches the clip's end, which may cut it short. Early frames
    run ahead of late ones, so fewer than `steps * window` frames are read but not yet given back. With `taper`,
    a window counts for less towards its ends, so that two which disagree leave no step where they begin to overlap.
    """
    if not 1 <= stride <= window:
        raise ValueError(f"stride must be from 1 to the window's length, {window}, not {stride}")
    stages = [_Step(number, advance, window, stride, taper) for number in range(steps)]

    def sweep(ready: list[tuple[Tensor, Extra]], last: bool) -> Iterator[Tensor]:
        for stage in stages:
            ready = stage.push(ready, last)
        return (latent for latent, _ in ready)

    for frame in frames:
        yield from sweep([frame], last=False)
    yield from sweep([], last=True)
