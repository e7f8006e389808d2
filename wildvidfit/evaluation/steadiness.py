"""Flow-warp error and flicker: how the garment changes from frame to frame once its motion is taken out."""

from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.analysis.flow import flow, grey, pulled
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.evaluation.pictures import SMALLEST_SIDE, inside

FLICKER_BLUR = 0.02  # of the root of the garment's area: texture is averaged away, and patches of light stay


@dataclass(frozen=True)
class Moment:
    result: Pixels
    guide: Pixels  # where the flow is measured: the source, which a result's faults cannot mislead
    region: Mask

    def within(self, box: tuple[slice, slice]) -> "Moment":
        return Moment(self.result[box], self.guide[box], self.region[box])


def _surroundings(region: Mask) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    margin = max(SMALLEST_SIDE, max(width, height) // 4)
    return slice(max(top - margin, 0), top + height + margin), slice(max(left - margin, 0), left + width + margin)


def _aligned(now: Moment, other: Moment) -> tuple[Floats, Mask]:
    """The other result laid on this one, and the garment's pixels that show in both."""
    here, there = grey(now.guide), grey(other.guide)
    way = flow(here, there)
    back = pulled(flow(there, here), way)
    # Sundaram, Brox and Keutzer's test: where the way back misses, the pixel was hidden or the flow is wrong.
    returns = np.square(way + back).sum(2) < 0.01 * (np.square(way) + np.square(back)).sum(2) + 0.5
    stays = pulled(inside(other.region).astype(np.float32), way) > 0.5
    return pulled(other.result.astype(np.float32), way), inside(now.region) & stays & returns


def steadiness(before: Moment | None, now: Moment, after: Moment) -> dict[str, float]:
    """`warp_error` against the next frame, and `flicker` against the mean of both neighbours, so that a steady
    change of light is none. A figure is left out if no cloth could be followed."""
    figures: dict[str, float] = {}
    box = _surroundings(now.region)
    now = now.within(box)
    following, followed = _aligned(now, after.within(box))
    if not followed.any():
        return figures
    figures["warp_error"] = float(np.abs(now.result - following)[followed].mean())
    if before is not None:
        leading, led = _aligned(now, before.within(box))
        if (both := followed & led).any():
            weight, sigma = both[..., None].astype(np.float32), FLICKER_BLUR * float(np.sqrt(now.region.sum()))
            pulse = cv2.GaussianBlur((now.result - (leading + following) / 2) * weight, None, sigma)
            figures["flicker"] = float(np.abs(pulse[both] / cv2.GaussianBlur(weight, None, sigma)[both, None]).mean())
    return figures
