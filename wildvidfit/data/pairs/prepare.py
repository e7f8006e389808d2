"""Making a prepared set: entry by entry, so that a second run does only what is left."""

import csv
import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from wildvidfit.data.folders import files_under
from wildvidfit.data.pairs.entries import TEST, TRAIN, Entry, Options, Skip
from wildvidfit.data.pairs.examples import contact_sheet
from wildvidfit.data.pairs.maker import Maker, UnusableError
from wildvidfit.data.pairs.prepared import FILES, INDEX, MANIFEST, VERSION, PreparedSet, read_manifest
from wildvidfit.data.pairs.published import read_published
from wildvidfit.data.pairs.quality import THUMBNAIL, Repeats
from wildvidfit.data.pairs.raw import read_raw
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import holds_files, locked, written_whole

SKIPPED, SHEET, ITEMS, RECORD = "skipped.csv", "contact-sheet.jpg", "items", "item.json"


@dataclass(frozen=True)
class Summary:
    layout: str
    train: int
    test: int
    worn: int  # samples whose garment was cut from the person
    skips: list[Skip]


def _name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


def _key(entry: Entry, root: Path, options: Options) -> str:
    """Changes when anything that the entry's pictures depend on does."""
    stats = ((path, path.stat()) for path in entry.images + entry.keypoints if path.exists())
    marks = [(_name(path, root), stat.st_size, stat.st_mtime_ns) for path, stat in stats]
    names = [_name(path, root) for path in entry.images]
    return _digest([names, marks, entry.category, asdict(options) | {"test_share": 0}])[:20]


def assign_splits(entries: Sequence[Entry], root: Path, test_share: float) -> list[str]:
    """A photo or clip lies on one side only, and where it can, so does a garment. Later files do not move it."""
    sides = {path: entry.split for entry in entries for path in (entry.person, entry.garment) if entry.split}
    splits = []
    for entry in entries:
        draw = int(_digest(_name(entry.garment or entry.person, root))[:8], 16) / 16**8
        known = entry.split or sides.get(entry.person) or (entry.garment and sides.get(entry.garment))
        splits.append(split := known or (TEST if draw < test_share else TRAIN))
        for path in (entry.person, entry.garment):
            sides.setdefault(path, split)
    return splits if TRAIN in splits else [entry.split or TRAIN for entry in entries]


def _check_output(source: Path, output: Path) -> None:
    advice = "Choose another --output."
    if source.is_relative_to(output.resolve()):
        raise WildVidFitError(f"{output} holds the input. {advice}")
    if (output / MANIFEST).is_file():
        if (before := read_manifest(output).get("input")) != str(source):
            raise WildVidFitError(f"{output} holds a set made from {before}. {advice}")
    elif output.is_file() or holds_files(output):
        raise WildVidFitError(f"{output} holds files that are not a prepared set's. {advice}")


def _made(entry: Entry, folder: Path, maker: Maker) -> dict[str, Any]:
    """An entry's record is written last: it marks the folder as done."""
    try:
        return json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        made = maker.make(entry, folder)
    except UnusableError as error:
        return {"records": [], "skips": [{"frame": None, "cause": str(error)}]}
    with written_whole(folder / RECORD) as draft:
        draft.write_text(json.dumps(made), encoding="utf-8")
    return made


def _write_reports(output: Path, records: list[dict[str, Any]], skips: list[Skip]) -> None:
    # With a mark, Excel reads names in any script.
    with (
        written_whole(output / SKIPPED) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows([("file", "frame", "cause"), *((s.file, s.frame, s.cause) for s in skips)])
    if not records:
        first = f" The first: {skips[0].file}: {skips[0].cause.rstrip('.')}." if skips else ""
        raise WildVidFitError(f"No sample could be made. {output / SKIPPED} gives the causes.{first}")
    with written_whole(output / INDEX) as draft:
        draft.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    with written_whole(output / SHEET) as draft:
        Image.fromarray(contact_sheet(PreparedSet(output).samples)).save(draft, "JPEG", quality=90)


def find_entries(
    source: Path, output: Path, options: Options, table: Path | None
) -> tuple[str, list[Entry], list[Skip]]:
    if not table and (published := read_published(source, options)):
        return *published, []
    files = files_under(source)
    sets = {output.resolve(), *(path.parent for path in files if path.name == MANIFEST)}
    entries, skips = read_raw(source, [path for path in files if sets.isdisjoint(path.parents)], table)
    if not entries:
        raise WildVidFitError(f"{source} holds no photos or clips of people.")
    return "photos and clips", entries, skips


def prepare(
    source: Path,
    output: Path,
    options: Options,
    device: torch.device,
    table: Path | None = None,
    track: Callable[[Sequence[Entry]], Iterable[Entry]] = iter,
    maker_type: type[Maker] = Maker,
) -> Summary:
    """Make or bring up to date the set in `output`, from a published set or from raw photos and clips."""
    if not source.is_dir():
        raise WildVidFitError(f"There is no folder {source}.")
    source = source.resolve()
    _check_output(source, output)
    layout, entries, skips = find_entries(source, output, options, table)
    with locked(output):
        with written_whole(output / MANIFEST) as draft:
            manifest = {"version": VERSION, "input": str(source), "layout": layout, "options": asdict(options)}
            draft.write_text(json.dumps(manifest, indent=2), encoding="utf-8")
        maker, records, keys = maker_type(options, device), [], set()
        repeats: dict[str, Repeats] = defaultdict(Repeats)
        for entry, split in zip(track(entries), assign_splits(entries, source, options.test_share), strict=True):
            name, key = _name(entry.person, source), _key(entry, source, options)
            keys.add(key)
            made = _made(entry, output / ITEMS / key, maker)
            skips += [Skip(name, **skip) for skip in made["skips"]]
            for record in made["records"]:
                small = np.frombuffer(bytes.fromhex(record.pop("thumbnail")), np.uint8).reshape(*THUMBNAIL[::-1], 3)
                if not entry.is_curated and (earlier := repeats[record["category"]].earlier(small, name)):
                    skips.append(Skip(name, f"nearly the same as {earlier}", record["frame"]))
                    continue
                files = {field: f"{ITEMS}/{key}/{record[field]}" for field in FILES}
                records.append({"source": name, "split": split} | record | files)
        _write_reports(output, records, skips)
        for stale in {item.name for item in (output / ITEMS).iterdir()} - keys:
            shutil.rmtree(output / ITEMS / stale, ignore_errors=True)
    tests = sum(record["split"] == TEST for record in records)
    return Summary(layout, len(records) - tests, tests, sum(record["worn"] for record in records), skips)
