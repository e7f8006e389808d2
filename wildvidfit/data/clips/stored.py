"""A video pair on disk: the `clip` folder beside a sample's first frame. docs/keytailor-method.md describes it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import cv2
import numpy as np
from PIL import Image

from wildvidfit.analysis.body import Joint, Pose
from wildvidfit.analysis.garment.types import Garment, Kind, Landmark
from wildvidfit.arrays import Labels, Mask
from wildvidfit.data.pairs.prepared import Sample
from wildvidfit.engines.base import Crop
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import Frame, open_source
from wildvidfit.media.stills import read_image
from wildvidfit.models.tryon.conditions import pose_map

VERSION = 1
FOLDER, RECORD, PARTS, GARMENT = "clip", "clip.json", "parts.zip", "garment.png"
VIDEOS = ("person.mp4", "pose.mp4", "agnostic.mp4", "mask.mp4")


def write_clip(
    folder: Path, frames: Iterable[tuple[Crop, Mask]], size: tuple[int, int], frame_rate: float, garment: Garment
) -> None:
    folder.mkdir(exist_ok=True)
    poses, blank = [], open_source([np.zeros((*size[::-1], 3), np.uint8)], frame_rate)
    with ExitStack() as stack:
        sinks = [stack.enter_context(open_sink(blank, folder / name)) for name in VIDEOS]
        parts = stack.enter_context(ZipFile(folder / PARTS, "w"))
        for number, (crop, mask) in enumerate(frames):
            hole = np.dstack([mask] * 3)
            pictures = crop.image, pose_map(crop.pose, size), np.where(hole, 128, crop.image), hole * np.uint8(255)
            for sink, picture in zip(sinks, pictures, strict=True):
                sink.write(Frame(picture, number / frame_rate, 1 / frame_rate), picture)
            parts.writestr(f"{number}.png", cv2.imencode(".png", crop.parts)[1].tobytes())
            poses.append(crop.pose)
    Image.fromarray(np.dstack([garment.image, np.rint(255 * garment.alpha).astype(np.uint8)])).save(folder / GARMENT)
    landmarks = garment.landmarks.astype(float).round(2)
    record = {
        "version": VERSION,
        "frame_rate": frame_rate,
        "kind": garment.kind,
        "has_collar": bool(garment.has_collar),
        "landmarks": np.where(np.isnan(landmarks), None, landmarks).tolist(),  # type: ignore[call-overload]
        "facing": [round(float(pose.facing), 3) for pose in poses],
        "joints": [np.c_[pose.joints, pose.confidence].astype(float).round(2).tolist() for pose in poses],
    }
    (folder / RECORD).write_text(json.dumps(record), encoding="utf-8")


@dataclass(frozen=True)
class Clip:
    folder: Path
    frame_rate: float
    kind: Kind
    landmarks: np.ndarray
    poses: list[Pose]
    has_collar: bool

    @staticmethod
    def folder_of(sample: Sample) -> Path:
        return sample.person.parent / FOLDER

    @classmethod
    def read(cls, folder: Path) -> "Clip":
        try:
            record = json.loads(read_text(folder / RECORD))
            if str(record["version"]) != str(VERSION):
                raise WildVidFitError(f"{folder} is a clip of format {record['version']}, not {VERSION}.")
            joints = np.array(record["joints"], np.float32).reshape(-1, len(Joint), 3)
            poses = [Pose(own[:, :2], own[:, 2], float(way)) for own, way in zip(joints, record["facing"], strict=True)]
            landmarks = np.array(record["landmarks"], np.float32).reshape(len(Landmark), 2, 2)
            if not (poses and np.isfinite(joints).all() and float(record["frame_rate"]) > 0):
                raise ValueError("a number is out of range")
            kind, has_collar = Kind(record["kind"]), record.get("has_collar") is True
            return cls(folder, float(record["frame_rate"]), kind, landmarks, poses, has_collar)
        except (ValueError, KeyError, TypeError) as error:
            raise WildVidFitError(f"{folder / RECORD} is damaged: {error!r}") from error

    def garment(self) -> Garment:
        picture = read_image(self.folder / GARMENT)
        alpha = np.ones(picture.image.shape[:2], np.float32) if picture.alpha is None else picture.alpha
        return Garment(picture.image, alpha, self.kind, self.landmarks, has_collar=self.has_collar)

    def labels(self, number: int) -> Labels:
        try:
            with ZipFile(self.folder / PARTS) as parts:
                return cv2.imdecode(np.frombuffer(parts.read(f"{number}.png"), np.uint8), cv2.IMREAD_UNCHANGED)
        except (BadZipFile, KeyError, OSError) as error:
            raise WildVidFitError(f"Cannot read frame {number} of {self.folder / PARTS}: {error}") from error

    def crops(self, numbers: Iterable[int]) -> Iterator[Crop]:
        """The frames with these numbers, which must rise."""
        frames, at = open_source(self.folder / VIDEOS[0]).frames(), 0
        for number in numbers:
            if (frame := next(islice(frames, number - at, None), None)) is None:
                raise WildVidFitError(f"{self.folder / VIDEOS[0]} has fewer frames than {RECORD} lists.")
            at = number + 1
            yield Crop(frame.image, self.labels(number), self.poses[number], 0, np.eye(2, 3))
