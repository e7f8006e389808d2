"""Which results a catalogue has made, and from what."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from wildvidfit.data.pairs.lists import folded
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import write_errors, written_whole
from wildvidfit.fingerprint import fingerprint

FOLDER = ".wildvidfit"
VERSION = 1


@dataclass(frozen=True)
class Entry:
    output: str
    key: str = ""  # the fingerprint of what it was made from; empty while the name is only claimed
    size: int | None = None  # in bytes, by which a file that someone put in its place is known
    message: str = ""
    version: int = VERSION


class Ledger:
    """A small file for each output."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def _file(self, output: str) -> Path:
        return self._results / FOLDER / f"{fingerprint(folded(output))}.json"

    def _read(self, output: str) -> Entry | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            entry = Entry(**json.loads(self._file(output).read_text(encoding="utf-8")))
            return entry if entry.version == VERSION else None
        return None

    def _write(self, entry: Entry) -> None:
        with write_errors(path := self._file(entry.output)), written_whole(path) as draft:
            draft.write_text(json.dumps(asdict(entry)), encoding="utf-8")

    def claim(self, output: str) -> Entry:
        """What is known of the file of that name, which is the catalogue's to write from now on."""
        path, entry = self._results / output, self._read(output)
        if not path.exists():
            self._write(entry := Entry(output))
        if entry is None or (entry.size is not None and entry.size != path.stat().st_size):
            raise WildVidFitError(
                f"{path} was not made by this catalogue, or was edited. Move it to have it made anew."
            )
        return entry

    def note(self, output: str, key: str, message: str) -> None:
        self._write(Entry(output, key, (self._results / output).stat().st_size, message))
