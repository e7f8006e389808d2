"""A diffusion model that works from drape's draft."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawn import MAGENTA, crop_of, lower, mannequin, markers, shows, top
from small_models import write_checkpoint

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.base import Patch
from wildvidfit.engines.diffusion import load
from wildvidfit.engines.diffusion.layers import wearing
from wildvidfit.engines.diffusion.relight import added_light, relit, seen_through, windows
from wildvidfit.engines.drape.engine import Drape

SIZE = (96, 128)


@pytest.fixture(scope="module")
def crop():
    return replace(crop_of(mannequin()), to_source=np.array([[2.0, 0, 300], [0, 2, 40]]))


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    write_checkpoint(folder := tmp_path_factory.mktemp("model"), "wildvidfit")
    settings = {"draft": True, "keep_detail": True, "mae.weight": 0, "similarity.weight": 0}
    return load(str(folder), torch.device("cpu"), settings)


def drafted(crop, garment):
    (draft,) = Drape().render([crop], [garment])
    return draft, seen_through(next(windows([crop], SIZE)), wearing(crop, draft))


def test_a_shadow_from_the_model_falls_on_the_same_place_at_full_size(crop):
    draft, seen = drafted(crop, top())
    darker, split = seen.image.copy(), round(seen.pose.chest[0])
    darker[:, split:] = darker[:, split:] * 0.7
    result = relit(draft, crop, seen, Patch(darker, np.ones(SIZE[::-1], np.float32)))
    x, y = crop.pose.chest.round().astype(int)
    left, right = (result.image[y, at, 0] / draft.image[y, at, 0] for at in (x - 20, x + 20))
    assert left == pytest.approx(1, abs=0.04) and right == pytest.approx(0.72, abs=0.06)


def test_light_sets_how_much_of_the_models_shade_is_taken(untrained, crop):
    draft = drafted(crop, top())[0].image.astype(int)
    changes = [
        abs(next(untrained.configured({"light": share}).render([crop], [top()])).image - draft).mean()
        for share in (0, 0.5, 1)
    ]
    assert changes[0] == 0 and changes[1] == pytest.approx(changes[2] / 2, rel=0.3) and changes[2] > 0


def test_a_model_that_fades_a_pattern_adds_little_light(crop):
    seen = drafted(crop, top())[1]
    stripes = np.broadcast_to(np.where(np.arange(128) // 3 % 2, 90, 170).astype(np.uint8)[:, None, None], (128, 96, 3))
    faded = Patch(np.full_like(seen.image, 124), np.ones(SIZE[::-1], np.float32))
    assert added_light(replace(seen, image=stripes.copy()), faded)[20:-20].std() < 0.04  # the stripes' own is 0.27


@pytest.mark.parametrize("outfit", [[top(marker=7)], [top(marker=7), lower(Kind.SHORTS)]], ids=["top", "two"])
def test_whatever_the_model_paints_the_draft_keeps_its_outline_dye_and_print(untrained, crop, outfit):
    crops = [crop, crop, replace(crop, shot=1)]
    assert untrained.crop_size is None
    for patch, draft in zip(untrained.render(crops, outfit), Drape().render(crops, outfit), strict=True):
        assert np.array_equal(patch.alpha, draft.alpha) and not np.array_equal(patch.image, draft.image)
        assert shows(patch.image, MAGENTA)[shows(draft.image, MAGENTA)].mean() > 0.99
        assert markers(patch.image) == [7]
        assert abs(patch.image.astype(int) - draft.image)[where(crop.parts, Part.FACE, Part.HANDS)].mean() < 1


def test_without_keep_detail_the_models_own_picture_lies_over_the_draft(untrained, crop):
    engine = untrained.configured({"keep_detail": False})
    small = seen_through(next(windows([crop], engine.crop_size)), crop)
    (patch,), (draft,) = engine.render([small], [top()]), Drape().render([small], [top()])
    assert (patch.alpha >= draft.alpha - 1e-6).all() and (patch.alpha[small.parts == Part.TOP] == 1).all()
    assert not shows(patch.image, MAGENTA)[small.parts == Part.TOP].any()
