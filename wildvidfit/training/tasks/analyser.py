"""Trains the analyser's head on cached backbone features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from wildvidfit.data.analyser_set import AnalyserSet
from wildvidfit.data.scenes import SIZE
from wildvidfit.models.analyser import AnalyserHead
from wildvidfit.models.backbone import SMALL, shared_backbone
from wildvidfit.models.heads import load_head, save_head
from wildvidfit.training.analyser_loss import analyser_loss, answers, roughly_pointed
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.task import Batch, Task, TrainSettings

FEATURE_STEP = 1 / 10  # features are cached as int8


@dataclass
class AnalyserSettings(TrainSettings):
    scenes: int = 8000  # each takes 0.7 MB of cache
    start_from: str | None = None  # an analyser.safetensors to train further; give a new seed, for new scenes


class AnalyserTask(Task):
    Settings = AnalyserSettings

    def __init__(self, settings: AnalyserSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        self.start_from = settings.start_from
        self.scenes = AnalyserSet(data[0], settings.seed)
        self.cache = TensorCache(work, "analyser", [settings.seed, file_marks(*self.scenes.street)], settings.scenes)

    def _labelled(self, index: int) -> Batch:
        sample = answers(*self.scenes.scenes(index, SIZE))
        features = shared_backbone(self.device, SMALL)(sample["image"][None])[0].permute(1, 2, 0).cpu().float()
        return sample | {"features": (features / FEATURE_STEP).round().clamp(-127, 127).to(torch.int8)}

    def build(self) -> nn.Module:
        self.cache.fill(self, lambda indices: default_collate([self._labelled(index) for index in indices]))
        head = AnalyserHead()
        if self.start_from:
            load_head(head, Path(self.start_from))
        return head.train().requires_grad_().to(memory_format=torch.channels_last)

    def __len__(self) -> int:
        return self.settings.scenes

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        sample = self.cache[index]
        kept = random.random(sample["features"].shape[-1]) > 0.15
        # Channel dropout stands in for new crops.
        return roughly_pointed(sample, random) | {"gain": torch.tensor(kept * FEATURE_STEP / 0.85).float()}

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        features = (batch["features"] * batch["gain"][:, None, None]).permute(0, 3, 1, 2)
        found, reading = model(features, batch["image"], batch["chest"])
        return analyser_loss(found, reading, batch)

    def export(self, model: nn.Module, folder: Path) -> None:
        save_head(model, folder / "analyser.safetensors")


TASK = AnalyserTask
