"""A sleeve, lifted from the garment photo. Photos show sleeves bent, and often nearly edge on."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from wildvidfit.analysis.garment.types import Landmark
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.fabric import Piece, reflected
from wildvidfit.engines.drape.fields import blurred, grown

WORN_WIDTH = 0.3  # chest widths that a sleeve shows when it is worn
MOST_STRETCH = 1.35  # a narrower piece is mirrored to fill that, or its pattern would smear


def _own_cloth(cloth: Mask, marks: Floats, side: int, chest: float) -> Mask:
    """The cloth beyond the armhole and the side seam, without their stitches."""
    shoulder, armpit, hem = marks[[Landmark.SHOULDER, Landmark.ARMPIT, Landmark.HEM], side]
    grid, own = pixel_grid(cloth.shape[::-1]), np.zeros_like(cloth)
    below = grid[..., 1] > armpit[1]
    for start, end, rows in ((shoulder, armpit, ~below), (armpit, hem, below)):
        own |= rows & ((grid - start) @ ((end - start)[::-1] * (1, -1)) * (2 * side - 1) > 0)
    return cloth & ~grown(~own, 0.02 * chest)


def _same_fabric(colours: Pixels, known: Pixels) -> bool:
    """Whether nearly all of the colours are common among the known ones."""
    few, others = (some[:: len(some) // 300 + 1].astype(np.float32) for some in (colours, known))
    foreign = (np.linalg.norm(few[:, None] - others, axis=2) < 40).mean(1) < 0.01
    return bool(foreign.sum() < 0.08 * len(few))


def _runs(known: Mask) -> tuple[Floats, Floats]:
    """Where each row's first run of cloth starts and ends, as smooth lines that stay inside it."""
    starts = known.argmax(1)
    ends = np.pad(~known, ((0, 0), (0, 1)), constant_values=True) & (np.arange(known.shape[1] + 1) > starts[:, None])
    rows, seen, reach = np.arange(len(known)), known.any(1), len(known) // 24 + 1
    first, last = (np.interp(rows, rows[seen], edge[seen]) for edge in (starts, ends.argmax(1) - 1))
    first, last = maximum_filter1d(first, reach), minimum_filter1d(last, reach)
    return gaussian_filter1d(first, reach / 3), gaussian_filter1d(last, reach / 3)


def _filled_out(straight: Pixels, own: Mask, cloth: Mask, cap_rows: float, chest: float) -> Mask:
    """A cap narrows to a point, and a hanging sleeve is edge on or lies over the body. The cloth beside them fills
    them out, unless that has a print of its own."""
    cap = np.arange(len(own))[:, None] < cap_rows
    beside = cloth & ~own & (cloth.cumsum(1) < np.where(cap, 0.7, 0.55) * WORN_WIDTH * chest)
    if own.any(1).mean() < 0.3:  # there is too little of it to compare
        return own | beside
    alike = [part for part in (beside & cap, beside & ~cap) if _same_fabric(straight[part], straight[own])]
    return np.logical_or.reduce([own, *alike])


def _ironed(image: Pixels) -> Pixels:
    """Plain cloth with most of its folds pressed out: mirrored, they would look like ink blots."""
    light = np.log(blurred(image.mean(2), image.shape[1] / 60) + 20)
    folds = light - np.median(light, 1, keepdims=True)  # a stripe runs right across
    is_plain = np.percentile(abs(folds), 75) < 0.25
    return ((image + 20.0) * np.exp(-0.65 * folds * is_plain)[..., None] - 20).round().clip(0, 255).astype(np.uint8)


def sleeve_piece(image: Pixels, cloth: Mask, marks: Floats, side: int, chest: float) -> Piece:
    """From its outer edge to its inner, and from shoulder to cuff. Rows run square to it, so stripes are rings."""
    shoulder, outer, inner = marks[[Landmark.SHOULDER, Landmark.CUFF_OUTER, Landmark.CUFF_INNER], side]
    length, margin = max(round(np.linalg.norm(outer - shoulder)), 8), round(0.3 * chest)
    down = (outer - shoulder) / length
    inward = down[::-1] * (1, -1) * (1 - 2 * side)
    to_photo, size = np.c_[inward, down, shoulder - margin * inward], (3 * margin, length)
    straight, own, any_cloth = (
        cv2.warpAffine(field, to_photo, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for field in (image, _own_cloth(cloth, marks, side, chest).view(np.uint8), cloth.view(np.uint8))
    )
    cap_rows = (marks[Landmark.ARMPIT, side] - shoulder) @ down + 0.05 * chest
    own = _filled_out(straight, own > 0, any_cloth > 0, cap_rows, chest)
    if own.any(1).mean() < 0.3:  # it is folded out of sight
        return Piece(np.full((8, 8, 3), np.median(image[cloth], 0), np.uint8))
    starts, ends = _runs(own)
    widths = np.clip(ends - starts, 1, 1.6 * np.linalg.norm(inner - outer) + 0.1 * chest)
    # Rows with too little cloth, as at the corner of a slanted cuff, are mirrored from fuller ones.
    full = np.flatnonzero((widths >= 0.25 * np.percentile(widths, 75)) & own.any(1) | (widths == widths.max()))
    rows = full[0] + reflected(np.arange(length) - full[0], full[-1] - full[0]).astype(int)
    width = max(round(np.median(widths[full])), round(WORN_WIDTH * chest / MOST_STRETCH), 2)
    spare = np.maximum(widths[rows, None] - width, 0) / 2
    columns = starts[rows, None] + spare + reflected(np.arange(width), widths[rows, None])
    places = np.dstack(np.broadcast_arrays(columns, rows[:, None])).astype(np.float32)
    piece = cv2.remap(straight, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return Piece(_ironed(piece) if np.median(widths) < 0.8 * width else piece)
