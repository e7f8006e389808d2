"""Painting a pattern as cloth: fabric, prints, folds, seams and the shade of one piece on another."""

from collections.abc import Sequence
from string import ascii_uppercase

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.data.garments.patterns import Pattern, Piece

CANVAS = 288
SUBPIXEL_BITS = 4


def swatch(image: Pixels, mask: Mask) -> Pixels:
    """The largest square of the image that lies within the mask."""
    room = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = np.unravel_index(room.argmax(), room.shape)
    half = max(int(room.max()) - 4, 0)
    return image[y - half : y + half + 1, x - half : x + half + 1]


def tiled(swatches: Sequence[Pixels], random: np.random.Generator) -> Floats:
    """One of the swatches, mirrored over the canvas."""
    tile = swatches[int(random.integers(len(swatches)))]
    zoom = random.uniform(0.7, max(1.2, 200 / len(tile)))
    matrix = np.column_stack([np.eye(2) * zoom, (CANVAS - zoom * len(tile)) / 2 + random.normal(0, 15, 2)])
    return cv2.warpAffine(tile, matrix, (CANVAS, CANVAS), borderMode=cv2.BORDER_REFLECT).astype(np.float32)


def noise(random: np.random.Generator, rows: int, columns: int) -> Floats:
    """Smooth noise over the canvas, with about that many bumps each way."""
    coarse = random.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)


def skin_colour(random: np.random.Generator) -> Floats:
    return random.uniform(110, 250) * (np.array([1, 0.76, 0.62]) + random.normal(0, 0.04) * np.array([0, 1, 1.4]))


def any_colour(random: np.random.Generator) -> Floats:
    white, black = random.uniform(228, 253) + random.normal(0, 1.5, 3), random.uniform(12, 50) + random.normal(0, 3, 3)
    vivid = random.uniform(0, 255, 3)
    muted = 0.3 * vivid + random.uniform(0, 175)
    return random.choice([white, black, vivid, muted, skin_colour(random)], p=[0.22, 0.15, 0.25, 0.28, 0.1])


def coverage(path: Floats, line: int = 0) -> Floats:
    """How much of each pixel a polygon covers, or a line of that width along it."""
    layer, points = np.zeros((CANVAS, CANVAS), np.uint8), [(path * 2**SUBPIXEL_BITS).astype(np.int32)]
    if line:
        cv2.polylines(layer, points, False, 255, line, cv2.LINE_AA, SUBPIXEL_BITS)
    else:
        cv2.fillPoly(layer, points, 255, cv2.LINE_AA, SUBPIXEL_BITS)
    return layer.astype(np.float32) / 255


def over(below: Floats, above: Floats, alpha: Floats) -> Floats:
    return cv2.blendLinear(below, above, 1 - alpha, alpha)


def plain(colour: Floats) -> Floats:
    return cv2.merge([np.full((CANVAS, CANVAS), level, np.float32) for level in colour])


def _fabric(colour: Floats, swatches: Sequence[Pixels], random: np.random.Generator) -> Floats:
    weave = random.choice(["plain", "photo", "dyed", "stripes", "blotches"], p=[0.3, 0.32, 0.2, 0.11, 0.07])
    if weave == "photo":
        return tiled(swatches, random)[..., random.permutation(3) if random.random() < 0.3 else [0, 1, 2]]
    fabric = plain(colour)
    if weave == "dyed":
        grey = cv2.cvtColor(tiled(swatches, random), cv2.COLOR_RGB2GRAY) + 30
        return fabric * ((grey / grey.mean()) ** (0.15 if colour.min() > 220 else 0.8))[..., None]
    for _ in range(random.integers(1, 3) * (weave != "plain")):
        if weave == "stripes":
            wave = np.sin(np.indices((CANVAS, CANVAS))[int(random.random() < 0.3)] / np.exp(random.uniform(0, 3.5)))
        else:
            wave = noise(random, *[int(random.integers(12, 60))] * 2)
        share = (3 * (wave - random.uniform(0, 0.7))).clip(0, random.uniform(0.5, 1)).astype(np.float32)
        fabric = over(fabric, plain(any_colour(random)), share)
    return fabric


def _with_print(fabric: Floats, pictures: Sequence[Pixels], random: np.random.Generator) -> Floats:
    """Lettering, a photo or a block design on the chest, which must stay part of the garment."""
    side = random.integers(24, 84)
    x, y = (CANVAS - side) // 2, random.integers(85, 125)
    printed = fabric.clip(0, 255).astype(np.uint8, order="C")
    if (choice := random.random()) < 0.5:
        ink = any_colour(random).tolist()
        for row in range(random.integers(1, 4)):
            word = "".join(random.choice(list(ascii_uppercase), 5))
            cv2.putText(printed, word, (x, y + row * side // 3), cv2.FONT_HERSHEY_DUPLEX, side / 90, ink, 2)
    elif choice < 0.8:
        printed[y : y + side, x : x + side] = cv2.resize(pictures[int(random.integers(len(pictures)))], (side, side))
    else:
        blocks = np.pad(random.integers(2, size=[random.integers(1, 7)] * 2), 1)
        inks = np.array([any_colour(random), any_colour(random)]).clip(0, 255)
        printed[y : y + side, x : x + side] = cv2.resize(inks[blocks], (side, side), interpolation=cv2.INTER_NEAREST)
    return printed.astype(np.float32)


def paint(
    pattern: Pattern, swatches: Sequence[Pixels], pictures: Sequence[Pixels], random: np.random.Generator, flat: bool
) -> tuple[Floats, Floats]:
    """The garment's colours and alpha. A `flat` one is a drawing: no light, seams or inside."""
    colour = any_colour(random)
    fabric = plain(colour) if flat else _fabric(colour, swatches, random)
    other = plain(any_colour(random))
    cloths = {
        Piece.BODY: _with_print(fabric, pictures, random) if random.random() < 0.3 else fabric,
        Piece.SLEEVE: other if random.random() < 0.07 else fabric,
        Piece.TRIM: other if random.random() < 0.2 else fabric,
        Piece.INSIDE: other if random.random() < 0.12 else fabric * random.uniform(0.65, 1.08),
        Piece.NOTION: other,
    }
    relief = 0 if flat else random.uniform(0.1, 1) * (0.35 if fabric[::8, ::8].mean() > 215 else 1)
    image, alpha = fabric, np.zeros((CANVAS, CANVAS), np.float32)
    light = np.ones_like(alpha)
    for piece, path in pattern.pieces:
        if flat and piece not in (Piece.BODY, Piece.SLEEVE):
            continue
        if piece is Piece.SEAM:
            light *= 1 - 0.3 * relief * coverage(path, line=1)
            continue
        cover = coverage(path)
        span = 11 if piece in (Piece.BODY, Piece.SLEEVE) else 3
        soft = cv2.blur(cv2.blur(cover, (span, span)), (span, span))
        shaded = light * (1 - 0.6 * relief * soft)
        light = shaded + cover * (1 - 0.4 * relief * (1 - soft) - shaded)
        image, alpha = over(image, cloths[piece], cover), np.maximum(alpha, cover)
    creases = abs(noise(random, int(random.integers(3, 8)), int(random.integers(8, 26)))) - 0.7
    light *= 1 + relief * (0.11 * creases * noise(random, 6, 6) + 0.05 * noise(random, 5, 7))
    sheen = (light - 1) * random.uniform(0, 50)  # so that black cloth shows its folds too
    return image * light[..., None] + sheen[..., None], alpha
