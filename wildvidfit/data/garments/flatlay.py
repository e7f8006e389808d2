"""Rough outlines and model-labelled landmarks for home photos of garments, which come with only their kind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from wildvidfit.analysis.garment.edges import largest_pieces
from wildvidfit.analysis.garment.landmarks import snap_to_outline
from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.analysis.garment.window import shrunk
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.data.garments.example import Example, region_of
from wildvidfit.data.garments.patterns import Piece, laid_out, random_pattern

# A folder's kind, and the range of its sleeves' length where the name tells it.
FOLDERS: dict[str, tuple[Kind, tuple[float, float] | None]] = {
    "t-shirt": (Kind.TOP, (0.5, 1.3)),
    "longsleeve": (Kind.TOP, (2.1, 3.5)),
    "shirt": (Kind.TOP, None),
    "outwear": (Kind.JACKET, None),
    "dress": (Kind.DRESS, None),
    "pants": (Kind.TROUSERS, None),
    "shorts": (Kind.SHORTS, None),
    "skirt": (Kind.SKIRT, None),
}
COLLARS = {"t-shirt": 0, "longsleeve": 0, "dress": 0, "shirt": 1, "outwear": 1}  # true of most photos in each
SILHOUETTE = 48


def read_photo(path: Path, longest: int) -> Pixels:
    with Image.open(path) as image:
        return shrunk(np.array(image.convert("RGB")), longest)


def _probed(features: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Each patch's share of garment, by one linear fit to the `shares` of all the photos."""
    patches = torch.nn.functional.pad(features.permute(0, 2, 3, 1).float(), (0, 1), value=1)
    known = patches.flatten(0, 2)
    ridge = torch.eye(known.shape[1]) * len(known) / 100
    return patches @ torch.linalg.solve(known.T @ known + ridge, known.T @ (shares.flatten() - 0.5)) + 0.5


def _clusters(features: torch.Tensor) -> torch.Tensor:
    """Each photo's patches in two clusters, grown from its middle and its corners: photos x rows x columns."""
    count, _, rows, columns = features.shape
    patches = torch.nn.functional.normalize(features.flatten(2).float(), dim=1)
    groups = torch.zeros(count, 2, rows, columns)
    groups[:, 0, rows // 3 : rows * 2 // 3, columns // 3 : columns * 2 // 3] = 1
    groups[:, 1, :: rows - 1, :: columns - 1] = 1
    for _ in range(4):
        centres = torch.nn.functional.normalize(groups.flatten(2) @ patches.mT, dim=2)
        groups = (20 * centres @ patches).softmax(1).view(groups.shape)
    return _probed(features, groups[:, 0])


def rough_masks(images: Sequence[Pixels], features: torch.Tensor) -> Iterator[Mask]:
    for image, shares in zip(images, _clusters(features).numpy(), strict=True):
        yield largest_pieces(cv2.resize(shares, image.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0.6)


def _silhouette(mask: Mask) -> tuple[Floats, Floats, Floats]:
    """The mask stretched to fill a small square, with the corner and size of its box."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    box = mask[top : top + height, left : left + width].astype(np.float32)
    square = cv2.resize(box, (SILHOUETTE, SILHOUETTE), interpolation=cv2.INTER_AREA)
    return square.ravel(), np.array([left, top]), np.array([width, height])


def _drawn_shapes(folder: str, count: int) -> Iterator[tuple[Floats, float, Floats]]:
    """Random patterns' silhouettes, with each one's log aspect and its landmarks as fractions of its box."""
    (kind, sleeves), random = FOLDERS[folder], np.random.default_rng(0)
    for _ in range(count):
        pattern = laid_out(random_pattern(kind, random, sleeves and random.uniform(*sleeves)), random, 128, 0.8)
        mask = np.zeros((128, 128), np.uint8)
        for piece, path in pattern.pieces:
            if piece is not Piece.SEAM:
                cv2.fillPoly(mask, [path.round().astype(np.int32)], 1)
        square, corner, size = _silhouette(mask)
        yield square, np.log(size[0] / size[1]), (pattern.points - corner) / size


def with_landmarks(folder: str, photos: Sequence[tuple[Pixels, Mask]], patterns: int) -> Iterator[Example]:
    """The photos of one folder, with the landmarks on which the most alike of many drawn patterns agree."""
    kind = FOLDERS[folder][0]
    squares, aspects, points = map(np.array, zip(*_drawn_shapes(folder, patterns), strict=True))
    areas = (squares**2).sum(1)
    for image, mask in photos:
        example = Example(
            image, mask.astype(np.uint8) * np.uint8(region_of(kind)), (kind,), collar=COLLARS.get(folder, np.nan)
        )
        square, corner, size = _silhouette(mask)
        misfit = (areas - 2 * squares @ square + square @ square) / square.sum()
        misfit += 0.25 * (aspects - np.log(size[0] / size[1])) ** 2
        best = misfit.argsort()[:6]
        if misfit[best].mean() < 0.115:
            votes = points[best] * size + corner
            found = np.median(votes, 0)
            found[np.linalg.norm(votes - found, axis=-1).mean(0) > 0.05 * size.max()] = np.nan
            found[Landmark.NECKLINE] = np.nan  # an outline does not show it
            example = replace(example, points=snap_to_outline(found, mask, reach=0.05))
        yield example
