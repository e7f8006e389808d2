"""The prepared format, which docs/training-data.md describes."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wildvidfit.analysis.body import Joint, Pose
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.masks import Room
from wildvidfit.data.pairs.entries import SPLITS
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text

VERSION = 1
MANIFEST, INDEX = "wildvidfit-set.json", "index.jsonl"
FILES = ("person", "parts", "garment", "garment_mask")
OPTIONAL_FILES = ("draft", "goal")


@dataclass(frozen=True)
class Sample:
    person: Path
    parts: Path
    garment: Path
    garment_mask: Path
    pose: Pose
    room: Room
    is_worn: bool  # the garment was cut from a person
    split: str
    draft: Path | None = None  # a rough try-on of the garment, at the size of `person`
    goal: Path | None = None  # what a model should make of that draft, if not `person`

    @property
    def files(self) -> list[Path]:
        return [path for name in FILES + OPTIONAL_FILES if (path := getattr(self, name))]

    @classmethod
    def from_record(cls, folder: Path, record: dict[str, Any]) -> "Sample":
        joints = np.array(record["joints"], np.float32).reshape(len(Joint), 3)
        room = Room(Category(record["category"]), float(record["hem_drop"]), float(record["hem_radius"]))
        pose = Pose(joints[:, :2], joints[:, 2], float(record["facing"]))
        if record["split"] not in SPLITS or not np.isfinite([*joints.flat, room.hem_drop, room.hem_radius]).all():
            raise ValueError("a split or a number is out of range")
        person, parts, garment, mask = (folder / record[name] for name in FILES)
        draft, goal = (folder / record[name] if record.get(name) else None for name in OPTIONAL_FILES)
        return cls(person, parts, garment, mask, pose, room, bool(record["worn"]), record["split"], draft, goal)


def describe(pose: Pose, room: Room, is_worn: bool) -> dict[str, Any]:
    """The part of a record that is not files or the split."""
    joints = np.c_[pose.joints, pose.confidence].astype(float).round(2).tolist()
    return {"worn": is_worn, **asdict(room), "facing": round(pose.facing, 3), "joints": joints}


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(read_text(folder / MANIFEST))
        version = manifest["version"]
    except (ValueError, KeyError, TypeError) as error:
        raise WildVidFitError(f"{folder / MANIFEST} is damaged.") from error
    if str(version) != str(VERSION):
        raise WildVidFitError(f"{folder} is a set of format {version}, and this release reads {VERSION}.")
    return manifest


class PreparedSet:
    def __init__(self, folder: Path) -> None:
        read_manifest(folder)
        if not (folder / INDEX).is_file():
            raise WildVidFitError(f"{folder} is not finished: it has no {INDEX}. Run wildvidfit-prepare again.")
        text = read_text(folder / INDEX)
        self.digest = hashlib.sha256(text.encode()).hexdigest()
        self.samples: list[Sample] = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.strip():
                    self.samples.append(Sample.from_record(folder, json.loads(line)))
            except (ValueError, KeyError, TypeError) as error:
                raise WildVidFitError(f"{folder / INDEX}, line {number}, is not a sample: {error!r}") from error

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]
