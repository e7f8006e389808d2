"""Diffusion guidance (Eq. 4): steering the predicted noise down the slope of losses on the decoded clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from wildvidfit_guidance.losses import Loss


def blend_latents(latents: Tensor, noise: Tensor, alpha_bar: float, area: Tensor) -> Tensor:
    """What is decoded for the losses, within the box round `area` (height x width, bool).

    It leans on the predicted clean latents while the noise is high, and on the latents themselves later.
    """
    sigma = (1 - alpha_bar) ** 0.5
    clean = (latents - sigma * noise) / alpha_bar**0.5
    rows, columns = (area.any(axis).nonzero().flatten().tolist() for axis in (1, 0))
    return (sigma * clean + (1 - sigma) * latents)[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


@dataclass(frozen=True)
class Guidance:
    decode: Callable[[Tensor], Tensor]  # latents to images in [-1, 1], differentiably
    losses: Sequence[tuple[float, Loss]]  # each with its weight
    timesteps: tuple[int, int] = (100, 900)  # steps strictly between these are guided
    chunk: int = 4  # frames decoded at once
    through_unet: bool = False  # also follow how the predicted noise depends on the latents
    max_drop: float = 0.5  # the share of a loss that one step may set out to remove; inf sets no limit
    every: int = 1  # only one step in so many is guided

    def applies(self, step: int, timestep: int, area: Tensor, frames: int) -> bool:
        low, high = self.timesteps
        is_due = low < timestep < high and step % self.every == self.every - 1
        return bool(self.losses) and frames > 1 and is_due and bool(area.any())

    def steer(
        self,
        predict: Callable[[Tensor], Tensor],
        latents: Tensor,
        alpha_bar: float,
        reach: float,
        area: Tensor,
        random: torch.Generator,
    ) -> Tensor:
        """The noise that `predict` finds in the latents, guided.

        The step takes `reach` times the noise away, so a gradient is added for the latents to move against it.
        """
        latents, sigma = latents.detach().requires_grad_(), (1 - alpha_bar) ** 0.5
        with torch.set_grad_enabled(self.through_unet):
            noise = predict(latents)
        guided = noise.detach()
        with torch.enable_grad():
            blend = blend_latents(latents, noise, alpha_bar, area)
            for value, slope in self._slopes(blend.detach(), random):
                (gradient,) = torch.autograd.grad(blend, latents, slope, retain_graph=True)
                # Polyak's step size as a ceiling. With a fixed weight, DINOv2's steep loss overshoots and rises.
                drop = reach * sigma * gradient.square().sum()
                limit = torch.where(drop > self.max_drop * value, self.max_drop * value / drop, 1)
                guided = guided + limit * sigma * gradient
        return guided

    def _pictures(self, blend: Tensor) -> Tensor:
        return self.decode(blend) / 2 + 0.5

    def _slopes(self, blend: Tensor, random: torch.Generator) -> list[tuple[Tensor, Tensor]]:
        """Each weighted loss, and its gradient for `blend`. The decoder's graph is held a chunk at a time."""
        chunks = [part.detach().requires_grad_() for part in blend.split(self.chunk)]
        with torch.set_grad_enabled(len(chunks) == 1):  # one chunk need not be decoded twice
            decoded = [self._pictures(part) for part in chunks]
        clip = torch.cat(decoded).detach().requires_grad_()
        values, by_pixel = [], []
        for weight, loss in self.losses:
            value = weight * loss(clip, random)
            by_pixel.append(torch.autograd.grad(value, clip)[0].split(self.chunk))
            values.append(value.detach())
        parts = [
            self._pull_back(part, seen, slopes) for part, seen, *slopes in zip(chunks, decoded, *by_pixel, strict=True)
        ]
        return list(zip(values, torch.cat(parts, 1), strict=True))

    def _pull_back(self, part: Tensor, decoded: Tensor, slopes: Sequence[Tensor]) -> Tensor:
        """Gradients for the decoded pixels, as gradients for these latents."""
        pictures = decoded if decoded.requires_grad else self._pictures(part)
        return torch.stack([torch.autograd.grad(pictures, part, slope, retain_graph=True)[0] for slope in slopes])
