"""What the analyser should say of a scene, and how far it is from that."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wildvidfit.analysis.body import Joint, Part, Pose
from wildvidfit.data.figure import VAGUE_LABELS
from wildvidfit.data.scenes import Scene
from wildvidfit.models.analyser import JOINT_CELL, PART_CELL, Reading, cell_centres
from wildvidfit.models.backbone import PATCH
from wildvidfit.training.task import Batch

LABEL_WEIGHTS: dict[int, float] = {
    Part.BACKGROUND: 0.7,
    Part.HANDS: 3,
    Part.ARMS: 2,
    Part.NECK: 2,
    Part.HAIR: 1.5,
    Part.CARRIED: 1.2,
}
PARTS_WEIGHT, TEACHER_SHARE = 7, 0.7
NUDGE = PATCH // 2  # pixels down and right: the shift that changes the patches most
JOINT_WEIGHTS = [0.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1, 1, 0.6, 0.6, 0.5, 0.5, 1, 1]


def _finder_targets(people: list[Pose], rows: int, columns: int) -> Tensor:
    """For each patch, what `AnalyserHead.find` should say of the nearest person."""
    centres, targets = cell_centres(rows, columns, PATCH, torch.device("cpu")), torch.zeros(rows * columns, 4)
    for pose in people:
        offset, length = (torch.from_numpy(pose.chest) - centres) / PATCH, pose.torso_length / PATCH
        heat = torch.exp(-offset.square().sum(1, keepdim=True) / (2 * (0.5 + 0.13 * length) ** 2))
        own = torch.cat([heat, offset, torch.full_like(heat, np.log(length))], 1)
        targets = torch.where(heat > targets[:, :1], own, targets)
    return targets.T.reshape(4, rows, columns).float()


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


def _disagreement(logits: Tensor, wanted: Tensor) -> Tensor:
    """KL divergence, with each cell weighed as its labels are."""
    weights = torch.tensor([LABEL_WEIGHTS.get(part, 1.0) for part in Part], device=logits.device)[:, None, None]
    chances = wanted.softmax(1)
    gaps = (chances * (wanted.log_softmax(1) - logits.log_softmax(1))).sum(1)
    return ((chances.detach() * weights).sum(1) * gaps).mean()


def _joints_loss(reading: Reading, joints: Tensor, trust: Tensor) -> Tensor:
    rows, columns = (round(side * PART_CELL / JOINT_CELL) for side in reading.parts.shape[2:])
    centres = cell_centres(rows, columns, JOINT_CELL, joints.device)
    nearest = joints.clamp(centres[0], centres[-1])
    wanted = (-(centres - nearest[:, :, None]).square().sum(-1) / (2 * JOINT_CELL**2)).softmax(-1)
    heat = (wanted * ((wanted + 1e-9).log() - reading.heat.log_softmax(-1))).sum(-1)
    error = (wanted * (reading.votes - joints[:, :, None]).abs().sum(-1)).sum(-1) / PATCH
    weights = trust * torch.tensor(JOINT_WEIGHTS, device=trust.device)
    inside = (nearest == joints).all(-1)
    return (weights * torch.where(inside, heat + error, 0.3 * (heat + error.log1p()))).mean()


def answers(scene: Scene) -> Batch:
    size = np.array(scene.parts.shape[::-1])
    columns, rows = (size // PATCH).tolist()
    nobody = Pose(np.zeros((len(Joint), 2), np.float32), np.zeros(len(Joint), np.float32), 0)
    pose = scene.people[0] if scene.people else nobody
    labels = cv2.resize(scene.parts, (8 * columns, 8 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    return {
        "image": torch.from_numpy(scene.image),
        "labels": torch.from_numpy(labels),
        "finder": _finder_targets(scene.people, rows, columns),
        "joints": torch.from_numpy(pose.joints),
        "trust": torch.tensor(pose.confidence, dtype=torch.float32),
        "chest": torch.tensor([*(pose.chest if scene.people else size / 2), pose.torso_length]).float(),
        "facing": torch.tensor([np.cos(pose.facing), np.sin(pose.facing), scene.facing_trust]).float(),
    }


def roughly_pointed(sample: Batch, random: np.random.Generator) -> Batch:
    """The sample with its chest a little off, as the tracker's guess is."""
    miss = sample["chest"][2] * torch.tensor(random.normal(0, 0.12, 2)).float()
    return sample | {"chest": sample["chest"][:2] + miss}


def analyser_loss(found: Tensor, reading: Reading, batch: Batch, taught: Tensor | None = None) -> Tensor:
    """`taught` is a teacher's logits of the parts. They count for more than the labels, which are rough."""
    parts = _parts_loss(reading.parts, batch["labels"])
    if taught is not None:
        parts = parts.lerp(_disagreement(reading.parts, taught), TEACHER_SHARE)
    facing = ((reading.facing - batch["facing"][:, :2]).abs().sum(1) * batch["facing"][:, 2]).mean()
    body = PARTS_WEIGHT * parts + _joints_loss(reading, batch["joints"], batch["trust"])
    return body + 0.7 * facing + _finder_loss(found, batch["finder"])


def unsteadiness(reading: Reading, nudged: Reading, trust: Tensor) -> Tensor:
    """How far the answer moves when the same scene is filmed again, NUDGE further on. In a clip, that is flicker."""
    cells = round(NUDGE / PART_CELL)
    parts, again = reading.parts[..., :-cells, :-cells], nudged.parts[..., cells:, cells:]
    joints, moved = ((each.heat.softmax(-1)[..., None] * each.votes).sum(2) for each in (reading, nudged))
    drift = ((moved - NUDGE - joints).abs().sum(-1) / PATCH).log1p()
    return PARTS_WEIGHT * (_disagreement(parts, again) + _disagreement(again, parts)) / 2 + (trust * drift).mean()
