"""Random sewing patterns with exact landmarks. The unit is half the chest or waist; x is outwards and y down."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike

from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.arrays import Floats
from wildvidfit.data.garments.example import no_points
from wildvidfit.models.garment_head import LOWER_HEM

SIDES = np.array([[-1, 1], [1, 1]])


class Piece(Enum):
    INSIDE = auto()  # the back, seen through an opening
    BODY = auto()
    SLEEVE = auto()
    TRIM = auto()
    NOTION = auto()  # a button or a label
    SEAM = auto()  # a line, not an area


@dataclass
class Pattern:
    kind: Kind
    pieces: list[tuple[Piece, Floats]] = field(default_factory=list)  # from back to front
    points: Floats = field(default_factory=no_points)
    has_collar: bool = False

    def add(self, piece: Piece, *paths: ArrayLike) -> None:
        self.pieces.append((piece, np.vstack(paths)))

    def add_whole(self, piece: Piece, *paths: ArrayLike) -> None:
        """A piece that crosses the middle, from its right half."""
        half = np.vstack(paths)
        self.add(piece, half, half[::-1] * SIDES[0])

    def add_pair(self, piece: Piece, *paths: ArrayLike) -> None:
        for side in SIDES:
            self.add(piece, np.vstack(paths) * side)

    def mark(self, row: int, point: ArrayLike) -> None:
        self.points[row] = SIDES * np.asarray(point)


def curve(start: ArrayLike, end: ArrayLike, pull: ArrayLike | None = None) -> Floats:
    """A quadratic Bezier curve; a straight line without `pull`."""
    t = np.linspace(0, 1, 10)[:, None]
    if pull is None:
        return (1 - t) * np.asarray(start) + t * np.asarray(end)
    return (1 - t) * curve(start, pull) + t * curve(pull, end)


def _heading(degrees: float) -> Floats:
    """A unit step, turned outwards from straight down."""
    return np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def _box(x: float, y: float, width: float, height: float) -> Floats:
    return np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]]) + np.array([x, y])


def random_pattern(kind: Kind, random: np.random.Generator, sleeve: float | None = None) -> Pattern:
    """`sleeve` is the sleeves' length: 0 for none, about 1 for short and 3 for long."""
    if kind.category is Category.LOWER:
        return _lower(kind, random)
    if sleeve is None:
        odds = {Kind.TOP: [20, 32, 10, 38], Kind.JACKET: [8, 0, 7, 85], Kind.DRESS: [42, 28, 12, 18]}[kind]
        sleeve = float(random.choice(random.uniform([0, 0.3, 1.4, 2.3], [0, 1.4, 2.3, 3.5]), p=np.divide(odds, 100)))
    return _upper(kind, random, sleeve)


