"""Trains an analyser further, together with adapters in its backbone, on scenes that never repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.data.analyser_set import AnalyserSet
from wildvidfit.data.figure import shows_someone
from wildvidfit.data.gestures import clip_figures
from wildvidfit.hub import shipped
from wildvidfit.models.analyser import TunedAnalyser, load_analyser
from wildvidfit.models.backbone import PATCH, shared_backbone
from wildvidfit.models.heads import save_head
from wildvidfit.training.analyser_loss import analyser_loss, answers, roughly_pointed
from wildvidfit.training.task import Batch, Task, TrainSettings

SCENES = 1_000_000
ALL_IN_FOCUS = 0.2  # the share of scenes seen as a search sees them; the others spare their scenery, as a track does


@dataclass
class TuningSettings(TrainSettings):
    start_from: str | None = None  # an analyser.safetensors; by default, the shipped one


class TuningTask(Task):
    Settings = TuningSettings

    def __init__(self, settings: TuningSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        self.start_from = Path(settings.start_from or shipped("analyser.safetensors"))
        self.scenes = AnalyserSet(data[0], settings.seed)

    def build(self) -> nn.Module:
        teacher, clips = Analyser(self.device, self.start_from), sorted(self.data[0].glob("gestures/*"))
        for clip in self.track(clips, "Labelling clips"):
            self.scenes.from_clips += clip_figures(clip, teacher)
        model = TunedAnalyser()
        model.load_state_dict(model.state_dict() | load_analyser(self.start_from).state_dict())
        return model.to(memory_format=torch.channels_last)

    def __len__(self) -> int:
        return SCENES

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        scene, facing_trust = self.scenes.scene(index)
        people = torch.from_numpy(shows_someone(scene.parts))[None].float()
        focus = (functional.max_pool2d(people, PATCH + 8, PATCH, 4)[0] > 0) | (random.random() < ALL_IN_FOCUS)
        return roughly_pointed(answers(scene, facing_trust), random) | {"focus": focus}

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        assert isinstance(model, TunedAnalyser)
        backbone = model.own_backbone(shared_backbone(self.device))
        # One at a time, because each has its own number of tokens.
        features = [
            backbone(image[None], focus.cpu()) for image, focus in zip(batch["image"], batch["focus"], strict=True)
        ]
        return analyser_loss(model, torch.cat(features).float(), batch)

    def export(self, model: nn.Module, folder: Path) -> None:
        save_head(model, folder / "analyser.safetensors")


TASK = TuningTask
