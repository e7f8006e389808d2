"""A catalogue's report for a spreadsheet, and its gallery for a browser. Users' names stay text in both."""

import csv
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote

import numpy as np
from PIL import Image

from wildvidfit.catalogue.jobs import Outcome, Status
from wildvidfit.data.folders import CLIPS
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import write_errors, written_whole
from wildvidfit.fingerprint import fingerprint
from wildvidfit.media.source import StillSource, open_source
from wildvidfit.media.stills import Picture, write_result

REPORT, GALLERY, THUMBNAILS = "report.csv", "gallery.html", "thumbnails"
THUMBNAIL_SIDE = 480
POSTER_TIME = 1.0  # seconds; shop clips open on a fade

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>WildVidFit catalogue</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 1400px; margin: auto; padding: 16px; overflow-wrap: anywhere }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(240px, 100%), 1fr)); gap: 16px }
figure { margin: 0; border: 1px solid #8884; border-radius: 8px; overflow: hidden }
.result { display: block; width: 100%; height: 300px; object-fit: contain; background: #8882 }
figcaption { display: flex; gap: 8px; padding: 8px; align-items: center }
figcaption img { width: 56px; height: 56px; object-fit: contain }
small { display: block; opacity: 0.75 }
.missing { border-color: #d33; align-self: start }
</style>
<h1>WildVidFit catalogue</h1>
<p>$summary The clothing in these results is synthetic. <a href="$report">Report</a></p>
$sections
</html>
""")


def summary(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return f"Jobs: {', '.join(f'{counts[status]} {status}' for status in Status if counts[status])}."


def _inert(cell: str) -> str:
    """A spreadsheet would take these beginnings for a formula, also after a delimiter of another locale."""
    return re.sub(r"(^|[;\t\r\n])(?=\s*[=+\-@])", r"\1'", cell)


def write_report(outcomes: Sequence[Outcome], folder: Path) -> None:
    with (
        write_errors(folder / REPORT),
        written_whole(folder / REPORT) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["line", "video", "cloth", "output", "status", "message"])
        for outcome in outcomes:
            job = outcome.job
            cells = [job.video.label, job.cloth_label, job.output if outcome.path else "", outcome.status]
            writer.writerow([job.line, *map(_inert, [*cells, outcome.message])])


class _Thumbnails:
    """Each is made once, and named by its file's size and time."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._used = folder / THUMBNAILS, set[str]()

    def address(self, file: Path) -> str:
        with suppress(WildVidFitError, OSError):  # the job's own message tells what is wrong with the file
            name = f"{fingerprint(file.name, file.stat().st_size, file.stat().st_mtime_ns)}.small.jpg"
            if not (self._folder / name).exists():
                source = open_source(file)
                frame = next(source.frames_since(POSTER_TIME), None) or next(source.frames())
                image = Image.fromarray(source.picture.on_white() if isinstance(source, StillSource) else frame.image)
                image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
                self._folder.mkdir(exist_ok=True)
                with written_whole(self._folder / name) as draft:
                    write_result(Picture(np.array(image), None, name), draft, ".jpg")
            self._used.add(name)
            return f"{THUMBNAILS}/{name}"
        return ""

    def drop_unused(self) -> None:
        for path in self._folder.glob(f"{'[0-9a-f]' * 16}.small.jpg"):
            if path.name not in self._used:
                path.unlink()


def _card(outcome: Outcome, thumbnails: _Thumbnails) -> str:
    job, name = outcome.job, escape(outcome.job.cloth_label)
    if not outcome.path:
        why = escape(f"{outcome.status.capitalize()}. {outcome.message}")
        return f'<figure class="missing"><figcaption><div>{name}<small>{why}</small></div></figcaption></figure>'
    link, poster = f"./{quote(os.fsencode(job.output))}", thumbnails.address(outcome.path)
    shown = f'<a href="{link}"><img class="result" src="{poster}" alt="" loading="lazy"></a>'
    if outcome.path.suffix.lower() in CLIPS:
        shown = f'<video class="result" src="{link}" poster="{poster}" preload="none" controls loop></video>'
    cloths = "".join(f'<img src="{thumbnails.address(cloth.path)}" alt="" loading="lazy">' for cloth in job.cloths)
    caption = f'{cloths}<div><a href="{link}">{name}</a><small>{escape(outcome.message)}</small></div>'
    return f"<figure>{shown}<figcaption>{caption}</figcaption></figure>"


def write_gallery(outcomes: Sequence[Outcome], folder: Path) -> None:
    thumbnails = _Thumbnails(folder)
    cards: dict[str, list[str]] = {}
    for outcome in outcomes:
        cards.setdefault(outcome.job.video.label, []).append(_card(outcome, thumbnails))
    sections = [f"<h2>{escape(clip)}</h2>\n<section>{''.join(group)}</section>" for clip, group in cards.items()]
    page = _PAGE.substitute(summary=summary(outcomes), report=REPORT, sections="\n".join(sections))
    with write_errors(folder / GALLERY), written_whole(folder / GALLERY) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
        thumbnails.drop_unused()
