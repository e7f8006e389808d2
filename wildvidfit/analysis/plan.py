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
ZOOM_FRAMES, FRAMING_FRAMES = 2, 24  # over which a window follows the size of the torso, and the reach of the limbs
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


def riding_views(boxes: Floats, poses: Sequence[Pose], crop_size: tuple[int, int]) -> list[View]:
    """Windows of one shape that hold every box, and in which the chest keeps its place and size.

    Frames that share their noise get a pattern that stays put in the window, so the window must move as the cloth does.
    """
    chests, sides = np.array([pose.chest for pose in poses])[:, None], np.array([[-1], [1]])
    units = gaussian_filter1d([pose.torso_length for pose in poses], ZOOM_FRAMES, mode="nearest")
    # A bow shortens the torso in the picture, and the person is no smaller for that.
    units = np.maximum(units, 0.75 * maximum_filter1d(units, 2 * FRAMING_FRAMES + 1, mode="nearest"))[:, None, None]
    reaches = maximum_filter1d(sides * (boxes - chests) / units, 4 * FRAMING_FRAMES + 1, axis=0, mode="nearest")
    reaches = gaussian_filter1d(reaches, FRAMING_FRAMES, axis=0, mode="nearest", truncate=2)
    views = []
    for box in chests + sides * reaches * units:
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
            poses = [record.pose for record in records]
            wide = [_with_rooms(box, pose, rooms, size) for box, pose in zip(boxes, poses, strict=True)]
            views += riding_views(np.array(wide), poses, crop_size)
        else:
            scale = min(1, LONGEST_TORSO / float(np.median([record.pose.torso_length for record in records])))
            views += [View.of(box, scale) for box in boxes]
    return views
