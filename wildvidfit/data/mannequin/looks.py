"""What a figure has besides its garments' shells: skin, face, hair, shoes, a hood and things carried."""

from dataclasses import replace

import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Floats
from wildvidfit.data.mannequin.body import Body
from wildvidfit.data.mannequin.fabrics import random_colour
from wildvidfit.data.mannequin.mesh import Mesh, Paint, Surface, tube
from wildvidfit.data.mannequin.tailor import ARM, AROUND

SKIN_TONES = np.array([[244, 208, 188], [224, 172, 140], [178, 122, 88], [98, 62, 46]]) / 255
HAIR_COLOURS = (
    np.array([[24, 20, 20], [40, 28, 22], [84, 56, 38], [130, 84, 48], [196, 164, 112], [160, 158, 154]]) / 255
)


def _plain(colour: Floats | list[int]) -> Paint:
    return lambda points: np.tile((np.divide(colour, 255)) ** 2.2, (len(points), 1))


def skin(body: Body, hair_colour: Floats, random: np.random.Generator) -> Surface:
    depth, eye = random.beta(1, 1.6) * 3, body.at("eye.L")
    tone = np.array([np.interp(depth, range(4), channel) for channel in SKIN_TONES.T]) * random.normal(1, 0.012, 3)
    marks = [  # centre from the eye (out, up), half size, colour
        ((0, 0.019), (0.02, 0.0035), hair_colour * 0.8),
        ((0, 0), (0.012, 0.0045), (0.8, 0.77, 0.74)),
        ((0, 0), (0.0062, 0.006), (0.14, 0.1, 0.08)),
        ((-eye[0], -0.069), (0.023, 0.008), tone * (0.86, 0.62, 0.66)),
    ]

    def paint(points: Floats) -> Floats:
        colour = np.tile(tone, (len(points), 1))
        on_face = np.c_[abs(points[:, 0]) - eye[0], points[:, 2] - eye[2]]
        for centre, size, mark in marks:
            cover = np.clip(4 - 3.5 * np.linalg.norm((on_face - centre) / size, axis=1), 0, 1) * (
                points[:, 1] < eye[1] + 0.015
            )
            colour += cover[:, None] * (mark - colour)
        return colour**2.2

    limb = body.share("upperarm", "lowerarm", "wrist", "finger", "metacarpal", "shoulder") > 0.5
    parts = np.select(
        [
            limb & (body.along(body.mesh.rest, *ARM)[0] > 2),
            limb,
            body.share("head", "eye") > 0.5,
            body.mesh.rest[:, 2] < 0.08,
        ],
        [Part.HANDS, Part.ARMS, Part.FACE, Part.LEGS],
        Part.NECK,
    )
    return Surface(body.mesh, parts, paint, gloss=0.06)


def hair(body: Body, colour: Floats, random: np.random.Generator) -> list[Surface]:
    eye, strands = body.at("eye.L"), np.convolve(random.uniform(0.4, 1.6, 400), [0.25, 0.5, 0.25], "same")
    crown = np.array([0, eye[1] + 0.072, eye[2] + 0.03])

    def paint(points: Floats) -> Floats:
        x, y, z = (points - crown).T
        return colour**2.2 * strands[((np.arctan2(x, y) + 0.08 * np.sin(z * 40)) * 45).astype(int)][:, None]

    _, back, up = (body.mesh.rest - eye).T
    hairline = up - np.interp(back, [0.01, 0.05, 0.09, 0.13], [random.uniform(0.04, 0.065), 0.02, 0.01, -0.06])
    cap = body.mesh.inflated(0.002 + random.uniform(0, 0.022) * np.clip(hairline * 40, 0, 1)).clipped(hairline)
    surfaces = [Surface(cap, Part.HAIR, paint, gloss=0.03)]
    if random.random() < 0.45:
        drop = np.linspace(0, random.uniform(0.15, 0.45), 16)[:, None]
        below = np.clip(drop / 0.2 - 0.3, 0, 1)
        ragged = 1 + 0.12 * np.sin(AROUND[:, 0] * 9 + random.uniform(0, 6)) - 0.25 * AROUND[:, 0] ** 2
        rings = crown + np.dstack(
            [AROUND[:, 0] * (0.088 + 0.03 * below), AROUND[:, 1] * (0.105 + 0.06 * below), -drop * ragged]
        )
        weights = np.zeros((*rings.shape[:2], len(body.bones)), np.float32)
        weights[..., body.bones.index("head")], weights[..., body.bones.index("spine01")] = 1 - below, below
        parted = np.tile(AROUND[:, 1] + random.uniform(0.1, 0.75), len(drop))
        surfaces.append(Surface(tube(rings, weights).clipped(parted), Part.HAIR, paint, gloss=0.03))
    return surfaces


def shoes(body: Body, random: np.random.Generator) -> Surface:
    shell = body.mesh.clipped(body.at("foot.L")[2] + 0.02 - body.mesh.rest[:, 2]).smoothed(6).inflated(0.013)
    return Surface(shell, Part.SHOES, _plain(random_colour(random)), gloss=0.1)


def _lump(body: Body, bone: str, centre: Floats, size: Floats, squareness: float = 1) -> Mesh:
    """Something between a ball and a box, which moves with one bone."""
    latitude = np.linspace(np.pi / 2, -np.pi / 2, 12)[:, None]
    ball = np.dstack([np.cos(latitude)[..., None] * AROUND, np.sin(latitude) + 0 * AROUND[:, 0]])
    rings = centre + np.sign(ball) * abs(ball) ** squareness * size
    weights = np.broadcast_to(np.equal(body.bones, bone), (*rings.shape[:2], len(body.bones)))
    return tube(rings, weights.astype(np.float32))


def carried(body: Body, random: np.random.Generator) -> Surface:
    side, squareness, size = random.choice(["L", "R"]), random.uniform(0.3, 1), random.uniform(0.03, 0.12, 3)
    mesh = _lump(body, f"wrist.{side}", body.at(f"finger3-2.{side}") - size * (0, 0, 0.7), size, squareness)
    return Surface(mesh, Part.CARRIED, _plain(random_colour(random)), gloss=0.1)


def ponytail(body: Body, hair: Surface, random: np.random.Generator) -> Surface:
    size = random.uniform((0.025, 0.025, 0.06), (0.055, 0.04, 0.2))
    centre = body.at("neck01") + np.array([random.normal(0, 0.015), 0.11, 0.13 - size[2]])
    return replace(hair, mesh=_lump(body, "neck01", centre, size))


def hood(body: Body, cloth: Surface, random: np.random.Generator) -> Surface:
    """Lying behind the neck, or standing round it as a thick collar."""
    size = random.uniform((0.085, 0.075, 0.04), (0.15, 0.1, 0.085))
    centre = body.at("neck01") + np.array([0, random.uniform(0.01, 0.08), random.uniform(-0.02, 0.02)])
    return replace(cloth, mesh=_lump(body, "spine01", centre, size, random.uniform(0.7, 1)))


def random_looks(body: Body, random: np.random.Generator) -> list[Surface]:
    colour = HAIR_COLOURS[random.integers(len(HAIR_COLOURS))]
    return [skin(body, colour, random), shoes(body, random), *hair(body, colour, random)]
