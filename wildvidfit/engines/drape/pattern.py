"""A garment as a sewing pattern: flat pieces, and the proportions that fit them to a body."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.analysis.garment.types import Category, Garment, Kind, Landmark
from wildvidfit.analysis.geometry import pixel_grid, transformed
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.back import LAPELS, PLACKET, seat_of, without_print
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import depth, ramp
from wildvidfit.engines.drape.opening import front_opening
from wildvidfit.engines.drape.sleeve import sleeve_piece

ROWS = 12  # at which a piece's width is kept
INSIDE_NECK, INSIDE_COLLAR = 0.85, 0.62  # the share of the width between the neck landmarks that is open
COLLAR_RISE, HOOD_RISE = (0.04, 0.11), 0.2  # chest widths above the neck landmarks
NO_NAPE = -0.1  # with no cloth so high behind the neck, what was seen as a collar is none
CARDIGAN_NECK = 0.6  # chest widths; a long-sleeved top cut deeper than this is worn over another


@dataclass(frozen=True)
class Pattern:
    """Lengths are in the garment's own width: at the chest, or at the hips for a lower garment."""

    kind: Kind
    front: Piece
    back: Piece
    length: float
    widths: Floats  # at ROWS even steps from top to hem
    neck_width: float = 0
    neck_depth: float = 0
    shoulder_width: float = 0
    has_collar: bool = False  # its pieces and its neck then start at the collar's top
    has_hood: bool = False
    sleeve_length: float = 0  # 0 for none, 1 at the elbow, 2 at the wrist
    sleeves: tuple[Piece, ...] = ()  # the photo's left, then its right; from the outer edge to the inner
    opening: Piece | None = None  # over the front of a garment that is worn open: 255 where what is under it shows
    leg_widths: Floats | None = None  # of one trouser leg, as `widths`

    @property
    def has_waist(self) -> bool:
        return bool(self.widths[: ROWS // 2 + 1].min() < 0.985)

    @property
    def ease(self) -> float:
        """Torso lengths by which it stands off the old top, over which a jacket is worn."""
        return 0.022 if self.kind is Kind.JACKET else 0


@dataclass(frozen=True)
class _Upright:
    image: Pixels
    cloth: Mask
    marks: Floats

    @classmethod
    def of(cls, garment: Garment) -> "_Upright":
        top = Landmark.WAIST if garment.kind.category is Category.LOWER else Landmark.SHOULDER
        x, y = garment.landmarks[Landmark.HEM].mean(0) - garment.landmarks[top].mean(0)
        size = garment.alpha.shape[::-1]
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), -float(np.degrees(np.arctan2(x, y))), 1)
        solid = cv2.warpAffine(garment.alpha, turn, size) > 0.6
        inside = depth(solid)
        # The outermost pixels hold some of the backdrop, and the shadow of the garment's own edge.
        cloth = inside > min(0.007 * max(size), inside.max() / 2)
        return cls(
            cv2.warpAffine(garment.image, turn, size, flags=cv2.INTER_CUBIC),
            cloth,
            transformed(garment.landmarks, turn),
        )

    def span(self, mark: Landmark) -> float:
        return max(float(np.linalg.norm(np.subtract(*self.marks[mark]))), 4)

    def rows(self, top: float) -> Floats:
        return np.arange(top, max(self.marks[Landmark.HEM, :, 1].mean(), top + 8))

    def edges(self, rows: Floats, region: Mask) -> Floats:
        """The leftmost and rightmost column of a region in each row, smoothed."""
        found = region[np.clip(rows.astype(int), 0, len(region) - 1)]
        edges = np.c_[found.argmax(1), found.shape[1] - found[:, ::-1].argmax(1)].astype(float)
        if (seen := found.any(1)).any():
            edges = np.stack([np.interp(rows, rows[seen], side[seen]) for side in edges.T], 1)
        return gaussian_filter1d(edges, len(rows) / 25, axis=0, mode="nearest")

    def strip(self, rows: Floats, edges: Floats, cloth: Mask) -> Piece:
        return Piece.between(self.image, cloth, np.c_[edges[:, 0], rows], np.c_[edges[:, 1], rows])


def _steps(widths: Floats) -> Floats:
    return np.interp(np.linspace(0, len(widths) - 1, ROWS), np.arange(len(widths)), widths)