def _upper(kind: Kind, random: np.random.Generator, sleeve: float) -> Pattern:
    pattern, between = Pattern(kind), random.uniform
    styles, odds = ["crew", "scoop", "vee", "collar", "stand", "hood"], [38, 17, 15, 17, 8, 5]
    if kind is Kind.JACKET:
        odds = [10, 0, 30, 25, 15, 20]
    elif not sleeve:
        odds = [30, 42, 18, 4, 6, 0]
    style = random.choice(styles, p=np.divide(odds, 100))
    pattern.has_collar = style in ("collar", "stand", "hood")
    neck = np.array([between(0.4, 0.68) if style == "scoop" else between(0.3, 0.52), 0])
    across = between(0.85, 1.18) if sleeve else min(neck[0] + between(0.22, 0.78) ** 2, 0.98)
    shoulder = np.array([across, (across - neck[0]) * between(0.2, 0.6)])
    armpit = np.array([1, shoulder[1] + (between(0.7, 1.15) if sleeve else between(0.85, 1.55))])
    if kind is Kind.DRESS:
        waist = np.array([between(0.72, 1.08), armpit[1] + between(0.5, 1.1)])
        hem = np.array([between(0.95, 1.4) if random.random() < 0.4 else between(1.3, 2.7), between(4, 7.5)])
    else:
        length = random.triangular(1.9, 2.9, 4.5) if sleeve < 2.3 else sleeve * between(0.72, 1.25)
        length *= 1 if sleeve else between(1, 1.3)  # straps add to it
        hem = np.array([random.triangular(0.8, 1.02, 1.35), max(length, armpit[1] + 0.7)])
        waist = (armpit + hem) / 2 * (between(0.88, 1.04), 1)
    hip = (waist + hem) / 2 + (hem[1] - waist[1]) * np.array([between(-0.02, 0.07), -0.1])
    flank = np.vstack([curve(armpit, waist), curve(waist, hem, hip)])
    sag = between(-0.03, 0.14) * hem[0] ** 1.5 if random.random() < 0.8 else between(0.15, 0.45)
    bottom = curve(hem, (0, hem[1] + sag), (hem[0] * 0.6, hem[1] + sag))
    armhole = curve(shoulder, armpit, (min(across, 1) - between(0, 0.18), armpit[1] - 0.2))

    depth = {"scoop": between(0.4, 1.15), "vee": between(0.5, 1.7 if sleeve else 1.2)}.get(style, between(0.18, 0.5))
    depth = min(depth, hem[1] * 0.55)
    pull = (neck[0] * 0.65, depth * 0.55) if style in ("vee", "collar") else (neck[0] * between(0.75, 1.05), depth)
    front = curve((0, depth), neck, pull)
    nape = between(-0.03, 0.14) if random.random() < (0.8 if sleeve else 0.45) else depth * between(0.4, 1)
    back = curve(neck, (0, nape), (neck[0] * 0.7, nape))
    if style == "hood":
        wide, high = neck[0] + between(0.1, 0.35), between(0.5, 1.2)
        pattern.add_whole(Piece.SLEEVE, curve((0, -high), (wide, 0.15), (wide * 1.3, -high)), [(0, depth)])
        pattern.add_whole(Piece.INSIDE, curve((0, -high * between(0.3, 0.85)), neck, (wide, -high / 2)), front[::-1])
    elif nape < 0.9 * depth or style in ("collar", "stand"):
        nape = 0 if style in ("collar", "stand") else nape
        back = curve(neck, (0, nape), (neck[0] * 0.7, nape))
        pattern.add_whole(Piece.INSIDE, back[::-1], front[::-1] + np.array([0, 0.03]))
        pattern.add_whole(Piece.TRIM, back[::-1], back * (0.95, 1) + (0, min(0.08, (depth - nape) / 2)))
        if depth - nape > 0.24 and random.random() < 0.6:
            pattern.add(Piece.NOTION, _box(-0.1, nape + 0.1, 0.2, between(0.04, 0.11)))

    behind = sleeve < 1.4 or random.random() < 0.55
    for row, point in [(Landmark.SHOULDER, shoulder), (Landmark.CUFF_OUTER, shoulder), (Landmark.NECK, neck)]:
        pattern.mark(row, point)
    for row, point in [(Landmark.ARMPIT, armpit), (Landmark.CUFF_INNER, armpit), (Landmark.HEM, hem)]:
        pattern.mark(row, point)
    pattern.mark(Landmark.NECKLINE, (0, depth))
    if sleeve and behind:
        _add_sleeves(pattern, random, sleeve, armhole, flank)
    pattern.add_whole(Piece.BODY, front, curve(neck, shoulder), armhole, flank, bottom)
    if sleeve and not behind:
        _add_sleeves(pattern, random, sleeve, armhole, flank * (0.7, 1))

    if kind is Kind.DRESS and random.random() < 0.6:
        pattern.add_whole(Piece.TRIM, _box(0, waist[1], waist[0], between(0.02, 0.2))[:4])
        for share in between(-1, 1, random.integers(10)):
            pattern.add(Piece.SEAM, curve(waist * (share, 1), hem * (share, between(0.6, 1))))
    elif random.random() < 0.4:
        pattern.add_whole(Piece.TRIM, bottom[::-1], bottom - (0, between(0.06, 0.25)))
    if kind is Kind.JACKET or random.random() < (0.9 if style == "collar" else 0.15):
        _add_fastening(pattern, random, depth, bottom[-1, 1])
    _add_collar(pattern, random, style, front)
    return pattern


