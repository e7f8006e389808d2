"""The try-on mask: where a diffusion model may repaint.

It is a few convex pieces (trunk, arms, legs) drawn loosely from the pose and the new garment. An old garment
within them has no effect on the mask. One that sticks out stretches the nearest piece, so its outline is never
traced. Lengths are in torso lengths, from shoulders to hips.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, tee
from typing import Any

import cv2
import numpy as np

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, PALMS, SHOULDERS, WRISTS, Part, Pose, where
from wildvidfit.analysis.garment.types import Category, Garment, Landmark
from wildvidfit.analysis.geometry import bounds
from wildvidfit.arrays import Floats, Labels, Mask

MARGIN = 0.07  # round everything, for the rim that a parser misses
SURE = 0.3  # the confidence at which a joint is believed
STEADY_FRAMES = 2  # each way
WAIST_RISE = 0.35  # of a lower garment's top, above the hip joints
FEATHER = 0.04

ALWAYS_SPARED = (Part.FACE, Part.HAIR, Part.HANDS, Part.SHOES, Part.CARRIED, Part.OTHER_PERSON)
# Bare skin counts with the cloth, so that the mask cannot tell where a sleeve or a trouser leg ended.
ABOVE = (Part.TOP, Part.ARMS, Part.NECK)
BELOW = (Part.SKIRT, Part.TROUSERS, Part.LEGS)
_CIRCLE = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False)])


@dataclass(frozen=True)
class Room:
    """The space that the new garment needs. The defaults suit a close-fitting one."""

    category: Category
    hem_drop: float = 0.25  # below the hip joints
    hem_radius: float = 0.45

    @classmethod
    def for_garment(cls, garment: Garment) -> "Room":
        category, points = garment.kind.category, garment.landmarks
        # Where it hangs from, how wide a body is there, and how far that is above the hips.
        top, span, rise = (
            (Landmark.WAIST, 0.7, WAIST_RISE) if category is Category.LOWER else (Landmark.SHOULDER, 0.75, 1.0)
        )
        top_width, hem_width = (abs(float(points[mark, 1, 0] - points[mark, 0, 0])) for mark in (top, Landmark.HEM))
        length = float(points[Landmark.HEM, :, 1].max() - points[top, :, 1].mean())
        if not (top_width > 0 and np.isfinite(hem_width + length)):
            return cls(category)
        scale, longest = span / top_width, 0.9 if category is Category.UPPER else 1.9
        drop = np.clip(length * scale - rise, cls.hem_drop, longest)
        return cls(category, float(drop), float(np.clip(hem_width * scale / 2, cls.hem_radius, 1.1)))


def _unit(pose: Pose) -> float:
    """The torso's length, or what the shoulders imply when it is foreshortened."""
    return max(pose.torso_length, float(np.linalg.norm(np.subtract(*pose.joints[SHOULDERS]))), 4.0)