def neck_opening(across: Floats, down: Floats, steepness: float) -> Mask:
    """Both are shares of the opening's half width and depth. `steepness` is the one over the other: a V is steep."""
    roundness = float(np.interp(steepness, [1.1, 2.2], [1, 0]))
    return abs(across) ** (1 + roundness) + np.maximum(down, 0) ** (1 + 0.6 * roundness) < 1


def _sleeve_length(flat: _Upright, chest: float, length: float) -> float:
    lengths = np.linalg.norm(flat.marks[Landmark.CUFF_OUTER] - flat.marks[Landmark.SHOULDER], axis=1)
    if lengths.max() < 0.12 * chest:
        return 0
    side = lengths.argmax()  # the other may be folded
    # A chest looks narrower on a dummy than laid flat, so the garment's length has a say in its size.
    size = np.sqrt(chest * min(length, 2.1 * chest) / 1.6)
    reach = (flat.span(Landmark.SHOULDER) / 2 + lengths[side]) / size  # from the centre line: shoulders may drop
    cuff = np.linalg.norm(flat.marks[Landmark.CUFF_OUTER, side] - flat.marks[Landmark.CUFF_INNER, side])
    longest = np.interp(lengths[side] / (cuff + 1), [2, 3.8], [0.85, 2])  # a stubby sleeve is a short one
    return float(min(np.interp(reach, [0.55, 0.95, 1.25, 1.45, 1.62], [0.2, 0.52, 0.7, 1.5, 2]), longest))


