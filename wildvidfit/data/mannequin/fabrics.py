"""Made-up fabrics: square sRGB pictures, seen from the front, that span a whole body."""

import string

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Pixels
from wildvidfit.data.mannequin.mesh import Paint

SIZE = 768
SPAN = 1.7  # metres
CHEST = (SIZE // 2, SIZE // 4)


def noise(random: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> Floats:
    """Smooth noise of about unit variance. Both pairs are width, height."""
    return cv2.resize(random.standard_normal(cells[::-1], np.float32), size, interpolation=cv2.INTER_CUBIC)


def random_colour(random: np.random.Generator) -> list[int]:
    value = random.choice(
        [random.uniform(15, 60), random.uniform(60, 230), random.uniform(215, 250)], p=[0.3, 0.5, 0.2]
    )
    return (value * (1 - random.beta(0.6, 0.9) * random.permutation([0, random.random(), 1]))).astype(int).tolist()


def random_fabric(random: np.random.Generator) -> Pixels:
    colours = np.array([random_colour(random) for _ in range(4)], np.uint8)
    pattern = random.choice(["plain", "stripes", "checks", "blots"], p=[0.6, 0.1, 0.1, 0.2])
    choice = np.zeros((SIZE, SIZE), np.uint8)
    bands = (np.arange(SIZE) / random.uniform(8, 50) % 1 < random.uniform(0.2, 0.5)).astype(np.uint8)
    if pattern in ("stripes", "checks"):
        choice += bands[:, None]
    if pattern == "checks":
        choice += bands
    if pattern == "blots":
        cells = int(random.integers(40, 130))
        for colour in (1, 2, 3):
            choice[noise(random, (cells, cells), (SIZE, SIZE)) > 0.7] = colour
    return colours.take(choice, axis=0)


def with_print(fabric: Pixels, random: np.random.Generator) -> Pixels:
    """The fabric with random blots and letters on the chest."""
    printed, (x, y), radius = fabric.copy(), CHEST, int(random.integers(20, 60))
    patch = printed[y - radius // 2 : y + radius * 3 // 2, x - radius : x + radius]
    disc = cv2.circle(np.zeros(patch.shape[:2], np.uint8), (radius, radius), radius, 1, -1) > 0
    for _ in range(random.integers(0, 3)):
        patch[disc & (noise(random, (7, 7), patch.shape[1::-1]) > 0)] = random_colour(random)
    word = "".join(random.choice(list(string.ascii_uppercase), 5))
    return cv2.putText(printed, word, (x - 48, y - 20), cv2.FONT_HERSHEY_DUPLEX, 1, random_colour(random), 2)


def projected(front: Pixels, back: Pixels, chest_height: float) -> Paint:
    """Paint that projects one picture from the front and one from behind."""

    def paint(points: Floats) -> Floats:
        columns = np.clip(CHEST[0] + points[:, 0] * SIZE / SPAN, 0, SIZE - 1).astype(int)
        rows = np.clip(CHEST[1] + (chest_height - points[:, 2]) * SIZE / SPAN, 0, SIZE - 1).astype(int)
        return (np.where(points[:, 1:2] < -0.02, front[rows, columns], back[rows, columns]) / 255) ** 2.2

    return paint