def _direction(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-3 else np.array([0.0, 1.0])


def _pieces(pose: Pose, room: Room) -> list[Floats]:
    """Point sets whose convex hulls hold the body and the new garment."""
    joints, sure, unit = pose.joints, pose.confidence >= SURE, _unit(pose)
    neck, pelvis = joints[SHOULDERS].mean(0), joints[HIPS].mean(0)
    down = _direction(pelvis - neck)

    def discs(centres: Floats, radius: float) -> Floats:
        return (centres.reshape(-1, 1, 2) + _CIRCLE * radius * unit).reshape(-1, 2)

    def bar(centre: Floats, axis: Floats, radius: float) -> Floats:
        return centre + np.outer([-1, 1], [axis[1], -axis[0]]) * radius * unit

    pieces = []
    if room.category is not Category.LOWER:
        hem = room if room.category is Category.UPPER else Room(Category.UPPER)
        trunk = [discs(joints[SHOULDERS], 0.2), bar(neck - 0.25 * unit * down, down, 0.2), bar(neck, down, 0.3)]
        trunk += [discs(joints[HIPS], 0.2), bar(pelvis + hem.hem_drop * unit * down, down, hem.hem_radius)]
        pieces.append(np.concatenate(trunk))
        for shoulder, elbow, wrist in zip(SHOULDERS, ELBOWS, WRISTS, strict=True):
            if sure[elbow]:
                pieces.append(discs(joints[[shoulder, elbow]], 0.2))
            if sure[elbow] and sure[wrist]:
                pieces.append(np.concatenate([discs(joints[elbow], 0.2), discs(joints[wrist], 0.13)]))
    if room.category is not Category.UPPER:
        knees = np.where(sure[KNEES, None], joints[KNEES], joints[HIPS] + 0.85 * unit * down)
        ankles = np.where(sure[ANKLES, None], joints[ANKLES], knees + 0.85 * unit * down)
        hang = _direction(knees.mean(0) - pelvis + unit * down)
        # Both legs are one piece, so that a skirt is not split and old trousers do not show as two.
        legs = [bar(pelvis - WAIST_RISE * unit * down, down, 0.38), discs(joints[HIPS], 0.3), discs(knees, 0.28)]
        legs += [discs(ankles, 0.18), bar(pelvis + room.hem_drop * unit * hang, hang, room.hem_radius)]
        pieces.append(np.concatenate(legs))
    return pieces


def reach(pose: Pose, room: Room) -> Floats:
    """The box (left, top; right, bottom) that holds the mask, unless the old outfit stretches it."""
    return bounds(np.concatenate(_pieces(pose, room)), MARGIN * _unit(pose))


def _old_outfit(parts: Labels, pose: Pose, category: Category) -> Mask:
    """What must go. A dress under a new top stays on as a skirt, and above new trousers as a top."""
    if category is Category.DRESS:
        return where(parts, *ABOVE, *BELOW, Part.DRESS)
    pelvis = pose.joints[HIPS].mean(0)
    down = _direction(pelvis - pose.joints[SHOULDERS].mean(0))
    rows, columns = np.ogrid[: parts.shape[0], : parts.shape[1]]
    depth = ((columns - pelvis[0]) * down[0] + (rows - pelvis[1]) * down[1]) / _unit(pose)
    if category is Category.UPPER:
        return where(parts, *ABOVE) | ((parts == Part.DRESS) & (depth < 0))
    return where(parts, *BELOW) | ((parts == Part.DRESS) & (depth > -WAIST_RISE))


def _spared(parts: Labels, pose: Pose, category: Category) -> Mask:
    spared = where(parts, *ALWAYS_SPARED, *(ABOVE if category is Category.LOWER else ()))
    # Parsers often label a hand as arm.
    palms = np.zeros(parts.shape, np.uint8)
    for palm in PALMS:
        if pose.confidence[palm] >= SURE:
            cv2.circle(palms, np.rint(pose.joints[palm]).astype(int).tolist(), round(0.17 * _unit(pose)), 1, -1)
    return spared | (palms.view(bool) & (parts == Part.ARMS))


def _hulls(pieces: Iterable[Floats], shape: tuple[int, ...]) -> Mask:
    canvas = np.zeros(shape, np.uint8)
    for piece in pieces:
        cv2.fillConvexPoly(canvas, cv2.convexHull(np.rint(piece).astype(np.int32)), 1)
    return canvas.view(bool)


def _distance_to(region: Mask) -> Floats:
    distance = cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance, sum(region.shape))


def _clearance(parts: Labels, pose: Pose, room: Room) -> Floats:
    """Each pixel's distance outside the loose mask; 0 or less inside."""
    old, pieces, unit = _old_outfit(parts, pose, room.category), _pieces(pose, room), _unit(pose)
    # A speck is covered, but stretches no piece.
    speck = np.ones((2 * round(0.02 * unit) + 1,) * 2, np.uint8)
    solid = cv2.morphologyEx(old.view(np.uint8), cv2.MORPH_OPEN, speck).view(bool)
    rows, columns = np.nonzero(solid & ~_hulls(pieces, parts.shape))
    if len(rows):
        nearest = np.argmin([_distance_to(_hulls([piece], parts.shape))[rows, columns] for piece in pieces], 0)
        outliers = np.stack([columns, rows], 1)
        pieces = [np.concatenate([piece, outliers[nearest == index]]) for index, piece in enumerate(pieces)]
    return _distance_to(_hulls(pieces, parts.shape) | old) - MARGIN * unit


def try_on_mask(parts: Labels, pose: Pose, room: Room) -> Mask:
    """The mask for a still picture."""
    return next(steady_masks([(parts, pose)], room))


def _over_time(reduce: Callable[..., Floats], fields: Iterable[Floats]) -> Iterator[Floats]:
    """`reduce` over each field and its neighbours in time."""
    near: deque[Any] = deque([None] * STEADY_FRAMES, maxlen=2 * STEADY_FRAMES + 1)
    for field in chain(fields, [None] * STEADY_FRAMES):
        near.append(field)
        if len(near) == near.maxlen:
            yield reduce([other for other in near if other is not None], axis=0)


def steady_masks(shot: Iterable[tuple[Labels, Pose]], room: Room) -> Iterator[Mask]:
    """A mask for each frame of one shot, reading a few frames ahead.

    The edge is the average of the neighbouring frames' outermost edges: it moves smoothly, and holds all that
    each frame's own mask holds.
    """
    ahead, behind = tee(shot)
    clearances = (_clearance(parts, pose, room) for parts, pose in ahead)
    for clearance, (parts, pose) in zip(_over_time(np.mean, _over_time(np.min, clearances)), behind, strict=True):
        yield (clearance <= 0) & ~_spared(parts, pose, room.category)


def paste_alpha(mask: Mask, parts: Labels, pose: Pose, category: Category) -> Floats:
    """How much of the repainted picture to show: above 0 just where the mask is, fading towards its edge except
    over the old outfit."""
    fade = np.minimum(_distance_to(~mask) / (FEATHER * _unit(pose)), 1)
    return np.where(mask & _old_outfit(parts, pose, category), 1, fade).astype(np.float32)
