"""Things that pass for part of a person: prints beside a hand, things held, and clutter just behind the outline."""

import string
from dataclasses import replace

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, PALMS, SKIN, WRISTS, Part, Pose, where
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.data.figure import Figure
from wildvidfit.data.mannequin.fabrics import noise, random_colour, random_fabric

FONTS = (cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)


def _artwork(random: np.random.Generator) -> Floats:
    """The cover of a square print: lines of letters, or blots in a band."""
    ink = np.zeros((128, 128), np.uint8)
    if random.random() < 0.35:
        blots = noise(random, (int(random.integers(4, 22)), int(random.integers(4, 16))), (128, 128)) > -0.3
        return cv2.ellipse(ink, (64, 64), (62, int(random.integers(8, 62))), 0, 0, 360, 1, -1) * blots.astype("f")
    lines, size = random.integers(1, 4), random.uniform(0.5, 1.2)
    for row in np.arange(lines) - lines / 2 + 1:
        word = "".join(random.choice(list(string.ascii_letters), round(7 / size)))
        place = (2, round(64 + 26 * size * row))
        cv2.putText(ink, word, place, int(random.choice(FONTS)), size, 255, int(random.integers(1, 5)))
    return ink / np.float32(255)


def with_artwork(figure: Figure, random: np.random.Generator) -> Figure:
    """A print, often pale or of the person's own colour, and under a hand where one is near the chest."""
    pose, torso, skin = figure.pose, figure.pose.torso_length, figure.image[where(figure.parts, *SKIN)]
    wrist = pose.joints[random.choice(WRISTS)]
    centre = (wrist + pose.chest) / 2 if np.linalg.norm(wrist - pose.chest) < 0.55 * torso else pose.chest
    place = cv2.getRotationMatrix2D((64, 64), random.normal(0, 10), torso * random.uniform(0.4, 0.8) / 128)
    place[:, 2] += centre + random.normal(0, 0.08 * torso, 2) - 64
    cover = cv2.warpAffine(_artwork(random), place, figure.parts.shape[::-1])
    cover = cv2.GaussianBlur(cover, (0, 0), torso * random.uniform(0.002, 0.02), sigmaY=0.004 * torso)
    cover *= where(figure.parts, Part.TOP, Part.DRESS) * np.float32(random.uniform(0.55, 1))
    colours = [random.uniform(150, 250) + random.normal(0, 8, 3), random_colour(random), *skin[len(skin) // 2 :][:1]]
    ink = np.full_like(figure.image, random.choice(np.array(colours)).clip(0, 255))
    return replace(figure, image=cv2.blendLinear(ink, figure.image, cover, 1 - cover))


def in_dark_clothes(figure: Figure, random: np.random.Generator) -> Figure:
    """Garments that only a shade tells apart."""
    image, shade = figure.image.copy(), random.uniform(20, 65)
    for part in CLOTHES:
        if len(cloth := image[figure.parts == part].astype(np.float32)):
            folds = (cloth - cloth.mean(0)).mean(1, keepdims=True)
            dark = shade + random.normal(0, 10) + random.normal(0, 2.5, 3) + folds * min(0.6, 9 / (folds.std() + 1))
            image[figure.parts == part] = dark.clip(0, 255)
    return replace(figure, image=image)


def _thing(image: Pixels, centre: Floats, radius: float, picture: Pixels, random: np.random.Generator) -> Floats:
    """Paints a round or square thing on the image, and returns its cover."""
    outline = (centre.tolist(), (2 * radius, 2 * radius * random.uniform(0.5, 1)), random.uniform(0, 180))
    shape = np.zeros(image.shape[:2], np.float32)
    if random.random() < 0.5:
        cv2.ellipse(shape, outline, 1, -1)
    else:
        cv2.fillConvexPoly(shape, cv2.boxPoints(outline).round().astype(np.int32), 1)
    shape = cv2.blur(shape, (2, 2))
    paint = cv2.resize(random_fabric(random) if random.random() < 0.5 else picture[::-1], shape.shape[::-1])
    light = np.exp(0.2 * noise(random, (9, 9), shape.shape[::-1])) * random.uniform(0.3, 1.1)
    image[:] = cv2.blendLinear((paint * light[..., None]).clip(0, 255).astype(np.uint8), image, shape, 1 - shape)
    return shape


def with_thing_in_hand(figure: Figure, picture: Pixels, random: np.random.Generator) -> Figure:
    image, radius = figure.image.copy(), figure.pose.torso_length * random.uniform(0.08, 0.26)
    centre = figure.pose.joints[random.choice(PALMS)] + random.normal(0, 0.6 * radius, 2)
    shape = _thing(image, centre, radius, picture, random)
    fingers = where(figure.parts, Part.HANDS) & (random.random() < 0.6)
    image[fingers] = figure.image[fingers]
    return replace(figure, image=image, parts=np.where((shape > 0.5) & ~fingers, np.uint8(Part.CARRIED), figure.parts))


def clutter(image: Pixels, pose: Pose, picture: Pixels, random: np.random.Generator) -> None:
    """Paints things where the person's outline will cross them."""
    for _ in range(random.integers(1, 4)):
        offset = np.array([random.choice([-1, 1]) * random.uniform(0.4, 0.9), random.uniform(-0.6, 1.2)])
        radius = pose.torso_length * random.uniform(0.08, 0.5)
        _thing(image, pose.chest + offset * pose.torso_length, radius, picture, random)
