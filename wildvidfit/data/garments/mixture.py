"""The garment cutter's training set: any number of examples from each source, each fixed by its index."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch

from wildvidfit.arrays import Pixels
from wildvidfit.data.garments.example import Example, region_of
from wildvidfit.data.garments.flatlay import FOLDERS, read_photo, rough_masks, with_landmarks
from wildvidfit.data.garments.scenes import Studio
from wildvidfit.data.garments.teacher import Teacher
from wildvidfit.data.garments.worn import read_worn, skin_only
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.garment_head import VIEW

PHOTO_SIDE = 400


class Source(StrEnum):
    DRAWN = "drawn"
    FLAT = "flat"  # a home photo as it is
    PASTED = "pasted"  # its garment on another backdrop
    WORN = "worn"
    EMPTY = "empty"  # no garment


def _found(folder: Path, pattern: str) -> list[Path]:
    if not (files := sorted(folder.glob(pattern))):
        raise WildVidFitError(f"{folder} has no {pattern}. checkpoints/garment.md lists the data that this task needs.")
    return files


class Mixture:
    def __init__(
        self, folder: Path, features_of: Callable[[Pixels], torch.Tensor], teacher: Callable[[], Teacher], patterns: int
    ) -> None:
        """The `teacher` is loaded only if an example is asked for."""
        self._features_of, self._teacher, self._patterns = features_of, teacher, patterns
        self._flat = [path for name in FOLDERS for path in _found(folder, f"flatlay/{name}/*.jpg")]
        self._street = _found(folder, "street/train/*.jpg")
        self._poses = dict(np.load(_found(folder, "street/pose.npz")[0]))
        self._rooms = _found(folder, "poses/backgrounds/*.jpg")
        self.files = [*self._flat, *self._street, *self._rooms]

    @cached_property
    def _photos(self) -> list[Example]:
        images = [read_photo(path, PHOTO_SIDE) for path in self._flat]
        squares = (cv2.resize(image, (VIEW, VIEW), interpolation=cv2.INTER_AREA) for image in images)
        features = torch.stack([self._features_of(square)[-384:].clone() for square in squares])
        masks = map(self._teacher().outline, images, rough_masks(images, features))
        cut: dict[str, list] = {name: [] for name in FOLDERS}
        for path, image, mask in zip(self._flat, images, masks, strict=True):
            if mask is not None:
                cut[path.parent.name].append((image, mask))
        if not any(cut.values()):
            raise WildVidFitError(f"No garment could be outlined in the photos of {self._flat[0].parents[1]}.")
        return [photo for name in FOLDERS for photo in with_landmarks(name, cut[name], self._patterns)]

    @cached_property
    def _studio(self) -> Studio:
        return Studio(self._photos, [read_photo(path, PHOTO_SIDE) for path in self._rooms])

    def _worn(self, index: int, random: np.random.Generator) -> Example:
        for step in range(len(self._street)):
            path = self._street[(index + step) % len(self._street)]
            if example := read_worn(path, self._poses[path.stem], random):
                return example
        raise WildVidFitError(f"No photo in {self._street[0].parent} has a labelled garment.")

    def example(self, source: Source, index: int, random: np.random.Generator) -> Example:
        if source is Source.DRAWN:
            return self._studio.drawn(random)
        if source is Source.EMPTY:
            return self._studio.empty(random) if index % 2 else skin_only(self._worn(index, random), random)
        if source is Source.WORN:
            example = self._worn(index, random)
        else:
            # A stride that is prime to the count visits every photo, and every folder early.
            example = self._photos[index * 1009 % len(self._photos)]
            if source is Source.PASTED:
                return self._studio.pasted(example, random)
            example = example.tilted(random)
        return example.framed(random, region_of(example.kinds[random.integers(len(example.kinds))]))
