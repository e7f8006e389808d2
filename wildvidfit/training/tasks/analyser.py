"""Trains the analyser's head on cached backbone features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from wildvidfit.analysis.body import Joint, Part, Pose
from wildvidfit.data.analyser_set import AnalyserSet
from wildvidfit.data.figure import VAGUE_LABELS
from wildvidfit.data.scenes import SIZE
from wildvidfit.models.analyser import JOINT_CELL, AnalyserHead, Reading, cell_centres
from wildvidfit.models.backbone import PATCH, shared_backbone
from wildvidfit.models.heads import load_head, save_head
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.task import Batch, Task, TrainSettings

FEATURE_STEP = 1 / 10  # features are cached as int8
COLUMNS, ROWS = (side // PATCH for side in SIZE)
LABEL_WEIGHTS: dict[int, float] = {
    Part.BACKGROUND: 0.7,
    Part.HANDS: 3,
    Part.ARMS: 2,
    Part.NECK: 2,
    Part.HAIR: 1.5,
    Part.CARRIED: 1.2,
}
JOINT_WEIGHTS = [0.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1, 1, 0.6, 0.6, 0.5, 0.5, 1, 1]


@dataclass
class AnalyserSettings(TrainSettings):
    scenes: int = 8000  # each takes 0.7 MB of cache
    start_from: str | None = None  # an analyser.safetensors to train further; give a new seed, for new scenes


def _finder_targets(people: list[Pose]) -> Tensor:
    """For each patch, what `AnalyserHead.find` should say of the nearest person."""
    centres, targets = cell_centres(ROWS, COLUMNS, PATCH, torch.device("cpu")), torch.zeros(ROWS * COLUMNS, 4)
    for pose in people:
        offset, length = (torch.from_numpy(pose.chest) - centres) / PATCH, pose.torso_length / PATCH
        heat = torch.exp(-offset.square().sum(1, keepdim=True) / (2 * (0.5 + 0.13 * length) ** 2))
        own = torch.cat([heat, offset, torch.full_like(heat, np.log(length))], 1)
        targets = torch.where(heat > targets[:, :1], own, targets)
    return targets.T.reshape(4, ROWS, COLUMNS).float()


def _finder_loss(found: Tensor, targets: Tensor) -> Tensor:
    heat = targets[:, :1]
    misses = functional.binary_cross_entropy_with_logits(found[:, :1], heat)
    return 10 * misses + 0.5 * ((found - targets)[:, 1:].abs() * heat**2).sum() / (heat.square().sum() + 1)


def _parts_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy against the four labels inside each cell, so that edges fall between cells."""
    members = torch.cat([torch.eye(len(Part)), torch.zeros(len(VAGUE_LABELS), len(Part))]).to(logits.device)
    for label, parts in VAGUE_LABELS.items():
        members[label, parts] = 1
    weights = torch.tensor([LABEL_WEIGHTS.get(label, 1.0) for label in [*Part, *VAGUE_LABELS]], device=logits.device)
    labels = functional.pixel_unshuffle(labels[:, None], 2).permute(0, 2, 3, 1).long()
    with torch.autocast(logits.device.type, enabled=False):
        chances = logits.permute(0, 2, 3, 1).softmax(-1) @ members.T
    return -(weights[labels] * (chances.gather(-1, labels) + 1e-6).log()).mean()


def _joints_loss(reading: Reading, joints: Tensor, trust: Tensor) -> Tensor:
    centres = cell_centres(2 * ROWS, 2 * COLUMNS, JOINT_CELL, joints.device)
    nearest = joints.clamp(centres[0], centres[-1])
    wanted = (-(centres - nearest[:, :, None]).square().sum(-1) / (2 * JOINT_CELL**2)).softmax(-1)
    heat = (wanted * ((wanted + 1e-9).log() - reading.heat.log_softmax(-1))).sum(-1)
    error = (wanted * (reading.votes - joints[:, :, None]).abs().sum(-1)).sum(-1) / PATCH
    weights = trust * torch.tensor(JOINT_WEIGHTS, device=trust.device)
    inside = (nearest == joints).all(-1)
    return (weights * torch.where(inside, heat + error, 0.3 * (heat + error.log1p()))).mean()


class AnalyserTask(Task):
    Settings = AnalyserSettings

    def __init__(self, settings: AnalyserSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        self.start_from = settings.start_from
        self.scenes = AnalyserSet(data[0], settings.seed)
        self.cache = TensorCache(work, "analyser", [settings.seed, file_marks(*self.scenes.street)], settings.scenes)

    def _labelled(self, index: int) -> Batch:
        scene, facing_trust = self.scenes.scene(index)
        nobody = Pose(np.zeros((len(Joint), 2), np.float32), np.zeros(len(Joint), np.float32), 0)
        pose = scene.people[0] if scene.people else nobody
        image = torch.from_numpy(scene.image)
        features = shared_backbone(self.device)(image[None])[0].permute(1, 2, 0).cpu().float()
        labels = cv2.resize(scene.parts, (8 * COLUMNS, 8 * ROWS), interpolation=cv2.INTER_NEAREST_EXACT)
        return {
            "features": (features / FEATURE_STEP).round().clamp(-127, 127).to(torch.int8),
            "image": image,
            "labels": torch.from_numpy(labels),
            "finder": _finder_targets(scene.people),
            "joints": torch.from_numpy(pose.joints),
            "trust": torch.tensor(pose.confidence, dtype=torch.float32),
            "chest": torch.tensor([*(pose.chest if scene.people else np.divide(SIZE, 2)), pose.torso_length]).float(),
            "facing": torch.tensor([np.cos(pose.facing), np.sin(pose.facing), facing_trust]).float(),
        }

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
        return sample | {
            "chest": sample["chest"][:2] + sample["chest"][2] * torch.tensor(random.normal(0, 0.12, 2)).float(),
            "gain": torch.tensor(kept * FEATURE_STEP / 0.85).float(),  # channel dropout stands in for new crops
        }

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        features = (batch["features"] * batch["gain"][:, None, None]).permute(0, 3, 1, 2)
        found, reading = model(features, batch["image"], batch["chest"])
        facing = ((reading.facing - batch["facing"][:, :2]).abs().sum(1) * batch["facing"][:, 2]).mean()
        body = 4 * _parts_loss(reading.parts, batch["labels"]) + _joints_loss(reading, batch["joints"], batch["trust"])
        return body + 0.7 * facing + _finder_loss(found, batch["finder"])

    def export(self, model: nn.Module, folder: Path) -> None:
        save_head(model, folder / "analyser.safetensors")


TASK = AnalyserTask
