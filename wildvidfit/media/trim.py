"""The stretch of a clip that `--start` and `--end` choose, and the limit on its length."""

import math
import re
from collections.abc import Iterator
from functools import partial

from wildvidfit.errors import WildVidFitError
from wildvidfit.media.base import INSTANT, Frame, Source

MAX_HOURS = 12

TimeLike = float | str | None


def seconds(time: TimeLike, default: float) -> float:
    """From 75.5, "75.5", "1:15.5" or "0:01:15.5"."""
    if time is None:
        return default
    if isinstance(time, str) and re.fullmatch(r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+", time.strip()):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))
    if isinstance(time, str) or not time >= 0:
        raise WildVidFitError(f"'{time}' is not a time. Write seconds, such as 75.5, or 1:15.5, or 0:01:15.")
    return float(time)


class Trimmed(Source):
    """The frames that start from `start` to before `end`, on a clock that reads 0 at the first of them."""

    def __init__(self, whole: Source, start: float, end: float) -> None:
        first = next(whole.frames_since(start), None)
        if first is None or first.time >= end - INSTANT:
            length = f", which is {whole.duration:.1f} s long" if whole.duration else ""
            until = f"to {end:g} s" if end < math.inf else "on"
            raise WildVidFitError(f"There is no frame from {start:g} s {until} in {whole.name}{length}.")
        self.whole, self.offset, self.end = whole, first.time, end
        self.name, self.path, self.size, self.notes = whole.name, whole.path, whole.size, whole.notes
        self.frame_rate, self.seeks = whole.frame_rate, whole.seeks
        if (stop := min(end, _length(whole) or math.inf)) < math.inf:
            self.duration = max(stop - first.time, first.duration)

    def frames(self) -> Iterator[Frame]:
        return self.frames_since(0)

    def frames_since(self, time: float) -> Iterator[Frame]:
        for frame in self.whole.frames_since(self.offset + max(time, 0)):
            is_last = frame.is_last or frame.time + frame.duration >= self.end - INSTANT
            timing = {"time": frame.time - self.offset, "duration": frame.duration, "is_last": is_last}
            yield Frame.deferring({"image": partial(getattr, frame, "image")}, **timing)
            if is_last:
                return


def _length(source: Source) -> float:
    return source.duration or (source.frame_count or 0) / source.frame_rate


def check_length(name: str, length: float) -> None:
    if length > MAX_HOURS * 3600:
        raise WildVidFitError(
            f"{name} is over {MAX_HOURS} hours long, the limit. Choose a part with --start and --end."
        )


def trimmed(source: Source, start: TimeLike, end: TimeLike) -> Source:
    """That stretch of a clip, if it is within the limit."""
    if start is not None or end is not None:
        since, until = seconds(start, 0), seconds(end, math.inf)
        if source.is_still:
            raise WildVidFitError(f"{source.name} is a photo, so it has no start or end to choose.")
        if until <= since:
            raise WildVidFitError(f"The end ({until:g} s) must come after the start ({since:g} s).")
        source = Trimmed(source, since, until)
    check_length(source.name, _length(source))
    return source
