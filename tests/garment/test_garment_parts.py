"""The cutter's steps that need no weights."""

import cv2
import numpy as np
import pytest
import torch

from wildvidfit.analysis.garment.edges import refine, with_prints
from wildvidfit.analysis.garment.landmarks import peaks
from wildvidfit.analysis.garment.sighting import CLOTH, Sighting
from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.analysis.garment.window import Window
from wildvidfit.data.garments.example import Example, no_points
from wildvidfit.data.garments.painting import CANVAS, paint
from wildvidfit.data.garments.patterns import laid_out, random_pattern
from wildvidfit.models.garment_head import Region, heat_cells


@pytest.mark.parametrize("seed", range(5))
def test_a_window_moves_pixels_and_points_alike(seed):
    random = np.random.default_rng(seed)
    point, window = random.integers(250, 350, 2), Window(*random.uniform(280, 320, 2), random.uniform(180, 900))
    view = window.view(cv2.circle(np.zeros((600, 700), np.float32), point.tolist(), 9, 1, -1), 0)
    centre = (np.indices(view.shape)[::-1] * view).sum((1, 2)) / view.sum()
    np.testing.assert_allclose(window.to_view(point), centre, atol=0.1)
    np.testing.assert_allclose(window.to_photo(centre), point, atol=0.4)


def test_a_peak_falls_between_cells_and_ignores_a_weaker_one():
    first, second = (-(heat_cells() - torch.tensor(at)).square().sum(1) / 70 for at in ([61.3, 90.8], [170.0, 30.0]))
    np.testing.assert_allclose(peaks(torch.logaddexp(first, second - 1)), [61.3, 90.8], atol=0.3)


@pytest.mark.parametrize("cloth", [0, 252])
def test_a_misplaced_edge_moves_to_the_real_one(cloth):
    truth = np.pad(np.ones((300, 300), bool), 50)
    image = np.where(truth[..., None], np.full(3, cloth), 255).astype(np.uint8)
    odds = cv2.GaussianBlur(np.roll(truth, 3, 1) * np.float32(12) - 6, None, 6)
    assert (refine(image, odds) != truth).sum() < 0.35 * ((odds > 0) != truth).sum()


@pytest.mark.parametrize(
    ("rows", "category", "subject"),
    [
        ("..UUUULLL.", None, CLOTH),
        ("..PUUULLLL", None, [Region.UPPER]),
        ("..PUUULLLL", Category.LOWER, [Region.LOWER]),
        ("UUPLLLLLL.", None, [Region.LOWER]),
    ],
)
def test_which_of_the_clothes_is_meant(rows, category, subject):
    regions = np.eye(len(Region))[[".ULP".index(row) for row in rows]].T[..., None]
    assert Sighting(Window(0, 0, 1), regions, np.zeros(0), torch.zeros(0)).subject(category) == subject


def test_a_hole_in_the_chest_is_a_print_and_one_beside_a_sleeve_is_a_gap():
    mask = np.pad(np.ones((200, 220), bool), 10)
    mask[70:110, 100:140] = mask[70:150, 45:53] = False
    filled = with_prints(mask)
    assert filled[70:110, 100:140].all() and not filled[70:150, 45:53].any()


def test_a_dress_cut_off_at_the_hips_is_a_top_with_no_known_hem():
    regions = np.pad(np.ones((200, 80), np.uint8), 20)
    dress = Example(np.zeros((*regions.shape, 3), np.uint8), regions, (Kind.DRESS,), np.nan_to_num(no_points()))
    top = dress.as_top(np.random.default_rng(0))
    assert top.kinds == (Kind.TOP,) and top.regions[20:100].sum() == 80 * 80 and not top.regions[172:].any()
    assert np.isnan(top.points[Landmark.HEM]).all() and np.isfinite(top.points[Landmark.NECK]).all()


@pytest.mark.parametrize("kind", Kind)
def test_drawn_garments_have_their_landmarks_on_the_cloth(kind):
    random, swatches = np.random.default_rng(0), [np.full((40, 40, 3), 99, np.uint8)]
    for _ in range(5):
        pattern = laid_out(random_pattern(kind, random), random, CANVAS, crumple=0.3)
        near = cv2.dilate(paint(pattern, swatches, swatches, random, flat=False)[1], np.ones((7, 7)))
        points = pattern.points[np.isfinite(pattern.points).all((1, 2))].round().astype(int)
        assert len(points) >= 2
        assert np.isfinite(pattern.points[Landmark.WAIST]).all() == (kind.category is Category.LOWER)
        assert (near[points[..., 1], points[..., 0]] > 0.5).all()
