"""Cloth slides over the body. The print goes with it, and eases back to where the pose says it belongs."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, HIPS, SHOULDERS, Part, where
from wildvidfit.analysis.flow import flow, grey
from wildvidfit.analysis.geometry import View, bounds, chained, shift, transformed, warped, warped_labels
from wildvidfit.arrays import Floats
from wildvidfit.engines.base import Crop
from wildvidfit.engines.drape.fields import within
from wildvidfit.engines.drape.form import DEPTH
from wildvidfit.engines.drape.survey import Wearer

# In torso lengths. The print eases back too slowly to be seen slipping.
EASING, EASED_WITHIN, FURTHEST = 0.0015, 0.05, 0.08
UNSEEN_EASING = 0.008  # more of that while arms hide the chest, which also lead the flow astray
PATCH = 96  # pixels across the part of the chest that is followed


def _to_frame(crop: Crop, wearer: Wearer) -> Floats:
    """The map from a slide to the frame's pixels. No slide is the middle of the chest, or of the back."""
    pose = crop.pose
    x, y = pose.joints[HIPS].mean(0) - pose.joints[SHOULDERS].mean(0)
    turned = DEPTH * wearer.chest * np.sin(pose.facing) * np.sign(np.cos(pose.facing))
    on_trunk = np.array([[y, x, pose.chest[0]], [-x, y, pose.chest[1]]])
    return chained(chained(shift(wearer.centre + turned, 0), on_trunk), crop.to_source)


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


def _hidden(crop: Crop) -> float:
    """0 to 1: how far arms and hands are in front of the print."""
    chest = crop.parts[within(bounds(crop.pose.chest[None], 0.2 * crop.pose.torso_length), crop.parts.shape)]
    return float(np.interp(where(chest, Part.ARMS, Part.HANDS).mean(), [0.03, 0.25], [0, 1]))


class Cling:
    def __init__(self) -> None:
        self._last: tuple[Crop, Floats] | None = None
        self._slide = np.zeros(2)

    def slide(self, crop: Crop, wearer: Wearer) -> Floats:
        """In torso lengths, across the trunk and down it. Call it with each crop of a shot in turn."""
        to_frame = _to_frame(crop, wearer)
        if self._last and abs(np.cos(crop.pose.facing)) > 0.5:
            before, place = self._last
            if (moved := _moved(before, crop, place)) is not None:
                self._slide = transformed(place + moved, cv2.invertAffineTransform(to_frame))
        pull = (EASING + UNSEEN_EASING * _hidden(crop)) * np.tanh(self._slide / EASED_WITHIN)
        self._slide = np.clip(self._slide - pull, -FURTHEST, FURTHEST)
        self._last = crop, transformed(self._slide, to_frame)
        return self._slide.astype(np.float32)
