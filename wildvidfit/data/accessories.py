"""What real clips have and the labelled figures lack: lanyards, bag straps, and arms blurred by motion."""

from dataclasses import replace

import cv2
import numpy as np

from wildvidfit.analysis.body import HIPS, SHOULDERS, Part, where
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.data.figure import Figure
from wildvidfit.data.mannequin.fabrics import noise, random_colour

SUBPIXEL_BITS = 4


def _worn_over(figure: Figure, lines: list[tuple[Floats, float]], paint: Pixels) -> Figure:
    """Bands, each a path and a width, that lie on the clothes and pass under hair and arms."""
    cover = np.zeros(figure.parts.shape, np.uint8)
    for path, width in lines:
        points = (path * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(cover, [points], False, 255, max(round(width), 1), cv2.LINE_AA, SUBPIXEL_BITS)
    alpha = cover * where(figure.parts, Part.TOP, Part.DRESS, Part.NECK) / np.float32(255)
    parts = np.where(alpha > 0.3, np.uint8(Part.CARRIED), figure.parts)
    return replace(figure, image=cv2.blendLinear(paint, figure.image, alpha, 1 - alpha), parts=parts)


def _webbing(figure: Figure, random: np.random.Generator) -> Pixels:
    size = (figure.image.shape[1], figure.image.shape[0])
    lettering = noise(random, (size[0] // 3, size[1] // 3), size) * random.exponential(14)
    return np.clip(np.array(random_colour(random)) + lettering[..., None], 0, 255).astype(np.uint8)


def _curve(start: Floats, bend: Floats, end: Floats) -> Floats:
    share = np.linspace(0, 1, 12)[:, None]
    return (1 - share) ** 2 * start + 2 * share * (1 - share) * bend + share**2 * end


def with_lanyard(figure: Figure, random: np.random.Generator) -> Figure:
    joints, torso = figure.pose.joints, figure.pose.torso_length
    neck, across = joints[SHOULDERS].mean(0), joints[SHOULDERS[0]] - joints[SHOULDERS[1]]
    down = joints[HIPS].mean(0) - neck
    clip = neck + down * random.uniform(0.35, 0.75) + across * random.normal(0, 0.05)
    spread, bow, width = random.uniform(0.14, 0.24), random.uniform(0.05, 0.2), torso * random.uniform(0.015, 0.04)
    cords = [
        (_curve(neck + side * spread * across - 0.22 * down, neck + side * bow * across + 0.15 * down, clip), width)
        for side in (-1, 1)
    ]
    figure = _worn_over(figure, cords, _webbing(figure, random))
    if random.random() < 0.2:
        return figure
    half, tall = across * random.uniform(0.04, 0.1), down * random.uniform(0.11, 0.19)
    card = [(np.array([clip + at * half, clip + at * half + tall]), torso * 0.03) for at in np.linspace(-1, 1, 9)]
    paper = cv2.addWeighted(_webbing(figure, random), 0.5, figure.image, 0, random.uniform(40, 128))
    return _worn_over(figure, card, paper)


def with_strap(figure: Figure, random: np.random.Generator) -> Figure:
    """From one shoulder to the other hip."""
    joints, torso, side = figure.pose.joints, figure.pose.torso_length, random.integers(2)
    start = joints[SHOULDERS[side]] + (joints[SHOULDERS[1 - side]] - joints[SHOULDERS[side]]) * random.uniform(0, 0.25)
    end = joints[HIPS[1 - side]] + (joints[HIPS[1 - side]] - joints[HIPS[side]]) * 0.4
    path = _curve(start + 0.25 * (start - end), (start + end) / 2 + random.normal(0, 0.06 * torso, 2), end)
    return _worn_over(figure, [(path, torso * random.uniform(0.02, 0.08))], _webbing(figure, random))


def with_moving_hands(figure: Figure, random: np.random.Generator) -> Figure:
    reach = max(round(figure.pose.torso_length * random.uniform(0.02, 0.11)), 1)
    angle = random.uniform(0, np.pi)
    step = np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    streak = cv2.line(np.zeros((2 * reach + 1,) * 2, np.float32), (reach - step).tolist(), (reach + step).tolist(), 1)
    streak /= streak.sum()
    moving = where(figure.parts, Part.HANDS, Part.ARMS).astype(np.float32)
    alpha = np.clip(3 * cv2.filter2D(moving, -1, streak), 0, 1)
    return replace(
        figure, image=cv2.blendLinear(cv2.filter2D(figure.image, -1, streak), figure.image, alpha, 1 - alpha)
    )


def accessorised(figure: Figure, random: np.random.Generator) -> Figure:
    choice = random.random()
    if choice < 0.14 and np.cos(figure.pose.facing) > 0.6:
        figure = with_lanyard(figure, random)
    elif choice > 0.94:
        figure = with_strap(figure, random)
    return with_moving_hands(figure, random) if random.random() < 0.27 else figure
