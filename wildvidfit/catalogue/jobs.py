"""What a catalogue is made of: jobs, and what became of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from math import prod
from pathlib import Path

from wildvidfit.data.folders import CLIPS, PHOTOS, files_under
from wildvidfit.errors import WildVidFitError

MAX_JOBS = 100_000


@dataclass(frozen=True)
class Input:
    path: Path  # absolute
    label: str  # as the user knows it: its place in their folder, or their table's cell


@dataclass(frozen=True)
class Job:
    video: Input
    cloths: tuple[Input, ...]  # one outfit
    categories: tuple[str, ...] = ()
    output: str = ""  # in the output folder; empty until it is named
    line: int | None = None  # of the table
    fault: str = ""  # why it cannot run

    @property
    def cloth_label(self) -> str:
        return " + ".join(cloth.label for cloth in self.cloths)


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"  # an earlier run's result still holds
    FAILED = "failed"
    WAITING = "not run"  # the run was stopped first


@dataclass(frozen=True)
class Outcome:
    job: Job
    status: Status
    message: str = ""
    path: Path | None = None  # of the result, if there is one


def check_count(count: int, origin: str) -> None:
    if count > MAX_JOBS:
        raise WildVidFitError(f"{origin} {count} jobs; the limit is {MAX_JOBS}. Split the catalogue.")


def _inputs(name: str | Path, suffixes: set[str], results: Path, notes: list[str]) -> list[Input]:
    """A file, or those under a folder, less the catalogue's own results."""
    folder = Path(name).expanduser().absolute()
    if not folder.is_dir():
        return [Input(folder, folder.name)]
    if folder.resolve() == results.resolve():
        raise WildVidFitError(f"{name} holds inputs, so the results cannot go there too. Choose another --output.")
    holds_results = results.resolve().is_relative_to(folder.resolve())
    found, others = list[Input](), list[Input]()
    for path in files_under(folder):
        if not (holds_results and path.resolve().is_relative_to(results.resolve())):
            entry = Input(path, path.relative_to(folder).as_posix())
            (found if path.suffix.lower() in suffixes else others).append(entry)
    kind = "clip or photo" if suffixes > PHOTOS else "photo"
    if not found:
        raise WildVidFitError(f"The folder {name} holds no {kind}.")
    if others:
        names = ", ".join(entry.label for entry in others[:5]) + f" and {len(others) - 5} more" * (len(others) > 5)
        notes.append(f"Left out of {name}, as not named like a {kind}: {names}.")
    return found


def every_pairing(
    video: str | Path, cloths: Sequence[str | Path], categories: Sequence[str], results: Path, notes: list[str]
) -> list[Job]:
    """Each clip in each outfit. An outfit takes one garment from each of `cloths`, a file or a folder."""
    videos = _inputs(video, CLIPS | PHOTOS, results, notes)
    rails = [_inputs(cloth, PHOTOS, results, notes) for cloth in cloths]
    check_count(prod(map(len, [videos, *rails])), "These folders make")
    return [Job(clip, outfit, tuple(categories)) for clip in videos for outfit in product(*rails)]
