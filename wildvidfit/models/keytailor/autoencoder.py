"""Wan's causal autoencoder as a stream: a shot of any length is one pass, with no joins and flat memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from diffusers import AutoencoderKLWan
from torch import Tensor, nn

GROUP = 4  # frames to a latent frame; a shot's first frame has one to itself


def latent_count(frames: int) -> int:
    return 1 + -(-(frames - 1) // GROUP)


def frame_numbers(latents: range, frames: int) -> list[int]:
    """The `GROUP` frames of each latent frame. The first frame fills its own group, and the last any that is short."""
    return [min(max(GROUP * latent - back, 0), frames - 1) for latent in latents for back in reversed(range(GROUP))]


class VideoAutoencoder(nn.Module):
    """Videos and latents are batch x channels x time x height x width. Latents are standardised by channel."""

    mean: Tensor
    std: Tensor

    def __init__(self, vae: AutoencoderKLWan) -> None:
        super().__init__()
        self.vae = vae
        self.channels: int = vae.config.z_dim
        self.downscale: int = 2 ** (len(vae.config.dim_mult) - 1)
        for name, values in (("mean", vae.config.latents_mean), ("std", vae.config.latents_std)):
            self.register_buffer(name, torch.tensor(values).view(1, -1, 1, 1, 1), persistent=False)

    def _fp32(self) -> torch.autocast:
        return torch.autocast(self.mean.device.type, enabled=False)

    def encode(self, video: Tensor) -> Tensor:
        """The posterior's mode, for 4n + 1 frames in [-1, 1]."""
        with self._fp32():
            return (self.vae.encode(video.to(self.mean)).latent_dist.mode() - self.mean) / self.std

    def decoded(self, latents: Iterable[Tensor]) -> Iterator[Tensor]:
        """The frames of each latent frame in turn: one, then four at a time. They are not clamped."""
        history: dict[int, Any] = defaultdict(lambda: None)  # each causal convolution's last inputs
        for latent in latents:
            with self._fp32():
                latent = self.vae.post_quant_conv(latent.to(self.mean) * self.std + self.mean)
                frames = self.vae.decoder(latent, feat_cache=history, feat_idx=[0])
            yield frames

    def decode(self, latents: Tensor) -> Tensor:
        return torch.cat(list(self.decoded(latents.split(1, 2))), 2)