def _add_sleeves(pattern: Pattern, random: np.random.Generator, length: float, armhole: Floats, flank: Floats) -> None:
    """Sleeves that hang or spread. What would pass inside `flank` stops there, as hidden behind the body."""
    between, (shoulder, armpit) = random.uniform, armhole[[0, -1]]
    hanging, long = random.random() < 0.65, length > 1.4
    lean = (between(4, 20) if long else between(8, 35)) if hanging else between(20, 55 if long else 75)
    width = between(0.28, 0.55) if long else between(0.5, 0.8)
    bend = long * (between(-18, 4) if hanging else between(-1.4, 0.1) * lean)  # a spread one may turn back in
    cap, band = between(5, 35), between(0.05, 0.3 if long else 0.12)
    uneven, banded = random.choice([0.5, 4]), random.random() < 0.6
    for index, side in enumerate(SIDES):
        angle = lean + random.normal(0, uneven)
        last = angle + bend + random.normal(0, uneven)
        top = shoulder + _heading(angle + cap) * min(0.55, length / 2)
        elbow = top + _heading(angle) * (length - min(0.55, length / 2)) / 2
        outer = elbow + _heading(last) * np.linalg.norm(elbow - top)
        inner = outer + _heading(last - 90 + between(-5, 15)) * width
        inner[1] = max(inner[1], armpit[1] - 0.1 * (not hanging))
        inner[0] = max(inner[0], np.interp(inner[1], flank[:, 1], flank[:, 0]))
        outer[0] = max(outer[0], inner[0] + 0.6 * width * _heading(last)[1])
        crook = elbow + _heading(angle - 90) * (width + between(0.05, 0.25)) if long else None
        outside = np.vstack([curve(shoulder, (top + elbow) / 2, top), curve((top + elbow) / 2, outer, elbow)])
        outline = np.vstack([outside, curve(inner, armpit, crook), armhole[::-1] - (0.02, 0)])
        pattern.add(Piece.SLEEVE, outline * side)
        if banded:
            rise = _heading(last) * band
            pattern.add(Piece.TRIM, np.array([outer, inner, inner - rise, outer - rise]) * side)
        pattern.points[[Landmark.CUFF_OUTER, Landmark.CUFF_INNER], index] = outer * side, inner * side


def _add_fastening(pattern: Pattern, random: np.random.Generator, top: float, bottom: float) -> None:
    jacket = pattern.kind is Kind.JACKET
    if not jacket and random.random() < 0.3:
        bottom = min(top + 0.7, bottom)
    if jacket and random.random() < 0.3:
        pattern.add_whole(Piece.INSIDE, curve((random.uniform(0.02, 0.15), top), (random.uniform(0, 0.3), bottom)))
    else:
        pattern.add(Piece.TRIM, _box(-0.05, top, random.uniform(0.03, 0.12), bottom - top))
        for y in np.arange(top + 0.1, bottom - 0.1, random.uniform(0.3, 0.6)):
            pattern.add(Piece.NOTION, np.array([_heading(turn) for turn in range(0, 360, 45)]) * 0.035 + (0, y))
    if random.random() < 0.5 and bottom > 2:
        pattern.add_pair(Piece.SEAM, _box(0.3, bottom - 0.9 if jacket else 0.8, 0.42, random.uniform(0.05, 0.45)))


def _add_collar(pattern: Pattern, random: np.random.Generator, style: str, front: Floats) -> None:
    between, (wide, depth) = random.uniform, (front[-1, 0], front[0, 1])
    if style == "stand":
        high, dip = between(0.12, 0.45), between(0.05, 0.25)
        rim = curve((wide * 0.9, -high), (0, dip - high), (wide * 0.7, dip - high))
        pattern.add_whole(Piece.INSIDE, [(0, -high - 0.02)], rim)
        pattern.add_whole(Piece.TRIM, front, rim)
        pattern.mark(Landmark.NECKLINE, rim[-1])
    elif style == "collar" or (style == "vee" and pattern.kind is Kind.JACKET and random.random() < 0.7):
        pattern.has_collar = True
        high = between(0.1, 0.28)
        tip = (wide * between(0.7, 1.4), between(0.45, 0.7))
        pattern.add_whole(Piece.TRIM, [(0, -high), (wide * 0.75, -high), (wide, 0.02), (0, 0.02)])
        pattern.add_pair(Piece.TRIM, [(wide * 0.75, -high), (wide + 0.06, 0.04), tip, (0, depth), (wide * 0.6, 0.08)])
    elif random.random() < 0.8:
        band = between(0.03, 0.13)
        pattern.add_whole(Piece.TRIM, front, front[::-1] * (1 + band / wide, 1 + band / depth) + (0, 0.02))


