"""What a try-on returns, and where it goes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Pixels
from wildvidfit.media.sink import Sink, open_sink
from wildvidfit.media.source import Frame, Source, StillSource
from wildvidfit.media.stills import Picture


@dataclass(frozen=True)
class Result:
    path: Path | None  # None if the result stayed in memory
    frames: list[Pixels]  # empty if it was written to a file
    frame_count: int
    dressed_count: int  # the rest did not show the person, and are unchanged
    garments: list[Kind]
    notes: list[str]


class Memory:
    """A sink that keeps its frames."""

    notes: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.frames: list[Pixels] = []

    def write(self, frame: Frame, image: Pixels) -> None:
        self.frames.append(image)


def unused_name(stem: str, suffix: str) -> Path:
    """A name in the current folder that replaces nothing."""
    names = (Path(f"{stem}{f'_{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(name for name in names if not name.exists())


def twice_as_wide(source: Source) -> Source:
    """What to open a sink on, for frames of `source` set beside their results."""
    if isinstance(source, StillSource):
        return StillSource(Picture(np.tile(source.picture.image, (1, 2, 1)), None, source.name), source.path)
    wide = copy(source)
    wide.size = 2 * source.size[0], source.size[1]
    return wide


@contextmanager
def destination(source: Source, path: Path | None, inputs: Sequence[Path]) -> Iterator[Sink | Memory]:
    if path is None:
        yield Memory()
    else:
        with open_sink(source, path, inputs) as sink:
            yield sink
