"""Each figure against a closed form or a second library."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import scipy.linalg
import torch
from footage import HEIGHT, WIDTH, garment_mask, lit, panning, texture
from PIL import Image
from skimage.color import deltaE_cie76, rgb2lab
from skimage.metrics import structural_similarity
from small_models import draw_person, make_garment, standing_pose
from torch_fidelity.metric_kid import mmd2
from transformers import Dinov2Model

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.garment.types import Category
from wildvidfit.evaluation.cases import Case
from wildvidfit.evaluation.distances import frechet, kernel_distance
from wildvidfit.evaluation.figures import PROTOCOLS
from wildvidfit.evaluation.networks import Networks
from wildvidfit.evaluation.regions import worn
from wildvidfit.evaluation.scorer import Scorer

NETWORKS = Networks(torch.device("cpu"))
GAUSSIAN = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}


def take(name, *cases, protocol="wildvidfit"):
    return Scorer([name], PROTOCOLS[protocol], NETWORKS).score(cases).scores[name]


def over_time(name, result, source):
    return take(name, Case("clip", result, source=source, mask=garment_mask())).value


def test_grey_ssim_is_scikit_images_after_a_bilinear_resize_of_the_reference():
    result = texture()
    reference = cv2.resize(result // 2 + texture(1) // 2, None, fx=2, fy=2)
    small = Image.fromarray(reference).resize((WIDTH, HEIGHT), Image.BILINEAR)
    greys = [np.array(image.convert("L")) for image in (Image.fromarray(result), small)]
    wanted = structural_similarity(*greys, **GAUSSIAN)
    assert take("ssim", Case("a", result, reference)).value == pytest.approx(wanted, abs=1e-4)


def test_colour_ssim_is_scikit_images_on_mirrored_borders():
    result, reference = texture(), texture() // 2 + texture(1) // 2
    padded = [np.pad(image, ((5, 5), (5, 5), (0, 0)), "reflect") for image in (result, reference)]
    wanted = structural_similarity(*padded, channel_axis=2, **GAUSSIAN)
    assert take("ssim", Case("a", result, reference), protocol="catvton").value == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("count", [6, 200])
def test_frechet_distance_of_a_shifted_and_scaled_copy(count):
    first = torch.randn(count, 16, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    first -= first.mean(0)
    wanted = 16 * 0.5**2 + (3 - 1) ** 2 * float(first.T.cov().trace())
    assert frechet(first, 3 * first + 0.5) == pytest.approx(wanted, rel=1e-6)


def test_frechet_distance_is_scipys():
    random = np.random.default_rng(0)
    first, second = (random.normal(size=(count, 8)) @ random.normal(size=(8, 8)) for count in (50, 70))
    one, other = np.cov(first.T), np.cov(second.T)
    wanted = np.square(first.mean(0) - second.mean(0)).sum() + np.trace(
        one + other - 2 * scipy.linalg.sqrtm(one @ other)
    )
    assert frechet(torch.tensor(first), torch.tensor(second)) == pytest.approx(wanted.real)


def test_kernel_distance_is_torch_fidelitys_and_repeats():
    first, second = np.random.default_rng(0).normal(size=(2, 30, 8)) + np.array([0, 0.5])[:, None, None]
    kernels = [(a @ b.T / 8 + 1) ** 3 for a, b in ((first, first), (first, second), (second, second))]
    assert kernel_distance(torch.tensor(first), torch.tensor(second)) == pytest.approx(mmd2(*kernels))
    uneven = torch.tensor(first[:20]), torch.tensor(second)
    assert kernel_distance(*uneven) == kernel_distance(*uneven)


def test_motion_is_not_warp_error_but_a_print_that_stays_behind_is():
    source = panning(5)
    assert over_time("warp_error", panning(5, seed=1), source) < 0.3
    stuck = texture(1)
    wanted = np.abs(stuck[22:74, 24:58].astype(int) - stuck[22:74, 22:56]).mean()
    assert over_time("warp_error", [stuck] * 5, source) == pytest.approx(wanted, rel=0.03)


def test_light_that_alternates_flickers_and_light_that_rises_does_not():
    source = panning(6)
    alternating, rising = lit(source, [5, -5] * 3), lit(source, range(0, 24, 4))
    assert over_time("warp_error", alternating, source) == pytest.approx(10, abs=0.1)
    assert over_time("flicker", alternating, source) == pytest.approx(10, abs=0.1)
    assert over_time("warp_error", rising, source) == pytest.approx(4, abs=0.1)
    assert over_time("flicker", rising, source) < 0.2


def test_only_the_garment_counts_for_flicker_and_only_the_rest_for_outside_change():
    source = panning(4, speed=0)
    result = [np.where(garment_mask()[..., None], *pair) for pair in zip(source, lit(source, [6, -6] * 2), strict=True)]
    assert over_time("flicker", result, source) == pytest.approx(0, abs=1e-3)
    assert over_time("outside_change", result, source) == 6
    repainted = [np.where(garment_mask()[..., None], np.uint8(0), frame) for frame in source]
    assert over_time("outside_change", repainted, source) == 0


def test_sharpness_of_stripes():
    stripes = np.full((HEIGHT, WIDTH, 3), 100, np.uint8)
    stripes[:, ::2] = 110
    assert take("sharpness", Case("a", stripes, mask=garment_mask())).value == 20


def test_colour_error_is_scikit_images():
    worn, photo = (180, 60, 40), (200, 30, 30)
    case = Case(
        "a", np.full((HEIGHT, WIDTH, 3), worn, np.uint8), garment=make_garment(colour=photo), mask=garment_mask()
    )
    wanted = deltaE_cie76(*(rgb2lab(np.array(colour) / 255) for colour in (worn, photo)))
    assert take("colour_error", case).value == pytest.approx(wanted, abs=0.3)


def test_likeness_is_one_for_the_photo_itself_and_dinos_cosine_for_another():
    cloths = [cv2.resize(texture(), (224, 224)), np.tile(np.uint8([0] * 14 + [255] * 14), (224, 3, 8)).swapaxes(1, 2)]
    photo = replace(make_garment(), image=cloths[0], alpha=np.ones((224, 224), np.float32))
    mask = np.pad(np.full((224, 224), 255, np.uint8), 16)
    same, other = (
        take("likeness", Case("a", np.pad(cloth, ((16, 16), (16, 16), (0, 0))), garment=photo, mask=mask)).value
        for cloth in cloths
    )
    pixels = (np.stack(cloths) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        dino = Dinov2Model.from_pretrained("facebook/dinov2-small")
        tokens = dino(torch.tensor(pixels).float().permute(0, 3, 1, 2)).last_hidden_state[:, 0]
    assert same == pytest.approx(1, abs=1e-5)
    assert other == pytest.approx(float(torch.cosine_similarity(*tokens, dim=0)), abs=1e-4)


def test_a_sample_too_small_for_a_frechet_figure_says_so():
    cases = [Case(str(seed), texture(seed), texture(seed)) for seed in range(2)]
    alone, two = take("fd_dino", cases[0]), take("fd_dino", *cases)
    assert alone.value is None and "too small" in alone.note
    assert two.value == pytest.approx(0, abs=1e-3) and "2 pictures for 384 features" in two.note


def test_each_video_counts_once_however_long():
    short, long = (panning(count, speed=0) for count in (2, 6))
    cases = [
        Case(str(level), lit(clip, [level] * len(clip)), source=clip, mask=garment_mask())
        for clip, level in ((short, 2), (long, 10))
    ]
    assert take("outside_change", *cases).value == 6


def test_a_top_that_is_read_as_part_of_a_dress_is_still_measured():
    parts = draw_person(bottom="skirt")
    as_dress = np.where(where(parts, Part.TOP, Part.SKIRT), np.uint8(Part.DRESS), parts)
    found, top = worn(as_dress, standing_pose(), Category.UPPER), parts == Part.TOP
    assert (found & top).sum() > 0.9 * (found | top).sum()
