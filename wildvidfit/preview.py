"""A sheet of a few frames, each as it was, with what would change, and dressed."""

from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np

from wildvidfit.arrays import Pixels
from wildvidfit.media.source import SequenceSource, Source, StillSource
from wildvidfit.media.stills import Picture

COLUMNS = 5
CANDIDATES = 16  # the samples among which an instruction picks the columns
FIRST_FRAMES = 900  # all that is read of a long clip that cannot seek
TILE_HEIGHT = 400
TINT = (255, 40, 160)


def sampled(source: Source, count: int) -> Source:
    """Evenly spaced frames, in a time that does not grow with the clip's length."""
    if source.is_still:
        return source
    length = source.likely_count or 150
    if source.seeks and length > FIRST_FRAMES:
        times = np.arange(count) * length / count / source.frame_rate
        frames = [frame for time in times.tolist() for frame in islice(source.frames_since(time), 1)]
    else:
        step = max(min(length, FIRST_FRAMES) // count, 1)
        frames = list(islice(source.frames(), 0, step * (count - 1) + 1, step))
    samples = SequenceSource([frame.image for frame in frames], source.frame_rate * len(frames) / length)
    samples.name, samples.path, samples.notes = source.name, source.path, source.notes
    return samples


def _captioned(tile: Pixels, text: str) -> Pixels:
    """White on a dark strip, in the top left corner."""
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.55
    (width, height), _ = cv2.getTextSize(text, *font, 1)
    tile[: 2 * height, : width + height] = 30
    return cv2.putText(tile, text, (height // 2, height * 7 // 5), *font, (255, 255, 255), 1, cv2.LINE_AA)


def sheet(columns: Iterable[tuple[Pixels, Pixels, str]]) -> StillSource:
    """A column for each frame, its result and its caption."""
    tiles = []
    for before, after, caption in columns:
        tinted = np.where((before != after).any(-1, keepdims=True), before // 2 + np.array(TINT, np.uint8) // 2, before)
        size = max(round(TILE_HEIGHT * before.shape[1] / before.shape[0]), 1), 3 * TILE_HEIGHT
        tile = cv2.resize(np.vstack([before, tinted, after]), size, interpolation=cv2.INTER_AREA)
        tiles.append(_captioned(tile, caption) if caption else tile)
    return StillSource(Picture(np.hstack(tiles), None, "a preview"))


ANY_SHEET = StillSource(Picture(np.zeros((1, 1, 3), np.uint8), None, "a preview"))  # to try its name before the work
