"""Trains a small transformer of Wan's form from scratch, with no text: the second stage of `keytailor-small`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diffusers import WanTransformer3DModel
from torch import Tensor, nn

from wildvidfit.models.keytailor.checkpoint import load_video_autoencoder
from wildvidfit.models.keytailor.flow import TIMESTEPS, flow_loss
from wildvidfit.settings import require
from wildvidfit.training.clips import ClipSettings, ClipTask, autoencoder_marks, window_latents
from wildvidfit.training.task import Batch


@dataclass
class WanTransformerSettings(ClipSettings):
    base: str = ""  # a folder whose `vae` is trained
    layers: int = 4
    heads: int = 3
    head_channels: int = 32
    text_channels: int = 64
    shift: float = 1.0


class WanTransformerTask(ClipTask):
    Settings = WanTransformerSettings

    def build(self) -> nn.Module:
        settings = self.settings
        for name in ("layers", "heads", "text_channels", "shift"):
            require(name, getattr(settings, name) > 0, "above 0")
        require("head_channels", settings.head_channels >= 6 and not settings.head_channels % 2, "even, and 6 or more")
        self.autoencoder = load_video_autoencoder(settings.base).to(self.device)
        self.fill_windows(self.autoencoder, autoencoder_marks(settings.base))
        return WanTransformer3DModel(
            num_attention_heads=settings.heads,
            attention_head_dim=settings.head_channels,
            in_channels=self.autoencoder.channels,
            out_channels=self.autoencoder.channels,
            text_dim=settings.text_channels,
            freq_dim=64,
            ffn_dim=3 * settings.heads * settings.head_channels,
            num_layers=settings.layers,
        )

    def loss(self, model: Any, batch: Batch) -> Tensor:
        clean = batch["latents"] if "latents" in batch else window_latents(self.autoencoder, batch)
        text = clean.new_zeros(len(clean), 1, self.settings.text_channels)

        def predict(noisy: Tensor, sigmas: Tensor) -> Tensor:
            return model(noisy, TIMESTEPS * sigmas, text).sample

        return flow_loss(predict, clean, batch["noise_seed"], self.settings.shift)

    def export(self, model: Any, folder: Path) -> None:
        model.save_pretrained(folder)


TASK = WanTransformerTask
