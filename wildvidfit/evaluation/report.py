"""What scoring gives: a table, a JSON file and a contact sheet."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from wildvidfit.arrays import Mask, Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.figures import FIGURES, Protocol
from wildvidfit.files import holds_files, written_whole
from wildvidfit.media.sheet import sheet
from wildvidfit.models.tryon.conditions import fit_on_white

VERSION = 1
REPORT, RUN = "report.json", "run.json"
TILE, SHEET_ROWS, STRIP_FRAMES = (144, 192), 24, 4
OUTLINE = (0, 255, 0)


@dataclass(frozen=True)
class Score:
    value: float | None
    samples: int
    note: str = ""


class Strip:
    """A case on the contact sheet: its garment, its reference, and frames from all through its result."""

    def __init__(self, garment: Pixels | None) -> None:
        self._blank = np.full((*TILE[::-1], 3), 255, np.uint8)
        self._lead = [] if garment is None else [fit_on_white(garment, TILE)]
        self._kept: list[Pixels] = []
        self._seen, self._every = 0, 1

    def add(self, result: Pixels, before: Pixels | None, region: Mask | None) -> None:
        if not self._seen:
            self._lead += [] if before is None else [fit_on_white(before, TILE)]
            self._lead += [] if region is None else [_outlined(result, region)]
        if self._seen % self._every == 0:
            self._kept.append(fit_on_white(result, TILE))
        # The length is not known ahead, so the kept frames are thinned as it grows.
        if len(self._kept) > 2 * STRIP_FRAMES:
            self._kept, self._every = self._kept[::2], 2 * self._every
        self._seen += 1

    def tiles(self, width: int = 0) -> list[Pixels]:
        picks = np.unique(np.linspace(0, len(self._kept) - 1, STRIP_FRAMES).round().astype(int))
        tiles = [*self._lead, *(self._kept[pick] for pick in picks)]
        return tiles + [self._blank] * (width - len(tiles))


def _outlined(image: Pixels, region: Mask) -> Pixels:
    outlines, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return fit_on_white(cv2.drawContours(image.copy(), outlines, -1, OUTLINE, 1 + max(region.shape) // TILE[1]), TILE)


@dataclass
class Report:
    protocol: Protocol
    count: int  # of results
    scores: dict[str, Score] = field(default_factory=dict)
    cases: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _strips: list[Strip] = field(default_factory=list)

    def add(self, name: str, figures: dict[str, float], strip: Strip) -> None:
        if len(self.cases) % -(-self.count // SHEET_ROWS) == 0:
            self._strips.append(strip)
        self.cases[name] = figures

    def table(self) -> str:
        lines = [f"Protocol {self.protocol.name}: {self.protocol.summary}.", ""]
        lines.append(f"{'metric':16}{'value':>10}{'samples':>9}  {'better':8}meaning")
        for name, score in self.scores.items():
            value = "-" if score.value is None else f"{score.value:.4f}"
            lines.append(f"{name:16}{value:>10}{score.samples:9}  {FIGURES[name].better:8}{FIGURES[name].meaning}")
        notes = [f"{name}: {score.note}" for name, score in self.scores.items() if score.note] + self.notes
        return "\n".join([*lines, *[""] * bool(notes), *notes])

    def contact_sheet(self) -> Pixels:
        width = max(len(strip.tiles()) for strip in self._strips)
        abreast = min(max(12 // width, 1), len(self._strips))
        return sheet([tile for strip in self._strips for tile in strip.tiles(width)], width * abreast)


def new_folder() -> Path:
    return next(path for number in count(1) if not (path := Path(f"evaluation{f'_{number}' * (number > 1)}")).exists())


def check_output(folder: Path, inputs: Iterable[Path | None]) -> None:
    """Only an earlier evaluation may be written over."""
    for read in inputs:
        if read and folder.resolve().is_relative_to(read.resolve()):
            raise WildVidFitError(f"{folder} lies in {read}, which is read. Choose another --output.")
    is_ours = (folder / RUN).is_file() or all((folder / name).is_file() for name in (REPORT, "results.png"))
    if folder.is_file() or (holds_files(folder) and not is_ours):
        raise WildVidFitError(f"{folder} holds files that are not an earlier evaluation's. Choose another --output.")


def write_reports(folder: Path, reports: Mapping[str, Report], about: Mapping[str, Any]) -> None:
    """report.json for them all, and NAME.png for each."""
    folder.mkdir(parents=True, exist_ok=True)
    content: dict[str, Any] = {"version": VERSION, **about, "runs": {}}
    for name, report in reports.items():
        content["protocol"] = asdict(report.protocol)
        scores = {figure: asdict(score) for figure, score in report.scores.items()}
        content["runs"][name] = {"metrics": scores, "notes": report.notes, "results": report.cases}
        with written_whole(folder / f"{name}.png") as draft:
            Image.fromarray(report.contact_sheet()).save(draft, "PNG")
    with written_whole(folder / REPORT) as draft:
        draft.write_text(json.dumps(content, indent=2, default=str), encoding="utf-8")
