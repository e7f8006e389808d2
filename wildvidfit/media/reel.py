"""Excerpts of a long source, each read many times, without reading all that lies before them each time."""

from collections.abc import Iterator
from itertools import islice
from threading import Lock

from wildvidfit.ahead import ahead
from wildvidfit.media.base import Frame, Source

READ_AHEAD = 2  # frames


class Reel:
    """Where a source cannot seek, a pass that leaves one excerpt waits there for a later one."""

    def __init__(self, source: Source) -> None:
        self.source, self._lock = source, Lock()
        self._waiting: list[tuple[int, Iterator[Frame]]] = []  # each with the number of its next frame

    def _nearest(self, first: int) -> tuple[int, Iterator[Frame]]:
        with self._lock:
            if not first:  # the clip starts over
                self._waiting.clear()
            if not (earlier := [entry for entry in self._waiting if entry[0] <= first]):
                return 0, self.source.frames()
            self._waiting.remove(nearest := max(earlier, key=lambda entry: entry[0]))
            return nearest

    def frames(self, first: int, count: int, time: float | None) -> Iterator[Frame]:
        """`count` frames or fewer from frame number `first`, whose `time` allows a seek."""
        if self.source.seeks and time is not None:
            yield from islice(self.source.frames_since(time), count)
            return
        place, frames = self._nearest(first)
        wanted, place = islice(frames, first - place, first - place + count), first
        for frame in wanted:
            place += 1
            try:
                yield frame
            except GeneratorExit:
                break
        self._waiting.append((place, frames))

    def close(self) -> None:
        self._waiting.clear()


class Excerpt(Source):
    """Consecutive frames of a reel's source, with their own times. They are decoded ahead of their reader."""

    def __init__(self, reel: Reel, first: int, count: int, time: float | None = None) -> None:
        self._reel, self._place, whole = reel, (first, count, time), reel.source
        self.name, self.size, self.frame_rate, self.is_still = whole.name, whole.size, whole.frame_rate, whole.is_still

    def frames(self) -> Iterator[Frame]:
        return ahead(self._reel.frames(*self._place), READ_AHEAD)
