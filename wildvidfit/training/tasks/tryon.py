"""Trains the paper's try-on network: from Stable Diffusion, or at any size from scratch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import Dinov2Model

from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import Checkpoint, Manifest
from wildvidfit.models.tryon.conditions import GarmentEncoder
from wildvidfit.models.tryon.model import PaperModel, stable_diffusion_scheduler, with_draft
from wildvidfit.models.tryon.network import TryOnNetwork
from wildvidfit.models.tryon.pretrained import load_autoencoder, load_base_unet, load_weights
from wildvidfit.settings import require
from wildvidfit.training.denoising import DenoisingSettings, DenoisingTask
from wildvidfit.training.references import anchored
from wildvidfit.training.task import Batch


@dataclass
class TryOnSettings(DenoisingSettings):
    base: str = ""  # a Stable Diffusion folder or hub id; without one, `unet` is built from scratch
    unet: dict[str, Any] = field(default_factory=dict)  # for diffusers' UNet2DConditionModel
    freeze_encoder: bool = True  # of a base
    prediction: str = "epsilon"  # or "v_prediction", or "sample": the clean latent
    autoencoder: str = Manifest.autoencoder
    garment_encoder: str = Manifest.garment_encoder
    garment_size: int = Manifest.garment_size
    edge_map: bool = True
    edge_dropout: float = 0.0  # the share of samples with zeros for the edge map's features
    draft: bool = False  # the network takes the sets' drafts as a further condition
    draft_dropout: float = 0.5  # the share of samples that go without
    draft_weight: float = 1.0  # of the others' loss, which is far smaller
    licence: str = ""  # shown to the model's users; give it if the data bars commercial use


class TryOnTask(DenoisingTask):
    Settings = TryOnSettings

    def __init__(self, settings: TryOnSettings, data: Sequence[Path], work: Path) -> None:
        predictions = ("epsilon", "v_prediction", "sample")
        require("prediction", settings.prediction in predictions, "epsilon, v_prediction or sample")
        corrects = settings.prediction == "sample" and not settings.base
        require("draft", corrects or not settings.draft, "false, unless prediction=sample and there is no base")
        require("draft_dropout", 0 <= settings.draft_dropout <= 1, "from 0 to 1")
        require("draft_weight", 0 < settings.draft_weight < np.inf, "above 0")
        require("edge_dropout", 0 <= settings.edge_dropout <= settings.edge_map, "from 0 to 1, and 0 with no edge_map")
        require("garment_size", 14 <= settings.garment_size <= 1036, "from 14 to 1036")
        super().__init__(settings, data, work)
        self.garment_size = settings.garment_size, settings.garment_size
        self.needs_drafts = settings.draft

    def _network(self, garment_channels: int) -> TryOnNetwork:
        settings = self.settings
        if not settings.base:
            try:
                network = TryOnNetwork(settings.unet, garment_channels, takes_draft=settings.draft)
            except (TypeError, ValueError) as error:
                raise WildVidFitError(f"Setting 'unet': {error}") from error
            return network.to(memory_format=torch.channels_last)  # a third less time on a CPU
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

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        return super().sample(index, random) | {
            "keep_draft": torch.tensor(random.random() >= self.settings.draft_dropout),
            "keep_edges": torch.tensor(random.random() >= self.settings.edge_dropout),
        }

    def encoded(self, model: Any, batch: Batch) -> Batch:
        batch = super().encoded(model, batch)
        person, context = batch["person"], batch["context"]
        if self.settings.draft:
            kept = batch["keep_draft"].view(-1, 1, 1, 1)
            person = torch.where(kept, with_draft(person, batch["draft"]), person)
            weight = torch.where(batch["keep_draft"], self.settings.draft_weight, 1.0)
            batch = batch | {"latents": torch.where(kept, batch["goal"], batch["latents"]), "weight": weight}
        if self.settings.edge_dropout:
            photo, edges = context.chunk(2, 2)
            context = torch.cat([photo, edges * batch["keep_edges"].view(-1, 1, 1)], 2)
        return batch | {"person": person, "context": context}


TASK = TryOnTask
