"""Frames of unlabelled clips as figures. They are model-labelled, by an analyser's closest reading."""

from itertools import islice
from pathlib import Path

import numpy as np

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.geometry import View, pixel_grid
from wildvidfit.analysis.light import redness
from wildvidfit.arrays import Labels, Mask, Pixels
from wildvidfit.data.figure import UNKNOWN, Figure
from wildvidfit.media.source import open_source


def _too_grey_for_skin(image: Pixels, parts: Labels) -> Mask:
    red = redness(image)
    face = red[where(parts, Part.FACE)]
    return where(parts, Part.HANDS, Part.ARMS) & (red < 0.4 * face.sum() / max(len(face), 1))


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
            pose, too_grey = person.pose, _too_grey_for_skin(frame.image, parts)
            on_chest = np.linalg.norm(pixel_grid(whole.size) - pose.chest, axis=2) < 0.36 * pose.torso_length
            parts[maybe_strap | maybe_hood | too_grey] = UNKNOWN
            parts[too_grey & on_chest] = Part.TOP  # a pale print beside a hand
            figures.append(Figure(frame.image, parts, person.pose, facing_trust=0.5, has_scenery=True))
    return figures
