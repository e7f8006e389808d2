"""A sheet of a few frames, each as it was, with what would change, and dressed."""

from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np

from wildvidfit.arrays import Pixels
from wildvidfit.media.source import Frame, SequenceSource, Source, StillSource
from wildvidfit.media.stills import Picture

COLUMNS = 5
FIRST_FRAMES = 900  # the samples come from these, so that a long clip takes no longer
TILE_HEIGHT = 400
TINT = (255, 40, 160)


def sampled(source: Source) -> Source:
    if source.is_still:
        return source
    step = max(min(source.frame_count or 150, FIRST_FRAMES) // COLUMNS, 1)
    frames = [frame.image for frame in islice(source.frames(), 0, step * (COLUMNS - 1) + 1, step)]
    samples = SequenceSource(frames, source.frame_rate)
    samples.name, samples.path, samples.notes = source.name, source.path, source.notes
    return samples


def _column_size(width: int, height: int) -> tuple[int, int]:
    return max(round(TILE_HEIGHT * width / height), 1), 3 * TILE_HEIGHT


def blank_sheet(samples: Source) -> Source:
    """What to open a sink on."""
    width, height = _column_size(*samples.size)
    return StillSource(Picture(np.zeros((height, width * (samples.frame_count or 1), 3), np.uint8), None, "a preview"))


def sheet(pairs: Iterable[tuple[Frame, Pixels]]) -> Pixels:
    """A column for each frame and its result."""
    columns = []
    for frame, after in pairs:
        before = frame.image
        tinted = np.where((before != after).any(-1, keepdims=True), before // 2 + np.array(TINT, np.uint8) // 2, before)
        size = _column_size(*before.shape[1::-1])
        columns.append(cv2.resize(np.vstack([before, tinted, after]), size, interpolation=cv2.INTER_AREA))
    return np.hstack(columns)
