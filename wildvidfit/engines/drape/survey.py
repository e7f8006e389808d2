"""Measuring the wearer over a whole shot before any of it is drawn, so that the garment's fit cannot jitter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, label

from wildvidfit.analysis.body import ANKLES, CLOTHES, HIPS, PALMS, SKIN, Part, where
from wildvidfit.analysis.flow import grey
from wildvidfit.analysis.light import levels
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.engines.base import Crop
from wildvidfit.engines.drape.fields import adrift, around, blurred, depth, filled_across, touching
from wildvidfit.engines.drape.form import Form, apparent_width
from wildvidfit.engines.drape.swing import swing

SURVEY_TORSO = 45  # pixels
STRIDE = 3  # frames; nothing that is measured changes faster
CHEST, SEAT, THIGHS = (0.38, 0.7), (0.85, 1.05), (1.05, 1.25)
WAIST, HIGHEST_WAIST = 0.72, 0.5
LONG_SLEEVE = 1.7
LONGEST_TOP = 1.3  # an old top that ends lower is a coat, and is taken off below the new hem
PADDED = 1.3  # a top so much wider at its hem than the thighs under it is a puffer or a fur
FOREARM = 0.08  # its usual radius
BARE_LEGS = 0.15  # square torso lengths; less is an ankle in shadow, or a sock
LEGS_TO_SKIN = np.array([0.93, 0.9, 0.87])  # legs get less light than faces do
USUAL_SKIN, USUAL_SHOES = np.array([200, 155, 130]), np.array([34, 30, 30])


@dataclass(frozen=True)
class Wearer:
    """Lengths are in torso lengths; heights are down from the shoulders."""

    span: float  # between the shoulder joints, seen square on
    chest: float  # half widths, seen square on
    seat: float
    hips: float  # the seat without the bulk of a top that hangs over it
    collar: float  # where the shoulders meet the neck
    neckline: float  # the lowest point of the old one; NaN if it shows no skin
    hem: float  # where the old top ends
    waist: float  # where a new lower garment starts: as high as the old one did
    build: float  # the limbs' thickness, against the usual
    sleeve: float  # how far along the arm the old sleeves reach
    in_dress: bool
    is_padded: bool
    is_open: bool  # the old top's panels hang below what is between them
    shows_legs: bool
    wears_strap: bool  # or a lanyard
    softness: float  # the clip's blur, in pixels
    grain: float  # its noise, in levels
    centre: float  # of the chest's outline, from the spine
    seat_centre: float
    neck: float  # its middle, from the spine
    side_light: float  # above 0 if the picture's right is lighter; at 1, as much so as the top is
    swing: float  # the angle by which hanging cloth trails the hips; above 0, to the picture's right
    hands_seen: Floats  # 0 to 1: left, right
    feet_seen: Floats
    skin: Floats
    legs: Floats  # their colour, bare or in tights
    shoes: Floats
    black: float
    white: Floats

    @property
    def haze(self) -> float:
        """The level that fog or a fade adds to everything, which no shadow takes away."""
        return float(np.interp(self.black, [15, 70, 255], [0, 18, 235]))

    @property
    def light_side(self) -> float:
        """From -1, the picture's left, to 1. Light never comes from dead ahead."""
        return float(np.clip(self.side_light - 0.4, -1, 1))

    @property
    def throat(self) -> float:
        """The neck's half width."""
        return 0.16 * self.span

    @property
    def shows_forearms(self) -> bool:
        return self.sleeve < 1.4

    @property
    def in_coat(self) -> bool:
        return _is_coat(self.hem, self.in_dress)


def _is_coat(hem: float, in_dress: bool) -> bool:
    return hem > LONGEST_TOP and not in_dress


def loose_patches(parts: Labels, form: Form) -> Mask:
    """Pieces of "top" that hang from nothing: the lower garment's pockets, rips or print, and no coat's tails."""
    top = where(parts, Part.TOP) & (form.down > 0.7)
    box = around(top, 0)
    moored = ~where(parts[box], *CLOTHES, Part.LEGS, Part.BACKGROUND) | (form.down[box] <= 0.7)
    top[box] = adrift(top[box], moored)
    if top.any():  # it may be a sleeve that comes back into the frame
        top[box] &= ~touching(top[box], form.window(box).arm_gap < 0)
    return top


