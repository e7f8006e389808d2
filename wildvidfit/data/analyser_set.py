"""The analyser's training set: a fixed, seeded mix of real photos, the mannequin and empty scenes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from wildvidfit.arrays import Pixels
from wildvidfit.data.accessories import accessorised
from wildvidfit.data.coco import coco_figures
from wildvidfit.data.figure import Figure
from wildvidfit.data.lookalikes import in_dark_clothes, with_artwork, with_thing_in_hand
from wildvidfit.data.mannequin.album import new_photograph
from wildvidfit.data.scenes import Scene, Size, backdrop, compose, filmed, mirrored, restyled
from wildvidfit.data.street import street_figure
from wildvidfit.errors import WildVidFitError

# Where each twenty scenes in a row come from.
MIX = ["street"] * 11 + ["mannequin"] * 5 + ["clip"] * 2 + ["coco", "empty"]


def _photos(folder: Path) -> list[Path]:
    if not (photos := sorted(folder.rglob("*.jpg"))):
        raise WildVidFitError(
            f"{folder}: no photos here. checkpoints/analyser.md lists the data that this recipe needs."
        )
    return photos


class AnalyserSet:
    def __init__(
        self, folder: Path, seed: int, mannequin: Callable[[np.random.Generator], Figure] = new_photograph
    ) -> None:
        self.folder, self.seed, self._mannequin = folder, seed, mannequin
        self.street, self.backgrounds, self.garments = (
            _photos(folder / name) for name in ("street/train", "poses/backgrounds", "flatlay")
        )
        self.from_clips: list[Figure] = []  # until an analyser has labelled some, the mannequin takes their turns
        labels = [photo.with_suffix(".png") for photo in self.street]
        for file in (*labels, folder / "street/pose.npz", folder / "poses/keypoints.json"):
            if not file.is_file():
                raise WildVidFitError(f"{file}: this label file is missing.")

    @cached_property
    def _coco(self) -> list[Figure]:
        return coco_figures(self.folder / "poses")

    def _picture(self, random: np.random.Generator, garment_share: float) -> Pixels:
        photos = self.garments if random.random() < garment_share else self.backgrounds
        return np.array(Image.open(photos[random.integers(len(photos))]).convert("RGB"))

    def _figure(self, origin: str, number: int, random: np.random.Generator) -> Figure:
        if origin == "clip" and self.from_clips:
            figure = self.from_clips[random.integers(len(self.from_clips))]
        elif origin in ("mannequin", "clip"):
            figure = self._mannequin(random)
        elif origin == "coco":
            figure = self._coco[number % len(self._coco)]
        else:
            figure = street_figure(self.street[number % len(self.street)])
        picture = self._picture(random, 0.3)
        figure = in_dark_clothes(figure, random) if random.random() < 0.12 else restyled(figure, picture, random)
        if random.random() < 0.3:
            figure = with_artwork(figure, random)
        if random.random() < 0.08 and origin != "coco":
            figure = with_thing_in_hand(figure, picture, random)
        figure = accessorised(figure, random)
        return mirrored(figure) if random.random() < 0.5 else figure

    def scenes(self, index: int, *sizes: Size) -> list[Scene]:
        """A scene of each size. They share their people, who take longer to dress than to frame."""
        random = np.random.default_rng([self.seed, index])
        turn, place = divmod(index, len(MIX))
        origin = MIX[place]
        picture = self._picture(random, 0.4 if origin == "empty" else 0)
        backgrounds = [backdrop(picture, random, size) for size in sizes]
        if origin == "empty":
            return [Scene(filmed(each, random), np.zeros(each.shape[:2], np.uint8), []) for each in backgrounds]
        figure = self._figure(origin, turn * MIX.count(origin) + place, random)
        company = random.choice(3, p=[0.8, 0.16, 0.04]) * (origin != "coco")
        others = [self._figure("street", int(random.integers(len(self.street))), random) for _ in range(company)]
        return [compose(figure, others, each, random, 130 if origin == "clip" else 102) for each in backgrounds]
