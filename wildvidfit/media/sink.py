"""Writing a result: tried before the work starts, and whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import write_errors, written_whole
from wildvidfit.media.base import Frame, Source
from wildvidfit.media.encoder import CONTAINERS, VideoEncoder
from wildvidfit.media.source import StillSource
from wildvidfit.media.stills import WRITABLE, write_result

_MAX_PHOTO_SIDE = {"WEBP": 16383, "JPEG": 65500, "HEIF": 16384}


@contextmanager
def _plain_errors(output: Path) -> Iterator[None]:
    try:
        with write_errors(output):
            yield
    except av.FFmpegError as error:
        raise WildVidFitError(f"Cannot write {output}: {error.strerror or error}.") from error


class _StillEncoder:
    def __init__(self, source: StillSource, path: Path, output: Path) -> None:
        self._picture, self._path, self._suffix = source.picture, path, output.suffix.lower()
        kind = WRITABLE[self._suffix][0]
        if max(source.size) > _MAX_PHOTO_SIDE.get(kind, np.inf):
            raise WildVidFitError(f"Cannot write {output}: {kind} holds {_MAX_PHOTO_SIDE[kind]} pixels a side at most.")
        flattens = kind == "JPEG" and source.picture.alpha is not None
        self.notes = ["JPEG has no transparency, so the result is laid on white. PNG keeps it."] if flattens else []

    def write(self, frame: Frame, image: Pixels) -> None:
        self._picture = replace(self._picture, image=image)

    def finish(self) -> None:
        write_result(self._picture, self._path, self._suffix)


class Sink:
    def __init__(self, source: Source, output: Path, encoder: VideoEncoder | _StillEncoder) -> None:
        self._shape, self._output, self._encoder = (*source.size[::-1], 3), output, encoder
        self.notes = tuple(encoder.notes)  # lines to tell the user
        self.frame_count = 0

    def write(self, frame: Frame, image: Pixels) -> None:
        """Write `image` in the place of a frame of the source."""
        if image.shape != self._shape or image.dtype != np.uint8:
            raise ValueError(f"A frame must be uint8 {self._shape}, not {image.dtype} {image.shape}.")
        with _plain_errors(self._output):
            self._encoder.write(frame, image)
        self.frame_count += 1

    @contextmanager
    def piece(self, path: Path) -> Iterator[None]:
        """Keep a copy of the video's frames that are written meanwhile, for `replay` into a later sink."""
        assert isinstance(self._encoder, VideoEncoder)
        encoder, errors = self._encoder, _plain_errors(self._output)
        with errors, written_whole(path) as draft, draft.open("wb") as file, encoder.piece(file):
            yield

    def replay(self, path: Path) -> None:
        assert isinstance(self._encoder, VideoEncoder)
        with _plain_errors(self._output), path.open("rb") as file:
            self.frame_count += self._encoder.replay(file)


class Memory:
    """A sink that keeps its frames. They end with the process, so a piece has nothing to keep."""

    notes: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.frames: list[Pixels] = []

    def write(self, frame: Frame, image: Pixels) -> None:
        self.frames.append(image)

    @contextmanager
    def piece(self, path: Path) -> Iterator[None]:
        yield
        path.touch()


def check_output(source: Source, output: Path, inputs: Sequence[Path]) -> None:
    if output.is_dir():
        raise WildVidFitError(f"{output} is a folder. Name a file, such as {output / ('out' + source.result_suffix)}.")
    if output.exists():
        if any(path and path.exists() and output.samefile(path) for path in (source.path, *inputs)):
            raise WildVidFitError(f"{output} is one of the inputs. Choose another name for the result.")
        with write_errors(output):
            output.open("rb+").close()  # a write-protected file is not ours to replace
    kind, suffixes = ("photo", [*WRITABLE]) if source.is_still else ("video", [*CONTAINERS])
    if output.suffix.lower() not in suffixes:
        raise WildVidFitError(
            f"Cannot write {output}: {source.name} gives a {kind}, whose name must end in {', '.join(suffixes)}."
        )


@contextmanager
def open_sink(source: Source, output: Path, inputs: Sequence[Path] = (), drafts: Path | None = None) -> Iterator[Sink]:
    """The result takes `output`'s place at a clean exit. After any failure, what was there before still is."""
    with ExitStack() as stack:
        with _plain_errors(output):
            check_output(source, output, inputs)
            output.parent.mkdir(parents=True, exist_ok=True)
            draft = stack.enter_context(written_whole(output.resolve(), drafts))
            draft.touch()
            encoder: VideoEncoder | _StillEncoder
            if isinstance(source, StillSource):
                encoder = _StillEncoder(source, draft, output)
            else:
                encoder = VideoEncoder(source, draft, CONTAINERS[output.suffix.lower()], stack)
        yield (sink := Sink(source, output, encoder))
        if not sink.frame_count:
            raise WildVidFitError(f"There is no frame to write to {output}.")
        with _plain_errors(output):
            encoder.finish()
            stack.close()
