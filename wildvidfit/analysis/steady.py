"""Steady poses for one shot: true to the keyframes over time, and to the flow from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import gaussian_filter1d

from wildvidfit.analysis.body import CROSSED_LEGS, HIPS, MIRRORED_JOINTS, SHOULDERS, Joint, Pose
from wildvidfit.analysis.carry import Motion
from wildvidfit.analysis.geometry import transformed
from wildvidfit.arrays import Floats

TORSO = [*SHOULDERS, *HIPS]
TORSO_STIFFNESS, LIMB_STIFFNESS = 14.0, 0.8
TURNING = 0.012  # radians a frame at which the torso heeds the flow half as much
SWAP_COST = 0.08


@dataclass(frozen=True)
class Observation:
    pose: Pose
    is_keyframe: bool
    motion: Motion | None  # None on a shot's first frame
    hair_on_spine: float = 0


def _swap_cost(seen: Observation) -> float:
    """A face turned over the shoulder can pass for a front view. Hair on the spine casts doubt, and no more."""
    doubt = np.interp(seen.hair_on_spine, [0.05, 0.2], [0, 0.9]) * np.cos(seen.pose.facing)
    return SWAP_COST * (1 - float(doubt))


def _swaps(poses: Sequence[Pose], swapped: Sequence[Pose], prices: Sequence[float]) -> list[bool]:
    """Which poses to swap, each at its price, so that the body moves most smoothly (Viterbi)."""

    def jump(first: Pose, second: Pose) -> float:
        moves = np.linalg.norm(first.joints - second.joints, axis=1) / first.torso_length
        return float(2 * moves[TORSO].mean() + moves.mean() + 1 - np.cos(first.facing - second.facing))

    costs, choices = np.array([0, prices[0]]), []
    for first, second, other, price in zip(poses, poses[1:], swapped[1:], prices[1:], strict=False):
        same, crossed = jump(first, second), jump(first, other)
        options = costs[:, None] + np.array([[same, crossed], [crossed, same]]) + np.array([0, price])
        choices.append(options.argmin(0))
        costs = options.min(0)
    path = [int(costs.argmin())]
    for choice in reversed(choices):
        path.append(int(choice[path[-1]]))
    return [bool(state) for state in reversed(path)]


def _renamings(keyframes: Sequence[Observation]) -> tuple[list[bool], list[bool]]:
    """Which keyframes have left and right mixed up, and which then still have their legs so."""
    poses = [seen.pose for seen in keyframes]
    sides = _swaps(poses, [pose.side_swapped() for pose in poses], [_swap_cost(seen) for seen in keyframes])
    poses = [pose.side_swapped() if swap else pose for pose, swap in zip(poses, sides, strict=True)]
    # Only in profile is there doubt about which leg is which.
    prices = [float(np.interp(abs(np.cos(pose.facing)), [0.5, 0.9], [1e-3, SWAP_COST])) for pose in poses]
    return sides, _swaps(poses, [pose.renamed(CROSSED_LEGS) for pose in poses], prices)


def _fit(targets: Floats, weights: Floats, steps: Floats, stiffness: Floats) -> Floats:
    """The path nearest to the weighted targets whose steps are nearest to `steps`, each by its `stiffness`."""
    links = np.r_[0, stiffness, 0]
    bands = np.array([-links[:-1], weights + links[:-1] + links[1:], -links[1:]])
    pull = -np.diff(stiffness[:, None] * steps, axis=0, prepend=0, append=0)
    return solve_banded((1, 1), bands, weights[:, None] * targets + pull)


def _torso_stiffness(heading: np.ndarray) -> Floats:
    """In a turn the flow follows the cloth round the body, and the joints inside it do not go that way."""
    turning = gaussian_filter1d(abs(np.diff(heading)), 2.5, mode="nearest")
    return np.maximum(TORSO_STIFFNESS / (1 + np.square(turning / TURNING)), LIMB_STIFFNESS)


def _facings(heading: np.ndarray, joints: Floats) -> Floats:
    """The analyser tells which way a body turns, but understates small turns; the shoulders tell how far."""
    span = np.linalg.norm(joints[:, SHOULDERS[0]] - joints[:, SHOULDERS[1]], axis=1)
    span /= np.linalg.norm(joints[:, SHOULDERS].mean(1) - joints[:, HIPS].mean(1), axis=1) + 1e-3
    narrowing = np.sqrt(1 - np.minimum(span / max(np.percentile(span, 80), 0.55), 1) ** 2)
    understated = np.maximum(narrowing - abs(heading.imag), 0) * np.tanh(4 * heading.imag)
    return np.angle(gaussian_filter1d(heading + 0.8j * understated, 2.5, mode="nearest"))


def steady_poses(shot: Sequence[Observation]) -> list[Pose]:
    if len(shot) == 1:
        return [shot[0].pose]
    keys = [index for index, seen in enumerate(shot) if seen.is_keyframe]
    # A frame between keyframes, and the motion that leads from it, name their sides as the keyframe before does.
    swaps, crossings = np.array(_renamings([shot[key] for key in keys])).repeat(np.diff(keys, append=len(shot)), 1)
    poses = [seen.pose.side_swapped() if swap else seen.pose for seen, swap in zip(shot, swaps, strict=True)]
    poses = [pose.renamed(CROSSED_LEGS) if cross else pose for pose, cross in zip(poses, crossings, strict=True)]
    targets, steps = np.array([pose.joints for pose in poses]), []
    for before, swap, cross, seen in zip(targets, swaps, crossings, shot[1:], strict=False):
        assert seen.motion
        step = seen.motion.joints[MIRRORED_JOINTS] if swap else seen.motion.joints.copy()
        step = step[CROSSED_LEGS] if cross else step
        step[TORSO] = transformed(before[TORSO], seen.motion.torso) - before[TORSO]
        steps.append(step)
    confidence = np.array([pose.confidence for pose in poses])
    weights = np.zeros_like(confidence)
    weights[keys] = confidence[keys] ** 2 + 0.02
    heading = np.interp(np.arange(len(shot)), keys, np.exp(1j * np.array([poses[key].facing for key in keys])))
    heading = gaussian_filter1d(heading, 2.5, mode="nearest")
    moves, stiffness = np.array(steps), np.full((len(Joint), len(steps)), LIMB_STIFFNESS)
    stiffness[TORSO] = _torso_stiffness(heading)
    joints = np.stack([_fit(targets[:, j], weights[:, j], moves[:, j], stiffness[j]) for j in Joint], 1)
    facings = _facings(heading, joints)
    confidence = gaussian_filter1d(confidence, 2, axis=0, mode="nearest")
    return [Pose(*fields) for fields in zip(joints.astype(np.float32), confidence, facings.tolist(), strict=True)]