def _lower(kind: Kind, random: np.random.Generator) -> Pattern:
    pattern, between = Pattern(kind), random.uniform
    waist, hip = np.array([1, 0]), np.array([between(1.05, 1.4), between(0.8, 1.3)])
    dip = between(-0.05, 0.25)
    top = curve((0, dip), waist, (0.6, dip))
    pattern.add_whole(Piece.INSIDE, curve((0, between(-0.08, 0.1)), waist), top[::-1] + np.array([0, 0.03]))
    pattern.mark(Landmark.WAIST, waist)
    if kind is Kind.SKIRT:
        length = random.triangular(1.5, 2.5, 6)
        hem = np.array([hip[0] + (length - 1) * random.triangular(-0.06, 0.1, 0.7), length])
        hip[0] = max(hip[0], np.interp(hip[1], [0, length], [1, hem[0]]))
        low = length + between(0, 0.15) * hem[0] ** 1.5
        bottom = curve(hem, (0, low), (hem[0] * 0.6, low))
        pattern.add_whole(Piece.BODY, top, curve(waist, hip, hip * (0.98, 0.5)), curve(hip, hem), bottom)
        pattern.mark(LOWER_HEM, hem)
        for share in between(-1, 1, random.integers(12)):
            pattern.add(Piece.SEAM, curve((share, between(0.2, 1)), hem * (share, 1)))
    else:
        crotch, short = np.array([0, between(1.15, 1.95)]), kind is Kind.SHORTS
        inseam = random.triangular(0.15, 0.5, 1.8) if short else between(2.6, 5.2)
        width = hip[0] * (between(0.85, 1.12) if short else random.triangular(0.38, 0.6, 1.25))
        lean = between(2, 25) if short else random.triangular(1, 5, 16)
        for index, side in enumerate(SIDES):
            angle = max(lean + random.normal(0, 2), 0.5)
            inner = crotch + _heading(angle) * inseam + (max(hip[0] - width, 0) * between(0.1, 0.5), 0)
            outer = inner + _heading(90 + angle * between(0.3, 1)) * width
            hip[1] = min(hip[1], outer[1] * 0.7)
            outside = np.vstack([curve(waist, hip, hip * (0.98, 0.5)), curve(hip, outer)])
            leg = np.vstack([[(-0.02, dip)], top, outside, curve(inner, crotch), [crotch - (0.02, 0.02)]])
            pattern.add(Piece.BODY, leg * side)
            pattern.add(Piece.SEAM, (np.array([inner, outer]) - (0, 0.12)) * side)
            pattern.points[[LOWER_HEM, Landmark.HEM_INNER], index] = outer * side, inner * side
        pattern.mark(Landmark.CROTCH, crotch)
        pattern.add(Piece.SEAM, curve((0.18, dip), crotch * 0.75, (0.22, crotch[1] * 0.75)))
        pattern.add_pair(Piece.SEAM, curve((0.55, dip + 0.15), (1.03, 0.6), (0.6, 0.6)))
    pattern.add_whole(Piece.TRIM, top, top[::-1] + np.array([0, between(0.1, 0.3)]))
    return pattern


def laid_out(pattern: Pattern, random: np.random.Generator, size: int, crumple: float) -> Pattern:
    """The pattern bent and turned as cloth lies, in the pixels of a square picture."""
    waves = random.normal(0, 1, (2, 6)) * [0.6, 0.6, 1.5, 1.5, 4, 7]
    pushes = random.normal(0, crumple, (6, 2)) * np.array([[0.07], [0.07], [0.03], [0.03], [0.01], [0.006]])
    phases, turn, taper = random.uniform(0, 7, 6), random.normal(0, 3 * crumple), random.normal(0, 0.015 * crumple)
    rotation = np.array([_heading(90 + turn), _heading(turn)])

    def bent(points: Floats) -> Floats:
        return (points + np.sin(points @ waves + phases) @ pushes) @ rotation / (1 + taper * points[..., 1:])

    pieces = [(piece, bent(outline)) for piece, outline in pattern.pieces]
    every = np.vstack([outline for _, outline in pieces])
    middle, scale = (every.min(0) + every.max(0)) / 2, 0.8 * size / np.ptp(every, axis=0).max()
    placed = [(piece, (outline - middle) * scale + size / 2) for piece, outline in pieces]
    return Pattern(pattern.kind, placed, (bent(pattern.points) - middle) * scale + size / 2, pattern.has_collar)
