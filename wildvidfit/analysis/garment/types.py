"""A garment, as every engine receives it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from wildvidfit.arrays import Floats, Pixels


class Category(StrEnum):
    """Which part of the body a garment dresses."""

    UPPER = "upper"
    LOWER = "lower"
    DRESS = "dress"


class Kind(StrEnum):
    TOP = "top"
    JACKET = "jacket"
    DRESS = "dress"
    TROUSERS = "trousers"
    SHORTS = "shorts"
    SKIRT = "skirt"

    @property
    def category(self) -> Category:
        if self in (Kind.TOP, Kind.JACKET):
            return Category.UPPER
        return Category.DRESS if self is Kind.DRESS else Category.LOWER


class Landmark(IntEnum):
    """Points on a garment's outline, estimated where cloth hides them. Each has a twin: photo's left, and right.

    On a sleeveless garment CUFF_OUTER lies on SHOULDER, and CUFF_INNER on ARMPIT.
    """

    NECK = 0  # where the neck opening meets the shoulder line
    NECKLINE = 1  # the lowest point of the front neck opening; the same on both sides
    SHOULDER = 2  # the top of the armhole seam
    ARMPIT = 3
    CUFF_OUTER = 4
    CUFF_INNER = 5
    HEM = 6  # the outer bottom corner of the body, the skirt or a trouser leg
    WAIST = 7  # a top corner of a lower garment
    CROTCH = 8  # trousers and shorts; the same on both sides
    HEM_INNER = 9  # trousers and shorts: the inner bottom corner of a leg


@dataclass(frozen=True)
class Garment:
    image: Pixels  # cropped to the garment with a small margin, white outside it
    alpha: Floats  # 1 on cloth; 0 on the backdrop, a hanger, and the skin and hair of someone wearing it
    kind: Kind
    landmarks: Floats  # Landmark x (photo's left, photo's right) x (x, y); NaN where the kind has no such point
    back: "Garment | None" = None  # the photo of its back, if the user gave one
    has_collar: bool = False  # or a hood, as the cutter sees it: a hanger can hide either from the outline
