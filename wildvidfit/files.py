"""Reading text as people save it, and writing files whole."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wildvidfit.errors import WildVidFitError

MAX_TEXT_BYTES = 256 << 20


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16 with or without a mark, or Windows-1252 as Excel writes it. Lines end in a bare newline."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise WildVidFitError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB, the limit for a text file.")
        raw = path.read_bytes()
    except OSError as error:
        raise WildVidFitError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise WildVidFitError(f"{path} is not a text file. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def written_whole(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A hidden file to write, which takes `path`'s place at a clean exit and is removed otherwise.

    It lies beside `path`, or in the folder `drafts`, which must be on the same disk.
    """
    draft = (drafts or path.parent) / f".{secrets.token_hex(4)}.part"
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def write_errors(path: Path | str) -> Iterator[None]:
    """Faults of the disk, such as a full one, in plain words."""
    try:
        yield
    except OSError as error:
        raise WildVidFitError(f"Cannot write {path}: {error.strerror or error}.") from error


def holds_files(folder: Path) -> bool:
    """Whether there is anything in it to lose. Hidden files do not count."""
    return any(item.is_file() and not item.name.startswith(".") for item in folder.rglob("*"))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, keep other processes of ours out of it, and clear the drafts that a kill left there."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise WildVidFitError(f"Another process is working in {folder}.") from error
    with lock:
        for draft in folder.glob(".*.part"):
            draft.unlink()
        yield
