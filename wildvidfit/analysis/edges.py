"""From the analyser's coarse chances to labels whose edges are the picture's."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.geometry import chained, transformed
from wildvidfit.arrays import Floats, Labels, Pixels

COLOUR_SAY = 2.0  # the most that colour can shift the log odds
REACH = (7, 7)  # cells over which a part's local colour is gathered


def _pooled(chances: Floats) -> Floats:
    """Doubt about which garment a pixel shows is no doubt that it shows one: the likeliest gets the others' share."""
    clothes = chances[..., CLOTHES[0] : CLOTHES[-1] + 1]
    sharpened = np.square(np.square(clothes)) + 1e-12
    pooled = chances.copy()
    pooled[..., CLOTHES[0] : CLOTHES[-1] + 1] = sharpened * (clothes.sum(-1) / sharpened.sum(-1))[..., None]
    return pooled


def _local_colours(chances: Floats, colours: Floats) -> Floats:
    """For each cell and part: the mean colour of that part close by, and its variance."""
    terms = cv2.merge(
        [*cv2.split(colours), cv2.transform(np.square(colours), np.ones((1, 3))), np.ones_like(colours[..., 0])]
    )
    sums = np.stack([cv2.blur(terms * chance[..., None] ** 3, REACH) for chance in cv2.split(chances)], 2)
    return sums.reshape(-1, 5)


def sharp_labels(chances: Floats, colours: Floats, to_image: Floats, image: Pixels) -> Labels:
    """A doubtful pixel goes to whichever of its cell's two likeliest parts has, close by, a colour like its own."""
    size, chances = (image.shape[1], image.shape[0]), _pooled(chances)
    present = np.union1d([Part.BACKGROUND, Part.TOP], np.unique(chances.argmax(-1))).astype(np.uint8)
    chances = np.ascontiguousarray(chances[..., present])
    likeliest = cv2.blur(chances, (2, 2), anchor=(0, 0)).reshape(-1, len(present))
    cells = np.arange(len(likeliest))
    first = likeliest.argmax(1)
    doubtful, likeliest[cells, first] = likeliest[cells, first] < 0.95, -1
    second = likeliest.argmax(1)
    # Here a cell is the square between four of the analyser's, so that it holds all that a pixel is interpolated from.
    to_corners = chained(np.c_[np.eye(2), [0.5, 0.5]], to_image)
    numbers = cells.reshape(chances.shape[:2]).astype(np.float32)
    cell_of = cv2.warpAffine(
        numbers, to_corners, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    ).astype(np.int32)
    labels = present[first].take(cell_of)
    pixels = np.flatnonzero(doubtful.take(cell_of))
    cell = cell_of.take(pixels)
    places = transformed(np.c_[pixels % size[0], pixels // size[0]], cv2.invertAffineTransform(to_image))
    priors, seen, sums = (
        _sampled(chances, places),
        image.reshape(-1, 3).take(pixels, 0),
        _local_colours(chances, colours),
    )

    def evidence(choice: np.ndarray) -> tuple[Floats, Floats]:
        local = sums.take(cells * len(present) + choice, 0)
        local = local[:, :4] / (local[:, 4:] + 1e-9)
        variance = (np.maximum(local[:, 3] - np.einsum("ij,ij->i", local[:, :3], local[:, :3]), 0) / 3 + 60).take(cell)
        off = seen - local.take(cell, 0)[:, :3]
        fit = -2.5 * np.log1p(np.einsum("ij,ij->i", off, off) / (4 * variance)) - 0.4 * np.log(variance)
        return np.log(priors.take(np.arange(len(cell)) * len(present) + choice.take(cell)) + 1e-4), fit

    prior, fit = np.subtract(evidence(second), evidence(first))
    changed = prior + np.clip(fit, -COLOUR_SAY, COLOUR_SAY) > 0
    labels.put(pixels[changed], present[second[cell[changed]]])
    return cv2.medianBlur(labels, 5 if to_image[0, 0] > 4.5 else 3)


def _sampled(field: Floats, places: Floats) -> Floats:
    """Bilinear samples. OpenCV wants them as a picture of modest sides."""
    grid = np.resize(places, (len(places) // 256 + 1, 256, 2))
    return cv2.remap(field, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(-1, field.shape[2])[
        : len(places)
    ]
