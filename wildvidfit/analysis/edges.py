"""From the analyser's coarse chances to labels whose edges are the picture's."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.geometry import transformed, warped
from wildvidfit.arrays import Floats, Labels, Pixels

COLOUR_SAY = 2.5  # the most that colour can shift the log odds
REACH = (7, 7)  # cells over which a part's local colour is gathered


def _pooled(chances: Floats) -> Floats:
    """Doubt about which garment a pixel shows is no doubt that it shows one: the likeliest gets the others' share."""
    clothes = chances[..., CLOTHES[0] : CLOTHES[-1] + 1]
    sharpened = np.square(np.square(clothes)) + 1e-12
    pooled = chances.copy()
    pooled[..., CLOTHES[0] : CLOTHES[-1] + 1] = sharpened * (clothes.sum(-1) / sharpened.sum(-1))[..., None]
    return pooled


def sharp_labels(chances: Floats, colours: Floats, to_image: Floats, image: Pixels) -> Labels:
    """A doubtful pixel goes to the part whose colour, close by, is like its own."""
    size, chances = (image.shape[1], image.shape[0]), _pooled(chances)
    present = np.union1d([Part.BACKGROUND], np.flatnonzero(chances.reshape(-1, len(Part)).max(0) > 0.25))
    chances = np.ascontiguousarray(chances[..., present])
    labels = cv2.warpAffine(present[chances.argmax(-1)].astype(np.uint8), to_image, size, flags=cv2.INTER_NEAREST)
    doubt = cv2.dilate((chances.max(-1) < 0.96).astype(np.uint8), np.ones((2, 2))) * np.uint8(255)
    rows, columns = np.nonzero(warped(doubt, to_image, size, fill=0) > 0)
    if not len(rows) or len(present) == 1:
        return labels
    places = transformed(np.c_[columns, rows], cv2.invertAffineTransform(to_image))
    prior = _sampled(chances, places)
    pair = np.argpartition(prior, -2, axis=1)[:, -2:]
    terms = np.dstack([colours, np.square(colours).sum(-1), np.ones_like(colours[..., 0])])
    sums = np.stack([cv2.blur(terms * chance[..., None] ** 3, REACH) for chance in np.moveaxis(chances, -1, 0)], 2)
    x, y = np.clip(places.round(), 0, np.subtract(chances.shape[1::-1], 1)).astype(int).T
    local = sums[y[:, None], x[:, None], pair]
    local = local[..., :4] / (local[..., 4:] + 1e-9)
    variance = np.maximum(local[..., 3] - np.square(local[..., :3]).sum(-1), 0) / 3 + 60
    distance = np.square(image[rows, columns][:, None] - local[..., :3]).sum(-1)
    fit = -2.5 * np.log1p(distance / (4 * variance)) - 0.75 * np.log(variance)
    odds = np.diff(np.log(np.take_along_axis(prior, pair, 1) + 1e-4))[:, 0]
    second = odds + np.clip(np.diff(fit)[:, 0], -COLOUR_SAY, COLOUR_SAY) > 0
    labels[rows, columns] = present[np.where(second, pair[:, 1], pair[:, 0])]
    return cv2.medianBlur(labels, 3)


def _sampled(field: Floats, places: Floats) -> Floats:
    """Bilinear samples. OpenCV wants them as a picture of modest sides."""
    grid = np.resize(places, (len(places) // 256 + 1, 256, 2))
    return cv2.remap(field, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(-1, field.shape[2])[
        : len(places)
    ]
