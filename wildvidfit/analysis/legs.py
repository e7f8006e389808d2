"""Putting legs back on their labels. In a quick stride, joints lag behind or land on the other leg."""

from dataclasses import replace

import cv2
import numpy as np

from wildvidfit.analysis.body import LEGS, Part, Pose, where
from wildvidfit.arrays import Floats, Labels

TORSO = 24  # pixels at which the labels are searched
ANGLES = np.radians(np.arange(-75, 76, 5))  # from straight down
STEPS = np.linspace(0.2, 1, 7)[:, None]  # along a bone


def _along(field: Floats, legs: Floats) -> Floats:
    """The field's mean along each leg: leg x (hip, knee, ankle) x (x, y)."""
    points = legs[:, :2, None] + STEPS * np.diff(legs, axis=1)[:, :, None]
    return cv2.remap(field, points.reshape(len(legs), -1, 2).astype(np.float32), None, cv2.INTER_LINEAR).mean(1)


def _covered(legs: Floats, shape: tuple[int, ...], thickness: float) -> Floats:
    return cv2.polylines(np.zeros(shape, np.float32), legs.round().astype(np.int32), False, 1, round(thickness))


def _bendings(leg: Floats, torso: float) -> Floats:
    """The leg at every angle of thigh and shin."""
    thigh, shin = np.linalg.norm(np.diff(leg, axis=0), axis=1).clip(0.6 * torso, 0.85 * torso)
    ways = np.c_[np.sin(ANGLES), np.cos(ANGLES)]
    knees = leg[0] + thigh * ways[:, None]
    return np.stack(np.broadcast_arrays(leg[0], knees, knees + shin * ways), 2).reshape(-1, 3, 2)


def on_their_labels(pose: Pose, labels: Labels) -> Pose:
    """The same pose, unless it leaves much of the legs without a bone."""
    step = max(round(pose.torso_length / TORSO), 1)
    labels, legs, torso = labels[::step, ::step].copy(), pose.joints[LEGS] / step, pose.torso_length / step
    limbs = where(labels, Part.TROUSERS, Part.LEGS)
    limbs[: max(round(legs[:, 0, 1].mean() + 0.35 * torso), 0)] = False
    boneless = np.count_nonzero(limbs & (_covered(legs, labels.shape, 0.42 * torso) == 0))
    if boneless < 0.12 * torso**2 or legs[:, 1:, 1].max() > len(labels):
        return pose
    inside = np.minimum(cv2.distanceTransform(limbs.view(np.uint8), cv2.DIST_L2, 3) / (0.12 * torso), 1)
    for side in np.argsort(_along(inside, legs)).tolist() * 2:
        free = inside * (1 - 0.6 * _covered(legs[1 - side, None], labels.shape, 0.3 * torso))
        options = np.concatenate([legs[side, None], _bendings(legs[side], torso)])
        moves = np.linalg.norm(options - legs[side], axis=2).mean(1) / torso
        legs[side] = options[np.argmax(_along(free, options) - 0.15 * moves)]
    joints = pose.joints.copy()
    joints[LEGS] = legs * step
    return replace(pose, joints=joints)
