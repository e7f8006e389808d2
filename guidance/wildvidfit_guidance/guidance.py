"""Diffusion guidance (Eq. 4): steering the predicted noise down the slope of losses on the decoded clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from wildvidfit_guidance.chunks import in_chunks
from wildvidfit_guidance.losses import Loss


def _bounds(area: Tensor) -> tuple[slice, slice]:
    rows, columns = (area.any(axis).nonzero().flatten().tolist() for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


@dataclass(frozen=True)
class Guidance:
    decode: Callable[[Tensor], Tensor]  # latents to images in [-1, 1], differentiably
    losses: Sequence[tuple[float, Loss]]  # each with its weight
    timesteps: tuple[int, int] = (100, 900)  # steps strictly between these are guided
    chunk: int = 4  # frames decoded at once
    through_unet: bool = False  # also follow how the predicted noise depends on the latents

    def applies(self, timestep: int, area: Tensor, frames: int) -> bool:
        return (
            bool(self.losses) and frames > 1 and self.timesteps[0] < timestep < self.timesteps[1] and bool(area.any())
        )

    def loss(self, latents: Tensor, noise: Tensor, alpha_bar: float, area: Tensor, random: torch.Generator) -> Tensor:
        """The weighted losses, within the box round `area` (height x width, bool).

        What is decoded leans on the predicted clean latents while the noise is high, and on the latents later.
        """
        sigma = (1 - alpha_bar) ** 0.5
        clean = (latents - sigma * noise) / alpha_bar**0.5
        rows, columns = _bounds(area)
        blend = (sigma * clean + (1 - sigma) * latents)[..., rows, columns]
        clip = in_chunks(self.decode, blend, self.chunk) / 2 + 0.5
        return torch.stack([weight * loss(clip, random) for weight, loss in self.losses]).sum()

    def steer(
        self,
        predict: Callable[[Tensor], Tensor],
        latents: Tensor,
        alpha_bar: float,
        area: Tensor,
        random: torch.Generator,
    ) -> Tensor:
        """The noise that `predict` finds in the latents, guided.

        The gradient is added: a step takes noise away, so that the latents move against the gradient.
        """
        latents = latents.detach().requires_grad_()
        with torch.set_grad_enabled(self.through_unet):
            noise = predict(latents)
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(self.loss(latents, noise, alpha_bar, area, random), latents)
        return noise.detach() + (1 - alpha_bar) ** 0.5 * gradient
