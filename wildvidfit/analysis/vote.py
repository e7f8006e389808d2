"""A vote on each pixel's label between a frame and the two beside it, wherever the flow can follow the pixel."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.carry import Link
from wildvidfit.analysis.flow import outruns_flow, pulled
from wildvidfit.analysis.geometry import View, pixel_grid, warped
from wildvidfit.analysis.steady import Observation
from wildvidfit.arrays import Floats, Labels

SAME_COLOUR = 40  # levels; a cell that the flow leads to another colour was hidden, or was lost
ABSTAINS = 255


@dataclass(frozen=True)
class Labelled:
    """The person in one frame."""

    seen: Observation
    view: View
    labels: Labels
    link: Link | None  # to the frame before; None on a shot's first


def _opinion(other: Labelled, view: View, cells: View, way: Floats, own: Floats, theirs: Floats) -> Labels:
    """The other frame's labels in this one's view. `way` leads there; `own` and `theirs` are the cells' colours."""
    lost = np.maximum.reduce(cv2.split(cv2.absdiff(pulled(theirs, way), own))) > SAME_COLOUR
    places = cv2.transform(pixel_grid(cells.size) + way, cells.to(other.view))
    enlarge = cells.to(view)
    columns, rows = (warped(axis, enlarge, view.size) for axis in cv2.split(places))
    unsure = warped(lost * np.uint8(ABSTAINS), enlarge, view.size)
    return cv2.remap(other.labels, columns, rows, cv2.INTER_NEAREST) | (unsure > 127) * np.uint8(ABSTAINS)


def _outvoted(before: Labelled | None, now: Labelled, after: Labelled | None) -> Labelled:
    if not (before and now.link and after and after.link):
        return now
    early = _opinion(before, now.view, now.link.cells, now.link.back, now.link.after, now.link.before)
    late = _opinion(after, now.view, after.link.cells, after.link.onward, after.link.before, after.link.after)
    verdict = np.minimum(early, late)
    agreed = ((early == late) | (np.maximum(early, late) == ABSTAINS)) & (verdict != ABSTAINS)
    if any(outruns_flow(now.seen.pose, other.seen.pose) for other in (before, after)):
        agreed &= ~where(verdict, Part.BACKGROUND)  # they show only scenery where a flung arm is now
    return replace(now, labels=cv2.medianBlur(cv2.copyTo(verdict, agreed.view(np.uint8), now.labels.copy()), 3))


def voted(frames: Iterable[Labelled | None]) -> Iterator[Labelled | None]:
    """None stands for a frame without the person. Each result votes on the next frame, so a doubt cannot waver."""
    before = None
    for now, after in pairwise(chain(frames, [None])):
        before = now and _outvoted(before, now, after)
        yield before
