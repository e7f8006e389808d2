"""Garments, drawn or cut from photos, set on new backdrops with shadows and hangers."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from wildvidfit.analysis.garment.edges import without_fringe
from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.analysis.garment.window import Window
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.data.garments.example import Example, region_of
from wildvidfit.data.garments.painting import (
    CANVAS,
    any_colour,
    coverage,
    noise,
    over,
    paint,
    plain,
    skin_colour,
    swatch,
    tiled,
)
from wildvidfit.data.garments.patterns import curve, laid_out, random_pattern
from wildvidfit.models.garment_head import KINDS, Region

KIND_ODDS = [0.52, 0.08, 0.2, 0.08, 0.06, 0.06]  # in the order of `Kind`


def _photographed(image: Floats, random: np.random.Generator) -> Pixels:
    pixels = image.clip(0, 255).astype(np.uint8)
    if random.random() < 0.5:
        return pixels
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 98))])[1], 1)


def _hanger(points: Floats, lower: bool, random: np.random.Generator) -> Floats:
    ends = points[Landmark.WAIST if lower else Landmark.SHOULDER]
    if not np.isfinite(ends).all():
        return np.zeros((CANVAS, CANVAS), np.float32)
    width = int(random.integers(1, 7))
    if lower:
        bar = ends + np.array([[-1], [1]]) * (random.uniform(-8, 10), 0) - (0, random.uniform(2, 9))
        clips = [curve(end - (0, 4), end + np.array([0, 12])) for end in curve(*bar)[[1, 8]]]
        top, strokes = bar.mean(0), [(bar, width), *((clip, width + 3) for clip in clips)]
    else:
        top = np.array([ends[:, 0].mean(), np.nanmin(points[:3, :, 1]) - random.uniform(0, 8)])
        low = ends + np.array([0, width])
        strokes = [(np.array([low[0], top, low[1]]), width)]
    hook = top + random.uniform(0.7, 1.4) * np.array([[0, 0], [0, -11], [6, -16], [5, -23], [-2, -25], [-7, -19]])
    return np.max([coverage(path, line) for path, line in [*strokes, (hook, int(random.integers(1, 4)))]], 0)


class Studio:
    """Fabrics and floors come from labelled photos; `rooms` are pictures with no garment."""

    def __init__(self, photos: Sequence[Example], rooms: Sequence[Pixels]) -> None:
        self.rooms = rooms
        self.fabrics = [swatch(photo.image, photo.regions > 0) for photo in photos]
        floors = (swatch(photo.image, photo.regions == 0) for photo in photos)
        self.floors = [*(floor for floor in floors if len(floor) > 70), *rooms]

    def _backdrop(self, random: np.random.Generator, like: Floats, shop: float) -> Floats:
        """A shop's plain sheet with the chance `shop`, else a home; either may be nearly the colour `like`."""
        if random.random() < shop:
            colour = np.full(3, random.choice([255, random.uniform(236, 255), random.uniform(170, 250)]))
            if like.min() > 220 and random.random() < 0.7:
                colour = np.minimum(like.mean() + random.choice([-1, 1, 1]) * random.uniform(3, 12), np.full(3, 255))
            return plain(any_colour(random) if random.random() < 0.12 else colour)
        backdrop = tiled(self.floors, random)
        if random.random() < 0.2:
            backdrop *= 0.3 + 0.7 * (like + 10) / (backdrop[::8, ::8].mean((0, 1)) + 10)
        if random.random() < 0.3:
            backdrop = over(backdrop, tiled(self.floors, random), (30 * noise(random, 2, 2)).clip(0, 1))
        return backdrop * (1 + 0.07 * noise(random, 3, 3))[..., None]

    def _staged(self, cloth: Floats, alpha: Floats, kind: Kind, points: Floats, random: np.random.Generator) -> Example:
        scene = self._backdrop(random, np.median(cloth[alpha > 0.9][::20], 0), shop=0.55)
        if random.random() < 0.5:
            span = random.integers(3, 20)
            shadow = np.roll(cv2.blur(alpha, (span, span)), random.integers(-5, 7, 2), (0, 1))
            scene *= (1 - random.uniform(0, 0.7) ** 2 * shadow)[..., None]
        if random.random() < 0.22:
            scene = over(scene, plain(any_colour(random)), _hanger(points, kind.category is Category.LOWER, random))
        regions = (alpha > 0.5).astype(np.uint8) * np.uint8(region_of(kind))
        image = _photographed(over(scene, cloth, alpha), random)
        return Example(image, regions, (kind,), points).framed(random, region_of(kind))

    def drawn(self, random: np.random.Generator) -> Example:
        kind = KINDS[random.choice(len(KINDS), p=KIND_ODDS)]
        flat = kind is not Kind.JACKET and random.random() < 0.12
        crumple = 0 if flat else random.uniform(0.1, 1.1)
        pattern = laid_out(random_pattern(kind, random), random, CANVAS, crumple)
        cloth, alpha = paint(pattern, self.fabrics, self.rooms, random, flat)
        collar = pattern.has_collar and not flat  # a flat drawing is painted without it
        return replace(self._staged(cloth, alpha, kind, pattern.points, random), collar=collar)

    def pasted(self, photo: Example, random: np.random.Generator) -> Example:
        """A real garment on another backdrop, at times bleached to nearly white."""
        is_cut = photo.kinds == (Kind.DRESS,) and random.random() < 0.5
        photo = (photo.as_top(random) if is_cut else photo).tilted(random)
        window = Window.around(photo.regions > 0)
        window = replace(window, side=window.side * 1.1)
        solid = cv2.erode((photo.regions > 0).astype(np.float32), np.ones((3, 3)))
        alpha = window.view(solid, 0, CANVAS)
        cloth = without_fringe(window.view(photo.image, 0, CANVAS), alpha).astype(np.float32)
        if random.random() < 0.25:
            grey = cv2.cvtColor(cloth, cv2.COLOR_RGB2GRAY)
            relief = (grey - np.median(grey[alpha > 0.9])) / (grey[alpha > 0.9].std() + 5)
            cloth = plain(random.uniform(232, 250) + random.normal(0, 1, 3)) + random.uniform(2, 8) * relief[..., None]
        matrix = window.matrix(CANVAS)
        points = photo.points @ matrix[:, :2].T + matrix[:, 2]
        return replace(self._staged(cloth, alpha, photo.kinds[0], points, random), collar=photo.collar)

    def empty(self, random: np.random.Generator) -> Example:
        """No garment: a bare backdrop, or a patch of skin on one."""
        scene = self._backdrop(random, any_colour(random), shop=0.5)
        cover = np.zeros((CANVAS, CANVAS), np.float32)
        if random.random() < 0.4:
            radii = random.integers(30, 170, 2).tolist()
            cover = coverage(cv2.ellipse2Poly((CANVAS // 2,) * 2, radii, int(random.integers(180)), 0, 360, 5))
            skin = plain(skin_colour(random)) * (1 + random.uniform(0, 0.06) * noise(random, 5, 5))[..., None]
            scene = over(scene, skin, cover)
        regions = (cover > 0.5).astype(np.uint8) * np.uint8(Region.PERSON)
        return Example(_photographed(scene, random), regions).seen_through(Window.whole(scene))
