"""A garment's back, guessed from its front: the fabric without the print."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.fabric import Piece, continued
from wildvidfit.engines.drape.fields import blurred, grown, spread

SIZE = (96, 128)
ALIKE = 20  # a distance between `_colours`
NARROWEST_BLOCK = 17  # rows; finer bands are stripes


def _colours(image: Pixels) -> Floats:
    return cv2.cvtColor(image, cv2.COLOR_RGB2LAB) * np.array([0.6, 1.3, 1.3], np.float32)


def _sides(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[:, 2:9], image[:, -9:-2]], 1)


def _foreign(colours: Floats) -> Mask:
    """Colours that the border lacks. An all-over pattern has a few of them everywhere, and those do not count."""
    border = np.vstack([_sides(colours)[::3, ::2].reshape(-1, 3), colours[-14:-2:3, ::4].reshape(-1, 3)])
    pixels = colours.reshape(-1, 3)
    gaps = np.square(pixels).sum(1)[:, None] - 2 * pixels @ border.T + np.square(border).sum(1)
    return blurred(((gaps < 14**2).mean(1) < 0.02).reshape(colours.shape[:2]), 3) > 0.35


def _blocks(image: Pixels) -> Pixels:
    """The fabric's colour in each row, one pixel wide. A block of another colour reaches both sides."""
    usual = np.median(_sides(image), (0, 1), keepdims=True).astype(np.uint8)
    left, right = (np.median(side, 1, keepdims=True).astype(np.uint8) for side in np.split(_sides(image), 2, 1))
    apart, unusual = (
        np.linalg.norm(_colours(left) - _colours(other), axis=2, keepdims=True) > ALIKE for other in (right, usual)
    )
    rows = continued(np.where(unusual, left, usual), ~apart[..., 0])
    return median_filter(rows, (NARROWEST_BLOCK, 1, 1), mode="mirror")


def without_print(front: Piece) -> Piece:
    """Stripes, checks and blocks of colour run round the body, so they stay."""
    small, size = cv2.resize(front.image, SIZE, interpolation=cv2.INTER_AREA), front.image.shape[1::-1]
    blocks, colours = _blocks(small), _colours(small)
    printed = np.linalg.norm(colours - _colours(blocks), axis=2) > ALIKE
    if is_plain := _sides(printed).mean() < 0.25:
        printed[:, :4] = printed[:, -4:] = False
    else:
        printed = _foreign(colours)
    printed = ~grown(~grown(printed, 9), 5)
    if not 0 < printed.mean() < (0.9 if is_plain else 0.3):  # more than that is the pattern itself
        return front
    known = cv2.resize(printed.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
    if not is_plain:
        return Piece(continued(front.image, known))
    ground = cv2.resize(blocks, size).astype(np.float32)
    return Piece(np.clip(ground + spread(front.image - ground, known), 0, 255).astype(np.uint8))
