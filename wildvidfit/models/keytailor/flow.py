"""Flow matching as Wan is trained: sigma 1 is noise, and the network gives noise - data.

The paper's A1 and A2 run the other way (t = 1 - sigma, velocity data - noise). Pretrained weights need this form.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from wildvidfit_guidance import co_denoise

Extra = TypeVar("Extra")
TIMESTEPS = 1000  # the transformer is told sigma times this


def shifted(sigmas: Tensor, shift: float) -> Tensor:
    """Larger pictures need more of their steps at high noise."""
    return shift * sigmas / (1 + (shift - 1) * sigmas)


def flow_loss(predict: Callable[[Tensor, Tensor], Tensor], clean: Tensor, seeds: Tensor, shift: float) -> Tensor:
    """A13, at logit-normal times. Each sample's seed gives its time and noise, however a batch is shared out."""
    generators = [torch.Generator().manual_seed(seed) for seed in seeds.tolist()]
    logits = torch.stack([torch.randn((), generator=generator) for generator in generators])
    noise = torch.stack([torch.randn(clean.shape[1:], generator=generator) for generator in generators]).to(clean)
    sigmas = shifted(logits.sigmoid(), shift).to(clean)
    noisy = torch.lerp(clean, noise, sigmas.view(-1, 1, 1, 1, 1))
    return mse_loss(predict(noisy, sigmas).float(), noise - clean)


def sample_flow(
    starts: Iterable[tuple[Tensor, Extra]],
    predict: Callable[[Tensor, Tensor, int, Sequence[Extra]], Tensor],
    steps: int,
    shift: float,
    window: int,
    stride: int,
) -> Iterator[Tensor]:
    """Euler steps from noise to each clean latent frame (channels x height x width), in overlapping windows.

    `predict` is given a window as a batch of one, sigma, the window's place in the shot, and what its frames carry.
    """
    sigmas = shifted(torch.linspace(1, 0, steps + 1), shift)

    def advance(step: int, start: int, latents: Tensor, extras: Sequence[Extra]) -> Tensor:
        velocity = predict(latents.transpose(0, 1)[None], sigmas[step, None].to(latents), start, extras)
        return latents + float(sigmas[step + 1] - sigmas[step]) * velocity[0].transpose(0, 1).to(latents)

    return co_denoise(starts, advance, steps, window, stride, taper=True)
