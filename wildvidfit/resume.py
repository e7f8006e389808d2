"""The folder in which a result's finished spans wait, and the joins between them."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import cv2
import numpy as np

from wildvidfit.analysis.identity import Identity
from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import locked, write_errors, written_whole
from wildvidfit.fingerprint import fingerprint
from wildvidfit.footage import DISSOLVE, Bookmark, Span
from wildvidfit.media.sink import Memory, Sink
from wildvidfit.media.source import Frame

VERSION = 1
_OURS = re.compile(r"[0-9a-f]{16}(-\d+)?\.(frames|tail|bookmark)")


def unfinished_folder(output: Path) -> Path:
    name = output.name if len(output.name.encode(errors="replace")) < 200 else fingerprint(output.name)
    return output.resolve().with_name(f"{name}.unfinished")


def _save(mark: Bookmark, sizes: list[int], path: Path) -> None:
    person = {f"identity.{name}": value for name, value in asdict(mark.identity).items()} if mark.identity else {}
    place: dict[str, Any] = {
        "done": mark.done,
        "dressed": mark.dressed,
        "is_end": mark.is_end,
        "time": mark.time or 0.0,
    }
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, version=VERSION, sizes=sizes, **place, **person)


def _load(path: Path) -> tuple[Bookmark, list[int]]:
    with np.load(path) as file:
        saved = {name: file[name] if file[name].ndim else file[name].item() for name in file.files}
    person = {name.removeprefix("identity."): value for name, value in saved.items() if "." in name}
    identity = Identity(**person) if person else None
    return Bookmark(saved["done"], saved["dressed"], saved["is_end"], saved["time"], identity), saved["sizes"].tolist()


class Unfinished:
    """Each span leaves its encoded frames, the tail that dissolves into the next span, and, last, a bookmark.

    `job` gives a fingerprint of all that shapes the result. A clip of one span never asks for it, and leaves nothing.
    """

    def __init__(self, folder: Path, job: Callable[[], str]) -> None:
        self.folder, self._job = folder, job
        self.notes: list[str] = []
        self._sizes: list[int] = []  # of the finished pieces, in bytes

    @cached_property
    def _key(self) -> str:
        return fingerprint(VERSION, self._job())

    def _file(self, kind: str, number: int | None = None) -> Path:
        return self.folder / f"{self._key}{'' if number is None else f'-{number}'}.{kind}"

    def _kept(self) -> Bookmark | None:
        """None if any of it is missing or damaged."""
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
            mark, sizes = _load(self._file("bookmark"))
            pieces = [self._file("frames", number).stat().st_size for number in range(len(sizes))]
            if pieces == sizes and self._file("tail", len(sizes) - 1).exists():
                self._sizes = sizes
                return mark
        return None

    def restore(self, sink: Sink | Memory) -> Bookmark:
        """Write what an earlier run of this job finished, and tell where to go on."""
        if isinstance(sink, Memory) or not any(self.folder.glob("*.bookmark")):
            return Bookmark()
        if not (mark := self._kept()):
            self.notes.append(
                "An earlier run's unfinished work had other inputs or settings, or was damaged: not used."
            )
            return Bookmark()
        for number in range(len(self._sizes)):
            sink.replay(self._file("frames", number))
        self.notes.append(f"Resumed after {mark.done} frames, which an earlier run finished.")
        return mark

    @contextmanager
    def writing(self, span: Span, sink: Sink | Memory) -> Iterator[Callable[[int, Frame, Pixels], None]]:
        """A function that takes each frame of the span in order, with its place in the span and its result."""
        number = len(self._sizes)
        if not number and span.following.is_end:
            yield lambda index, frame, image: sink.write(frame, image)
            return
        with ExitStack() as stack:
            tail = stack.enter_context(stack.enter_context(written_whole(self._file("tail", number))).open("wb"))
            earlier = stack.enter_context(self._file("tail", number - 1).open("rb")) if number else None
            stack.enter_context(sink.piece(self._file("frames", number)))

            def write(index: int, frame: Frame, image: Pixels) -> None:
                if index >= span.own.stop:
                    tail.write(np.ascontiguousarray(image).data)
                elif index in span.own:
                    sink.write(frame, _dissolved(earlier, image, index - span.own.start))

            yield write
        self._sizes.append(self._file("frames", number).stat().st_size)
        _save(span.following, self._sizes, self._file("bookmark"))
        self._file("tail", number - 1).unlink(missing_ok=True)

    @property
    def holds_work(self) -> bool:
        return bool(self._sizes)

    def discard(self) -> None:
        for path in self.folder.iterdir():
            if _OURS.fullmatch(path.name):
                path.unlink()


def _dissolved(earlier: BinaryIO | None, image: Pixels, step: int) -> Pixels:
    """Where the two spans agree, as they do away from the garment, the pixels stay exactly."""
    if earlier is None or step >= DISSOLVE:
        return image
    share = (step + 1) / (DISSOLVE + 1)
    before = np.frombuffer(earlier.read(image.size), np.uint8).reshape(image.shape)
    return cv2.addWeighted(before, 1 - share, image, share, 0)


@contextmanager
def unfinished(output: Path, job: Callable[[], str]) -> Iterator[Unfinished]:
    """The folder for `output`, locked. It is gone after a clean exit, and after a failure that finished nothing."""
    work = Unfinished(unfinished_folder(output), job)
    lock = ExitStack()
    with write_errors(output):
        lock.enter_context(locked(work.folder))
    try:
        with lock, write_errors(output):
            yield work
            work.discard()
    except WildVidFitError as error:
        if work.holds_work:
            raise WildVidFitError(
                f"{error} The finished part is kept in {work.folder}: run again to resume."
            ) from error
        raise
    finally:
        with suppress(OSError):  # another run has begun in it
            if all(path.name == ".lock" for path in work.folder.iterdir()):
                (work.folder / ".lock").unlink(missing_ok=True)
                work.folder.rmdir()
