"""What the pipeline hands an engine for a clip, kept so that analysis is done once. Other benchmarks import it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from wildvidfit import WildVidFit
from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.garment.types import Garment, Kind
from wildvidfit.analysis.geometry import View, chained
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.diffusion.relight import seen_through
from wildvidfit.files import written_whole
from wildvidfit.media.source import open_source

GLIDE_FRAMES = 8


def frames_of(clip: Path, start: int, count: int) -> list[Pixels]:
    return [frame.image for frame in islice(open_source(clip).frames(), start, start + count)]


@dataclass
class Recorder:
    """An engine that changes nothing."""

    crop_size: tuple[int, int]
    description = "recorder"
    crops: list[Crop] = field(default_factory=list)
    outfit: Sequence[Garment] = ()

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment], *_: Any) -> Iterator[Patch]:
        self.crops, self.outfit = list(crops), outfit
        return (Patch(crop.image, np.zeros(crop.parts.shape, np.float32)) for crop in self.crops)


def record(frames: Sequence[Pixels], garment: Path, size: tuple[int, int]) -> tuple[list[Crop], Garment]:
    recorder: Any = Recorder(size)
    WildVidFit(recorder, torch.device("cpu")).generate(frames, garment)
    return recorder.crops, recorder.outfit[0]


def _view(to_other: Floats, crop: Crop) -> View:
    scale = 1 / float(to_other[0, 0])
    left, top = to_other[:, 2] + 0.5 - 0.5 / scale
    return View((float(left), float(top)), scale, (crop.parts.shape[1], crop.parts.shape[0]))


def place(crop: Crop, other: Crop) -> View:
    """Where one crop of a frame lies in another."""
    return _view(chained(crop.to_source, cv2.invertAffineTransform(other.to_source)), crop)


def gliding(crops: Sequence[Crop], frames: Sequence[Pixels]) -> Iterator[Crop]:
    """The crops cut again along a smoothed path, so that the body sways in them."""
    path = gaussian_filter1d(np.array([crop.to_source for crop in crops]), GLIDE_FRAMES, axis=0, mode="nearest")
    for crop, frame, to_source in zip(crops, frames, path, strict=True):
        view = _view(to_source, crop)
        yield replace(seen_through(view, crop), image=view.cut(frame))


def save(file: Path, crops: Sequence[Crop], garment: Garment) -> None:
    rows = [
        (c.image, c.parts, c.pose.joints, c.pose.confidence, c.pose.facing, c.shot, c.to_source, c.keyframe)
        for c in crops
    ]
    with written_whole(file) as draft, draft.open("wb") as stream:
        np.savez(stream, garment.image, garment.alpha, str(garment.kind), garment.landmarks, *zip(*rows, strict=True))


def load(file: Path) -> tuple[list[Crop], Garment]:
    with np.load(file) as arrays:
        photo, alpha, kind, landmarks, *columns = arrays.values()
    crops = [
        Crop(image, parts, Pose(joints, sureness, float(facing)), int(shot), place, keyframe=bool(keyframe))
        for image, parts, joints, sureness, facing, shot, place, keyframe in zip(*columns, strict=True)
    ]
    return crops, Garment(photo, alpha, Kind(str(kind)), landmarks)
