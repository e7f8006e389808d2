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
from wildvidfit.data.mannequin.album import Album
from wildvidfit.data.scenes import SIZE, TALL, Scene, filmed
from wildvidfit.hub import shipped
from wildvidfit.models.analyser import Reading, TunedAnalyser, load_analyser
from wildvidfit.models.backbone import DINOS, PATCH
from wildvidfit.models.heads import save_head
from wildvidfit.settings import require
from wildvidfit.training.analyser_loss import NUDGE, analyser_loss, answers, roughly_pointed, unsteadiness
from wildvidfit.training.task import Batch, Task, TrainSettings

SAMPLES = 1_000_000
FRAMINGS = {"near": SIZE, "tall": TALL}  # a sample holds a scene of each
ALL_IN_FOCUS = 0.2  # the share of scenes seen as a search sees them; the others spare their scenery, as a track does


@dataclass
class TuningSettings(TrainSettings):
    start_from: str | None = None  # an analyser.safetensors; by default, the shipped one
    backbone: str = "small"  # or "large", for a teacher
    adapted_blocks: int = 8  # the last ones
    rank: int = 16
    teacher: str | None = None  # an analyser.safetensors whose parts are learned beside the labels
    steadiness: float = 0  # the weight of giving one answer for a scene filmed twice
    mannequins: int = 5000  # each takes 11 kB of cache


class TuningTask(Task):
    Settings = TuningSettings
    settings: TuningSettings

    def __init__(self, settings: TuningSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        require("backbone", settings.backbone in DINOS, f"one of {', '.join(DINOS)}, not '{settings.backbone}'")
        blocks = DINOS[settings.backbone].tapped_blocks[-1]
        require("adapted_blocks", 1 <= settings.adapted_blocks <= blocks, f"from 1 to {blocks}")
        for key, least in {"rank": 1, "mannequins": 1, "steadiness": 0}.items():
            require(key, getattr(settings, key) >= least, f"{least} or more")
        self.album = Album(work, settings.mannequins)
        self.scenes = AnalyserSet(data[0], settings.seed, self.album.pick)

    def build(self) -> nn.Module:
        settings = self.settings
        start = Path(settings.start_from or shipped("analyser.safetensors"))
        model = TunedAnalyser(DINOS[settings.backbone], settings.adapted_blocks, settings.rank)
        model.start_from(load_analyser(start))
        self.teacher = Analyser(self.device, Path(settings.teacher or start))
        for clip in self.track(sorted(self.data[0].glob("gestures/*")), "Labelling clips"):
            self.scenes.from_clips += clip_figures(clip, self.teacher)
        for number in self.track(self.album.missing(), "Rendering mannequins"):
            self.album.render(number)
        return model.to(memory_format=torch.channels_last)

    def __len__(self) -> int:
        return SAMPLES

    def _question(self, scene: Scene, random: np.random.Generator) -> Batch:
        people = torch.from_numpy(shows_someone(scene.parts))[None].float()
        focus = (functional.max_pool2d(people, PATCH + 8, PATCH, 4)[0] > 0) | (random.random() < ALL_IN_FOCUS)
        question = roughly_pointed(answers(scene), random) | {"focus": focus}
        if self.settings.steadiness:
            nudged = np.pad(scene.image[:-NUDGE, :-NUDGE], [(NUDGE, 0), (NUDGE, 0), (0, 0)], "edge")
            question["nudged"] = torch.from_numpy(filmed(nudged, random))
        return question

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        scenes = zip(FRAMINGS, self.scenes.scenes(index, *FRAMINGS.values()), strict=True)
        return {
            f"{name}/{key}": value for name, scene in scenes for key, value in self._question(scene, random).items()
        }

    def _framing_loss(self, model: TunedAnalyser, batch: Batch) -> Tensor:
        images, chests, focus, count = batch["image"], batch["chest"], batch["focus"], len(batch["image"])
        taught = self.teacher.part_logits(images, chests) if self.settings.teacher else None
        if self.settings.steadiness:
            images, chests = torch.cat([images, batch["nudged"]]), torch.cat([chests, chests + NUDGE])
            focus = focus.repeat(2, 1, 1)
        found, readings = model(model.own_backbone(self.device)(images, focus), images, chests)
        reading, nudged = (Reading(*(each[half] for each in readings)) for half in (np.s_[:count], np.s_[count:]))
        loss = analyser_loss(found[:count], reading, batch, taught)
        if self.settings.steadiness:
            loss = loss + self.settings.steadiness * unsteadiness(reading, nudged, batch["trust"])
        return loss

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        assert isinstance(model, TunedAnalyser)
        framings: dict[str, Batch] = {name: {} for name in FRAMINGS}
        for key, value in batch.items():
            name, own_key = key.split("/")
            framings[name][own_key] = value
        return torch.stack([self._framing_loss(model, each) for each in framings.values()]).mean()

    def export(self, model: nn.Module, folder: Path) -> None:
        save_head(model, folder / "analyser.safetensors")


TASK = TuningTask
