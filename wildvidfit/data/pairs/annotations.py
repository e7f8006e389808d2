"""The parses and keypoints of published sets, in our terms."""

import json
from pathlib import Path

import cv2
import numpy as np

from wildvidfit.analysis.body import ELBOWS, HIPS, PALMS, SHOULDERS, WRISTS, Joint, Part, Pose
from wildvidfit.arrays import Labels
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text
from wildvidfit.media.stills import open_image


def _table(names: str) -> tuple[Part, ...]:
    return tuple(Part[name] for name in names.upper().split())


LIP = _table(
    "background hair hair hands face top dress top shoes trousers dress carried skirt face arms arms legs legs "
    "shoes shoes"
)
# Its 10 is the neck; and all its garments are tops, though the parser calls long ones dresses.
VITON_HD = tuple({6: Part.TOP, 10: Part.NECK}.get(value, part) for value, part in enumerate(LIP))
ATR = _table(
    "background hair hair face top skirt trousers dress trousers shoes shoes face legs legs arms arms carried carried"
)
# OpenPose's row for each `Joint` up to the palms, by the number of rows.
_ROWS = {25: [0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11], 18: [0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]}
DRESS_CODE_WIDTH = 384  # of the pictures that its keypoints were found in


def read_parse(path: Path, table: tuple[Part, ...], size: tuple[int, int]) -> Labels:
    with open_image(path) as image:
        values = np.atleast_3d(np.asarray(image))[..., :3]
    if values.max() >= len(table) or (values != values[..., :1]).any():
        raise WildVidFitError(f"{path} is not a label map: its values should be 0 to {len(table) - 1}.")
    return cv2.resize(
        np.array(table, np.uint8)[values[..., 0].astype(int)], size, interpolation=cv2.INTER_NEAREST_EXACT
    )


def with_neck(parts: Labels, pose: Pose) -> Labels:
    """ATR counts the neck and chest as face. The mask spares the face, so the old neckline would show."""
    nose = pose.joints[Joint.NOSE]
    down = pose.joints[SHOULDERS].mean(0) - nose
    rows, columns = np.ogrid[: len(parts), : parts.shape[1]]
    below_chin = (columns - nose[0]) * down[0] + (rows - nose[1]) * down[1] > 0.55 * down @ down
    is_neck = (parts == Part.FACE) & below_chin & (pose.confidence[Joint.NOSE] > 0)
    return np.where(is_neck, np.uint8(Part.NECK), parts)


def read_keypoints(path: Path, width: int) -> Pose | None:
    """OpenPose's or DressCode's JSON, for a picture of this width. None if it lacks a shoulder or a hip."""
    try:
        found = json.loads(read_text(path))
        if "keypoints" in found:
            scale = width / DRESS_CODE_WIDTH
            people = [np.array([point[:3] for point in found["keypoints"]], float).reshape(-1, 3) * (scale, scale, 1)]
        else:
            lists = (person.get("pose_keypoints_2d") or person["pose_keypoints"] for person in found["people"])
            people = [np.array(values, float).reshape(-1, 3) for values in lists]
        if not (people := [points for points in people if len(points)]):
            return None
        points = max(people, key=lambda points: points[:, 2].sum())
        points = points[_ROWS[len(points)]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise WildVidFitError(f"{path} does not hold 18 or 25 OpenPose keypoints.") from error
    joints, seen = np.zeros((len(Joint), 2), np.float32), np.zeros(len(Joint), np.float32)
    joints[: len(points)], seen[: len(points)] = points[:, :2], (points > (0, 0, 0.1)).all(1)
    if not seen[SHOULDERS + HIPS].all():
        return None
    joints[PALMS], seen[PALMS] = 1.3 * joints[WRISTS] - 0.3 * joints[ELBOWS], seen[WRISTS] * seen[ELBOWS]
    joints[seen == 0] = joints[HIPS].mean(0)
    return Pose(joints, seen, 0.0 if joints[Joint.LEFT_SHOULDER, 0] >= joints[Joint.RIGHT_SHOULDER, 0] else np.pi)
