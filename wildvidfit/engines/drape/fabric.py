"""Pieces of cloth, lifted from the garment photo and laid flat."""

from functools import lru_cache, partial

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.fields import blurred


def reflected(places: np.ndarray, span: float | Floats) -> Floats:
    """Places folded to and fro between 0 and `span`."""
    return span - abs(places % np.maximum(2 * span, 1e-3) - span)


def continued(image: Pixels, known: Mask) -> Pixels:
    """The picture with its weave mirrored outwards from the known pixels, so that no backdrop can show."""
    if known.all() or not known.any():
        return image
    here = np.indices(known.shape)
    nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
    # A ragged edge would scatter the rays to it, and shred the weave.
    rays = np.array([blurred(ray, len(known) / 80) for ray in nearest - here]).round().astype(int)
    mirror = np.clip(here + 2 * rays * ~known, 0, np.subtract(known.shape, 1)[:, None, None])
    return image[tuple(np.where(known[tuple(mirror)], mirror, nearest))]


def _tiled(image: Pixels, width: int, height: int) -> Pixels:
    """At that size, with its mirror images round it."""
    scaled = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(scaled, height, height, width, width, cv2.BORDER_REFLECT)


class Piece:
    """Cloth addressed by `across` (-1 to 1) and `along` (0 to 1). Beyond those it is mirrored once."""

    def __init__(self, image: Pixels) -> None:
        self.image = image
        self._scaled = lru_cache(4)(partial(_tiled, image))

    def __reduce__(self) -> tuple[type["Piece"], tuple[Pixels]]:
        return Piece, (self.image,)

    @classmethod
    def between(cls, image: Pixels, cloth: Mask, lefts: Floats, rights: Floats) -> "Piece":
        """The strip whose rows run from each left point to its right point."""
        width = max(round(np.linalg.norm(rights - lefts, axis=1).mean()), 8)
        shares = (np.arange(width) + 0.5)[:, None] / width
        places = (lefts[:, None] + shares * (rights - lefts)[:, None]).astype(np.float32)
        known = cv2.remap(cloth.view(np.uint8), places, None, cv2.INTER_NEAREST).view(bool)
        strip = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cls(continued(strip, known) if known.mean() > 0.1 else np.full_like(strip, np.median(image[cloth], 0)))

    def at(self, across: Floats, along: Floats, size: tuple[float, float]) -> Floats:
        """Colours at those places. `size` is the pixels that the piece spans on screen: finer detail would shimmer."""
        steps = np.ceil(4 * np.log2(np.maximum(size, 4)))
        width, height = np.minimum(2 ** (steps / 4), self.image.shape[1::-1]).astype(int).tolist()
        columns, rows = across * (width / 2) + (1.5 * width - 0.5), along * height + (height - 0.5)
        # OpenCV is slower past a picture's edge, and nothing so far out is shown.
        colours = cv2.remap(
            self._scaled(width, height), columns.clip(0, 3 * width - 2), rows.clip(0, 3 * height - 2), cv2.INTER_LINEAR
        )
        return colours.astype(np.float32)
