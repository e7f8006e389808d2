"""What the tasks that learn from person and garment pairs share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from wildvidfit.data.folders import check_files
from wildvidfit.data.pairs.annotations import read_keypoints
from wildvidfit.data.pairs.entries import TEST, TRAIN, Options
from wildvidfit.data.pairs.examples import Augmentation, Example, example
from wildvidfit.data.pairs.prepare import SKIPPED, prepare
from wildvidfit.data.pairs.prepared import MANIFEST, PreparedSet, Sample
from wildvidfit.data.pairs.published import READERS, read_published
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.conditions import image_tensor, mask_tensor
from wildvidfit.settings import require
from wildvidfit.training.task import Batch, Task, TrainSettings

DRAFTS = ("draft", "goal")


@dataclass
class PairSettings(TrainSettings):
    width: int = 384
    height: int = 512
    weights: list[float] = field(default_factory=list)  # each --data's share of the samples; by default, its size
    augment: Augmentation = field(default_factory=Augmentation)


def as_batch(shown: Example) -> Batch:
    drafts = {name: image_tensor([image])[0] for name, image in zip(DRAFTS, shown.drafts, strict=False)}
    return drafts | {
        "image": image_tensor([shown.image])[0],
        "mask": mask_tensor([shown.mask])[0],
        "pose": image_tensor([shown.pose])[0],
        "garment": torch.from_numpy(shown.garment),
    }


def _check(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        samples = PreparedSet(folder).samples
        check_files(path for sample in samples for path in sample.files)
        splits: set[str | None] = {sample.split for sample in samples}
    elif published := read_published(folder, Options()):
        entries = published[1]
        check_files(path for entry in entries for path in entry.images)
        for path in (path for entry in entries for path in entry.keypoints):
            read_keypoints(path, width=1)
        splits = {entry.split for entry in entries}
    else:
        raise WildVidFitError(
            f"{folder} is not a prepared set, nor {', '.join(READERS)} as published. "
            f"Make a set of it first: wildvidfit-prepare --input {folder} --output SET"
        )
    if not splits - {TEST}:
        raise WildVidFitError(f"{folder} holds no training samples.")


class PairTask(Task):
    """A published set is turned into a prepared one in the cache, by the code of wildvidfit-prepare."""

    needs_drafts = False

    def __init__(self, settings: PairSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        self.size = self.garment_size = settings.width, settings.height
        for name, side in zip(("width", "height"), self.size, strict=True):
            require(name, 16 <= side <= 2048 and not side % 8, "a multiple of 8, from 16 to 2048")
        for name, value in vars(settings.augment).items():
            require(f"augment.{name}", 0 <= value <= 1, "from 0 to 1")
        weights = settings.weights
        fits = len(weights) == len(data) and all(0 < weight < np.inf for weight in weights)
        require("weights", not weights or fits, f"a number above 0 for each --data, such as {[1] * len(data)}")
        for folder in data:
            _check(folder)

    def _open(self, folder: Path) -> PreparedSet:
        if (folder / MANIFEST).is_file():
            return PreparedSet(folder)
        output = self.work / f"set-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}"
        if self.is_main:
            made = prepare(folder, output, Options(), self.device, track=lambda items: self.track(items, "Preparing"))
            skipped = f" {len(made.skips)} pictures are left out; see {output / SKIPPED}" if made.skips else ""
            self.tell(f"{folder} is {made.layout}: {made.train} training and {made.test} test samples.{skipped}")
        return PreparedSet(output)

    def open_sets(self) -> None:
        self.sets = [self._open(folder) for folder in self.data]
        self._sizes = [len(each.split(TRAIN)) for each in self.sets]
        if 0 in self._sizes:
            raise WildVidFitError(f"{self.data[self._sizes.index(0)]} gave no training samples.")
        for folder, each in zip(self.data, self.sets, strict=True):
            if self.needs_drafts and not all(sample.draft for sample in each.samples):
                raise WildVidFitError(f"{folder} has samples with no draft. Set draft=false to train without drafts.")
        self.samples = [sample for each in self.sets for sample in each.split(TRAIN)]

    def __len__(self) -> int:
        return len(self.samples)

    def weighted(self, index: int, random: np.random.Generator) -> int:
        """The sample to use at this place in the order. With weights, it is drawn afresh."""
        if not (weights := self.settings.weights):
            return index
        chosen = random.choice(len(weights), p=np.divide(weights, sum(weights)))
        return sum(self._sizes[:chosen]) + int(random.integers(self._sizes[chosen]))

    def example(self, sample: Sample, random: np.random.Generator) -> Example:
        sample = sample if self.needs_drafts else replace(sample, draft=None)
        return example(sample, self.size, self.garment_size, self.settings.augment, random)

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        return as_batch(self.example(self.samples[self.weighted(index, random)], random))

    def preview_examples(self) -> list[Example]:
        """The same at every checkpoint: up to four training samples, then up to two held out."""
        random, tests = np.random.default_rng(0), [sample for each in self.sets for sample in each.split(TEST)]
        groups = ((self.samples, 4), (tests, 2))
        return [
            self.example(group[at], random) for group, most in groups for at in random.permutation(len(group))[:most]
        ]
