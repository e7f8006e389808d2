"""Cloth slides over the body. The print goes with it, and eases back to where the pose says it belongs."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, where
from wildvidfit.analysis.flow import flow, grey
from wildvidfit.analysis.geometry import View, bounds, chained, transformed, warped, warped_labels
from wildvidfit.arrays import Floats
from wildvidfit.engines.base import Crop
from wildvidfit.engines.drape.form import DEPTH
from wildvidfit.engines.drape.survey import Wearer

KEPT = 0.985  # of the slide, from one frame to the next
FURTHEST = 0.08  # torso lengths
PATCH = 96  # pixels across the part of the chest that is followed


def _anchor(crop: Crop, wearer: Wearer) -> Floats:
    """The middle of the chest, or of the back, in the frame."""
    pose = crop.pose
    turned = DEPTH * wearer.chest * np.sin(pose.facing) * np.sign(np.cos(pose.facing))
    return transformed(pose.chest + np.array([(wearer.centre + turned) * pose.torso_length, 0]), crop.to_source)


def _moved(before: Crop, after: Crop, anchor: Floats) -> Floats | None:
    """How far the cloth at a point of the frame went, if it can be seen."""
    torso = before.pose.torso_length * before.to_source[0, 0]
    view = View.of(bounds(anchor[None], 0.35 * torso), PATCH / (0.7 * torso))
    first, second = (chained(crop.to_source, view.from_source) for crop in (before, after))
    middle = np.s_[PATCH * 3 // 10 : PATCH * 7 // 10, PATCH * 3 // 10 : PATCH * 7 // 10]
    cloth = where(warped_labels(before.parts, first, view.size), *CLOTHES)[middle]
    if cloth.mean() < 0.5:
        return None
    way = flow(grey(warped(before.image, first, view.size)), grey(warped(after.image, second, view.size)))
    return np.median(way[middle][cloth], axis=0) / view.scale


class Cling:
    def __init__(self) -> None:
        self._last: tuple[Crop, Floats] | None = None
        self._slide = np.zeros(2)

    def slide(self, crop: Crop, wearer: Wearer) -> Floats:
        """In torso lengths, right and down. Call it with each crop of a shot in turn."""
        anchor, torso = _anchor(crop, wearer), crop.pose.torso_length * crop.to_source[0, 0]
        if self._last and abs(np.cos(crop.pose.facing)) > 0.5:
            before, start = self._last
            if (moved := _moved(before, crop, start + self._slide * torso)) is not None:
                self._slide += (moved - (anchor - start)) / torso
        self._last, self._slide = (crop, anchor), np.clip(KEPT * self._slide, -FURTHEST, FURTHEST)
        return self._slide.astype(np.float32)
