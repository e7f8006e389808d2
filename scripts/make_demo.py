"""Render the demo's clip and shirt photo from the mannequin. Needs the `train` extra."""

import cv2
import numpy as np
from PIL import Image

from wildvidfit import demo
from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Pixels
from wildvidfit.data.mannequin.body import random_body
from wildvidfit.data.mannequin.fabrics import CHEST, SIZE
from wildvidfit.data.mannequin.looks import random_looks
from wildvidfit.data.mannequin.person import Mannequin, shop_photo
from wildvidfit.data.mannequin.posing import Stance
from wildvidfit.data.mannequin.render import Camera, Light
from wildvidfit.data.mannequin.tailor import TopCut, top_shell, trouser_shell
from wildvidfit.data.mannequin.wardrobe import sewn
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source

FRAMES, FRAME_SIZE = 48, (432, 576)


def plain(colour: tuple[int, int, int]) -> Pixels:
    return np.full((SIZE, SIZE, 3), colour, np.uint8)


def sunrise_print(fabric: Pixels) -> Pixels:
    front, (x, y) = fabric.copy(), CHEST
    cv2.ellipse(front, (x, y + 12), (36, 36), 0, 180, 360, (250, 190, 70), -1, cv2.LINE_AA)
    cv2.line(front, (x - 44, y + 19), (x + 44, y + 19), (245, 240, 225), 3, cv2.LINE_AA)
    (width, _), _ = cv2.getTextSize("WILD", cv2.FONT_HERSHEY_DUPLEX, 1.1, 2)
    return cv2.putText(
        front, "WILD", (x - width // 2, y + 52), cv2.FONT_HERSHEY_DUPLEX, 1.1, (245, 240, 225), 2, cv2.LINE_AA
    )


def stance(phase: float) -> Stance:
    lift = (1 - np.cos(2 * np.pi * phase)) / 2
    angle = 0.25 + 1.0 * lift
    left = (0.95 * np.sin(angle), 0.12, -0.95 * np.cos(angle))
    right = (0.2 - 0.35 * lift, 0.12 + 0.33 * lift, -0.93 + 0.42 * lift)
    return Stance(reach=(left, right), elbow_lift=(0.2, 0.6), facing=0.45 * np.sin(2 * np.pi * phase))


def main() -> None:
    random = np.random.default_rng(15)
    body = random_body(random)
    outfit = [
        sewn(body, top_shell(body, TopCut(), random), Part.TOP, plain((196, 194, 188))),
        sewn(body, trouser_shell(body, 1.95, 0.11, 0.008), Part.TROUSERS, plain((58, 72, 104))),
    ]
    mannequin = Mannequin(body, random_looks(body, random), outfit)
    camera = Camera((2 * FRAME_SIZE[0], 2 * FRAME_SIZE[1]), 720, (0.12, 0, 0.25))
    wall = np.linspace((238, 228, 214), (205, 190, 172), camera.size[1]).astype(np.uint8)[:, None]
    frames = []
    for index in range(FRAMES):
        figure = mannequin.photograph(stance(index / FRAMES), camera, Light(strength=0.6))
        frames.append(
            cv2.resize(
                np.where(figure.parts[..., None] > 0, figure.image, wall), FRAME_SIZE, interpolation=cv2.INTER_AREA
            )
        )
    source = open_source(frames, frame_rate=24)
    with open_sink(source, demo.CLIP) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)
    fabric = plain((22, 110, 120))
    shirt = sewn(body, top_shell(body, TopCut(sleeve=0.6), random), Part.TOP, fabric, sunrise_print(fabric))
    Image.fromarray(shop_photo(body, [shirt])).save(demo.GARMENT, optimize=True)


if __name__ == "__main__":
    main()
