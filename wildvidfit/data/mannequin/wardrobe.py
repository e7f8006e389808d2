"""Outfits: garment shells in fabrics. Every outfit covers the bust and the hips."""

from dataclasses import replace

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Pixels
from wildvidfit.data.mannequin.body import Body
from wildvidfit.data.mannequin.fabrics import projected, random_fabric, with_print
from wildvidfit.data.mannequin.mesh import Mesh, Surface
from wildvidfit.data.mannequin.tailor import TopCut, skirt_shell, top_shell, trouser_shell


def sewn(body: Body, shell: Mesh, part: Part, fabric: Pixels, front: Pixels | None = None) -> Surface:
    paint = projected(fabric if front is None else front, fabric, body.at("spine01")[2])
    return Surface(shell, part, paint, creases=0.3)


def random_cut(random: np.random.Generator) -> TopCut:
    return TopCut(
        sleeve=random.choice([-1, random.uniform(0.3, 0.9), random.uniform(1.2, 1.7), 1.93], p=[0.12, 0.4, 0.1, 0.38]),
        hem=random.uniform(-0.05, 0.07),
        neck_depth=random.uniform(0.03, 0.11),
        ease=random.uniform(0.006, 0.032),
        hang=random.random(),
    )


def random_outfit(body: Body, random: np.random.Generator) -> list[Surface]:
    cut, fabric = random_cut(random), random_fabric(random)
    kind = random.choice([Part.TROUSERS, Part.SKIRT, Part.DRESS], p=[0.64, 0.12, 0.24])
    if kind == Part.TROUSERS:
        length = 1.95 if random.random() < 0.65 else random.uniform(0.55, 1.6)
        width = random.random()
        lower = trouser_shell(body, length, 0.11, 0.025 * width + 0.04 * width**5)  # a few are as wide as skirts
    else:
        lower = skirt_shell(body, random.uniform(0.7, 1.8), 0.16, random.beta(1, 2) * 0.3, random)
    if kind == Part.DRESS:
        bodice = top_shell(body, replace(cut, hem=0.12, ease=0.005, hang=0.1), random)
        return [sewn(body, shell, Part.DRESS, fabric) for shell in (bodice, lower)]
    front = with_print(fabric, random) if random.random() < 0.4 else None
    cut = replace(cut, hem=0.1) if kind == Part.SKIRT else cut
    outfit = [
        sewn(body, top_shell(body, cut, random), Part.TOP, fabric, front),
        sewn(body, lower, Part(kind), random_fabric(random)),
    ]
    if random.random() < 0.12:
        jacket = TopCut(sleeve=1.95, hem=-0.04, ease=cut.ease + 0.015, hang=1, opening=random.uniform(0.02, 0.08))
        outfit.append(sewn(body, top_shell(body, jacket, random), Part.TOP, random_fabric(random)))
    return outfit
