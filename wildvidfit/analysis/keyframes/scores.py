"""What a frame's labels and pixels say of its worth as a keyframe (A5 to A9)."""

from collections.abc import Collection

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import convex_hull
from wildvidfit.arrays import Labels, Mask, Pixels

EDGE = 50  # T, the Sobel strength at which a pixel is an edge
_WORN = {
    Category.UPPER: (Part.TOP, Part.DRESS),
    Category.LOWER: (Part.TROUSERS, Part.SKIRT),
    Category.DRESS: (Part.TOP, Part.DRESS, Part.SKIRT),
}
_IN_FRONT = (Part.HAIR, Part.HANDS, Part.ARMS, Part.CARRIED, Part.OTHER_PERSON)


def garment_region(parts: Labels, categories: Collection[Category]) -> Mask:
    return where(parts, *(part for category in categories for part in _WORN[category]))


def occlusion(parts: Labels, garment: Mask) -> float:
    """The share of the garment that is hidden: what lies in front of it, within its hull."""
    if not garment.any():
        return 1.0
    hidden = np.count_nonzero(convex_hull(garment) & where(parts, *_IN_FRONT))
    return float(hidden / (hidden + np.count_nonzero(garment)))


def background_region(parts: Labels) -> Mask:
    return where(parts, Part.BACKGROUND, Part.OTHER_PERSON)


def background_integrity(image: Pixels, parts: Labels) -> float:
    """S_bg: the background's share of the picture, times the density and the mean strength of its edges."""
    background, grey = background_region(parts), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    strength = np.hypot(*(cv2.Sobel(grey, cv2.CV_32F, across, 1 - across) for across in (0, 1)))
    # The person's own outline is no detail of the background.
    inner = cv2.erode(background.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    # In the product of A7 and A9, the counts of background and of edge pixels cancel.
    return float(strength[inner & (strength > EDGE)].sum() / 255 / background.size)
