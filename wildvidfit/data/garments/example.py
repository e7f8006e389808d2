"""One labelled picture of a garment."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.analysis.garment.window import Window, rim_colour
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.models.garment_head import POINT_ROWS, VIEW, Region


def no_points() -> Floats:
    return np.full((POINT_ROWS, 2, 2), np.nan, np.float32)


def region_of(kind: Kind) -> Region:
    return Region.LOWER if kind.category is Category.LOWER else Region.UPPER


@dataclass(frozen=True)
class Example:
    image: Pixels
    regions: Labels  # `Region` values
    kinds: tuple[Kind, ...] = ()  # at most one for each region
    points: Floats = field(default_factory=no_points)  # NaN where unknown
    collar: float = np.nan  # 1 with a collar or a hood, 0 without, NaN if unknown

    def seen_through(self, window: Window) -> "Example":
        regions = cv2.warpAffine(self.regions, window.matrix(), (VIEW, VIEW), flags=cv2.INTER_NEAREST)
        points = window.to_view(self.points)
        points[((points < 0) | (points > VIEW - 1)).any(2)] = np.nan
        return replace(self, image=window.view(self.image, rim_colour(self.image)), regions=regions, points=points)

    def framed(self, random: np.random.Generator, subject: Region) -> "Example":
        """Mostly close, as in the cutter's last look; at times from afar, as in its first."""
        close = Window.around(self.regions == subject)
        far = random.random() < 0.15
        side = close.side * (np.exp(random.uniform(0, 1.3)) if far else random.uniform(0.94, 1.1))
        x, y = random.uniform(-1, 1, 2) * (0.02 * side + far * (side - close.side) / 2)
        return self.seen_through(Window(close.x + x, close.y + y, side))

    def as_top(self, random: np.random.Generator) -> "Example":
        """A dress cut off about the hips. Without these, every real photo that has no sleeves would be a dress."""
        rows = np.flatnonzero(self.regions.any(1))
        hem = round(rows[0] + random.uniform(0.55, 0.75) * len(rows))
        across = np.linspace(-1, 1, self.regions.shape[1])
        sag = random.uniform(0, 0.3) * len(rows) * np.square(across)
        regions, points = self.regions * (np.arange(len(self.regions))[:, None] < hem - sag), self.points.copy()
        points[[Landmark.HEM, Landmark.CUFF_OUTER, Landmark.CUFF_INNER]] = np.nan
        return replace(self, regions=regions, kinds=(Kind.TOP,), points=points)

    def tilted(self, random: np.random.Generator) -> "Example":
        height, width = self.regions.shape
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 4), 1)
        matrix[0] *= random.uniform(0.8, 1)
        return replace(
            self,
            image=cv2.warpAffine(self.image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE),
            regions=cv2.warpAffine(self.regions, matrix, (width, height), flags=cv2.INTER_NEAREST),
            points=self.points @ matrix[:, :2].T + matrix[:, 2],
        )
