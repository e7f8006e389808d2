"""Clothing Co-Parsing's street photos as figures, with their one skin class split by the pose labels."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, PALMS, SHOULDERS, WRISTS, Joint, Part, Pose
from wildvidfit.analysis.geometry import segment_distance
from wildvidfit.arrays import Floats, Labels
from wildvidfit.data.figure import NOT_THEM, SOME_CLOTHES, Figure

SKIN_CLASS = 41
TRINKETS = [3, 9, 15, 29, 34, 52, 57]  # belts, ties and jewellery take the label of what they lie on
CLASSES: dict[int, list[int]] = {
    NOT_THEM: [0],
    Part.HAIR: [19, 20],
    Part.FACE: [17, 47],
    Part.TOP: [4, 5, 6, 8, 10, 11, 13, 22, 23, 24, 26, 38, 48, 49, 51, 54, 55],
    Part.DRESS: [14],
    Part.SKIRT: [42],
    Part.TROUSERS: [25, 27, 30, 31, 40],
    Part.HANDS: [18],
    Part.LEGS: [45, 53],
    Part.SHOES: [7, 12, 16, 21, 28, 32, 36, 39, 43, 44, 58],
    Part.CARRIED: [1, 2, 33, 37, 56],
    SOME_CLOTHES: [35, 46, 50],
}
BLAZEPOSE_JOINTS = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
BLAZEPOSE_KNUCKLES = [[17, 19], [18, 20]]


@cache
def _poses(file: Path) -> dict[str, Floats]:
    return dict(np.load(file))


def _skin_parts(points: Floats, pose: Pose) -> Labels:
    """Each skin pixel goes to the part whose bone, less that part's thickness, is nearest."""
    joints, torso = pose.joints, pose.torso_length
    nose, neck, pelvis = joints[Joint.NOSE], joints[SHOULDERS].mean(0), joints[HIPS].mean(0)
    bones: list[tuple[Any, ...]] = [
        (Part.FACE, nose + (nose - neck) * 0.35, nose, 0.2),
        (Part.NECK, neck + (nose - neck) * 0.1, neck + (pelvis - neck) * 0.2, 0.15),
        (Part.NECK, neck, pelvis, 0),  # skin further down is more often a hand in front than a bare waist
        (Part.NECK, *(neck + (joints[SHOULDERS] - neck) * 0.6), 0.08),
    ]
    for side in (0, 1):
        shoulder, elbow, wrist, palm, hip, knee, ankle = (
            joints[pair[side]] for pair in (SHOULDERS, ELBOWS, WRISTS, PALMS, HIPS, KNEES, ANKLES)
        )
        bones += [(Part.ARMS, shoulder, elbow, 0.1), (Part.ARMS, elbow, wrist + (elbow - wrist) * 0.15, 0.08)]
        bones += [(Part.HANDS, (wrist + palm) / 2, 2 * palm - wrist, 0.08)]
        bones += [(Part.LEGS, (2 * hip + knee) / 3, knee, 0.12), (Part.LEGS, knee, ankle + (ankle - knee) * 0.3, 0.12)]
    gaps = [segment_distance(points, start, end) - thickness * torso for _, start, end, thickness in bones]
    return np.array([part for part, *_ in bones], np.uint8)[np.argmin(gaps, axis=0)]


@lru_cache(maxsize=1000)
def _labels(photo: Path) -> tuple[Labels, Pose]:
    """The parts, packed as a PNG, and the pose. Training meets each photo hundreds of times."""
    classes = np.array(Image.open(photo.with_suffix(".png")))
    marks = _poses(photo.parent.parent / "pose.npz")[photo.stem].astype(np.float32)
    marks = np.vstack([marks[BLAZEPOSE_JOINTS], marks[BLAZEPOSE_KNUCKLES].mean(1)])
    pose = Pose((marks[:, :2] * classes.shape[::-1]).astype(np.float32), np.clip(marks[:, 2] + 0.2, 0.3, 1), facing=0)
    table = np.zeros(256, np.uint8)
    for part, members in CLASSES.items():
        table[members] = part
    parts = cv2.LUT(classes, table)
    rows, columns = np.nonzero(classes == SKIN_CLASS)
    parts[rows, columns] = _skin_parts(np.c_[columns, rows].astype(np.float32), pose)
    if (trinkets := np.isin(classes, TRINKETS)).any():
        parts = parts[
            tuple(distance_transform_edt(trinkets | (classes == 0), return_distances=False, return_indices=True))
        ]
        parts[classes == 0] = NOT_THEM
    return cv2.imencode(".png", parts)[1], pose


def street_figure(photo: Path) -> Figure:
    packed, pose = _labels(photo)
    parts = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    across = np.diff(pose.joints[SHOULDERS, 0][::-1]).item() / pose.torso_length
    return Figure(np.array(Image.open(photo).convert("RGB")), parts, pose, 0.5 * (across > 0.55), has_scenery=True)
