"""Skinned triangle meshes. At rest z is up, the body faces -y, and its left is +x; lengths are metres."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Floats

Paint = Callable[[Floats], Floats]  # points at rest -> linear RGB albedo


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


@dataclass(frozen=True)
class Mesh:
    rest: Floats
    faces: np.ndarray
    weights: Floats  # vertex x bone

    def neighbours(self) -> sparse.csr_array:
        starts, ends = self.faces.ravel(), np.roll(self.faces, 1, axis=1).ravel()
        edges = sparse.csr_array((np.ones(len(starts), np.float32), (starts, ends)), (len(self.rest),) * 2)
        return ((edges + edges.T) > 0).astype(np.float32)

    def normals(self, vertices: Floats) -> Floats:
        first, second, third = vertices[self.faces].transpose(1, 0, 2)
        areas = np.cross(second - first, third - first).repeat(3, axis=0)
        return unit(np.stack([np.bincount(self.faces.ravel(), axis, len(vertices)) for axis in areas.T], 1))

    def smoothed(self, rounds: int) -> "Mesh":
        links, rest = self.neighbours(), self.rest
        degree = np.maximum(links.sum(1), 1)[:, None]
        for _ in range(rounds):
            rest = links @ rest / degree
        return replace(self, rest=rest)

    def inflated(self, distance: Floats | float) -> "Mesh":
        return replace(self, rest=self.rest + self.normals(self.rest) * np.reshape(distance, (-1, 1)))

    def clipped(self, field: Floats) -> "Mesh":
        """The part where a per-vertex field is positive. Rim vertices slide onto its zero line: a clean hem."""
        inner, outer = self.neighbours().nonzero()
        crossing = (field[inner] > 0) & (field[outer] <= 0)
        inner, outer = inner[crossing], outer[crossing]
        share = (field[inner] / (field[inner] - field[outer]))[:, None]
        sums, rest = np.zeros_like(self.rest), self.rest.copy()
        np.add.at(sums, outer, rest[inner] + share * (rest[outer] - rest[inner]))
        rim, counts = np.unique(outer, return_counts=True)
        rest[rim] = sums[rim] / counts[:, None]
        kept, faces = np.unique(self.faces[(field[self.faces] > 0).any(1)], return_inverse=True)
        return Mesh(rest[kept], faces.reshape(-1, 3), self.weights[kept])

    def posed(self, bones: Floats) -> Floats:
        """The vertices under each bone's 3x4 motion from rest."""
        blend = (self.weights @ bones.reshape(-1, 12)).reshape(-1, 3, 4)
        return np.einsum("vij,vj->vi", blend[..., :3], self.rest) + blend[..., 3]


def tube(rings: Floats, weights: Floats) -> Mesh:
    """A mesh through closed rings of points: ring x point x 3."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    halves = [(index[:-1], index[1:], beside[1:]), (index[:-1], beside[1:], beside[:-1])]
    faces = np.concatenate([np.stack(half, -1).reshape(-1, 3) for half in halves])
    return Mesh(rings.reshape(-1, 3), faces, weights.reshape(index.size, -1))


@dataclass(frozen=True)
class Surface:
    mesh: Mesh
    part: Part | np.ndarray  # one label, or one a vertex
    paint: Paint
    creases: float = 0.0  # how strongly fine folds tilt the shading normal
    gloss: float = 0.0
