"""Frames of unlabelled clips as figures. They are model-labelled, by an analyser's closest reading."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.geometry import View
from wildvidfit.arrays import Labels, Mask, Pixels
from wildvidfit.data.figure import UNKNOWN, Figure
from wildvidfit.media.source import open_source


def _too_grey_for_skin(image: Pixels, parts: Labels) -> Mask:
    redness = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)[..., 1] - np.float32(128)
    face = redness[where(parts, Part.FACE)]
    return where(parts, Part.HANDS, Part.ARMS) & (redness < 0.3 * face.sum() / max(len(face), 1))


def clip_figures(clip: Path, analyser: Analyser, every: int = 6) -> list[Figure]:
    """Where the analyser is known to err, a pixel gets no label."""
    figures = []
    for frame in islice(open_source(clip).frames(), every, None, every):
        for person in analyser.people(frame.image)[:1]:
            person, whole = analyser.scrutinised(frame.image, person), View((0, 0), 1, frame.image.shape[1::-1])
            parts = person.labels(frame.image, whole)
            chances = person.chances_in(whole)
            maybe_strap = where(parts, Part.TOP) & (chances[..., Part.CARRIED] > 0.12)
            maybe_hood = where(parts, Part.HAIR, Part.NECK) & (chances[..., Part.TOP] > 0.15)
            parts[maybe_strap | maybe_hood | _too_grey_for_skin(frame.image, parts)] = UNKNOWN
            figures.append(Figure(frame.image, parts, person.pose, facing_trust=0.5, has_scenery=True))
    return figures
