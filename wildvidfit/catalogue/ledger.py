"""Which results a catalogue has made, and from what."""

import json
from contextlib import suppress
from pathlib import Path

from wildvidfit.data.pairs.lists import folded
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import write_errors, written_whole
from wildvidfit.fingerprint import fingerprint

FOLDER = ".wildvidfit"
VERSION = 1


class Ledger:
    """A small file for each output. It is written before the work too, to mark the name as the catalogue's own."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def _entry(self, output: str) -> Path:
        return self._results / FOLDER / f"{fingerprint(folded(output))}.json"

    def note(self, output: str, key: str = "", message: str = "") -> None:
        entry = {"version": VERSION, "output": output, "key": key, "message": message}
        with write_errors(self._entry(output)), written_whole(self._entry(output)) as draft:
            draft.write_text(json.dumps(entry), encoding="utf-8")

    def claim(self, output: str) -> None:
        """Take the name, unless a file that no catalogue made has it."""
        if (self._results / output).exists() and not self._entry(output).exists():
            raise WildVidFitError(f"{self._results / output} was not made by this catalogue, so it is not replaced.")
        self.note(output)

    def finished(self, output: str, key: str) -> str | None:
        """What was said of that result, if it is there and was made from `key`."""
        with suppress(OSError, ValueError, KeyError):
            entry = json.loads(self._entry(output).read_text(encoding="utf-8"))
            if (entry["version"], entry["key"]) == (VERSION, key) and (self._results / output).stat().st_size:
                return entry["message"]
        return None
