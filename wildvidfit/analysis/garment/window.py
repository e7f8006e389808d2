"""Square windows on a photo, as the garment head sees them."""

from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.models.garment_head import VIEW

TIGHT = 1.14  # a close window's side, over the garment's longer side


def shrunk(image: Pixels, longest: float) -> Pixels:
    """The image, no larger than `longest` on either side."""
    scale = longest / max(image.shape[:2])
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image


def rim_colour(image: Pixels) -> list[float]:
    return np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), 0).tolist()


@dataclass(frozen=True)
class Window:
    x: float  # of the centre
    y: float
    side: float

    @classmethod
    def whole(cls, image: Pixels) -> "Window":
        height, width = image.shape[:2]
        return cls((width - 1) / 2, (height - 1) / 2, max(height, width))

    @classmethod
    def around(cls, mask: Mask) -> "Window":
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(left + (width - 1) / 2, top + (height - 1) / 2, TIGHT * max(width, height))

    def matrix(self, size: int = VIEW) -> Floats:
        """The 2x3 map from the photo to a view of `size` pixels."""
        scale, middle = size / self.side, (size - 1) / 2
        return np.array([[scale, 0, middle - scale * self.x], [0, scale, middle - scale * self.y]])

    def view(self, image: Pixels, outside: float | list[float], size: int = VIEW) -> Pixels:
        """What the window shows. It is sampled at the photo's own density and then averaged, so it does not alias."""
        dense = size * int(np.ceil(self.side / size))
        sampled = cv2.warpAffine(image, self.matrix(dense), (dense, dense), borderValue=outside)
        return cv2.resize(sampled, (size, size), interpolation=cv2.INTER_AREA)

    def spread(self, view: Floats, shape: tuple[int, ...], outside: float) -> Floats:
        """A map of the window, laid back on a photo of that shape."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(view, self.matrix(len(view)), shape[1::-1], flags=flags, borderValue=outside)

    def to_view(self, points: Floats) -> Floats:
        return (points - (self.x, self.y)) * VIEW / self.side + (VIEW - 1) / 2

    def to_photo(self, points: Floats) -> Floats:
        return (points - (VIEW - 1) / 2) * self.side / VIEW + (self.x, self.y)
