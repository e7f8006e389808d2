"""Frames that are not denoised take their garment from the denoised ones on each side, along the optical flow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.flow import flow, grey, pulled
from wildvidfit.analysis.masks import SURE
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.engines.base import Patch

AGREEMENT = 8.0  # levels by which a well-followed pixel may differ from where it came from
FARTHEST = 0.35  # torso lengths that a joint may move between denoised frames; past that, the flow tears sleeves


@dataclass(frozen=True)
class Denoised:
    given: Pixels
    patch: Patch


def is_too_far(first: Pose, second: Pose) -> bool:
    moved = np.linalg.norm(second.joints - first.joints, axis=1)
    return bool((moved[np.minimum(first.confidence, second.confidence) > SURE] > FARTHEST * first.torso_length).any())


def _vote(image: Pixels, key: Denoised, nearness: float, drafted: bool) -> tuple[Floats, Floats]:
    """What a denoised frame says that this one looks like, and how far to believe it at each pixel."""
    way = flow(grey(image), grey(key.given))
    given, result = (pulled(each.astype(np.float32), way) for each in (key.given, key.patch.image))
    miss = cv2.GaussianBlur(np.abs(given - image).mean(2), None, 1.5) / AGREEMENT
    # Where the other frame was not repainted, it shows a hand or hair, and knows nothing of the cloth behind.
    trust = nearness * (pulled(key.patch.alpha, way) + 0.01) / (1 + miss**2)
    # A draft shows the new garment already, so only the change need travel. The old garment's print would ghost.
    return result + (image - given) if drafted else result, trust[..., None]


def carried(
    before: Denoised, after: Denoised, frames: Sequence[tuple[Pixels, Floats]], drafted: bool
) -> Iterator[Patch]:
    """A patch for each picture and alpha that lies between the two."""
    for index, (image, alpha) in enumerate(frames, 1):
        share = index / (len(frames) + 1)
        (first, early), (second, late) = _vote(image, before, 1 - share, drafted), _vote(image, after, share, drafted)
        yield Patch(np.rint((early * first + late * second) / (early + late)).clip(0, 255).astype(np.uint8), alpha)
