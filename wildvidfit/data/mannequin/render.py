"""Ray casting of posed surfaces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.data.mannequin.mesh import Surface, unit

# Fine folds are a sum of waves over the rest shape, so that they travel with the cloth.
_WAVES = np.random.default_rng(0).normal(0, (55, 55, 32), (3, 10, 3)).astype(np.float32)


@dataclass(frozen=True)
class Camera:
    """It looks at `target` from the -y side."""

    size: tuple[int, int]
    pixels_per_metre: float  # at the target
    target: tuple[float, float, float] = (0, 0, 0)
    distance: float = 3.5
    pitch: float = 0.0  # radians; above 0 it looks down

    @property
    def axes(self) -> Floats:
        """Rows: right, down, forward."""
        sine, cosine = np.sin(self.pitch), np.cos(self.pitch)
        return np.array([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]])

    @property
    def position(self) -> Floats:
        return self.target - self.distance * self.axes[2]

    def project(self, points: Floats) -> Floats:
        seen = (points - self.position) @ self.axes.T
        return seen[:, :2] / seen[:, 2:] * self.distance * self.pixels_per_metre + (np.array(self.size) - 1) / 2

    def rays(self, pixels: Floats) -> Floats:
        offsets = (pixels - (np.array(self.size) - 1) / 2) / (self.distance * self.pixels_per_metre)
        return unit(np.c_[offsets, np.ones(len(pixels))] @ self.axes).astype(np.float32)


@dataclass(frozen=True)
class Light:
    direction: tuple[float, float, float] = (-0.45, -0.8, 0.5)  # towards the lamp
    strength: float = 0.7
    ambient: float = 0.42
    shadow: float = 0.55


@dataclass(frozen=True)
class Render:
    image: Pixels  # white where the ray met nothing
    parts: Labels
    rest: Floats  # for each pixel, where its surface point lies at rest; NaN on the background


def render(surfaces: Sequence[Surface], bones: Floats, camera: Camera, light: Light) -> Render:
    scene = EmbreeScene()
    posed = [surface.mesh.posed(bones).astype(np.float32) for surface in surfaces]
    for surface, vertices in zip(surfaces, posed, strict=True):
        TriangleMesh(scene, vertices, surface.mesh.faces.astype(np.int32))
    outline = camera.project(np.concatenate(posed))
    (left, top), (right, bottom) = np.clip([outline.min(0), outline.max(0) + 1], 0, camera.size).astype(int)
    rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
    rays = camera.rays(np.c_[columns, rows])
    hits = scene.run(np.tile(camera.position.astype(np.float32), (len(rays), 1)), rays, output=1)
    shape, lamp = camera.size[::-1], unit(np.array(light.direction, np.float32))
    result = Render(
        np.full((*shape, 3), 255, np.uint8), np.zeros(shape, np.uint8), np.full((*shape, 3), np.nan, np.float32)
    )
    for number, (surface, vertices) in enumerate(zip(surfaces, posed, strict=True)):
        met = np.flatnonzero(hits["geomID"] == number)
        if not len(met):
            continue
        mesh, u, v = surface.mesh, hits["u"][met], hits["v"][met]
        corners, shares = mesh.faces[hits["primID"][met]], np.c_[1 - u - v, u, v]
        attributes = np.c_[mesh.rest, vertices, mesh.normals(vertices)].astype(np.float32)
        rest, point, normal = np.split((shares[:, None] @ attributes[corners])[:, 0], 3, axis=1)
        normal *= -np.sign((normal * rays[met]).sum(1, keepdims=True))
        lit = 1 - light.shadow * (scene.run(point + 0.008 * normal, np.tile(lamp, (len(met), 1))) >= 0)
        if surface.creases:
            warped = rest + 0.03 * np.sin(rest @ _WAVES[1, :3].T * 0.4)
            normal += (
                surface.creases / 130 * (np.sin(warped @ _WAVES[0].T) * np.sin(rest @ _WAVES[2].T * 0.2)) @ _WAVES[0]
            )
        normal = unit(normal)
        diffuse = light.ambient * (0.75 + 0.2 * normal[:, 2] - 0.3 * normal[:, 1])
        diffuse += light.strength * lit * np.maximum(normal @ lamp, 0)
        sheen = surface.gloss * lit * np.maximum((normal * unit(lamp - rays[met])).sum(1), 0) ** 20
        colour = surface.paint(rest) * diffuse[:, None] + sheen[:, None]
        at = rows[met], columns[met]
        result.image[at], result.rest[at] = np.clip(colour, 0, 1) ** (1 / 2.2) * 255, rest
        result.parts[at] = np.broadcast_to(surface.part, len(vertices))[corners[np.arange(len(met)), shares.argmax(1)]]
    return result
