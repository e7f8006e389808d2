"""The weights that ship as `mini`."""

import numpy as np
import pytest
import torch
from drawn import crop_of, mannequin, markers, top
from safetensors.torch import load_file
from small_models import make_garment

from wildvidfit.analysis.body import Part
from wildvidfit.engines.diffusion import load
from wildvidfit.engines.diffusion.relight import seen_through, windows
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.hub import shipped
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.training.recipes import load_recipe


@pytest.fixture(scope="module")
def mini():
    return load("mini", torch.device("cpu"), {})


def test_what_ships_is_small_in_fp16_and_has_its_recipes_defaults():
    files = [file for name in ("mini", "mini-videomae") for file in shipped(name).rglob("*.safetensors")]
    assert {weight.dtype for file in files for weight in load_file(file).values()} == {torch.float16}
    assert sum(file.stat().st_size for file in shipped("").rglob("*.safetensors")) < 40e6
    recipe = load_recipe("mini", [])[1]
    assert Checkpoint.open("mini").manifest.sampling == recipe.sampling | {
        "width": recipe.width,
        "height": recipe.height,
    }


@pytest.mark.parametrize("settings", [{}, {"mae.weight": 2000, "similarity.weight": 1000}], ids=["plain", "guided"])
def test_it_shades_the_draft_gently_and_keeps_the_print(mini, settings):
    crops, outfit = [crop_of(mannequin(), facing=turn) for turn in (0, 0.05)], [top(marker=7)]
    for patch, draft in zip(
        mini.configured(settings).render(crops, outfit), Drape().render(crops, outfit), strict=True
    ):
        assert 0.3 < abs(patch.image.astype(int) - draft.image)[draft.alpha > 0].mean() < 15
        assert markers(patch.image) == [7]


def test_without_a_draft_the_garments_colour_reaches_the_picture(mini):
    engine, whole = mini.configured({"draft": False}), crop_of(mannequin())
    crop = seen_through(next(windows([whole], engine.crop_size)), whole)
    red, blue = (
        next(engine.render([crop], [make_garment(colour=colour)])).image[crop.parts == Part.TOP].mean(0)
        for colour in ((200, 30, 30), (30, 30, 200))
    )
    assert np.argmax(red - blue) == 0 and np.argmax(blue - red) == 2 and (red - blue)[0] > 15