def _joined_to_spine(parts: Labels, form: Form) -> Mask:
    """In each row, the person as far as the first gap to each side. Past it hangs a sleeve."""
    runs, _ = label(parts != Part.BACKGROUND, [[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    return np.isin(runs, runs[abs(form.aside) < 0.1])


def _extent(form: Form, trunk: np.ndarray, band: tuple[float, float]) -> tuple[float, float]:
    """The middle and half width of the trunk between two heights."""
    between = trunk & (form.down > band[0]) & (form.down < band[1])
    if len(places := form.aside[between]) < 0.04 * form.unit**2:
        return np.nan, np.nan
    left, right = np.percentile(places, [4, 96])
    # A hand on the hip joins a sleeve to a few of the rows.
    widths = between.sum(1)
    is_whole = widths > 0.6 * np.median(widths[widths > 0])
    middle = np.median((form.aside * between).sum(1)[is_whole] / widths[is_whole])
    return middle, (right - left) / 1.84 / apparent_width(form.pose.facing)


def _sleeve(form: Form, parts: Labels) -> float:
    """Where the bare arms start."""
    core = [(arm.gap < 0) & (arm.along > 0) & (arm.along < 2) for arm in form.arms]
    bare = parts == Part.ARMS
    skin = np.concatenate([arm.along[inside & bare] for arm, inside in zip(form.arms, core, strict=True)])
    if len(skin) < 0.025 * form.unit**2:
        return 2
    # So little skin is a forearm's; any of it that lies higher up is a pale print.
    least = np.interp(len(skin) / sum(map(np.sum, core)), [0.15, 0.25], [1.3, 0])
    return float(max(np.percentile(skin, 5), least))


def _tones(image: Pixels, parts: Labels, unit: float) -> tuple[Floats, Floats]:
    """The colour of the skin, and that of the legs, which may be in tights."""
    on_legs = parts == Part.LEGS
    skin, legs = (
        np.percentile(seen, 58, axis=0) if len(seen) > 12 else np.full(3, np.nan)
        for seen in (image[where(parts, *SKIN) & ~on_legs], image[on_legs])
    )
    return skin, legs if np.count_nonzero(on_legs) > BARE_LEGS * unit**2 else skin * LEGS_TO_SKIN


def _seen_near(part: Mask, points: Floats, unit: float) -> list[float]:
    """For each point, 0 to 1: how much of a hand or a foot shows there."""
    pixels = np.argwhere(part)[:, ::-1]
    return [min((np.linalg.norm(pixels - point, axis=1) < 0.2 * unit).sum() / (0.1 * unit) ** 2, 1) for point in points]


def _side_light(image: Pixels, parts: Labels) -> float:
    rows, columns = np.nonzero(parts == Part.FACE)
    if len(rows) < 20:
        return np.nan
    left, right = (
        np.median(image[rows[half], columns[half]]) + 10
        for half in (columns <= columns.mean(), columns >= columns.mean())
    )
    return float(np.clip(5 * np.log(right / left), -2, 2))


def _softness_and_grain(crop: Crop) -> tuple[float, float]:
    """Blur flattens the steepest edges less if they were soft already; that ratio gives their own blur."""
    picture = grey(crop.image).astype(np.float32)
    smooth = blurred(picture, 1.5)
    steep, flattened = (np.percentile(abs(np.diff(field[::4], axis=1)), 99.5) for field in (picture, smooth))
    ratio = max(steep / (flattened + 1e-3), 1.1)
    return 1.5 / np.sqrt(ratio**2 - 1), 1.5 * float(np.median(abs(picture - smooth)[::5, ::5]))


def _measure(crop: Crop) -> dict[str, Any]:
    step = max(round(crop.pose.torso_length / SURVEY_TORSO), 1)
    parts, image = np.ascontiguousarray(crop.parts[::step, ::step]), crop.image[::step, ::step]
    form = Form(crop.pose.moved(np.eye(2, 3) / step), (parts.shape[1], parts.shape[0]))
    facing, clothes = form.pose.facing, where(parts, *CLOTHES)
    # Arms hide the trunk only where they hang beside it.
    beside = (form.arm_gap < 0.03 * form.unit) & (abs(form.aside) > 0.3)
    trunk = clothes & ~beside & _joined_to_spine(parts, form)
    centre, chest = _extent(form, trunk, CHEST)
    seat_centre, seat = _extent(form, trunk, SEAT)
    middle = clothes & (abs(form.aside) < 0.25) & (form.down > 0.3)
    bodice = middle & (form.down < 0.6)
    upper_chest = (abs(form.aside) < 0.3) & (abs(form.down - 0.1) < 0.2)
    old_top = (parts == Part.TOP) & ~loose_patches(parts, form)
    top = form.down[middle & old_top]
    if len(tails := form.down[old_top & (form.down > LONGEST_TOP + 0.1)]) > 0.06 * form.unit**2:
        top = tails  # an open coat hangs only at the sides
    lower = form.down[middle & where(parts, Part.TROUSERS, Part.SKIRT)]
    notch = filled_across(old_top & ~beside) & middle & where(parts, Part.TROUSERS, Part.SKIRT)
    is_square_on = np.cos(facing) > 0.7
    by_neck = form.down[clothes & (abs(form.aside) < 0.22) & (form.down < 0.1)]
    throat = (parts == Part.NECK) & (form.down < 0.3) & (abs(form.aside) < 0.3)
    jaw = where(parts, Part.NECK, Part.FACE) & (abs(form.down + 0.25) < 0.1) & (abs(form.aside) < 0.3)
    forearms = depth(parts == Part.ARMS)[parts == Part.ARMS]
    skin, legs = _tones(image, parts, form.unit)
    shoes = image[parts == Part.SHOES]
    black, white = levels(crop.image)
    softness, grain = _softness_and_grain(crop)
    return {
        "span": form.span / abs(np.cos(facing)) if abs(np.cos(facing)) > 0.8 else np.nan,
        "chest": chest,
        "seat": seat,
        "thighs": _extent(form, where(parts, Part.TROUSERS, Part.SKIRT, Part.DRESS, Part.LEGS), THIGHS)[1],
        "collar": np.percentile(by_neck, 3) if len(by_neck) > 20 else np.nan,
        "neckline": np.percentile(form.down[throat], 95) + 0.01 if throat.sum() > 8 and is_square_on else np.nan,
        "hem": np.percentile(top, 96) + 0.03 if len(top) > 20 else np.nan,
        "waist": np.percentile(lower, 1) if len(lower) > 20 else np.nan,
        "limbs": np.percentile(forearms, 92) / form.unit / FOREARM if len(forearms) > 0.08 * form.unit**2 else np.nan,
        "sleeve": _sleeve(form, parts),
        "dress": np.mean(parts[bodice] == Part.DRESS) if bodice.any() else np.nan,
        "bare_legs": np.count_nonzero(parts == Part.LEGS) / form.unit**2,
        "notch": np.count_nonzero(notch) / form.unit**2,
        "strap": np.mean(parts[upper_chest] == Part.CARRIED) if upper_chest.any() else np.nan,
        "softness": softness,
        "grain": grain,
        "centre": centre,
        "seat_centre": seat_centre,
        "neck": form.aside[jaw].mean() - 0.04 * np.sin(facing) if jaw.sum() > 0.02 * form.unit**2 else np.nan,
        "side_light": _side_light(image, parts),
        "hands_seen": _seen_near(parts == Part.HANDS, form.pose.joints[PALMS], form.unit),
        "feet_seen": _seen_near(parts == Part.SHOES, form.pose.joints[ANKLES] + (0, 0.12 * form.unit), form.unit),
        "skin": skin,
        "legs": (legs + 1) / (skin + 1),  # against the skin, so that they keep up with a fade
        "shoes": np.percentile(shoes, 25, axis=0) if len(shoes) > 0.02 * form.unit**2 else np.full(3, np.nan),
        "black": black,
        "white": white,
    }


def _smoothed(series: Floats, frames: int, sigma: float, default: float | Floats = 0) -> Floats:
    """A value for each frame, from those of the frames that were measured."""
    if series.ndim > 1:
        channels = zip(series.T, np.broadcast_to(default, series.shape[1]), strict=True)
        return np.transpose([_smoothed(channel, frames, sigma, own) for channel, own in channels])
    known = np.flatnonzero(~np.isnan(series))
    if not len(known):
        return np.full(frames, default)
    return gaussian_filter1d(np.interp(np.arange(frames), STRIDE * known, series[known]), sigma, mode="nearest")


def _lasting(table: dict[str, Floats]) -> dict[str, Any]:
    """What holds for the whole shot."""

    def usual(name: str, default: float) -> float:
        return default if np.isnan(table[name]).all() else float(np.nanmedian(table[name]))

    span = float(np.clip(usual("span", 0.68), 0.5, 0.95))
    hem, in_dress = usual("hem", 1), usual("dress", 0) > 0.5
    sleeve, thighs = usual("sleeve", 2), max(usual("thighs", np.inf), 0.5 * span)
    is_padded = sleeve >= LONG_SLEEVE and not in_dress and usual("seat", 0) > PADDED * thighs
    # A coat or padding hides the figure, which is then more likely a usual one than as broad as they are.
    broadest, roundest, highest = (0.54, 1.12, -0.17) if is_padded or _is_coat(hem, in_dress) else (0.62, 1.3, -0.22)
    chest = float(np.clip(usual("chest", 0), 0.42 * span, broadest * span))
    seat = float(np.clip(usual("seat", chest), 0.85 * chest, roundest * chest))
    return {
        "span": span,
        "chest": chest,
        "seat": seat,
        "hips": min(seat, thighs if np.isfinite(thighs) else 0.56 * span),  # a long top hides them, and is wider
        "collar": float(np.clip(usual("collar", -0.19) - 0.02, highest, -0.15)),  # any higher is a hood
        "neckline": usual("neckline", np.nan),
        "hem": hem,
        "waist": float(np.clip(usual("waist", WAIST) - 0.02, HIGHEST_WAIST, WAIST)),
        "build": float(np.clip((2 * usual("limbs", span / 0.68) + span / 0.68) / 3, 0.68, 1.15)),
        "sleeve": sleeve,
        "is_padded": is_padded,
        "in_dress": in_dress,
        "is_open": usual("notch", 0) > 0.03,
        "shows_legs": usual("bare_legs", 0) > BARE_LEGS,
        "wears_strap": usual("strap", 0) > 0.03,
        "softness": usual("softness", 0),
        "grain": usual("grain", 0),
    }


def survey(shot: Iterable[Crop]) -> Iterator[Wearer]:
    """Reads the whole shot, then gives the wearer in each of its frames."""
    rows, hips = [], []
    for index, crop in enumerate(shot):
        rows.append(None if index % STRIDE else _measure(crop))
        pose = crop.pose.moved(crop.to_source)
        hips.append((pose.joints[HIPS, 0].mean(), pose.torso_length))
    measured, frames = list(filter(None, rows)), len(rows)
    table = {name: np.array([row[name] for row in measured], float) for name in measured[0]}
    lasting = _lasting(table)
    skin = _smoothed(table["skin"], frames, 3, USUAL_SKIN)
    seat_centres = np.where(np.isnan(table["seat_centre"]), table["centre"], table["seat_centre"])
    changing = {
        "centre": np.clip(_smoothed(table["centre"], frames, 12), -0.1, 0.1),
        "seat_centre": np.clip(_smoothed(seat_centres, frames, 6), -0.1, 0.1),
        "neck": np.clip(_smoothed(table["neck"], frames, 3), -0.08, 0.08),
        "side_light": _smoothed(table["side_light"], frames, 20),
        "swing": swing(np.array(hips)),
        "hands_seen": _smoothed(table["hands_seen"], frames, 3),
        "feet_seen": _smoothed(table["feet_seen"], frames, 5),
        "skin": skin,
        "legs": (skin + 1) * _smoothed(table["legs"], frames, 3, 1) - 1,
        "shoes": _smoothed(table["shoes"], frames, 20, USUAL_SHOES),
        "black": _smoothed(table["black"], frames, 1.5),
        "white": _smoothed(table["white"], frames, 5),
    }
    return (Wearer(**lasting, **{name: series[index] for name, series in changing.items()}) for index in range(frames))
