"""What lies behind the person: remembered from other frames where the camera held still, else inpainted."""

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.flow import grey
from wildvidfit.analysis.geometry import chained, shift, warped_labels
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.base import Crop
from wildvidfit.engines.drape.fields import around, blurred, grown, rounded, touching
from wildvidfit.engines.drape.inpaint import inpainted

STALE, ALIKE, DETAIL = 10, 15, 45  # levels


def _scenery(crop: Crop, *others: Part) -> Mask:
    return ~grown(~where(crop.parts, Part.BACKGROUND, *others), 1 + 0.025 * crop.pose.torso_length)


def _is_stale(plate: np.ndarray, seen: np.ndarray) -> bool:
    """After a fade or a pan, what the plate holds behind the person is as wrong as what it holds beside them."""
    both = (plate[..., 3] & seen[..., 3]) > 0
    return bool(both.any() and np.median(cv2.absdiff(plate[both], seen[both]).max(1)) > STALE)


class Backdrop:
    def __init__(self) -> None:
        self._plate = np.zeros((1, 1, 4), np.uint8)  # RGB, and whether it is known
        self._to_source = np.eye(2, 3)

    def _recalled(self, to_source: Floats, size: tuple[int, int]) -> np.ndarray:
        return warped_labels(self._plate, chained(self._to_source, cv2.invertAffineTransform(to_source)), size)

    def remember(self, crop: Crop, move: bool) -> None:
        """With `move` the plate goes with the crop and takes the newest view; without, it only fills its gaps."""
        height, width = crop.parts.shape
        seen = cv2.merge([*cv2.split(crop.image), _scenery(crop).view(np.uint8)])  # without passers-by
        if move or self._plate.size == 4:
            margin = round(0.3 * crop.pose.torso_length)
            to_source = chained(shift(-margin, -margin), crop.to_source)
            self._plate, self._to_source = (
                self._recalled(to_source, (width + 2 * margin, height + 2 * margin)),
                to_source,
            )
        seen = warped_labels(
            seen, chained(crop.to_source, cv2.invertAffineTransform(self._to_source)), self._plate.shape[1::-1]
        )
        if _is_stale(self._plate[::6, ::6], seen[::6, ::6]):
            self._plate[:] = 0
        cv2.copyTo(seen, seen[..., 3] & (move | (self._plate[..., 3] == 0)), self._plate)

    def over(self, crop: Crop) -> "Backdrop":
        """A copy of all that this crop can show of it."""
        part = Backdrop()
        part._plate, part._to_source = self._recalled(crop.to_source, crop.parts.shape[::-1]), crop.to_source
        return part

    def recognised(self, crop: Crop, among: Mask) -> Mask:
        """Where the crop shows a detail of the remembered scenery. Plain cloth could match a plain wall by chance."""
        unit = crop.pose.torso_length
        box, side = around(among, 0.03 * unit), 2 * round(0.012 * unit) + 1
        plate, square = self._recalled(crop.to_source, crop.parts.shape[::-1])[box], np.ones((side, side), np.uint8)
        remembered = cv2.cvtColor(plate, cv2.COLOR_RGBA2RGB)
        gaps = cv2.split(cv2.absdiff(remembered, crop.image[box]))
        alike = (cv2.blur(np.maximum.reduce(gaps), (3, 3)) < ALIKE) & (plate[..., 3] > 0)
        detailed = cv2.morphologyEx(grey(remembered), cv2.MORPH_GRADIENT, square) > DETAIL
        sure = detailed & ~grown(~alike, side // 2)
        patches = rounded(alike & grown(sure, 0.06 * unit), 0.008 * unit)
        found = np.zeros_like(among)
        found[box] = among[box] & touching(patches, ~among[box])
        return found

    def behind(self, crop: Crop) -> Floats:
        """The crop without the person."""
        scenery, image = _scenery(crop, Part.OTHER_PERSON), crop.image.astype(np.float32)
        plate = self._recalled(crop.to_source, crop.parts.shape[::-1])
        known = plate[..., 3] > 0
        # The memory holds where it agrees with the scenery that can be seen close by.
        error = cv2.cvtColor(cv2.absdiff(plate[..., :3], crop.image), cv2.COLOR_RGB2GRAY)
        both, reach = (known & scenery).astype(np.float32), 0.08 * crop.pose.torso_length
        usable = known & ~scenery & ((blurred(error * both, reach) + 0.5) / (blurred(both, reach) + 0.02) < 7)
        if not (scenery | usable).any():  # the person fills it
            return image
        image[usable] = plate[usable, :3]
        return inpainted(image, scenery | usable, crop.pose.torso_length)
