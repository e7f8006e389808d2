"""Photographs of mannequins, rendered once and kept on disk: reading one is twenty times as fast as rendering it."""

from pathlib import Path

import cv2
import numpy as np

from wildvidfit.analysis.body import Pose
from wildvidfit.data.figure import Figure
from wildvidfit.files import written_whole

VERSION = 1


def new_photograph(random: np.random.Generator) -> Figure:
    from wildvidfit.data.mannequin.person import random_mannequin, random_photograph  # needs the train extra

    return random_photograph(random_mannequin(random), random, pixels_per_metre=250, kicks=random.random() < 0.25)


class Album:
    """A photograph depends on its number alone, so runs can share an album."""

    def __init__(self, work: Path, count: int) -> None:
        self.files = [work / f"mannequins-{VERSION}" / f"{number}.npz" for number in range(count)]

    def missing(self) -> list[int]:
        return [number for number, file in enumerate(self.files) if not file.exists()]

    def render(self, number: int) -> None:
        figure = new_photograph(np.random.default_rng([VERSION, number]))
        image = cv2.imencode(".webp", figure.image[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, 80])[1]
        parts = cv2.imencode(".png", figure.parts, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1]
        self.files[number].parent.mkdir(exist_ok=True)
        with written_whole(self.files[number]) as draft, draft.open("wb") as file:
            np.savez_compressed(file, image=image, parts=parts, joints=figure.pose.joints, facing=figure.pose.facing)

    def pick(self, random: np.random.Generator) -> Figure:
        with np.load(self.files[random.integers(len(self.files))]) as stored:
            image, parts = cv2.imdecode(stored["image"], cv2.IMREAD_COLOR), stored["parts"]
            pose = Pose(stored["joints"], np.ones(len(stored["joints"]), np.float32), float(stored["facing"]))
        image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        return Figure(image, cv2.imdecode(parts, cv2.IMREAD_GRAYSCALE), pose, facing_trust=1, has_scenery=False)