def _with_clean_sides(front: Piece, armpit: float) -> Piece:
    """Round the armpits its edges hold bits of sleeve, and shadow. `armpit` is a share of its length."""
    height, width = front.image.shape[:2]
    places = pixel_grid((width, height)).copy()
    inset = (
        width * np.interp(np.arange(height) / height - armpit, [-0.25, -0.1, 0.08, 0.25], [0, 0.06, 0.06, 0])[:, None]
    )
    places[..., 0] += inset * np.interp(places[0, :, 0] / width, [0, 0.13, 0.87, 1], [1, 0, 0, -1])
    return Piece(cv2.remap(front.image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _rise(flat: _Upright) -> float:
    """How far the cloth stands above the middle of the neck, in chest widths."""
    (middle, row), reach = flat.marks[Landmark.NECK].mean(0), 0.35 * flat.span(Landmark.NECK)
    columns = np.linspace(middle - reach, middle + reach, 9).astype(int).clip(0, flat.cloth.shape[1] - 1)
    tops = np.pad(flat.cloth[:, columns], ((0, 1), (0, 0)), constant_values=True).argmax(0)
    return float(row - np.median(tops)) / flat.span(Landmark.ARMPIT)


def _upper_pattern(flat: _Upright, kind: Kind, has_collar: bool) -> Pattern:
    marks, chest, rise = flat.marks, flat.span(Landmark.ARMPIT), _rise(flat)
    has_collar = rise > (NO_NAPE if has_collar else COLLAR_RISE[0])
    neck = marks[Landmark.NECK].mean(0) - (0, has_collar * chest * np.clip(rise, 0, COLLAR_RISE[1]))
    armpit_row = marks[Landmark.ARMPIT, :, 1].mean()
    rows = flat.rows(neck[1])
    shares = np.clip((rows - armpit_row) / max(rows[-1] - armpit_row, 1), 0, 1)[:, None]
    edges = marks[Landmark.ARMPIT, :, 0] + shares * (marks[Landmark.HEM, :, 0] - marks[Landmark.ARMPIT, :, 0])
    if kind is Kind.DRESS:  # it may go in at the waist; any cloth that lies further out is a sleeve
        inwards = np.maximum((flat.edges(rows, flat.cloth) - edges) * (1, -1), 0)
        edges += np.minimum(inwards * (8 * shares).clip(0, 1), 0.3 * np.diff(edges)) * (1, -1)
    # A hanger or a wearer can pull the neck to one side.
    edges += np.interp(rows, [rows[0], max(armpit_row, rows[-1] / 2)], [neck[0] - edges[0].mean(), 0])[:, None]
    neck_depth = max(marks[Landmark.NECKLINE, 0, 1] - neck[1], 0.04 * chest)
    x, y = np.moveaxis(pixel_grid(flat.cloth.shape[::-1]) - neck, -1, 0)
    half_neck = flat.span(Landmark.NECK) * 0.5 * (INSIDE_COLLAR if has_collar else INSIDE_NECK)
    cloth = flat.cloth & ~neck_opening(x / half_neck, y / (neck_depth * 1.03), neck_depth / half_neck)
    front = flat.strip(rows, edges, cloth if cloth.any() else flat.cloth)
    front = _with_clean_sides(front, (armpit_row - rows[0]) / len(rows))
    sleeve_length = _sleeve_length(flat, chest, len(rows))
    is_cardigan = kind is Kind.TOP and sleeve_length > 1.5 and neck_depth > CARDIGAN_NECK * chest
    opening = None
    if kind is Kind.JACKET or is_cardigan:
        gaps = replace(flat, image=~cloth * np.uint8(255)).strip(rows, edges, np.ones_like(cloth))
        opening = front_opening(front, gaps, lined=not is_cardigan)
    return Pattern(
        kind,
        front,
        without_print(front, min(neck_depth / len(rows), 0.3), LAPELS if kind is Kind.JACKET else PLACKET),
        length=len(rows) / chest,
        widths=_steps(np.diff(edges)[:, 0]) / chest,
        neck_width=2 * half_neck / chest,
        neck_depth=float(neck_depth / chest),
        shoulder_width=flat.span(Landmark.SHOULDER) / chest,
        has_collar=has_collar,
        has_hood=rise > HOOD_RISE,
        sleeve_length=sleeve_length,
        sleeves=tuple(sleeve_piece(flat.image, flat.cloth, marks, side, chest) for side in (0, 1) if sleeve_length),
        opening=opening,
    )


def _with_level_waist(flat: _Upright) -> _Upright:
    """A waistband sags between its corners when it lies flat, and not when it is worn."""
    (left, _), (right, _) = np.sort(flat.marks[Landmark.WAIST], axis=0)
    top, waist = flat.marks[Landmark.WAIST, :, 1].mean(), flat.span(Landmark.WAIST)
    places = pixel_grid(flat.cloth.shape[::-1]).copy()
    between = (places[0, :, 0] > left) & (places[0, :, 0] < right)
    sag = gaussian_filter1d(np.clip(flat.cloth.argmax(0) - top, 0, 0.15 * waist) * between, waist / 30)
    places[..., 1] += sag * ramp(places[..., 1], top + waist, top)
    image, cloth = (cv2.remap(each, places, None, cv2.INTER_LINEAR) for each in (flat.image, flat.cloth.view(np.uint8)))
    return replace(flat, image=image, cloth=cloth.view(bool))


def _lower_pattern(flat: _Upright, kind: Kind) -> Pattern:
    flat = _with_level_waist(flat)
    rows = flat.rows(flat.marks[Landmark.WAIST, :, 1].mean())
    edges, waist = flat.edges(rows, flat.cloth), flat.span(Landmark.WAIST)
    if kind is Kind.SKIRT:
        front = flat.strip(rows, edges, flat.cloth)
        return Pattern(
            kind, front, without_print(front), len(rows) / (1.2 * waist), _steps(np.diff(edges)[:, 0]) / (1.2 * waist)
        )
    # Each leg is laid flat alone, and the two are joined down the middle.
    line = np.array([flat.marks[mark].mean(0) for mark in (Landmark.WAIST, Landmark.CROTCH, Landmark.HEM_INNER)])
    middle = np.interp(np.arange(len(flat.cloth)), line[:, 1], line[:, 0])
    on_left = np.arange(flat.cloth.shape[1]) < middle[:, None]
    legs = [flat.edges(rows, flat.cloth & half) for half in (on_left, ~on_left)]
    front = Piece(
        np.hstack(
            [cv2.resize(flat.strip(rows, leg, flat.cloth).image, (round(waist * 0.6), len(rows))) for leg in legs]
        )
    )
    leg_widths = _steps(np.mean([np.diff(leg)[:, 0] for leg in legs], axis=0)) / (1.2 * waist)
    back = seat_of(front, float(np.clip((line[1, 1] - rows[0]) / len(rows), 0.15, 0.85)))
    return Pattern(kind, front, back, len(rows) / (1.2 * waist), 2 * leg_widths, leg_widths=leg_widths)


def draft(garment: Garment) -> Pattern:
    flat, kind = _Upright.of(garment), garment.kind
    is_lower = kind.category is Category.LOWER
    pattern = _lower_pattern(flat, kind) if is_lower else _upper_pattern(flat, kind, garment.has_collar)
    return replace(pattern, back=draft(garment.back).front) if garment.back else pattern
