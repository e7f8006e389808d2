"""Loose garment shells, cut to a body."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from wildvidfit.arrays import Floats
from wildvidfit.data.mannequin.body import Body
from wildvidfit.data.mannequin.mesh import Mesh, tube, unit

ARM_BONES = ("upperarm", "lowerarm", "wrist", "finger", "metacarpal")
ARM = ("upperarm01", "lowerarm01", "wrist")
LEG = ("upperleg01", "lowerleg01", "foot")
ANGLES = np.linspace(-np.pi, np.pi, 64, endpoint=False)
AROUND = np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1)
AXIS = np.array([0, -0.025])
STEP = 0.02


@dataclass(frozen=True)
class TopCut:
    sleeve: float = 0.55  # 0 at the shoulder, 1 at the elbow, 2 at the wrist; below 0 there is none
    hem: float = 0.0  # above the hip joints
    neck_depth: float = 0.04
    ease: float = 0.014
    hang: float = 0.8  # 0 follows the waist, 1 falls straight from the chest
    opening: float = 0.0  # half the width of an open front


def _girths(body: Body, heights: Floats, hang: float) -> Floats:
    """Radii, height x angle, of cloth stretched round the trunk and legs. Heights descend."""
    trunk = body.mesh.rest[body.share(*ARM_BONES) < 0.3]
    cosines = np.maximum(AROUND @ AROUND.T, 1e-3)
    rings = []
    for height in heights:
        section = trunk[np.argpartition(abs(trunk[:, 2] - height), 130)[:130], :2] - AXIS
        rings.append(((section @ AROUND.T).max(0) / cosines).min(1))
    tight = np.array(rings)
    return gaussian_filter(tight + hang * (np.maximum.accumulate(tight) - tight), 1, mode=("nearest", "wrap"))


def _folds(random: np.random.Generator, rows: int, depth: float) -> Floats:
    """Hanging folds, height x angle, that deepen downwards."""
    waves = cv2.resize(random.random((4, 22)), (len(ANGLES), rows), interpolation=cv2.INTER_CUBIC)
    return waves * np.linspace(0.2, 1, rows)[:, None] * depth


def _clear_of(body: Body, shell: Mesh, gap: Floats | float) -> Mesh:
    """Smoothing shrinks a shell; lift it back out of the skin, and by `gap` more."""
    sunk = ((body.mesh.rest - shell.rest) * shell.normals(shell.rest)).sum(1)
    return shell.inflated(np.maximum(sunk, 0) + gap)


def top_shell(body: Body, cut: TopCut, random: np.random.Generator) -> Mesh:
    skin = body.mesh.smoothed(2)
    rest, arm = skin.rest.copy(), body.share(*ARM_BONES)
    neck, hip, armpit = body.at("neck01"), body.at("upperleg01.L")[2], body.at("upperarm01.L")[2] - 0.1
    heights = np.arange(armpit, hip - 0.12, -STEP)
    radii = _girths(body, heights, cut.hang) + 0.004 + _folds(random, len(heights), cut.ease)
    outward = rest[:, :2] - AXIS
    angle = (np.arctan2(outward[:, 1], outward[:, 0]) + np.pi) / (2 * np.pi) * len(ANGLES)
    radius = map_coordinates(np.c_[radii, radii[:, 0]], [(armpit - rest[:, 2]) / STEP, angle], order=1, mode="nearest")
    pull = np.clip((armpit + 0.07 - rest[:, 2]) / 0.08, 0, 1) * np.clip(1 - 3 * arm, 0, 1)
    rest[:, :2] += unit(outward) * (pull * np.maximum(radius - np.linalg.norm(outward, axis=1), 0))[:, None]
    along, axis = body.along(skin.rest, *ARM)
    slack = np.maximum(0.03 + 0.5 * cut.ease - np.linalg.norm(rest - axis, axis=1), 0) + 0.15 * cut.ease
    rest += unit(rest - axis) * (arm * slack * (1 + 0.5 * np.sin(along * 17 + rest[:, 1] * 50)))[:, None]
    shell = _clear_of(body, replace(skin, rest=rest).smoothed(2), 0.006 + cut.ease * (0.5 - 0.3 * arm))
    x, y, z = (skin.rest - neck).T
    collar = np.sqrt((x / 0.072) ** 2 + (np.minimum(z, 0) / np.where(y < 0, cut.neck_depth, 0.01)) ** 2) - 1
    cuff = (
        np.where(arm > 0.02, cut.sleeve - along, 1)
        if cut.sleeve > 0
        else 0.06 - body.share("shoulder", *ARM_BONES) * 0.2
    )
    hem = np.where(arm > 0.5, 1, skin.rest[:, 2] - hip - cut.hem)
    front = np.where((y < 0) & (cut.opening > 0), abs(x) - cut.opening, 1)
    return shell.clipped(np.min([collar * 0.05, 0.03 - z, cuff * 0.25, hem, front], axis=0))


def trouser_shell(body: Body, length: float, rise: float, ease: float) -> Mesh:
    """`length` is 1 at the knee and 2 at the ankle; `rise` is the waist's height above the hip joints."""
    skin = body.mesh.smoothed(3)
    along, axis = body.along(skin.rest, *LEG)
    slack = np.maximum(0.04 + 1.5 * ease - np.linalg.norm(skin.rest - axis, axis=1), 0) + ease * 0.2
    slack *= np.clip(along * 3 - 0.6, 0, 1) * (1 + 0.12 * np.sin(along * 23 + skin.rest[:, 1] * 60))
    shell = _clear_of(body, replace(skin, rest=skin.rest + unit(skin.rest - axis) * slack[:, None]), 0.006)
    waist = body.at("upperleg01.L")[2] + rise - skin.rest[:, 2]
    return shell.clipped(np.min([waist, (length - along) * 0.4, 0.5 - body.share("foot", "toe", *ARM_BONES)], axis=0))


def skirt_shell(body: Body, length: float, rise: float, flare: float, random: np.random.Generator) -> Mesh:
    """`length` and `rise` as for trousers; `flare` is radius gained for each metre of fall."""
    hip, knee = body.at("upperleg01.L")[2], body.at("lowerleg01.L")[2]
    heights = np.arange(hip + rise, hip - length * (hip - knee), -STEP)
    fall = np.maximum(hip + 0.08 - heights, 0)[:, None]
    radii = _girths(body, np.maximum(heights, hip - 0.2), 1) + 0.007 + flare * fall
    radii += _folds(random, len(heights), 0.008 + 0.2 * flare)
    rings = np.dstack([AXIS + radii[..., None] * AROUND, np.broadcast_to(heights[:, None], radii.shape)])
    weights = np.zeros((*radii.shape, len(body.bones)), np.float32)
    legs, left = np.clip(fall / 0.22 - 0.2, 0, 0.95), np.clip(0.5 + AROUND[:, 0] * 0.8, 0, 1)
    for bone, weight in (("root", 1 - legs), ("upperleg01.L", legs * left), ("upperleg01.R", legs * (1 - left))):
        weights[..., body.bones.index(bone)] = weight
    return tube(rings, weights)
