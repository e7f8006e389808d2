"""Mannequin clips for KeyTailor's small model: python benchmarks/keytailor_clips.py FOLDER [TRAIN] [HELD_OUT]

`train/` holds clips, each with a shop photo of the top worn in it. `held_out/` holds each motion twice, as `N_a` and
`N_b`, in two tops: either is the true answer for dressing the other. `turn.mp4` is the clip of the keyframe tests.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Pixels
from wildvidfit.data.mannequin.body import Body, random_body
from wildvidfit.data.mannequin.fabrics import SIZE, noise, random_colour, random_fabric, with_print
from wildvidfit.data.mannequin.looks import random_looks
from wildvidfit.data.mannequin.mesh import Surface
from wildvidfit.data.mannequin.person import Mannequin, shop_photo
from wildvidfit.data.mannequin.posing import Stance
from wildvidfit.data.mannequin.render import Camera, Light
from wildvidfit.data.mannequin.tailor import TopCut, top_shell, trouser_shell
from wildvidfit.data.mannequin.wardrobe import sewn
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source

FRAMES = 13
CAMERA = Camera((192, 256), 170, (0, 0, 0.2))


def stance(facing: float, left: float, right: float) -> Stance:
    """Arms are angles from hanging."""
    first, second = ((0.95 * np.sin(angle), 0.12, -0.95 * np.cos(angle)) for angle in (left, right))
    return Stance(reach=(first, second), facing=facing)


def random_top(body: Body, random: np.random.Generator) -> Surface:
    fabric = random_fabric(random) // 2 + random.integers(0, 128, 3, np.uint8)
    front = with_print(fabric, random) if random.random() < 0.4 else None
    return sewn(body, top_shell(body, TopCut(random.choice([0.6, 1.93])), random), Part.TOP, fabric, front)


def random_wall(random: np.random.Generator) -> Pixels:
    blend = np.clip(0.5 + noise(random, (5, 6), CAMERA.size), 0, 1)[..., None]
    return (blend * random_colour(random) + (1 - blend) * random_colour(random)).astype(np.uint8) // 2 + 90


def film(path: Path, mannequin: Mannequin, stances: list[Stance], wall: Pixels, camera: Camera = CAMERA) -> None:
    figures = (mannequin.photograph(pose, camera, Light(strength=0.55)) for pose in stances)
    source = open_source([np.where(figure.parts[..., None] > 0, figure.image, wall) for figure in figures], 12)
    with open_sink(source, path) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)


def undressed_above(random: np.random.Generator) -> Mannequin:
    """A mannequin that still needs its top."""
    body, plain = random_body(random), np.full((SIZE, SIZE, 3), random_colour(random), np.uint8)
    trousers = sewn(body, trouser_shell(body, 1.95, 0.11, 0.006), Part.TROUSERS, plain)
    return Mannequin(body, random_looks(body, random), [trousers])


def scene(paths: list[Path], random: np.random.Generator) -> None:
    """One person, wall and motion, in another top for each path."""
    mannequin, wall = undressed_above(random), random_wall(random)
    start = random.normal(0, 0.25), *random.uniform(0.2, 0.6, 2)
    end = random.uniform(-2.6, 2.6), *random.uniform(0.2, 0.9, 2)
    stances = [stance(*angles) for angles in np.linspace(start, end, FRAMES)]
    for path in paths:
        top = random_top(mannequin.body, random)
        (photos := path.parent / "garments").mkdir(parents=True, exist_ok=True)
        film(path.with_suffix(".mp4"), replace(mannequin, outfit=[*mannequin.outfit, top]), stances, wall)
        Image.fromarray(shop_photo(mannequin.body, [top])).save(photos / f"{path.name}.png")


def turn(path: Path, random: np.random.Generator) -> None:
    """A full turn over frames 0 to 32, then a hand goes up until frame 40 and comes down."""
    mannequin, frames = undressed_above(random), np.arange(48)
    facings, lifts = np.interp(frames, [0, 32], [0, 2 * np.pi]), np.interp(frames, [33, 40, 47], [0.25, 2.7, 0.25])
    dressed = replace(mannequin, outfit=[*mannequin.outfit, random_top(mannequin.body, random)])
    stances = [stance(facing, lift, 0.25) for facing, lift in zip(facings, lifts, strict=True)]
    film(path, dressed, stances, random_wall(random), replace(CAMERA, pixels_per_metre=140, target=(0, 0, 0.35)))


def main(folder: Path, train: int = 100, held_out: int = 8) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    turn(folder / "turn.mp4", np.random.default_rng(15))
    for number in range(held_out):
        scene([folder / "held_out" / f"{number}_{top}" for top in "ab"], np.random.default_rng([2, number]))
    for number in range(train):
        scene([folder / "train" / f"{number:03}"], np.random.default_rng([1, number]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
