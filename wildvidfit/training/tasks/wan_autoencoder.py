"""Trains a small autoencoder of Wan's form from scratch: the first stage of `keytailor-small`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import AutoencoderKLWan
from diffusers.models.autoencoders.autoencoder_kl_wan import WanCausalConv3d
from torch import Tensor, nn
from torch.nn.functional import avg_pool3d, l1_loss, mse_loss, pad

from wildvidfit.arrays import Pixels
from wildvidfit.engines.keytailor.frames import video
from wildvidfit.models.keytailor.autoencoder import GROUP, VideoAutoencoder, frame_numbers
from wildvidfit.settings import require
from wildvidfit.training.clips import ClipSettings, ClipTask, film_strips, read_window
from wildvidfit.training.task import Batch

MEASURED = 32  # windows, for the latents' mean and deviation
LATENT_NOISE = 0.05  # of their deviation: the decoder must bear a transformer's errors


@dataclass
class WanAutoencoderSettings(ClipSettings):
    channels: int = 16
    multipliers: list[int] = field(default_factory=lambda: [1, 2, 2])  # at each scale: 3 shrink by 4, and 4 by 8
    blocks: int = 1
    latent_channels: int = 8
    crop_size: int = 24


@torch.no_grad()
def _without_history(vae: AutoencoderKLWan) -> AutoencoderKLWan:
    """Only the layers that merge frames keep their earlier taps, and time is at first just averaged and repeated.

    With all its taps the network recalls dozens of frames, so one trained on five would fail on a longer clip.
    """
    for name, layer in list(vae.named_modules()):
        if not isinstance(layer, WanCausalConv3d):
            continue
        width, side = layer.in_channels, layer.kernel_size[-1]
        if layer.stride[0] == 1:
            layer = WanCausalConv3d(width, layer.out_channels, (1, side, side), padding=(0, side // 2, side // 2))
            vae.set_submodule(name, layer)
        if name.endswith(("time_conv", "conv2")):
            layer.weight.mul_(0.1)
            layer.bias.zero_()
        if name.endswith("time_conv"):
            newest = layer.weight[:, :, -2:, 0, 0]
            newest += torch.eye(width).repeat(layer.out_channels // width, 1)[..., None] / newest.shape[2]
    return vae


class WanAutoencoderTask(ClipTask):
    Settings = WanAutoencoderSettings

    def build(self) -> nn.Module:
        settings, scales = self.settings, len(self.settings.multipliers)
        require("multipliers", scales in (3, 4) and min(settings.multipliers) > 0, "3 or 4 numbers above 0")
        require("crop_size", 0 < settings.crop_size <= min(self.size) and not settings.crop_size % 8, "8n, in a frame")
        require("frames", settings.frames > GROUP, f"over {GROUP}")
        for name in ("channels", "latent_channels"):
            require(name, getattr(settings, name) >= 4, "4 or more")
        require("blocks", settings.blocks > 0, "1 or more")
        vae = AutoencoderKLWan(
            base_dim=settings.channels,
            z_dim=settings.latent_channels,
            dim_mult=settings.multipliers,
            num_res_blocks=settings.blocks,
            temperal_downsample=[False] * (scales - 3) + [True, True],
            latents_mean=[0.0] * settings.latent_channels,
            latents_std=[1.0] * settings.latent_channels,
            scale_factor_spatial=2 ** (scales - 1),
        )
        self.fill_windows()
        return VideoAutoencoder(_without_history(vae))

    def _frames(self, index: int, random: np.random.Generator) -> Tensor:
        return video(super().sample(index, random)["pack"][None, :, GROUP:])

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        """Five frames of a small square, in other colours; some in slow motion, as most real clips move less."""
        frames, side, pace = self._frames(index, random)[0], self.settings.crop_size, random.choice([0, 0.5, 1])
        first = random.integers(frames.shape[1] - GROUP)
        top, left = (random.integers(length - side + 1) for length in frames.shape[2:])
        times = (first + pace * np.arange(GROUP + 1)).astype(int).tolist()
        square = frames[random.permutation(3).tolist()][:, times, top : top + side, left : left + side]
        gain, lift = (torch.tensor(values).view(3, 1, 1, 1).float() for values in random.normal(0, 0.2, (2, 3)))
        return {"video": (square * (1.2 + gain) + lift).clamp(-1, 1)}

    def loss(self, model: Any, batch: Batch) -> Tensor:
        latents = model.encode(batch["video"])
        noise = LATENT_NOISE * latents.std((0, 2, 3, 4), keepdim=True) * torch.randn_like(latents)
        decoded = model.decode(latents + noise)
        # Three channels are tied to the mean colour. Left free, the network loses a whole hue for thousands of steps.
        groups = batch["video"][:, :, frame_numbers(range(2), GROUP + 1)]
        colours = mse_loss(latents[:, :3], avg_pool3d(groups, (GROUP, model.downscale, model.downscale)))
        return l1_loss(decoded, batch["video"]) + 2 * mse_loss(decoded, batch["video"]) + 2 * colours

    def export(self, model: Any, folder: Path) -> None:
        random = np.random.default_rng(0)
        latents = torch.cat([model.encode(self._frames(index, random)) for index in range(min(MEASURED, len(self)))])
        deviation, mean = torch.std_mean(latents, (0, 2, 3, 4))
        statistics = {"latents_mean": mean.tolist(), "latents_std": deviation.clamp(min=1e-4).tolist()}
        vae, learnt = AutoencoderKLWan.from_config({**model.vae.config, **statistics}), model.vae.state_dict()
        for name, weight in vae.state_dict().items():
            if weight.ndim == 5:  # the taps that were left out are zeros
                learnt[name] = pad(learnt[name], (0, 0, 0, 0, weight.shape[2] - learnt[name].shape[2], 0))
        vae.load_state_dict(learnt)
        vae.save_pretrained(folder)

    def preview(self, model: Any) -> Pixels:
        """Rows: each clip, and what comes back."""
        packs = [read_window(clip, 0, self.latents, self.size)["pack"] for clip in self.preview_clips()]
        videos = video(torch.stack(packs))[:, :, GROUP:].to(self.device)
        return film_strips(
            [row for pair in zip(videos, model.decode(model.encode(videos)), strict=True) for row in pair]
        )


TASK = WanAutoencoderTask
