"""The vocabulary of a body: part labels, joints and pose. Left is always the person's left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, reduce
from operator import ior

import numpy as np

from wildvidfit.analysis.geometry import transformed
from wildvidfit.arrays import Floats, Labels, Mask


class Part(IntEnum):
    """What a pixel shows of the tracked person. Arms, legs and neck are bare skin."""

    BACKGROUND = 0
    HAIR = 1
    FACE = 2
    TOP = 3
    DRESS = 4
    SKIRT = 5
    TROUSERS = 6
    ARMS = 7
    HANDS = 8
    LEGS = 9
    SHOES = 10
    CARRIED = 11
    NECK = 12  # with any other bare skin of the torso
    OTHER_PERSON = 13


class Joint(IntEnum):
    NOSE = 0
    LEFT_SHOULDER = 1
    RIGHT_SHOULDER = 2
    LEFT_ELBOW = 3
    RIGHT_ELBOW = 4
    LEFT_WRIST = 5
    RIGHT_WRIST = 6
    LEFT_HIP = 7
    RIGHT_HIP = 8
    LEFT_KNEE = 9
    RIGHT_KNEE = 10
    LEFT_ANKLE = 11
    RIGHT_ANKLE = 12
    LEFT_PALM = 13
    RIGHT_PALM = 14


SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES, PALMS = ([left, left + 1] for left in range(1, len(Joint), 2))
LEGS = [list(leg) for leg in zip(HIPS, KNEES, ANKLES, strict=True)]
MIRRORED_JOINTS = [0, *(joint + (1 if joint % 2 else -1) for joint in range(1, len(Joint)))]
CROSSED_LEGS = [MIRRORED_JOINTS[joint] if joint in KNEES + ANKLES else joint for joint in range(len(Joint))]
CLOTHES = (Part.TOP, Part.DRESS, Part.SKIRT, Part.TROUSERS)
Groups = Sequence[tuple[Part, ...]]
GARMENT_GROUPS = ((Part.TROUSERS, Part.SKIRT), (Part.TOP, Part.DRESS))  # the lower, then the upper
SKIN = (Part.FACE, Part.NECK, Part.ARMS, Part.HANDS, Part.LEGS)


def where(labels: Labels, *parts: Part) -> Mask:
    """Where the labels show any of the parts."""
    matches = [labels == int(part) for part in parts]  # numpy would widen the labels to compare them with an enum
    return reduce(ior, matches) if matches else np.zeros(labels.shape, bool)


@dataclass(frozen=True)
class Pose:
    joints: Floats  # a row for each `Joint`; a joint may lie outside the picture
    confidence: Floats  # 0 to 1, for each joint
    facing: float  # radians: 0 faces the camera, pi/2 the picture's right, pi away

    @cached_property
    def torso_length(self) -> float:
        return float(np.linalg.norm(self.joints[SHOULDERS].mean(0) - self.joints[HIPS].mean(0)))

    @property
    def chest(self) -> Floats:
        return 0.65 * self.joints[SHOULDERS].mean(0) + 0.35 * self.joints[HIPS].mean(0)

    def side_swapped(self) -> "Pose":
        """The same outline, read as seen from the other side."""
        return replace(self.renamed(MIRRORED_JOINTS), facing=np.pi - self.facing)

    def renamed(self, order: Sequence[int]) -> "Pose":
        """Each joint takes the place of the one that `order` names."""
        return Pose(self.joints[list(order)], self.confidence[list(order)], self.facing)

    def moved(self, matrix: Floats) -> "Pose":
        """The pose under a 2x3 affine map that does not mirror."""
        return replace(self, joints=transformed(self.joints, matrix))
