"""Pair lists and CSVs as people save them, and the files that they name."""

import csv
import io
import re
import unicodedata
from pathlib import Path

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text

Row = tuple[int, list[str]]  # a line's number, and its cells


def folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def read_rows(path: Path, delimiter: str) -> list[Row]:
    """The rows that hold anything, less comments."""
    reader = csv.reader(io.StringIO(read_text(path)), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise WildVidFitError(f"{path}, line {reader.line_num}: {error}.") from error
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def read_pair_list(path: Path) -> list[tuple[str, str]]:
    """A published list: two file names a line. A line that names no file is a heading or a comment."""
    pairs = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        names = [
            word for word in re.split(r"[\s,;|\"']+", line.partition("#")[0]) if re.search(r"\.[a-zA-Z]\w+$", word)
        ]
        if len(names) == 1:
            raise WildVidFitError(f"{path}, line {number}: '{line.strip()}' should name a person and a garment.")
        if names:
            pairs.append((names[0], names[1]))
    if not pairs:
        raise WildVidFitError(f"{path} lists no pairs.")
    return pairs


class Finder:
    """Finds files under a folder whatever their letter case, listing each folder once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, Path]] = {}

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            paths = sorted(folder.iterdir()) if folder.is_dir() else []
            self._listings[folder] = {folded(path.name): path for path in paths if not path.name.startswith(".")}
        return self._listings[folder]

    def place(self, name: str) -> Path:
        """Where the file is, or else where it should be."""
        path = self.root
        for part in name.replace("\\", "/").split("/"):
            path = path / part if (path / part).exists() else self._listing(path).get(folded(part), path / part)
        return path

    def first(self, *names: str) -> Path | None:
        return next((path for path in map(self.place, names) if path.exists()), None)

    def inside(self, name: str) -> list[Path]:
        return list(self._listing(self.place(name)).values())
