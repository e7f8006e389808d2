"""A folder of one's own photos and clips: which show people, and which garment each of them wears."""

import re
from collections import defaultdict
from pathlib import Path

from wildvidfit.analysis.garment.types import Category
from wildvidfit.data.folders import CLIPS, PHOTOS
from wildvidfit.data.pairs.entries import TEST, TRAIN, Entry, Skip
from wildvidfit.data.pairs.lists import Finder, Row, folded, read_rows
from wildvidfit.errors import WildVidFitError

PERSON_WORDS = {"person", "persons", "people", "model", "models", "image", "photo", "video", "clip"}
GARMENT_WORDS = {"garment", "garments", "cloth", "cloths", "clothes", "clothing", "product", "products", "flat"}
COLUMNS = {"garment": GARMENT_WORDS, "person": PERSON_WORDS, "category": {"category"}, "split": {"split"}}
CHOICES: dict[str, dict[str, str]] = {
    "category": {
        **dict.fromkeys(("upper", "upper_body", "top", "tops"), Category.UPPER),
        **dict.fromkeys(("lower", "lower_body", "bottom", "bottoms"), Category.LOWER),
        **dict.fromkeys(("dress", "dresses"), Category.DRESS),
    },
    "split": {"train": TRAIN, "training": TRAIN, "test": TEST, "val": TEST, "validation": TEST},
}


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", folded(text)))


def _by_name(root: Path, files: list[Path]) -> tuple[list[Entry], list[Skip]]:
    """A garment's name, less a last word such as "garment", starts its wearers' names or is their folder's."""
    garments: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    people = []
    for path in files:
        words, folders = _words(path.stem), {folded(part) for part in path.relative_to(root).parts[:-1]}
        marked = bool(GARMENT_WORDS.intersection(words[-1:]))
        if path.suffix.lower() in PHOTOS and (marked or folders & GARMENT_WORDS):
            garments[words[: -1 if marked else None] or _words(path.parent.name)].append(path)
        else:
            people.append(path)
    entries, skips = [], []
    for person in people:
        words = _words(person.stem)
        keys = [*(words[:count] for count in range(len(words), 0, -1)), _words(person.parent.name)]
        found = next((garments[key] for key in keys if key in garments), [])
        found = [path for path in found if path.parent == person.parent] or found
        if len(found) > 1:
            names = " and ".join(path.relative_to(root).as_posix() for path in found)
            skips.append(Skip(person.relative_to(root).as_posix(), f"its name matches both {names}"))
        else:
            entries.append(Entry(person, found[0] if found else None))
    return entries, skips


def _table(path: Path) -> tuple[dict[str, int], list[Row]]:
    """The place of each known column, and the rows below the header."""
    for delimiter in ",;\t|":
        rows = read_rows(path, delimiter)
        for start, (_, cells) in enumerate(rows[:20], 1):
            columns: dict[str, int] = {}
            # A cell that is just the column's name outranks one that holds it, such as "Product code".
            for place, cell in sorted(enumerate(cells), key=lambda item: len(_words(item[1]))):
                if len(words := _words(cell)) <= 3 and "." not in cell and not set(cell) & set(",;\t|"):
                    name = next((name for name, names in COLUMNS.items() if names.intersection(words)), "")
                    columns.setdefault(name, place)
            if {"person", "garment"} <= columns.keys():
                return columns, [row for row in rows[start:] if row[1] != cells]
    raise WildVidFitError(f"{path} needs a header row with the columns person and garment.")


def _by_table(root: Path, files: list[Path], table: Path) -> list[Entry]:
    finder, named = Finder(root), defaultdict(list)
    for path in files:
        for key in (path.name, path.stem):
            named[folded(key)].append(path)

    def find(cell: str, at: str) -> Path:
        """A path from the input folder, or a bare name that only one file has."""
        if Path(cell).is_absolute():
            return Path(cell)
        if (path := finder.place(cell)).is_file() or not (same := named[folded(cell)]):
            return path
        if len(same) > 1:
            raise WildVidFitError(f"{at}: '{cell}' could be {same[0]} or {same[1]}. Give its folder too.")
        return same[0]

    columns, rows = _table(table)
    entries: list[Entry] = []
    splits: dict[Path, str] = {}
    for line, cells in rows:
        at = f"{table}, line {line}"
        row = dict.fromkeys(COLUMNS, "") | {name: cells[place] for name, place in columns.items() if place < len(cells)}
        if not row["person"]:
            raise WildVidFitError(f"{at}: the person is missing.")
        for name, choices in CHOICES.items():
            if row[name] and folded(row[name]) not in choices:
                raise WildVidFitError(f"{at}: the {name} '{row[name]}' is not one of {', '.join(choices)}.")
        category, split = (choices.get(folded(row[name])) for name, choices in CHOICES.items())
        person = find(row["person"], at)
        if split and splits.setdefault(person, split) != split:
            raise WildVidFitError(f"{at}: {row['person']} is listed for both training and testing.")
        garment = find(row["garment"], at) if row["garment"] else None
        entries.append(Entry(person, garment, Category(category) if category else None, split))
    return list(dict.fromkeys(entries))


def read_raw(root: Path, files: list[Path], table: Path | None) -> tuple[list[Entry], list[Skip]]:
    """Entries from a table if there is one, or else from names; and the files that none of them uses."""
    table = table or Finder(root).first("pairs.csv")
    media = [path for path in files if path.suffix.lower() in PHOTOS | CLIPS]
    entries, skips = (_by_table(root, media, table), []) if table else _by_name(root, media)
    used = {path.resolve() for entry in entries for path in entry.images} | {(root / s.file).resolve() for s in skips}
    for path in files:
        if path.resolve() not in used and not (table and path.resolve() == table.resolve()):
            cause = f"{table.name} does not list it" if table else "no person's name matches this garment's"
            is_media = path.suffix.lower() in PHOTOS | CLIPS
            skips.append(Skip(path.relative_to(root).as_posix(), cause if is_media else "not a photo or a clip"))
    return entries, skips
