"""Training scenes for the analyser: figures, reframed, put among other people and filmed badly."""

from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, MIRRORED_JOINTS, Part, Pose, where
from wildvidfit.analysis.geometry import shift, transformed, warped, warped_labels
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.data.figure import Figure, shows_someone
from wildvidfit.data.lookalikes import clutter
from wildvidfit.data.mannequin.fabrics import noise, random_colour, random_fabric
from wildvidfit.models.analyser import PADDING

Size = tuple[int, int]
SIZE, TALL = (252, 308), (210, 462)  # as the tracker crops someone waist-up, and at full length


@dataclass(frozen=True)
class Scene:
    image: Pixels
    parts: Labels
    people: list[Pose]  # the one whom `parts` describes is first
    facing_trust: float = 0  # in that one's facing


def mirrored(figure: Figure) -> Figure:
    pose, width = figure.pose, figure.image.shape[1]
    joints = pose.joints[MIRRORED_JOINTS] * np.array([-1, 1], np.float32) + np.array([width - 1, 0], np.float32)
    flipped = Pose(joints, pose.confidence[MIRRORED_JOINTS], -pose.facing)
    return replace(figure, image=cv2.flip(figure.image, 1), parts=cv2.flip(figure.parts, 1), pose=flipped)


def restyled(figure: Figure, picture: Pixels, random: np.random.Generator) -> Figure:
    """The figure with its clothes in other fabrics, or with a piece of `picture` printed on its chest."""
    image = figure.image.copy()
    for part in CLOTHES:
        if random.random() < 0.25 and (cloth := figure.parts == part).any():
            fabric = cv2.resize(random_fabric(random), (max(cloth.shape),) * 2)[np.nonzero(cloth)]
            image[cloth] = np.clip(image[cloth] - image[cloth].mean(0) + fabric, 0, 255)
    if random.random() < 0.25:
        side = round(figure.pose.torso_length * random.uniform(0.3, 0.65)) + 2
        ink = np.dstack(
            [cv2.resize(picture, (side, side)), (noise(random, (5, 5), (side, side)) > -0.4) * np.uint8(255)]
        )
        ink = warped(ink, shift(*figure.pose.chest - side / 2), image.shape[1::-1], fill=0)
        inked = (ink[..., 3] > 127) & where(figure.parts, Part.TOP, Part.DRESS)
        image[inked] = ink[inked, :3]
    return replace(figure, image=image)


def backdrop(photo: Pixels, random: np.random.Generator, size: Size = SIZE) -> Pixels:
    """A piece of the photo, or a studio wall."""
    if random.random() < 0.25:
        wall = [255] * 3 if random.random() < 0.4 else random_colour(random)
        return np.clip(wall + noise(random, (3, 3), size)[..., None] * random.uniform(0, 12), 0, 255).astype(np.uint8)
    width, height = (np.array(size) * min(np.divide(photo.shape[1::-1], size)) * random.uniform(0.3, 1)).astype(int)
    top, left = random.integers(0, np.subtract(photo.shape[:2], (height, width)) + 1)
    return cv2.resize(photo[top : top + height, left : left + width, :], size, interpolation=cv2.INTER_AREA)


def _placement(figure: Figure, torso: float, chest: Floats, random: np.random.Generator) -> Floats:
    tilt = random.normal(0, 5 if random.random() < 0.8 else 18)
    matrix = cv2.getRotationMatrix2D((0, 0), tilt, torso / figure.pose.torso_length)
    matrix[0] *= random.uniform(0.9, 1.25)  # the photos are of slim people
    matrix[:, 2] = chest - transformed(figure.pose.chest, matrix)
    return matrix


def _paste(scene: Pixels, parts: Labels, figure: Figure, matrix: Floats, label: Part | None) -> None:
    present, size = shows_someone(figure.parts), parts.shape[::-1]
    alpha = warped(cv2.erode(present.astype(np.float32), np.ones((2, 2))), matrix, size, fill=0)
    scene[:] = cv2.blendLinear(warped(figure.image, matrix, size), scene, alpha, 1 - alpha)
    moved = warped_labels(figure.parts * present, matrix, size)
    parts[moved > 0] = moved[moved > 0] if label is None else label


