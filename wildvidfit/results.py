"""What a try-on returns, and where it goes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Pixels
from wildvidfit.media.sink import Memory, Sink, check_output, open_sink
from wildvidfit.media.source import Source, StillSource
from wildvidfit.media.stills import Picture
from wildvidfit.resume import Unfinished, unfinished


@dataclass(frozen=True)
class Result:
    path: Path | None  # None if the result stayed in memory
    frames: list[Pixels]  # empty if it was written to a file
    frame_count: int
    dressed_count: int  # the rest did not show the person, and are unchanged
    garments: list[Kind]
    notes: list[str]

    @property
    def summary(self) -> str:
        return f"Dressed {self.dressed_count} of {self.frame_count} frames in: {', '.join(self.garments)}."


def result_path(output: str | Path | None, source: Source, word: str, suffix: str) -> Path | None:
    """`output`; or else, for a source that is a file, a name in the current folder that replaces nothing."""
    if output is not None or not source.path:
        return None if output is None else Path(output).expanduser()
    names = (Path(f"{source.path.stem}_{word}{f'_{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(name for name in names if not name.exists())


def twice_as_wide(source: Source) -> Source:
    """What to open a sink on, for frames of `source` set beside their results."""
    if isinstance(source, StillSource):
        return StillSource(Picture(np.tile(source.picture.image, (1, 2, 1)), None, source.name), source.path)
    wide = copy(source)
    wide.size = 2 * source.size[0], source.size[1]
    return wide


@contextmanager
def destination(
    source: Source, path: Path | None, inputs: Sequence[Path], job: Callable[[], str]
) -> Iterator[tuple[Sink | Memory, Unfinished]]:
    """Where frames go, and where finished spans wait. `job` gives the fingerprint by which a later run knows them."""
    if path is None:
        with TemporaryDirectory() as folder:
            yield Memory(), Unfinished(Path(folder), str)
        return
    check_output(source, path, inputs)
    with unfinished(path, job) as work, open_sink(source, path, inputs, work.folder) as sink:
        yield sink, work
