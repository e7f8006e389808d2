"""A dressed mannequin, and labelled pictures of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.analysis.body import Joint, Part, Pose
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.data.figure import Figure
from wildvidfit.data.mannequin.body import SIDES, Body, random_body
from wildvidfit.data.mannequin.looks import carried, hood, ponytail, random_looks
from wildvidfit.data.mannequin.mesh import Surface
from wildvidfit.data.mannequin.posing import Stance, bone_motions, random_stance, with_knee_raised
from wildvidfit.data.mannequin.render import Camera, Light, render
from wildvidfit.data.mannequin.wardrobe import random_outfit

JOINT_BONES = ("upperarm01", "lowerarm01", "wrist", "upperleg01", "lowerleg01", "foot", "finger3-1")


@dataclass(frozen=True)
class Mannequin:
    body: Body
    looks: list[Surface]
    outfit: list[Surface]

    def _joints(self, bones: Floats) -> Floats:
        names = ["head", *(f"{bone}.{side}" for bone in JOINT_BONES for side, _ in SIDES)]
        rest = np.array([self.body.at(name) for name in names])
        rest[Joint.NOSE] = self.body.at("eye.L") * (0, 1, 1) - (0, 0.035, 0.035)
        motions = bones[[self.body.bones.index(name) for name in names]]
        return np.einsum("jab,jb->ja", motions[..., :3], rest) + motions[..., 3]

    def photograph(self, stance: Stance, camera: Camera, light: Light) -> Figure:
        bones = bone_motions(self.body, stance)
        picture = render([*self.looks, *self.outfit], bones, camera, light)
        joints = camera.project(self._joints(bones)).astype(np.float32)
        pose = Pose(joints, np.ones(len(Joint), np.float32), stance.facing + stance.spine[2])
        return Figure(picture.image, picture.parts, pose, facing_trust=1, has_scenery=False)


def random_mannequin(random: np.random.Generator) -> Mannequin:
    body = random_body(random)
    load = [carried(body, random)] if random.random() < 0.15 else []
    looks, outfit = random_looks(body, random), random_outfit(body, random)
    if random.random() < 0.2:
        looks.append(ponytail(body, looks[-1], random))
    if random.random() < 0.2:
        outfit.append(hood(body, outfit[0], random))
    return Mannequin(body, looks + load, outfit)


def random_photograph(
    mannequin: Mannequin, random: np.random.Generator, pixels_per_metre: float, kicks: bool = False
) -> Figure:
    """With `kicks` a knee is raised, unless it would pass through a skirt."""
    size = (round(2 * pixels_per_metre), round(2.6 * pixels_per_metre))
    camera = Camera(size, pixels_per_metre, (0, 0, 0.15), random.uniform(2.2, 6), random.normal(0, 0.13))
    light = Light(
        (random.normal(0, 0.8), -1, random.uniform(0, 1.4)), *random.uniform((0.3, 0.25, 0.2), (0.95, 0.65, 0.9))
    )
    stance = random_stance(random)
    if kicks and any(garment.part is Part.TROUSERS for garment in mannequin.outfit):
        stance = with_knee_raised(stance, random)
    return mannequin.photograph(stance, camera, light)


def shop_photo(body: Body, garment: list[Surface]) -> Pixels:
    """The garment alone on white, evenly lit, as on an invisible dummy."""
    bones = bone_motions(body, Stance(reach=((0.4, 0.05, -0.9),) * 2))
    points = np.concatenate([surface.mesh.posed(bones) for surface in garment])
    low, high = points.min(0), points.max(0)
    camera = Camera((1024, 1024), 880 / (high - low).max(), (0, 0, (low[2] + high[2]) / 2), distance=12)
    picture = render(garment, bones, camera, Light((-0.2, -1, 0.3), strength=0.35, ambient=0.65, shadow=0.6))
    return cv2.resize(picture.image, (512, 512), interpolation=cv2.INTER_AREA)
