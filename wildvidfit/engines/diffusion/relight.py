"""A small model's light on a full-size draft.

The model sees the draft through a small window. Only how much lighter or darker it makes each place is
kept, so the draft's outline, hues and print stay as they are, and no cloth can turn into skin.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np

from wildvidfit.analysis.geometry import View, chained, transformed, warped, warped_labels
from wildvidfit.analysis.plan import riding_views
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.drape.fields import blurred, mean_near, ramp
from wildvidfit.engines.drape.shading import FLARE

STRONGEST = 0.35  # the log of the largest factor on a pixel
FOLD, PRINT, FEATHER = 0.012, 0.08, 0.02  # sizes, in torso lengths


def _box(crop: Crop) -> Floats:
    return transformed(np.array([(0, 0), crop.parts.shape[::-1]]) - 0.5, crop.to_source) + 0.5


def windows(crops: Iterable[Crop], size: tuple[int, int]) -> Iterator[View]:
    """For each crop, a window of that size on the source frame that holds it."""
    for _, shot in groupby(crops, lambda crop: crop.shot):
        boxes, poses = zip(*((_box(crop), crop.pose.moved(crop.to_source)) for crop in shot), strict=True)
        yield from riding_views(np.array(boxes), poses, size)


def seen_through(window: View, crop: Crop) -> Crop:
    shrink, size = chained(crop.to_source, window.from_source), window.size
    mask = None if crop.user_mask is None else warped_labels(crop.user_mask.astype(np.uint8), shrink, size) > 0
    return replace(
        crop,
        image=warped(crop.image, shrink, size),
        parts=warped_labels(crop.parts, shrink, size),
        pose=crop.pose.moved(shrink),
        to_source=window.to_source,
        user_mask=mask,
    )


def _lightness(image: Pixels) -> Floats:
    return cv2.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) + FLARE)


def added_light(seen: Crop, result: Patch) -> Floats:
    """The log of the factor by which the model's result is lighter than the draft that it saw."""
    unit, weights = seen.pose.torso_length, result.alpha
    draft = _lightness(seen.image)
    light, draft = (mean_near(field, weights, FOLD * unit) for field in (_lightness(result.image) - draft, draft))
    # Unsure where a print really lies, the model fades it. So light that runs against the draft's contrast goes.
    contrast, detail = (field - mean_near(field, weights, PRINT * unit) for field in (draft, light))
    against, strength = (mean_near(contrast * field, weights, PRINT * unit) for field in (detail, contrast))
    light -= np.minimum(against, 0) / (strength + 1e-3) * contrast
    return STRONGEST * np.tanh(light / STRONGEST) * weights


def relit(draft: Patch, crop: Crop, seen: Crop, result: Patch, share: float = 1) -> Patch:
    """The `draft` for `crop`, in the light of the model's `result` for the small crop `seen`."""
    enlarge = chained(seen.to_source, cv2.invertAffineTransform(crop.to_source))
    light = warped(share * added_light(seen, result), enlarge, (crop.parts.shape[1], crop.parts.shape[0]))
    light *= ramp(blurred(draft.alpha, FEATHER * crop.pose.torso_length), 0.5, 1)
    lit = (draft.image + np.float32(FLARE)) * np.exp(light)[..., None] - FLARE
    return Patch(cv2.convertScaleAbs(np.maximum(lit, 0)), draft.alpha)
