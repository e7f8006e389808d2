"""The shipped cutter, on pictures drawn here. They share no code with its training pictures."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.stills import Picture, read_image

DATA = Path(__file__).parents[3] / "shared" / "data"
SIZE, BLUE = 400, (40, 80, 170)
NECK = [(0, 78, Landmark.NECKLINE), (24, 70, None), (36, 44, Landmark.NECK)]
SHOULDER, ARMPIT, HEM = (88, 62, Landmark.SHOULDER), (82, 145, Landmark.ARMPIT), (84, 330, Landmark.HEM)
OUTER, INNER, WAIST = Landmark.CUFF_OUTER, Landmark.CUFF_INNER, (55, 40, Landmark.WAIST)
# The right half of each outline, from the middle line.
CUTS = {
    "tee": [*NECK, SHOULDER, (155, 135, OUTER), (115, 172, INNER), ARMPIT, HEM],
    "long": [*NECK, SHOULDER, (116, 115, None), (150, 325, OUTER), (116, 331, INNER), ARMPIT, HEM],
    "tank": [*NECK, (58, 50, Landmark.SHOULDER), (62, 115, None), ARMPIT, HEM],
    "skirt": [WAIST, (70, 100, None), (115, 260, Landmark.HEM), (0, 275, None)],
    "trousers": [
        WAIST,
        (68, 110, None),
        (78, 370, Landmark.HEM),
        (32, 372, Landmark.HEM_INNER),
        (0, 135, Landmark.CROTCH),
    ],
}


def shape(cut="tee"):
    half = np.array([(x, y) for x, y, _ in CUTS[cut]])
    outline = np.vstack([half, half[::-1] * (-1, 1)]) + np.array([SIZE // 2, 0])
    return cv2.fillPoly(np.zeros((SIZE, SIZE), np.uint8), [outline], 1) > 0


def photo(mask, colour=BLUE, backdrop=(255, 255, 255)):
    return Picture(np.where(mask[..., None], colour, backdrop).astype(np.uint8), None, "cloth.png")


def tight(mask):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return mask[top : top + height, left : left + width], np.array([left, top])


def overlap(garment, mask):
    truth = tight(mask)[0]
    found = cv2.resize(tight(garment.alpha > 0.5)[0].astype(np.float32), truth.shape[::-1]) > 0.5
    return (found & truth).sum() / (found | truth).sum()


def relative_landmarks(garment):
    box, corner = tight(garment.alpha > 0.5)
    return (garment.landmarks - corner) / max(box.shape)


@pytest.fixture(scope="module")
def cutter():
    return GarmentCutter(torch.device("cpu"))


@pytest.mark.parametrize("cut", CUTS)
def test_kind_and_landmarks(cutter, cut):
    garment, (box, corner) = cutter.cut(photo(shape(cut))), tight(shape(cut))
    assert garment.kind == (cut if cut in ("skirt", "trousers") else "top")
    assert overlap(garment, shape(cut)) > 0.97
    expected = np.full((len(Landmark), 2, 2), np.nan)
    for x, y, landmark in CUTS[cut]:
        if landmark is not None:
            expected[landmark] = (SIZE // 2 - x, y), (SIZE // 2 + x, y)
    if cut == "tank":
        expected[[OUTER, INNER]] = expected[[Landmark.SHOULDER, Landmark.ARMPIT]]
        assert (garment.landmarks[[OUTER, INNER]] == garment.landmarks[[Landmark.SHOULDER, Landmark.ARMPIT]]).all()
    np.testing.assert_allclose(relative_landmarks(garment), (expected - corner) / max(box.shape), atol=0.04)


def test_neckline_is_the_front_collar_when_the_back_shows(cutter):
    picture = photo(shape())
    picture.image[48:80, 166:235][~shape()[48:80, 166:235]] = (25, 50, 115)
    garment = cutter.cut(picture)
    depth = garment.landmarks[Landmark.NECKLINE, 0, 1] - garment.landmarks[Landmark.NECK, :, 1].mean()
    assert depth == pytest.approx(34, abs=9)


def test_alpha_is_the_mask_and_hidden_black_leaves_no_trace(cutter):
    """User reports, row 12."""
    mask = shape()
    mask[200:215, 190:210] = False  # no cutter would guess this hole
    garment = cutter.cut(Picture(photo(mask, backdrop=(0, 0, 0)).image, mask.astype(np.float32), "cloth.png"))
    assert np.array_equal(tight(garment.alpha > 0.5)[0], tight(mask)[0])
    assert (garment.image[garment.alpha > 0] == BLUE).all()
    assert (garment.image[garment.alpha == 0] == 255).all()


def test_a_transparent_border_round_a_photo_is_not_the_mask(cutter):
    alpha = np.pad(np.ones((SIZE - 20, SIZE - 20), np.float32), 10)
    assert overlap(cutter.cut(Picture(photo(shape()).image, alpha, "cloth.png")), shape()) > 0.97


def test_small_in_the_frame_on_a_floor(cutter):
    """User reports, row 25."""
    mask = np.pad(shape(), ((900, 200), (250, 1350)))
    planks = np.random.default_rng(0).uniform(0.8, 1.1, mask.shape[1] // 100).repeat(100)
    garment = cutter.cut(photo(mask, backdrop=planks[:, None] * (170, 125, 80)))
    assert overlap(garment, mask) > 0.97
    assert max(garment.alpha.shape) < 1.1 * max(tight(mask)[0].shape)
    assert abs(garment.image[garment.alpha > 0].astype(int) - BLUE).max() < 12  # no fringe of floor
    np.testing.assert_allclose(relative_landmarks(garment), relative_landmarks(cutter.cut(photo(shape()))), atol=0.02)


@pytest.mark.parametrize("colour", [(250, 250, 249), (240, 190, 160), (215, 185, 150)], ids=["white", "peach", "beige"])
def test_colours_like_the_backdrop_or_like_skin(cutter, colour):
    assert overlap(cutter.cut(photo(shape(), colour)), shape()) > 0.96


def test_a_print_in_the_backdrop_colour_stays(cutter):
    picture = photo(shape())
    picture.image[140:230, 160:240] = 255
    garment = cutter.cut(picture)
    assert overlap(garment, shape()) > 0.97


def test_a_hanger_is_left_out(cutter):
    hook = np.array([(130, 66), (200, 36), (200, 20), (210, 12), (200, 4), (210, 12), (200, 20), (200, 36), (270, 66)])
    wall = cv2.polylines(np.full((SIZE, SIZE, 3), 215, np.uint8), [hook], False, (60, 40, 30), 4)
    assert overlap(cutter.cut(photo(shape(), backdrop=wall)), shape()) > 0.96


def test_a_large_photo_gives_a_bounded_cut_out(cutter):
    garment = cutter.cut(Picture(cv2.resize(photo(shape()).image, (4000, 4000)), None, "large.jpg"))
    assert garment.image.shape[:2] == garment.alpha.shape
    assert 1000 < max(garment.alpha.shape) <= 1024
    assert overlap(garment, shape()) > 0.97


def test_category_overrides_the_kind(cutter):
    assert cutter.cut(photo(shape("tank")), Category.DRESS).kind is Kind.DRESS


OVAL = cv2.ellipse(np.zeros((SIZE, SIZE), np.uint8), (200, 200), (110, 160), 0, 0, 360, 1, -1) > 0
REFUSED = {
    "white": photo(shape(), (255, 255, 255)),
    "black": photo(shape(), (0, 0, 0), (0, 0, 0)),
    "transparent": Picture(photo(shape()).image, np.zeros((SIZE, SIZE), np.float32), "cloth.png"),
    "all skin": photo(shape(), (224, 172, 140), (224, 172, 140)),
    "patch of skin": photo(OVAL, (224, 172, 140)),
    "cut-out skin": Picture(photo(OVAL, (150, 105, 80)).image, OVAL.astype(np.float32), "cloth.png"),
    "one pixel": photo(np.ones((1, 1), bool)),
    "one row": photo(np.arange(3000)[None] % 2 > 0),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_picture_without_a_garment_is_refused_by_name(cutter, name):
    with pytest.raises(WildVidFitError, match=r"no garment in cloth\.png"):
        cutter.cut(REFUSED[name])


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared photos")
def test_a_worn_top_comes_without_its_wearer_or_their_trousers(cutter):
    picture = read_image(DATA / "garments/upper/worn_black_lettered_tee.webp")
    top, trousers = cutter.cut(picture), cutter.cut(picture, Category.LOWER)
    red, _, blue = top.image[top.alpha > 0.5].astype(int).T
    assert top.kind is Kind.TOP
    assert (red - blue > 40).mean() < 0.005
    assert trousers.alpha.shape[0] < top.alpha.shape[0] < 0.6 * len(picture.image)
