"""From frames to the crops that an engine sees, and from its patches back to frames."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat

import cv2
import numpy as np

from wildvidfit.analysis.geometry import View, warped, warped_labels
from wildvidfit.analysis.track import Record, Track
from wildvidfit.arrays import Labels, Pixels
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import Frame, Source

SHARED_FRAMES = 8  # more than an engine that draws at once has in hand


def _parts(track: Track, record: Record, view: View) -> Labels:
    moved = warped_labels(track.labels(record), record.view.to(view), view.size)
    zoom = round(view.scale / record.view.scale - 0.2)
    return cv2.medianBlur(moved, 2 * zoom + 1) if zoom > 1 else moved  # rounds the steps of enlarged labels


@dataclass(frozen=True)
class Crops:
    """The person's crops. Each pass reads the source anew."""

    source: Source
    track: Track
    views: Sequence[View | None]
    masks: Source | None = None
    keyframes: Collection[int] = ()
    _last_cut: dict[int, Frame] = field(default_factory=dict)

    def _mask_pictures(self) -> Iterator[Pixels | None]:
        if self.masks is None:
            yield from repeat(None)
            return
        for frame in self.masks.frames():
            picture = cv2.resize(frame.image, self.source.size)
            yield from repeat(picture) if self.masks.is_still else [picture]
        raise WildVidFitError(f"The mask {self.masks.name} has fewer frames than {self.source.name}.")

    def _cut(self, index: int, frame: Frame, view: View) -> Pixels:
        self._last_cut[index] = frame
        for older in list(self._last_cut)[:-SHARED_FRAMES]:
            self._last_cut.pop(older, None)
        return view.cut(frame.image)

    def frames(self) -> Iterator[Frame]:
        """The source's frames. One that a crop was just cut from is not read again."""
        own = enumerate(self.source.frames())
        for index in range(len(self.views)):
            shared = self._last_cut.pop(index, None)
            yield shared or next(frame for number, frame in own if number == index)

    def __length_hint__(self) -> int:
        return sum(map(bool, self.views))

    def __iter__(self) -> Iterator[Crop]:
        frames = zip(self.track.records, self.views, self.source.frames(), self._mask_pictures(), strict=False)
        for index, (record, view, frame, mask) in enumerate(frames):
            if record and view:
                yield Crop.deferring(
                    {
                        "image": partial(self._cut, index, frame, view),
                        "parts": partial(_parts, self.track, record, view),
                    },
                    pose=record.pose.moved(view.from_source),
                    shot=record.shot,
                    to_source=view.to_source,
                    user_mask=None if mask is None else view.cut(mask, fill=0).max(-1) > 127,
                    keyframe=index in self.keyframes,
                )


def composite(image: Pixels, patch: Patch, view: View) -> Pixels:
    """The frame with the patch laid on it. Where alpha is 0, its pixels are the source's exactly."""
    (left, top), (right, bottom) = box = np.clip(view.box.round(), 0, image.shape[1::-1]).astype(int)
    result = image.copy()
    if left < right and top < bottom:
        place = View.of(box, 1)
        alpha = warped(patch.alpha.astype(np.float32), view.to(place), place.size)
        below = result[top:bottom, left:right]
        below[:] = cv2.blendLinear(warped(patch.image, view.to(place), place.size), below, alpha, 1 - alpha)
    return result
