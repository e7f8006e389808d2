"""What an engine receives and returns. It knows nothing of files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.garment.types import Garment
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.deferred import Deferrable

Worked = Callable[[float], None]  # told how many crops' worth of work is done; it may raise, to cancel


def unwatched(done: float) -> None:
    """The `Worked` of a caller who shows no progress."""


@dataclass(frozen=True)
class Crop(Deferrable):
    """The tracked person in one frame. Everything is in the crop's own pixels.

    `image` and `parts` are cut when they are first read, so a pass that skips them costs little.
    """

    image: Pixels
    parts: Labels
    pose: Pose
    shot: int  # crops of one shot are consecutive frames; nothing may be smoothed from one shot into the next
    to_source: Floats  # 2x3 map from the crop's pixels to the frame's: a scale and a shift
    user_mask: Mask | None = None  # from `--mask`: where to repaint, in place of the engine's own choice
    keyframe: bool = False  # chosen to show the garment from one of its sides


@dataclass(frozen=True)
class Patch:
    """What to lay over a crop, at the crop's size."""

    image: Pixels
    alpha: Floats


class Engine(Protocol):
    @property
    def description(self) -> str:
        """The model's name, with its licence if that bars commercial use."""

    @property
    def crop_size(self) -> tuple[int, int] | None:
        """The width and height that crops must have, or None to work at the source's scale."""

    def configured(self, overrides: Mapping[str, Any]) -> "Engine":
        """An engine on the same weights, with these settings changed."""

    def render(self, crops: Iterable[Crop], outfit: Sequence[Garment], worked: Worked = unwatched) -> Iterator[Patch]:
        """One patch for each crop, in order, as soon as it is ready.

        Each pass over `crops` reads the clip anew, and passes may overlap, so an engine need not hold frames.
        An engine whose patches come late calls `worked` meanwhile. The same crops must give the same patches.
        """
