"""Target views and actions, their anchor poses, and how far a pose is from each (A4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Pose
from wildvidfit.arrays import Floats


class Target(StrEnum):
    FRONT = "front view"
    BACK = "back view"
    SIDE = "side view"
    LEFT_SIDE = "left side"
    RIGHT_SIDE = "right side"
    RAISED_HAND = "raised hand"
    RAISED_LEFT = "raised left hand"
    RAISED_RIGHT = "raised right hand"
    RAISED_BOTH = "raised hands"
    ARMS_OUT = "spread arms"
    ARMS_CROSSED = "crossed arms"
    HANDS_ON_HIPS = "hands on hips"
    STRIDE = "walking stride"
    RAISED_LEG = "raised leg"
    SEATED = "sitting pose"


Direction = tuple[float, float, float]  # outward, forward, up
Limb = tuple[Direction, Direction]  # its upper and its lower bone
_LIMBS = ((SHOULDERS, ELBOWS, WRISTS), (HIPS, KNEES, ANKLES))
# Left arm, right arm, left leg, right leg: two bones each.
BONES = np.array([(limb[at][side], limb[at + 1][side]) for limb in _LIMBS for side in (0, 1) for at in (0, 1)])
_OUTWARD = np.tile([1, 1, -1, -1], 2)

_DOWN: Limb = ((0.15, 0, -1), (0.1, 0, -1))
_UP: Limb = ((0.8, 0.3, 0.5), (0.2, 0.1, 1))
_OUT: Limb = ((1, 0, -0.1), (1, 0, 0))
_CROSSED: Limb = ((0.1, 0.3, -1), (-1, 0.3, 0.25))
_AKIMBO: Limb = ((0.7, -0.2, -0.7), (-0.6, 0.2, -0.8))
_AHEAD: Limb = ((0, 0.45, -1), (0, 0.2, -1))
_BEHIND: Limb = ((0, -0.25, -1), (0, -0.7, -1))
_KICK: Limb = ((0.5, 0.8, -0.4), (0.3, 0.5, -0.8))
_BENT: Limb = ((0.3, 1, -0.1), (0, -0.1, -1))

VIEW_SLACK = np.radians(40)
STANCE_SHARE = 0.25  # of a view's distance, for how far the limbs are from standing at rest
TELLING = 0.04  # a limb's least distance from rest; a stride, seen head on, has less
SURE = 0.3  # the confidence at which a bone is believed


@dataclass(frozen=True)
class Anchor:
    """A standard pose. A view fixes the facing; an action fixes some limbs, and may be seen from any side."""

    limbs: tuple[Limb | None, Limb | None, Limb | None, Limb | None] = (_DOWN,) * 4
    facing: float | None = None


ANCHORS: dict[Target, list[Anchor]] = {
    Target.FRONT: [Anchor(facing=0)],
    Target.BACK: [Anchor(facing=np.pi)],
    Target.LEFT_SIDE: [Anchor(facing=-np.pi / 2)],
    Target.RIGHT_SIDE: [Anchor(facing=np.pi / 2)],
    Target.RAISED_LEFT: [Anchor((_UP, None, None, None))],
    Target.RAISED_RIGHT: [Anchor((None, _UP, None, None))],
    Target.RAISED_BOTH: [Anchor((_UP, _UP, None, None))],
    Target.ARMS_OUT: [Anchor((_OUT, _OUT, None, None))],
    Target.ARMS_CROSSED: [Anchor((_CROSSED, _CROSSED, None, None))],
    Target.HANDS_ON_HIPS: [Anchor((_AKIMBO, None, None, None)), Anchor((None, _AKIMBO, None, None))],
    Target.STRIDE: [Anchor((None, None, _AHEAD, _BEHIND)), Anchor((None, None, _BEHIND, _AHEAD))],
    Target.RAISED_LEG: [Anchor((None, None, _KICK, None)), Anchor((None, None, None, _KICK))],
    Target.SEATED: [Anchor((None, None, _BENT, _BENT))],
}
ANCHORS[Target.SIDE] = ANCHORS[Target.LEFT_SIDE] + ANCHORS[Target.RIGHT_SIDE]
ANCHORS[Target.RAISED_HAND] = ANCHORS[Target.RAISED_LEFT] + ANCHORS[Target.RAISED_RIGHT]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def _gap(first: Floats, second: Floats) -> Floats:
    """The cosine distance of unit vectors, from 0 to 1."""
    return (1 - (first * second).sum(-1)) / 2


class Skeletons:
    """D(f) for many poses at once: each bone's direction in the picture, and the way the body faces."""

    def __init__(self, poses: Sequence[Pose]) -> None:
        joints, confidence = np.array([pose.joints for pose in poses]), np.array([pose.confidence for pose in poses])
        self.directions = _unit(joints[:, BONES[:, 1]] - joints[:, BONES[:, 0]])
        self.seen = confidence[:, BONES].min(-1) >= SURE
        self.facing = np.array([pose.facing for pose in poses])

    def _projected(self, limbs: Sequence[Limb | None]) -> Floats:
        """The limbs' bones as they would look at each pose's own facing."""
        outward, forward, up = np.concatenate([limb or _DOWN for limb in limbs]).T
        across = np.outer(np.cos(self.facing), outward * _OUTWARD) + np.outer(np.sin(self.facing), forward)
        return _unit(np.dstack([across, np.broadcast_to(-up, across.shape)]))

    def _compared(self, anchor: Anchor) -> tuple[Floats, Floats]:
        used, wanted = np.repeat([limb is not None for limb in anchor.limbs], 2), self._projected(anchor.limbs)
        gaps = np.where(self.seen, _gap(self.directions, wanted), 0.5)[:, used]
        if anchor.facing is not None:
            alike = np.cos(self.facing - anchor.facing)
            return (1 - STANCE_SHARE) * (1 - alike) / 2 + STANCE_SHARE * gaps.mean(1), alike > np.cos(VIEW_SLACK)
        # An action shows when each of its limbs is seen, and has come over halfway from rest.
        at_rest = _gap(self._projected([None] * 4), wanted)[:, used]
        left, whole = (each.reshape(len(gaps), -1, 2).sum(2) for each in (gaps, at_rest))
        return gaps.mean(1), ((left < 0.4 * whole) & (whole > TELLING)).all(1) & self.seen[:, used].all(1)

    def against(self, target: Target) -> tuple[Floats, Floats]:
        """For each pose: S_m, its distance from the target's nearest anchor, and whether it shows the target."""
        distances, shown = zip(*map(self._compared, ANCHORS[target]), strict=True)
        return np.min(distances, 0), np.any(shown, 0)
