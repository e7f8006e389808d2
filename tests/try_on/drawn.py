"""Garments drawn with known landmarks, and mannequins with known labels: drape can be tested without a network."""

from functools import cache

import cv2
import numpy as np

from wildvidfit.analysis.body import WRISTS, Part
from wildvidfit.analysis.garment.types import Garment, Kind, Landmark
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.data.mannequin.body import random_body
from wildvidfit.data.mannequin.fabrics import SIZE
from wildvidfit.data.mannequin.looks import random_looks
from wildvidfit.data.mannequin.person import Mannequin
from wildvidfit.data.mannequin.posing import Stance
from wildvidfit.data.mannequin.render import Camera, Light
from wildvidfit.data.mannequin.tailor import TopCut, skirt_shell, top_shell, trouser_shell
from wildvidfit.data.mannequin.wardrobe import sewn
from wildvidfit.engines.base import Crop
from wildvidfit.engines.drape.engine import Drape

MAGENTA, OLD_TOP, OLD_LOWER, WALL = (215, 30, 190), (40, 170, 60), (50, 70, 190), (225, 225, 220)
MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
L = Landmark
BODICE = {L.NECKLINE: (0, 70), L.NECK: (42, 30), L.SHOULDER: (108, 52)}
CUFFS = {"none": [(108, 52), (105, 160)], "short": [(172, 135), (128, 178)], "long": [(215, 350), (172, 365)]}


def _garment(kind, half, order):
    marks = np.full((len(L), 2, 2), np.nan, np.float32)
    for mark, (x, y) in half.items():
        marks[mark] = (256 - x, y), (256 + x, y)
    outline = np.vstack([marks[order, 0], marks[order[::-1], 1]]).astype(np.int32)
    alpha = cv2.fillPoly(np.zeros((640, 512), np.float32), [outline], 1)
    return Garment(np.where(alpha[..., None] > 0, MAGENTA, 255).astype(np.uint8), alpha, kind, marks)


def top(sleeve="short", marker=None, kind=Kind.TOP, hem=(108, 340)):
    outer, inner = CUFFS[sleeve]
    half = BODICE | {L.CUFF_OUTER: outer, L.CUFF_INNER: inner, L.ARMPIT: (105, 160), L.HEM: hem}
    garment = _garment(kind, half, list(half))
    if marker is not None:
        garment.image[105:235, 191:321] = 240
        garment.image[122:218, 208:304] = cv2.aruco.generateImageMarker(MARKERS, marker, 96)[..., None]
    return garment


def dress(sleeve="short", hem_width=200):
    return top(sleeve, kind=Kind.DRESS, hem=(hem_width, 540))


def lower(kind, hem=None):
    width, bottom = hem or (135, 600 if kind is Kind.TROUSERS else 250)
    half = {L.WAIST: (90, 30), L.HEM: (width, bottom)}
    if kind is not Kind.SKIRT:
        half |= {L.HEM_INNER: (25, bottom), L.CROTCH: (0, 180)}
    return _garment(kind, half, list(half))


@cache
def mannequin(sleeve=0.55, below="trousers", colour=OLD_TOP, seed=3):
    random = np.random.default_rng(seed)
    body = random_body(random)
    shell = trouser_shell(body, 1.95, 0.11, 0.01) if below == "trousers" else skirt_shell(body, 1.2, 0.16, 0.2, random)
    upper_fabric, lower_fabric = (np.full((SIZE, SIZE, 3), dye, np.uint8) for dye in (colour, OLD_LOWER))
    outfit = [
        sewn(
            body,
            top_shell(body, TopCut(sleeve=sleeve, hem=0.0 if below == "trousers" else 0.1), random),
            Part.TOP,
            upper_fabric,
        ),
        sewn(body, shell, Part.TROUSERS if below == "trousers" else Part.SKIRT, lower_fabric),
    ]
    return Mannequin(body, random_looks(body, random), outfit)


def crop_of(person, **stance):
    figure = person.photograph(Stance(**stance), Camera((360, 520), 270), Light(strength=0.55))
    image = np.where(figure.parts[..., None] > 0, figure.image, WALL).astype(np.uint8)
    return Crop(image, figure.parts, figure.pose, 0, np.eye(2, 3))


def dressed(crop, *outfit):
    [patch] = Drape().render([crop], outfit)
    return np.where(patch.alpha[..., None] > 0, patch.image, crop.image)


def at_wrists(crop):
    wrists = crop.pose.joints[WRISTS, None, None]
    return (np.linalg.norm(pixel_grid(crop.parts.shape[::-1]) - wrists, axis=-1) < 0.12 * crop.pose.torso_length).any(0)


def core(mask):
    return cv2.erode(mask.astype(np.uint8), np.ones((5, 5))) > 0


def shows(image, colour):
    """Where a picture has that dye, in any shade."""
    hsv, hue = cv2.cvtColor(image, cv2.COLOR_RGB2HSV), cv2.cvtColor(np.uint8([[colour]]), cv2.COLOR_RGB2HSV)[0, 0, 0]
    return (abs(hsv[..., 0].astype(int) - hue) < 11) & (hsv[..., 1] > 110) & (hsv[..., 2] > 40)


def markers(image):
    found = cv2.aruco.ArucoDetector(MARKERS).detectMarkers(cv2.resize(image, None, fx=2, fy=2))[1]
    return [] if found is None else found.ravel().tolist()
