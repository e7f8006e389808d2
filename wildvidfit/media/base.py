"""What every source of frames is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from wildvidfit.arrays import Pixels
from wildvidfit.deferred import Deferrable
from wildvidfit.errors import WildVidFitError

EDITED = "Edited with WildVidFit: the clothing is synthetic."
INSTANT = 1e-7  # seconds: less than any clock's tick, and more than the rounding of a sum of times


@dataclass(frozen=True)
class Frame(Deferrable):
    image: Pixels  # upright; a video's is converted when it is first read, so a skipped frame costs less
    time: float  # seconds
    duration: float = 0.0
    is_last: bool = False


class Source(ABC):
    name: str
    path: Path | None = None
    size: tuple[int, int]  # upright width and height
    is_still = False
    frame_rate = 30.0  # a hint: each frame's own time outranks it
    frame_count: int | None = None  # a hint, too
    duration: float | None = None  # seconds; a hint, too
    seeks = False  # whether `frames_since` jumps, or must read all that comes before
    notes: tuple[str, ...] = ()  # lines to tell the user
    result_suffix = ".mp4"  # for a result that the user has not named

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every frame in order, read anew. Several passes may be under way at once."""

    def frames_since(self, time: float) -> Iterator[Frame]:
        """The frames that start at `time` or later."""
        return dropwhile(lambda frame: frame.time < time - INSTANT, self.frames())

    @property
    def likely_count(self) -> int | None:
        """The number of frames, as far as the header tells."""
        return self.frame_count or round((self.duration or 0) * self.frame_rate) or None


def existing_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if "://" in str(name):
        raise WildVidFitError(f"{name} is an address. Download it first: only local files are read.")
    if path.is_dir():
        raise WildVidFitError(f"{name} is a folder, not a file.")
    if not path.is_file():
        raise WildVidFitError(f"There is no file {name}.")
    if not path.stat().st_size:
        raise WildVidFitError(f"{name} is empty (0 bytes).")
    return path