def filmed(image: Pixels, random: np.random.Generator) -> Pixels:
    """The image as some camera might have given it."""
    levels = (np.arange(256)[:, None] / 255) ** random.lognormal(0, 0.2) * random.normal(
        random.uniform(0.7, 1.1), 0.04, 3
    )
    haze = random.uniform(0, 0.7) if random.random() < 0.08 else random.uniform(0, 0.08)
    image = cv2.LUT(image, np.clip(255 * (haze + (1 - haze) * levels), 0, 255).astype(np.uint8)[:, None])
    if random.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.3, 1.3), sigmaY=random.uniform(0.3, 1.3))
    image = cv2.add(image, random.standard_normal(image.shape, np.float32) * random.uniform(0, 4), dtype=cv2.CV_8U)
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 98))])[1], 1)


def compose(
    figure: Figure, others: list[Figure], background: Pixels, random: np.random.Generator, usual_torso: float
) -> Scene:
    """Mostly framed as the tracker crops a person; sometimes from afar, as a search of a whole frame sees one."""
    size = (background.shape[1], background.shape[0])
    if afar := random.random() < 0.14:
        torso, chest = random.uniform(20, 60), random.uniform((0.05, 0.15), (0.95, 0.75)) * size
    else:
        torso = float(np.clip(random.lognormal(np.log(usual_torso), 0.27), 60, 190))
        chest = np.array([random.normal(size[0] / 2, size[0] / 11), random.normal(0.93, 0.22) * torso + 14]).clip(
            10, 230
        )
        if random.random() < (0.85 if size == TALL else 0.15):  # down to the feet, which tell trousers from a skirt
            torso = random.uniform(95, 150) if size == TALL else random.uniform(75, 125)
            chest[1] = max(size[1] - random.uniform(2.3, 2.8) * torso, 10)
    matrix = _placement(figure, torso, chest, random)
    image, parts, people = background.copy(), np.zeros(size[::-1], np.uint8), [figure.pose.moved(matrix)]
    if figure.has_scenery and (random.random() < 0.8 or figure.facing_trust == 0):
        inside = warped_labels(np.ones_like(figure.parts), matrix, size) > 0
        image[inside], parts = warped(figure.image, matrix, size)[inside], warped_labels(figure.parts, matrix, size)
    if random.random() < 0.3:
        clutter(image, people[0], background, random)
    layers: list[tuple[Figure, Floats, Part | None]] = [(figure, matrix, None)]
    for other, side in zip(others, cycle(random.permutation([-1, 1]))):
        offset = np.array([side * random.uniform(0.55, 3 if afar else 1.4), random.normal(0, 0.15)]) * torso
        place = _placement(other, torso * random.uniform(0.7, 1.15), chest + offset, random)
        layers.insert(0 if random.random() < 0.65 else len(layers), (other, place, Part.OTHER_PERSON))
        people.append(other.pose.moved(place))
    for layer in layers:
        _paste(image, parts, *layer)
    image = filmed(image, random)
    if random.random() < 0.25:  # the frame ends across the person
        edges: list[Any] = [
            np.s_[round(chest[1] + torso * random.uniform(0.35, 1.3)) :],
            np.s_[: max(round(chest[1] - torso * 0.5), 0)],
        ]
        edges += [np.s_[:, round(chest[0] + torso * random.uniform(0.1, 0.9)) :]]
        edges += [np.s_[:, : max(round(chest[0] - torso * random.uniform(0.1, 0.9)), 0)]]
        edge = edges[random.choice(4, p=[0.5, 0.2, 0.15, 0.15])]
        image[edge], parts[edge] = PADDING, Part.BACKGROUND
    return Scene(image, parts, people, figure.facing_trust)
