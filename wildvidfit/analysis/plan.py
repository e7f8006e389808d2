"""Planning: which window of each frame an engine is given."""

from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from wildvidfit.analysis.body import CLOTHES, HIPS, Part, Pose, where
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import View, bounds, mask_bounds, transformed
from wildvidfit.analysis.masks import Room, reach
from wildvidfit.analysis.track import Record, Track
from wildvidfit.arrays import Floats

LONGEST_TORSO = 480  # pixels of a crop, so that 4K costs little more than HD
STEADY_FRAMES = 8
MASK_CLEARANCE = 0.05  # torso lengths
DRESSED_PARTS = {
    Category.UPPER: (Part.TOP, Part.DRESS, Part.ARMS, Part.HANDS, Part.NECK, Part.FACE),
    Category.LOWER: (*CLOTHES, Part.LEGS, Part.SHOES, Part.HANDS, Part.FACE),
    Category.DRESS: (*CLOTHES, Part.LEGS, Part.SHOES, Part.ARMS, Part.HANDS, Part.NECK, Part.FACE),
}


def _box(track: Track, record: Record, categories: Collection[Category], size: tuple[int, int]) -> Floats:
    """The old outfit, the skin that gives the person's tone, and room for the new garment."""
    pose = record.pose
    points = [pose.joints[HIPS], pose.chest[None]]
    if (seen := where(track.labels(record), *(part for kind in categories for part in DRESSED_PARTS[kind]))).any():
        points.append(transformed(mask_bounds(seen), record.view.to_source))
    room = 0.35 if set(categories) == {Category.UPPER} else 0.9
    points.append(pose.joints[HIPS].mean(0) + pose.torso_length * np.array([[-room, 0.25], [room, 0.25]]))
    box = np.clip(bounds(np.vstack(points), 0.12 * pose.torso_length + 2).round(), 0, size)
    box[0] = np.maximum(np.minimum(box[0], box[1] - 8), 0)
    box[1] = np.maximum(box[1], box[0] + 8)
    return box


def _with_rooms(box: Floats, pose: Pose, rooms: Sequence[Room], size: tuple[int, int]) -> Floats:
    """The box widened past the try-on masks: one that the crop's edge cut would show as a straight seam."""
    corners = np.vstack([box, *(reach(pose, room) for room in rooms)])
    return np.clip(bounds(corners, MASK_CLEARANCE * pose.torso_length), 0, size) if rooms else box


def steady_views(boxes: Floats, crop_size: tuple[int, int]) -> list[View]:
    """Windows of one shape that glide, and still hold every box."""
    outward = boxes * np.array([[-1], [1]])
    outward = maximum_filter1d(outward, 4 * STEADY_FRAMES + 1, axis=0, mode="nearest")
    boxes = gaussian_filter1d(outward, STEADY_FRAMES, axis=0, mode="nearest", truncate=2) * np.array([[-1], [1]])
    views = []
    for box in boxes:
        scale = float(min(crop_size / (box[1] - box[0])))
        left, top = box.mean(0) - np.divide(crop_size, 2 * scale)
        views.append(View((left, top), scale, crop_size))
    return views


def plan_views(
    track: Track,
    categories: Collection[Category],
    size: tuple[int, int],
    crop_size: tuple[int, int] | None,
    rooms: Sequence[Room] = (),
) -> Sequence[View | None]:
    """A view for each frame of that size, or None where the person is absent. Fixed sizes hold the `rooms`."""
    views: list[View | None] = []
    for shot, group in groupby(track.records, lambda record: record and record.shot):
        if shot is None:
            views += [None for _ in group]
            continue
        records = [record for record in group if record]
        boxes = np.array([_box(track, record, categories, size) for record in records])
        if crop_size:
            wide = [_with_rooms(box, record.pose, rooms, size) for box, record in zip(boxes, records, strict=True)]
            views += steady_views(np.array(wide), crop_size)
        else:
            scale = min(1, LONGEST_TORSO / float(np.median([record.pose.torso_length for record in records])))
            views += [View.of(box, scale) for box in boxes]
    return views
