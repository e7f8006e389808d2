"""Trains the paper's try-on network: from Stable Diffusion, or at any size from scratch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from transformers import Dinov2Model

from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import Checkpoint, Manifest
from wildvidfit.models.tryon.conditions import GarmentEncoder
from wildvidfit.models.tryon.model import PaperModel, stable_diffusion_scheduler
from wildvidfit.models.tryon.network import TryOnNetwork
from wildvidfit.models.tryon.pretrained import load_autoencoder, load_base_unet, load_weights
from wildvidfit.training.denoising import DenoisingSettings, DenoisingTask
from wildvidfit.training.references import anchored
from wildvidfit.training.task import require


@dataclass
class TryOnSettings(DenoisingSettings):
    base: str = ""  # a Stable Diffusion folder or hub id; without one, `unet` is built from scratch
    unet: dict[str, Any] = field(default_factory=dict)  # for diffusers' UNet2DConditionModel
    freeze_encoder: bool = True  # of a base
    prediction: str = "epsilon"  # or "v_prediction"
    autoencoder: str = Manifest.autoencoder
    garment_encoder: str = Manifest.garment_encoder
    garment_size: int = Manifest.garment_size
    edge_map: bool = True
    licence: str = ""  # shown to the model's users; give it if the data bars commercial use


class TryOnTask(DenoisingTask):
    Settings = TryOnSettings

    def __init__(self, settings: TryOnSettings, data: Sequence[Path], work: Path) -> None:
        require("prediction", settings.prediction in ("epsilon", "v_prediction"), "epsilon or v_prediction")
        require("garment_size", 14 <= settings.garment_size <= 1036, "from 14 to 1036")
        super().__init__(settings, data, work)
        self.garment_size = settings.garment_size, settings.garment_size

    def _network(self, garment_channels: int) -> TryOnNetwork:
        settings = self.settings
        if not settings.base:
            try:
                return TryOnNetwork(settings.unet, garment_channels)
            except (TypeError, ValueError) as error:
                raise WildVidFitError(f"Setting 'unet': {error}") from error
        unet = load_base_unet(settings.base)
        require("base", unet.config.in_channels == 4, "a text-to-image model, not an inpainting one")
        network = TryOnNetwork.from_unet(unet, garment_channels=garment_channels)
        if settings.freeze_encoder:
            network.freeze_encoder()
        return network

    def start(self) -> PaperModel:
        settings = self.settings
        self.manifest = Manifest(
            licence=settings.licence,
            base=anchored(settings.base),
            autoencoder=anchored(settings.autoencoder),
            garment_encoder=anchored(settings.garment_encoder),
            garment_size=settings.garment_size,
            edge_map=settings.edge_map,
        )
        locate = Checkpoint(self.manifest, None).locate
        dino = load_weights(Dinov2Model, locate(self.manifest.garment_encoder)).float()
        encoder = GarmentEncoder(dino, settings.garment_size, settings.edge_map)
        autoencoder = load_autoencoder(locate(self.manifest.autoencoder))
        scheduler = stable_diffusion_scheduler(settings.prediction)
        return PaperModel(self._network(encoder.channels), autoencoder, scheduler, encoder)


TASK = TryOnTask
