"""Short digests that change whenever what a result was made from changes."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image


@lru_cache(maxsize=4096)
def _content(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _parts(value: object) -> Iterator[bytes]:
    if isinstance(value, Path):
        status = value.stat()
        yield _content(value.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    elif isinstance(value, np.ndarray | Image.Image):
        array = np.asarray(value)
        yield repr((array.shape, array.dtype)).encode() + hashlib.sha256(np.ascontiguousarray(array).data).digest()
    elif is_dataclass(value):
        yield from _parts([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items()))
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes):
        yield b"[%d]" % len(value)
        for item in value:
            yield from _parts(item)
    else:
        yield os.fsencode(repr(value)) + b"\0"


def fingerprint(*values: object) -> str:
    """Of plain values, arrays, images, dataclasses and collections of those. A `Path` stands for its content."""
    return hashlib.sha256(b"".join(_parts(values))).hexdigest()[:16]
