"""A skirt, alone or on a bodice: it hangs from the hips, and the cloth that the legs do not take up falls in flutes."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import grown, profile, ramp
from wildvidfit.engines.drape.form import Limb, apparent_width
from wildvidfit.engines.drape.legs import HIP, fitted_legs
from wildvidfit.engines.drape.pattern import ROWS, Pattern
from wildvidfit.engines.drape.sight import behind_skirt

# In torso lengths.
SKIRT_TOP, DRESS_WAIST = 0.95, 0.62  # where a skirt starts to flare, alone and on a bodice
BOW, SCALLOP = 0.08, 0.075  # how far the hem's middle hangs below its sides, and a full flute's ridge below its valley
UNDER_SKIRT = 0.07  # how far its shadow falls on the legs
WIDEST_FLARE = 0.19  # the furthest that cloth stands out one torso length down, however wide it is cut
FLUTES = 13  # round the whole skirt


@dataclass(frozen=True)
class Skirt:
    region: Mask
    hides: Mask  # the part of it that is in front of the far arm
    across: Floats  # from -1 to 1 over its outline
    down: Floats  # the torso lengths below the shoulders at which each place of the cloth is cut
    fullness: Floats  # 0 where it lies close, and 1 where it falls in deep flutes
    gathered: Floats  # how far round the cloth has slid into its flutes, in half widths
    shade: Floats  # the log of the light that the cloth loses there


@cache
def _flutes() -> Piece:
    """Twice round the skirt, from where it starts to flare to its hem: the cloth's height and slope. 128 is flat."""
    random, angles, falls = np.random.default_rng(5), np.linspace(-2, 2, 768) * np.pi, np.linspace(0, 1, 64)[:, None]
    step, heights = 2 * np.pi / FLUTES, np.zeros((len(falls), len(angles)))
    for number in range(FLUTES):
        place, drift, start, girth = random.uniform((-0.25, -0.3, -0.25, 0.6), (0.25, 0.3, 0.3, 0.85))
        off = (angles - step * (number + place + drift * (1 - falls)) + np.pi) % (2 * np.pi) - np.pi
        grown_to = np.clip((falls - start) / (1 - start), 1e-3, 1)
        heights = np.maximum(heights, grown_to * girth * (1 - np.square(off / (step * girth * grown_to**0.3))))
    heights = gaussian_filter1d(heights, 1.2, axis=1)
    heights -= heights.mean(1, keepdims=True)
    fields = np.dstack([heights / 0.38, np.gradient(heights, axis=1) / 0.055])
    return Piece((128 + 127 * fields.clip(-1, 1)).astype(np.uint8))


def _plumb(canvas: Canvas) -> tuple[Floats, Floats]:
    """The trunk's `aside` and `down`, bent below the hips to the way that the cloth hangs."""
    form = canvas.form
    upright = np.interp(form.lean, [-1.3, -0.7, 0.7, 1.3], [0, -0.7, 0.7, 0])  # someone who lies down is no guide
    angle = np.float32(canvas.wearer.swing - 0.8 * upright) * ramp(form.down, 0.85, 1.3)
    cosine, sine, fall = np.cos(angle), np.sin(angle), form.down - 1
    return form.aside * cosine - fall * sine, 1 + fall * cosine + form.aside * sine


def _reach(edge: Floats, heights: Floats, aside: Floats, down: Floats, is_dress: bool) -> Floats:
    """A skirt's edge at each height, pushed out to hold those points. Cloth hangs from them, and is taut above them."""
    if is_dress:  # it starts at the bodice's width, without a ledge. A skirt's own top may be hidden
        at_top = aside[down < heights[0]].max(initial=edge[0] - 0.15)
        edge = np.minimum(edge, at_top + 0.4 * (heights - heights[0]))
    np.maximum.at(edge, np.searchsorted(heights, down).clip(0, len(edge) - 1), aside)
    edge = np.maximum.accumulate(edge)
    for low in range(2, len(edge)):
        edge[:low] = np.maximum(edge[:low], np.interp(heights[:low], heights[[0, low]], edge[[0, low]]))
    return edge


def _off_the_legs(legs: list[Limb], down: Floats) -> Floats:
    """0 to 1. Cloth lies on the thighs and the knees, and sinks between them and under them."""
    pressed = [np.exp(-np.square(leg.distance / (1.1 * leg.radius))) * ramp(leg.along, 1.9, 0.95) for leg in legs]
    return (1 - pressed[0]) * (1 - pressed[1]) * ramp(down, 1, 1.6)


def hang_skirt(canvas: Canvas, pattern: Pattern, above: Mask, top: float, hem: float, scale: float) -> Skirt:
    """One unbroken shape that hangs from the cloth `above`, with the garment's flare and room for both legs."""
    form, wearer, is_dress = canvas.form, canvas.wearer, pattern.kind is Kind.DRESS
    start, (aside, down), legs = DRESS_WAIST if is_dress else SKIRT_TOP, _plumb(canvas), fitted_legs(canvas)
    hips = wearer.seat if is_dress else wearer.hips  # a bodice keeps the old top's bulk
    seat, heights = hips * apparent_width(form.pose.facing), np.linspace(start, hem, ROWS)
    widths = np.interp(heights, np.linspace(top, hem, ROWS), pattern.widths)
    spare, room = np.maximum(0.46 * (widths - widths[0]) * scale, 0), WIDEST_FLARE * np.sqrt(heights - start + 1e-4)
    flare = np.minimum(room * np.tanh(spare / room), 0.4 * (heights - start))
    held = np.logical_or(*((leg.gap < 0.04 * canvas.unit) & (leg.along > HIP) for leg in legs))
    held |= grown(canvas.has(Part.LEGS), 0.02 * canvas.unit)
    held = ((held & (down > 1.05) & (down < hem)) | (above & (down > start - 0.06)))[::2, ::2]
    places, falls = aside[::2, ::2][held], down[::2, ::2][held]
    edges = [
        side * _reach(side * wearer.seat_centre + seat + flare, heights, side * places, falls, is_dress)
        for side in (-1, 1)
    ]
    left, right = (profile(down, heights, edge) for edge in edges)
    across = (2 * aside - left - right) / (right - left)
    # A stride pulls the flutes out, and a short, close skirt never has any.
    slack = 2 * (hips + spare.max()) - 0.7 * (edges[1][-1] - edges[0][-1]) + 0.25 * (hem - 2)
    fullness = np.float32(np.interp(slack, [0.05, 0.45], [0.15, 1])) * ramp(down, start, start + 0.25)
    turns = form.round_trunk(across) / np.float32(2 * np.pi)
    height, slope = cv2.split(_flutes().at(turns, (down - start) / np.float32(hem - start), (768, 64)) - 128)
    height, slope = height * fullness / 127, slope * fullness / 127
    cut = down + BOW * np.square(across) * ramp(down, start, hem) - SCALLOP / 2 * height
    region = (abs(across) < 1) & (down > start) & (cut < hem)
    hides = region & behind_skirt(canvas, across)
    region &= hides | ~canvas.has(Part.ARMS)
    shade = 0.2 * _off_the_legs(legs, down) - 0.2 * height + 0.35 * np.square(np.minimum(height, 0))
    shade += np.float32(0.24 * wearer.light_side) * slope
    return Skirt(region, hides, across, cut, fullness, -0.03 * slope, shade)
