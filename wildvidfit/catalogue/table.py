"""A table of jobs, as spreadsheets save it."""

import re
from pathlib import Path

from wildvidfit.catalogue.jobs import Input, Job, check_count
from wildvidfit.data.pairs.lists import Finder, Row, folded, read_rows
from wildvidfit.errors import WildVidFitError
from wildvidfit.outfit import category_named

HEADINGS = {
    "video": {"video", "videos", "clip", "clips"},
    "cloth": {"cloth", "cloths", "clothes", "clothing", "garment", "garments"},
    "output": {"output", "outputs", "result"},
    "category": {"category"},
}
FILLERS = {"file", "name", "filename", "path", "photo", "image", "optional"}  # as in "Video file (optional)"
TITLE_ROWS = 50  # the most that may stand above the header


def _column(heading: str) -> str | None:
    words = set(re.findall(r"[^\W_]+", folded(heading))) - FILLERS
    return next((name for name, known in HEADINGS.items() if len(words) == 1 and words <= known), None)


def _split(path: Path) -> tuple[Row, list[Row]]:
    """The header and the rows below it. The delimiter is the one that makes a header."""
    for delimiter in ",;\t|":
        rows = read_rows(path, delimiter)
        for place, (line, cells) in enumerate(rows[:TITLE_ROWS]):
            if {"video", "cloth"} <= set(map(_column, cells)):
                return (line, cells), rows[place + 1 :]
    raise WildVidFitError(f"{path} needs a header row with the columns video and cloth. Save it as CSV.")


def _input(cell: str, finder: Finder) -> Input:
    path = Path(cell).expanduser() if cell.startswith("~/") else Path(cell)
    return Input(path if path.is_absolute() else finder.place(cell), cell)


def _fault(row: dict[str, str], has_more: bool) -> str:
    if missing := [name for name in ("video", "cloth") if not row[name]]:
        return f"The {' and the '.join(missing)} {'are' if missing[1:] else 'is'} missing."
    if has_more:
        return "The row has more cells than the header. Put a name that holds the delimiter in double quotes."
    for cell in row.values():
        if "\n" in cell:
            return "A cell runs over several lines. Look for a double quote that is not closed."
        if "://" in cell:
            return f"{cell} is an address. Download it first: only local files are read."
    try:
        category_named(row["category"] or None)
    except WildVidFitError as error:
        return str(error)
    return ""


def read_jobs(path: Path, category: str | None, notes: list[str]) -> list[Job]:
    """Files are named from the table's own folder. `category` is for rows that give none."""
    (header_line, header), rows = _split(path)
    columns = [_column(heading) for heading in header]
    for name in HEADINGS:
        if columns.count(name) > 1:
            twins = " and ".join(f"'{heading}'" for heading in header if _column(heading) == name)
            raise WildVidFitError(f"{path}, line {header_line}: {twins} could each be the {name}. Rename one.")
    if unused := [heading for heading, name in zip(header, columns, strict=True) if heading and not name]:
        notes.append(f"These columns of {path.name} are not used: {', '.join(unused)}.")
    check_count(len(rows), f"{path} lists")
    finder, jobs = Finder(path.absolute().parent), []
    for line, cells in rows:
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if is_comment or list(map(folded, cells)) == list(map(folded, header)):
            continue
        row = dict.fromkeys(HEADINGS, "") | {name: cell for name, cell in zip(columns, cells, strict=False) if name}
        video, cloth, kind = _input(row["video"], finder), _input(row["cloth"], finder), row["category"] or category
        fault = _fault(row, has_more=any(cells[len(header) :]))
        jobs.append(Job(video, (cloth,), (kind.lower(),) if kind else (), row["output"], line, fault))
    if not jobs:
        raise WildVidFitError(f"{path} lists no jobs below its header.")
    return jobs
