"""One look at a photo by the garment head, and which garment in it is meant."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from torch import Tensor

from wildvidfit.analysis.garment.types import Category, Kind
from wildvidfit.analysis.garment.window import Window
from wildvidfit.arrays import Floats
from wildvidfit.models.garment_head import KINDS, Region

CLOTH = [Region.UPPER, Region.LOWER]
WORN = 0.03  # skin and hair, over cloth, from which a garment counts as worn


@dataclass(frozen=True)
class Sighting:
    window: Window
    regions: Floats  # chances: Region x rows x columns
    kinds: Floats  # logits: Kind x patch rows x patch columns
    heat: Tensor
    collar: float = 0  # log odds

    def _area(self, *regions: Region) -> float:
        return float((self.regions[list(regions)].sum(0) > 0.5).mean())

    @property
    def is_worn(self) -> bool:
        cloth = binary_fill_holes(self.regions[CLOTH].sum(0) > 0.5)  # a face within it is a print
        return bool(((self.regions[Region.PERSON] > 0.5) & ~cloth).sum() > WORN * cloth.sum())

    @property
    def is_mostly_skin(self) -> bool:
        return self._area(Region.PERSON) > 8 * self._area(*CLOTH)

    def subject(self, category: Category | None) -> list[Region]:
        """All the cloth of a garment alone. Of someone's clothes, the top, unless it is only a glimpse."""
        if not self.is_worn or category is Category.DRESS:
            return CLOTH
        if category is not None:
            return [Region.LOWER if category is Category.LOWER else Region.UPPER]
        upper, lower = self._area(Region.UPPER), self._area(Region.LOWER)
        beheaded = (self.regions[Region.UPPER, :2] > 0.5).any()
        return [Region.LOWER if lower > upper * (1 if beheaded else 3) else Region.UPPER]

    def odds(self, subject: list[Region], shape: tuple[int, ...]) -> Floats:
        """The log odds of the subject, at each pixel of the photo."""
        chance = self.regions[subject].sum(0).clip(1e-4, 1 - 1e-4)
        return self.window.spread(np.log(chance / (1 - chance)), shape, outside=-9)

    def kind(self, subject: list[Region], category: Category | None) -> Kind:
        weights = cv2.resize(self.regions[subject].sum(0), self.kinds.shape[1:], interpolation=cv2.INTER_AREA)
        votes = dict(zip(KINDS, (self.kinds * weights**2).sum((1, 2)), strict=True))
        return max((kind for kind in Kind if category in (None, kind.category)), key=votes.__getitem__)
