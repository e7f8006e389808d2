"""Trains the mask-aware skip connections (EMASC) of a try-on model's autoencoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss
from torch.utils.data import default_collate

from wildvidfit.arrays import Pixels
from wildvidfit.media.sheet import sheet
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.checkpoint import Checkpoint, save_checkpoint
from wildvidfit.models.tryon.conditions import agnostic_image, to_pixels
from wildvidfit.models.tryon.pretrained import load_autoencoder
from wildvidfit.settings import require
from wildvidfit.training.pairs import PairSettings, PairTask, as_batch
from wildvidfit.training.references import inherited
from wildvidfit.training.task import Batch


@dataclass
class EmascSettings(PairSettings):
    model: str = ""  # a run's folder, a hub id or "catvton"; the output is that model with the skips added


def restored(autoencoder: Autoencoder, images: Tensor, masks: Tensor) -> Tensor:
    return autoencoder.decode_with_skips(autoencoder.encode(images), agnostic_image(images, masks), masks)


class EmascTask(PairTask):
    Settings = EmascSettings

    def __init__(self, settings: EmascSettings, data: Sequence[Path], work: Path) -> None:
        require("model", settings.model, "the try-on model to improve, as in model=runs/paper or model=catvton")
        super().__init__(settings, data, work)
        self.checkpoint = Checkpoint.open(settings.model)

    def build(self) -> nn.Module:
        autoencoder = load_autoencoder(self.checkpoint.locate(self.checkpoint.manifest.autoencoder))
        autoencoder.skips = autoencoder.new_skips()
        self.open_sets()
        return autoencoder

    def loss(self, model: Any, batch: Batch) -> Tensor:
        images, masks = batch["image"], batch["mask"]
        return l1_loss(restored(model, images, masks), images)

    def export(self, model: Any, folder: Path) -> None:
        whole = self.checkpoint.load()  # only now, so that it takes no memory while training
        whole.autoencoder.skips = model.skips
        save_checkpoint(folder, whole, inherited(self.checkpoint))

    def preview(self, model: Any) -> Pixels:
        """Rows: the truth, the plain autoencoder, and the autoencoder with its skips."""
        batch = default_collate([as_batch(shown) for shown in self.preview_examples()])
        images, masks = batch["image"], batch["mask"]
        rows = [images, model.decode(model.encode(images)).cpu(), restored(model, images, masks).cpu()]
        return sheet(list(to_pixels(torch.cat(rows))), len(images))


TASK = EmascTask
