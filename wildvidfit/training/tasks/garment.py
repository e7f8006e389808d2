"""Trains the garment cutter's head on cached backbone features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from wildvidfit.arrays import Pixels
from wildvidfit.data.garments.example import Example, region_of
from wildvidfit.data.garments.mixture import Mixture, Source
from wildvidfit.data.garments.teacher import Teacher
from wildvidfit.models.backbone import PATCH, SMALL, shared_backbone
from wildvidfit.models.garment_head import COMPONENTS, HEAT_STRIDE, KINDS, VIEW, GarmentHead, Region, heat_cells
from wildvidfit.models.heads import save_head
from wildvidfit.settings import require
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.task import Batch, Task, TrainSettings

UNKNOWN = -100  # what cross-entropy ignores


@dataclass
class GarmentSettings(TrainSettings):
    # Examples from each source; each takes 0.33 MB of cache.
    drawn: int = 3600
    flat: int = 900
    pasted: int = 1200
    worn: int = 1100
    empty: int = 300
    patterns: int = 4000  # drawn for each folder of home photos, to lend them landmarks
    teacher: str = "facebook/sam2.1-hiera-tiny"  # a SAM 2 model, as a hub id or a folder: it outlines the home photos


def _regions_loss(logits: Tensor, regions: Tensor) -> Tensor:
    """Cross-entropy against each cell's share of each region, with most weight near edges."""
    shares = functional.avg_pool2d(torch.stack([regions == region for region in Region], 1).float(), 2)
    around = functional.avg_pool2d(functional.avg_pool2d(shares, 2), 3, 1, 1, count_include_pad=False)
    edges = functional.interpolate((around.amax(1, keepdim=True) < 0.99).float(), scale_factor=2)
    return -((1 + 2 * edges) * shares * logits.log_softmax(1)).sum(1).mean()


def _kinds_loss(logits: Tensor, regions: Tensor, kinds: Tensor) -> Tensor:
    patches = regions[:, PATCH // 2 :: PATCH, PATCH // 2 :: PATCH].long()
    targets = kinds.gather(1, patches.flatten(1)).view(patches.shape)
    misses = functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=0.05)
    return misses / (1 + (targets != UNKNOWN).sum())


def _collar_loss(logits: Tensor, collars: Tensor) -> Tensor:
    """A folder's name is wrong for a few of its photos, so no answer need be certain."""
    known = collars.isfinite()
    misses = functional.binary_cross_entropy_with_logits(logits[known], 0.03 + 0.94 * collars[known], reduction="sum")
    return misses / (1 + known.sum())


def _points_loss(heat: Tensor, points: Tensor, trust: Tensor) -> Tensor:
    known = points.isfinite().all(-1)
    heat, points, trust = heat[known], points[known], trust[:, None, None].expand(known.shape)[known]
    cells = heat_cells().to(heat.device)
    wanted = (-(cells - points[:, None]).square().sum(-1) / (2 * (0.7 * HEAT_STRIDE) ** 2)).softmax(-1)
    misses = functional.kl_div(heat.log_softmax(-1), wanted, reduction="none").sum(-1)
    return (trust * misses).sum() / (trust.sum() + 1)


class GarmentTask(Task):
    Settings = GarmentSettings

    def __init__(self, settings: GarmentSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        for key in (*Source, "patterns"):
            require(key, getattr(settings, key) >= 1, "1 or more")
        self.mixture = Mixture(
            data[0], self._features, lambda: Teacher(settings.teacher, self.device), settings.patterns
        )
        self.places = [(source, index) for source in Source for index in range(getattr(settings, source))]
        marks = [settings.seed, settings.patterns, settings.teacher, self.places, file_marks(*self.mixture.files)]
        self.components = TensorCache(work, "garment-components", marks, 1)
        self.cache = TensorCache(work, "garment", marks, len(self))

    def _features(self, image: Pixels) -> Tensor:
        return shared_backbone(self.device, SMALL)(torch.from_numpy(image)[None])[0].cpu()

    def _example(self, source: Source, index: int) -> Example:
        random = np.random.default_rng([self.settings.seed, list(Source).index(source), index])
        return self.mixture.example(source, index, random)

    @torch.autocast("cpu", enabled=False)
    def _components(self) -> Batch:
        """The features' mean and main directions, scaled halfway to white so that faint ones still count."""
        images = (self._example(*place).image for place in self.places[:: len(self) // 200 + 1])
        patches = torch.cat([self._features(image).flatten(1).T for image in images]).float()
        variances, directions = torch.linalg.eigh(patches.T.cov())
        basis = directions[:, -COMPONENTS:] / (variances[-COMPONENTS:] * variances[-COMPONENTS:].mean()) ** 0.25
        return {"mean": patches.mean(0), "basis": basis}

    @torch.autocast("cpu", enabled=False)
    def _labelled(self, head: GarmentHead, source: Source, index: int) -> Batch:
        example, kinds = self._example(source, index), torch.full([len(Region)], UNKNOWN)
        for kind in example.kinds:
            kinds[region_of(kind)] = KINDS.index(kind)
        return {
            "components": head.compress(self._features(example.image)[None])[0].permute(1, 2, 0),
            "image": torch.from_numpy(example.image),
            "regions": torch.from_numpy(example.regions),
            "kinds": kinds,
            "collar": torch.tensor(float(example.collar)),
            "points": torch.tensor(example.points, dtype=torch.float32),
            "trust": torch.tensor(1.0 if source is Source.DRAWN else 0.5),  # the others' points are model-labelled
        }

    def build(self) -> nn.Module:
        head = GarmentHead()
        self.components.fill(self, lambda _: default_collate([self._components()]))
        head.load_state_dict(self.components[0], strict=False)
        self.cache.fill(self, lambda rows: default_collate([self._labelled(head, *self.places[row]) for row in rows]))
        return head.to(memory_format=torch.channels_last)

    def __len__(self) -> int:
        return len(self.places)

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        sample = self.cache[index]
        if random.random() < 0.5:
            return sample
        # Mirrored features are not quite a mirrored photo's, but are near enough to double the data.
        points = sample["points"].flip(1) * torch.tensor([-1, 1]) + torch.tensor([VIEW - 1, 0])
        return sample | {name: sample[name].flip(1) for name in ("components", "image", "regions")} | {"points": points}

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        logits = model(batch["components"].permute(0, 3, 1, 2), batch["image"])
        return (
            5 * _regions_loss(logits.regions, batch["regions"])
            + 0.4 * _kinds_loss(logits.kinds, batch["regions"], batch["kinds"])
            + 0.4 * _collar_loss(logits.collar, batch["collar"])
            + _points_loss(logits.heat, batch["points"], batch["trust"])
        )

    def export(self, model: nn.Module, folder: Path) -> None:
        save_head(model, folder / "garment.safetensors")


TASK = GarmentTask
