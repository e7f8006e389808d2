"""Garments that someone wears: street photos, with landmarks model-labelled from their pose and part labels."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.analysis.garment.window import Window
from wildvidfit.arrays import Floats, Labels, Mask
from wildvidfit.data.garments.example import Example, no_points, region_of
from wildvidfit.models.garment_head import LOWER_HEM, Region

CLASSES = {
    Kind.TOP: (5, 6, 22, 26, 38, 48, 49, 51, 54, 55),
    Kind.JACKET: (4, 10, 11, 13, 24),
    Kind.DRESS: (14,),
    Kind.TROUSERS: (25, 27, 31),
    Kind.SHORTS: (40,),
    Kind.SKIRT: (42,),
}
SKIN, HAIR, ONE_PIECES, ON_THE_CLOTH = 41, 19, (35, 46), (3, 29, 52)
# BlazePose's rows, as (photo's left, photo's right) for someone who faces the camera.
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([row + 1, row] for row in (11, 13, 15, 23, 25, 27))
OUTWARDS = np.array([[-1.0, 0], [1, 0]])
DOWN = np.array([0, 1.0])


def _nearest(mask: Mask, points: Floats) -> Floats:
    pixels = np.argwhere(mask[::2, ::2])[:, ::-1] * 2
    return pixels[np.linalg.norm(pixels - points[:, None], axis=2).argmin(1)]


def _covered(mask: Mask, joints: Floats) -> tuple[Floats, Mask]:
    """Points along a chain of joints, and which of them the mask covers."""
    path = np.vstack([np.linspace(start, end, 30) for start, end in pairwise(joints)])
    x, y = path.round().astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
    return path, mask[y, x]


def _ends(mask: Mask, joints: Floats, width: float) -> Floats | None:
    """The left and right corners where cloth ends along a limb; None if the limb is bare."""
    path, covered = _covered(mask, joints)
    count = int(np.cumsum(covered - 0.5).argmax())
    if count < 5:
        return None
    along = path[count] - path[count - 4]
    across = np.array([along[1], -along[0]]) / (np.linalg.norm(along) + 1e-6) * width / 2
    return _nearest(mask, path[count] + np.array([-across, across]))


def _corners(mask: Mask, centre: Floats, half: float, downwards: float) -> Floats:
    pixels = np.argwhere(mask[::2, ::2])[:, ::-1] * 2
    pixels = pixels[abs(pixels[:, 0] - centre[0]) <= max(half, abs(pixels[:, 0] - centre[0]).min())]
    return pixels[(pixels @ (0.6 * OUTWARDS + downwards * DOWN).T).argmax(0)]


def _points(regions: Labels, kinds: list[Kind], joints: Floats) -> Floats:
    points, shoulders, hips = no_points(), joints[SHOULDERS], joints[HIPS]
    span, torso = shoulders[1, 0] - shoulders[0, 0], np.linalg.norm(hips.mean(0) - shoulders.mean(0))
    if span < 0.45 * torso:  # seen from the side or from behind
        return points
    for kind in kinds:
        mask = regions == region_of(kind)
        if region_of(kind) is Region.UPPER:
            points[Landmark.NECK] = _nearest(mask, shoulders.mean(0) + span * (0.22 * OUTWARDS - 0.27 * DOWN))
            points[Landmark.SHOULDER] = _nearest(mask, shoulders + span * (0.07 * OUTWARDS - 0.1 * DOWN))
            points[Landmark.ARMPIT] = _nearest(mask, shoulders + span * (0.4 * DOWN - 0.06 * OUTWARDS))
            points[Landmark.HEM] = _corners(mask, hips.mean(0), span * (1.2 if kind is Kind.DRESS else 0.6), 1)
            path, covered = _covered(mask, np.array([shoulders.mean(0) - 0.15 * span * DOWN, hips.mean(0)]))
            points[Landmark.NECKLINE] = path[covered.argmax()] if covered.any() else np.nan
            for side, arm in enumerate(joints[[SHOULDERS, ELBOWS, WRISTS]].swapaxes(0, 1)):
                cuff = _ends(mask, arm, 0.28 * span)
                armhole = points[[Landmark.SHOULDER, Landmark.ARMPIT], side]
                points[[Landmark.CUFF_OUTER, Landmark.CUFF_INNER], side] = (
                    armhole if cuff is None else cuff[[side, 1 - side]]
                )
            continue
        points[Landmark.WAIST] = _corners(mask, hips.mean(0), span, -1)
        if kind is Kind.SKIRT:
            points[LOWER_HEM] = _corners(mask, hips.mean(0), 2 * span, 1)
            continue
        points[Landmark.CROTCH] = _nearest(mask, hips.mean(0, keepdims=True) + 0.22 * torso * DOWN)
        for side, leg in enumerate(joints[[HIPS, KNEES, ANKLES]].swapaxes(0, 1)):
            if (hem := _ends(mask, leg, span * (0.5 if kind is Kind.SHORTS else 0.3))) is not None:
                points[[LOWER_HEM, Landmark.HEM_INNER], side] = hem[[side, 1 - side]]
    return points


def read_worn(photo: Path, pose: Floats, random: np.random.Generator) -> Example | None:
    """A street photo as an example; None if its clothes are of no kind that we know."""
    with Image.open(photo) as image, Image.open(photo.with_suffix(".png")) as parts:
        pixels, labels = np.array(image.convert("RGB")), np.array(parts)
    counts, table = np.bincount(labels.ravel(), minlength=256), np.zeros(256, np.uint8)
    areas = {kind: counts[list(classes)].sum() for kind, classes in CLASSES.items()}
    for kind, classes in CLASSES.items():
        table[list(classes)] = region_of(kind)
    table[[SKIN, HAIR]] = Region.PERSON
    ranked = sorted((kind for kind in Kind if areas[kind] > 3000), key=lambda kind: areas[kind])
    kinds = list({region_of(kind): kind for kind in ranked}.values())
    if not kinds or counts[list(ONE_PIECES)].any():
        return None
    regions = table[labels]
    closed = cv2.morphologyEx((regions == Region.UPPER).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((25, 25)))
    regions[np.isin(labels, ON_THE_CLOTH) & (closed > 0)] = Region.UPPER
    example = Example(pixels, regions, tuple(kinds), _points(regions, kinds, pose[:, :2] * labels.shape[::-1]))
    return in_studio(example, labels > 0, random) if random.random() < 0.5 else example


def in_studio(example: Example, figure: Mask, random: np.random.Generator) -> Example:
    """The figure before a plain pale wall, as in a shop's photo."""
    alpha = cv2.GaussianBlur(cv2.erode(figure.astype(np.float32), np.ones((3, 3))), None, 0.8)
    wall = np.full_like(example.image, (random.uniform(205, 255) + random.normal(0, 3, 3)).clip(0, 255))
    return replace(example, image=cv2.blendLinear(wall, example.image, 1 - alpha, alpha))


def skin_only(example: Example, random: np.random.Generator) -> Example:
    """The person's skin and hair with nothing else, or a close-up of them."""
    person = example.regions == Region.PERSON
    bare = in_studio(Example(example.image, example.regions * person), person, random)
    room = cv2.distanceTransform(person.astype(np.uint8), cv2.DIST_L2, 3)
    y, x = np.unravel_index(room.argmax(), room.shape)
    return bare.seen_through(Window(float(x), float(y), (room.max() + 4) * np.exp(random.uniform(0.4, 2.8))))
