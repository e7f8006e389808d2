"""The body under the clothes: an adult shape from the `anny` model, with its skeleton."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch

from wildvidfit.arrays import Floats
from wildvidfit.data.mannequin.mesh import Mesh

ADULT_AGES = (0.8, 1.0)  # on anny's scale
SIDES = (("L", 1), ("R", -1))


@cache
def _model() -> Any:
    import anny

    return anny.Anny().to(dtype=torch.float32)


@dataclass(frozen=True)
class Body:
    mesh: Mesh
    bones: list[str]
    parents: list[int]
    heads: Floats  # where each bone starts, at rest

    def at(self, bone: str) -> Floats:
        return self.heads[self.bones.index(bone)]

    def share(self, *prefixes: str) -> Floats:
        """How much of each vertex follows the bones whose names start so."""
        return self.mesh.weights[:, [name.startswith(prefixes) for name in self.bones]].sum(1)

    def along(self, points: Floats, *chain: str) -> tuple[Floats, Floats]:
        """For the limb through three bones, on each point's own side: how far along it the point lies
        (0, 1 and 2 at the bones), and the nearest point of its axis."""
        mirror = np.where(points[:, :1] < 0, [-1, 1, 1], 1)
        start, middle, end = (self.at(f"{bone}.L") for bone in chain)
        first, second = middle - start, end - middle
        upper = (points * mirror - start) @ first / (first @ first)
        lower = (points * mirror - middle) @ second / (second @ second)
        past = upper + lower > 1
        axis = np.where(past[:, None], middle + lower[:, None] * second, start + upper[:, None] * first)
        return np.where(past, 1 + lower, upper), axis * mirror


def random_body(random: np.random.Generator) -> Body:
    model = _model()
    shape = {name: float(random.beta(3, 3)) for name in ("muscle", "weight", "proportions")}
    shape |= {"gender": random.beta(0.3, 0.3), "age": random.uniform(*ADULT_AGES), "height": random.uniform(0.25, 0.5)}
    with torch.no_grad():
        rest = model(phenotype_kwargs=shape)
    weights = torch.zeros(len(model.vertex_bone_weights), model.bone_count)
    weights.scatter_add_(1, model.vertex_bone_indices, model.vertex_bone_weights)
    mesh = Mesh(rest["rest_vertices"][0].numpy(), model.faces.numpy(), weights.numpy())
    return Body(mesh, list(model.bone_labels), [*map(int, model.bone_parents)], rest["rest_bone_heads"][0].numpy())
