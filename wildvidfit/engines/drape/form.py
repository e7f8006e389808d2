"""The body in one crop, as simple solids: an elliptical trunk, and limbs of two tapered bones."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from wildvidfit.analysis.body import ELBOWS, HIPS, LEGS, SHOULDERS, WRISTS, Pose
from wildvidfit.analysis.geometry import shift
from wildvidfit.arrays import Floats
from wildvidfit.engines.drape.fields import Box, chosen, profile, ramp

ARMS = [list(arm) for arm in zip(SHOULDERS, ELBOWS, WRISTS, strict=True)]
DEPTH = 0.68  # of the trunk, against its width
FAN = 0.3  # torso lengths to each side of a bend over which cloth gathers
SLEEVE = 0.12  # the half width of a forearm in its sleeve
# Radii in torso lengths, at places along the limb.
ARM_SHAPE = ([0, 0.45, 1, 1.3, 2], [0.112, 0.102, 0.08, 0.084, 0.054])
LEG_SHAPE = ([0, 0.45, 0.9, 1.08, 1.35, 1.8, 2], [0.18, 0.158, 0.11, 0.104, 0.118, 0.07, 0.062])


def apparent_width(facing: float) -> float:
    return float(np.hypot(np.cos(facing), DEPTH * np.sin(facing)))


@dataclass(frozen=True)
class Limb:
    """Fields over the crop, for the bone that shows at each pixel."""

    along: Floats  # 0, 1 and 2 at the three joints; it runs on past the ends
    aside: Floats  # pixels from the axis; for a limb that hangs, above 0 on the picture's right
    distance: Floats
    radius: Floats

    @cached_property
    def gap(self) -> Floats:
        """Pixels outside the bare limb."""
        return self.distance - self.radius


class Form:
    def __init__(self, pose: Pose, size: tuple[int, int], build: float = 1) -> None:
        self.pose, self.unit, self._build = pose, max(pose.torso_length, 4), build
        self._x, self._y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
        self._origin = pose.joints[SHOULDERS].mean(0)
        self._down = (pose.joints[HIPS].mean(0) - self._origin) / self.unit
        self.lean = float(np.arctan2(*self._down))  # above 0 if the hips are on the picture's right of the shoulders
        (left, right), (left_height, right_height) = self.place(SHOULDERS)
        self.span = float(abs(left - right))
        self._tilt = np.float32((left_height - right_height) * (left - right) / (self.span**2 + 0.06))

    @cached_property
    def _places(self) -> tuple[Floats, Floats]:
        return self._trunk_place(self._x, self._y)

    @property
    def aside(self) -> Floats:
        return self._places[0]

    @cached_property
    def down(self) -> Floats:
        """Level lines tilt with the shoulders, and less so towards the hips."""
        aside, height = self._places
        return height - self._tilt * aside * np.clip(1 - height, 0, 1)

    def window(self, box: Box) -> "Form":
        """The same body over some rows and columns."""
        size = len(self._x[box[1]]), len(self._y[box[0]])
        part = Form(self.pose.moved(shift(-box[1].start, -box[0].start)), size, self._build)
        if "down" in vars(self):  # what is worked out already is shared
            part._places, part.down = (self._places[0][box], self._places[1][box]), self.down[box]
        if "arms" in vars(self):
            part.arms = [Limb(arm.along[box], arm.aside[box], arm.distance[box], arm.radius[box]) for arm in self.arms]
        return part

    def _trunk_place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Torso lengths to the picture's right of the spine, and down it from the shoulders."""
        (dx, dy), x, y = self._down / self.unit, x - self._origin[0], y - self._origin[1]
        return x * dy - y * dx, x * dx + y * dy

    def pixels(self, aside: Floats, down: Floats) -> Floats:
        """Those places of the trunk, as points of the crop."""
        return self._origin + self.unit * (np.outer(down, self._down) + np.outer(aside, self._down[::-1] * (1, -1)))

    def place(self, joints: list[int]) -> tuple[Floats, Floats]:
        return self._trunk_place(*self.pose.joints[joints].T)

    def _limb(self, joints: Floats, shape: tuple[list[float], list[float]]) -> Limb:
        bones = []
        for start, end in pairwise(joints):
            length = max(float(np.linalg.norm(end - start)), 1)
            (dx, dy), x, y = (end - start) / length, self._x - start[0], self._y - start[1]
            along, aside = x * (dx / length) + y * (dy / length), x * dy - y * dx
            beyond = (along - along.clip(0, 1)) * length
            # Not cv2.magnitude, whose last bits depend on where its arrays lie in memory.
            bones.append((along, aside, np.sqrt(aside * aside + beyond * beyond)))
        (upper, upper_aside, upper_distance), (lower, lower_aside, lower_distance) = bones
        # The lower bone wins where the two overlap, as a folded forearm lies over its upper arm.
        # Past the bend they are equally far, and rounding must not choose.
        second = (lower_distance < upper_distance - 0.01) | (
            (lower > 0.3) & (lower_distance < float(np.interp(1.3, *shape)) * self.unit)
        )
        along = chosen(second, 1 + np.maximum(lower, 0), np.minimum(upper, 1))
        radius = profile(along, shape[0], np.multiply(shape[1], self.unit * self._build))
        return Limb(
            along, chosen(second, lower_aside, upper_aside), chosen(second, lower_distance, upper_distance), radius
        )

    def round_the_bend(self, joints: list[int]) -> tuple[Floats, Floats]:
        """`along` and `aside` for the limb's cloth: its rings fan out round the bend, as in a mitred pipe."""
        root, bend, end = self.pose.joints[joints]
        bones = [(bone / (length := max(float(np.linalg.norm(bone)), 1)), length) for bone in (bend - root, end - bend)]
        ((ux, uy), _), ((lx, ly), _) = bones
        turn = float(np.arctan2(lx * uy - ly * ux, lx * ux + ly * uy))
        folded = float(np.interp(abs(turn), [1.6, 2.3], [0, 1]))
        mitre = float(np.tan(np.clip(turn / 2, -0.9, 0.9))) * (1 - folded)
        x, y, places = self._x - bend[0], self._y - bend[1], []
        for ((dx, dy), length), way in zip(bones, (-1, 1), strict=True):
            aside = x * dy - y * dx
            past_mitre = way * (x * dx + y * dy) - mitre * aside
            past = past_mitre + mitre * aside * ramp(past_mitre, 0, FAN * self.unit)
            places.append((1 + way * past / np.float32(length), aside))
        (upper, upper_aside), (lower, lower_aside) = places
        # Folded far, the lower bone lies over the upper and has an edge there.
        before_it = np.minimum(x * lx + y * ly, 0)
        on_top = np.square(lower_aside) + np.square(before_it) < (SLEEVE * self.unit * min(2 * folded, 1)) ** 2
        second = (x * (ux + lx) + y * (uy + ly) > 0) | on_top
        return chosen(second, lower, upper), chosen(second, lower_aside, upper_aside)

    @cached_property
    def arms(self) -> list[Limb]:
        """Left, then right."""
        return [self._limb(self.pose.joints[arm], ARM_SHAPE) for arm in ARMS]

    @cached_property
    def arm_gap(self) -> Floats:
        """Pixels outside both bare arms."""
        return np.minimum(*(arm.gap for arm in self.arms))

    @cached_property
    def legs(self) -> list[Limb]:
        return [self._limb(self.pose.joints[leg], LEG_SHAPE) for leg in LEGS]

    def outward(self, side: int) -> float:
        """1 if the left (0) or right (1) limb is on the picture's right, and -1 if on its left."""
        return 1.0 if (side == 0) == (np.cos(self.pose.facing) > 0) else -1.0

    def round_trunk(self, across: Floats) -> Floats:
        """The angle from the middle of the chest, for places from -1 to 1 across the trunk's outline."""
        inner, facing = np.clip(across, -0.92, 0.92), self.pose.facing
        turn = np.arctan2(DEPTH * np.sin(facing), np.cos(facing))
        return np.arcsin(inner) + 1.2 * np.clip(across - inner, -0.6, 0.6) - np.float32(turn)
