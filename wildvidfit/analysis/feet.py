"""Ankles under a long skirt are guessed. The feet that show below it tell where they are."""

import cv2
import numpy as np

from wildvidfit.analysis.body import ANKLES, KNEES, Part, Pose, where
from wildvidfit.arrays import Floats, Labels

# In torso lengths.
ANKLE_HEIGHT = 0.17  # above the middle of a foot
TRAIL = 0.27  # from an ankle down to where a skirt lies on the floor before it
REACH = 0.7  # a foot that is further from every ankle is someone else's
SMALLEST_FOOT = 0.008  # squared
ONE_FOOT = 0.3, 0.15  # the most that one spans from the front, and how much more from the side


def _is_hidden(ankle: Floats, labels: Labels, torso: float) -> bool:
    """Whether it is behind cloth that is too broad for one trouser leg."""
    (left, top), (right, bottom) = (ankle + torso * np.array([[-0.25, -0.08], [0.25, 0.02]])).astype(int).clip(0)
    cloth = where(labels[top:bottom, left:right], Part.SKIRT, Part.DRESS, Part.TROUSERS)
    return bool(np.count_nonzero(cloth) > 0.7 * (bottom - top) * (right - left))


def _feet(pose: Pose, labels: Labels, both_hidden: bool) -> list[Floats]:
    """The middle of each foot that shows, from the picture's left."""
    torso, ankles = pose.torso_length, pose.joints[ANKLES]
    count, pieces, stats, middles = cv2.connectedComponentsWithStats(where(labels, Part.SHOES).view(np.uint8))
    near = np.linalg.norm(middles[:, None] - ankles, axis=2).min(1) < REACH * torso
    areas = stats[:, cv2.CC_STAT_AREA] * near
    found = sorted((n for n in range(1, count) if areas[n] > SMALLEST_FOOT * torso**2), key=lambda n: -areas[n])[:2]
    widest = (ONE_FOOT[0] + ONE_FOOT[1] * abs(np.sin(pose.facing))) * torso
    if both_hidden and len(found) == 1 and stats[found[0], cv2.CC_STAT_WIDTH] > widest:
        both = np.argwhere(found[0] == pieces.T)
        return [half.mean(0) for half in np.array_split(both, 2)]
    return sorted(middles[found], key=lambda middle: middle[0])


def _fall_to_floor(pose: Pose, labels: Labels) -> float:
    """How far down the ankles must go, if a skirt that hides both feet is to trail on the floor."""
    row, torso = max(int(pose.joints[ANKLES, 1].mean()), 0), pose.torso_length
    below = where(labels[row:], Part.SKIRT, Part.DRESS).sum(1) > 0.3 * torso
    return 0 if below.all() else float(np.clip(below.argmin() - TRAIL * torso, 0, 0.3 * torso))


def moves_to_feet(pose: Pose, labels: Labels) -> Floats:
    """How far each joint must move, so that hidden legs stand on the feet that show, or else on the floor."""
    moves, torso, ankles = np.zeros_like(pose.joints), pose.torso_length, pose.joints[ANKLES]
    hidden = [_is_hidden(ankle, labels, torso) for ankle in ankles]
    if not any(hidden):
        return moves
    if not (feet := _feet(pose, labels, all(hidden))):
        moves[ANKLES, 1] = _fall_to_floor(pose, labels)
    sides = np.argsort(np.linalg.norm(ankles - feet[0], axis=1) if len(feet) == 1 else ankles[:, 0])
    for side, foot in zip(sides, feet, strict=False):
        if hidden[side]:
            moves[ANKLES[side]] = foot - torso * np.array([0.1 * np.sin(pose.facing), ANKLE_HEIGHT]) - ankles[side]
    moves[KNEES] = moves[ANKLES] / 2
    return moves
