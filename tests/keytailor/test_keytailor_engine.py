import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from small_models import make_crops, make_garment
from small_wan import Painter, write_keytailor

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.keytailor import weights
from wildvidfit.engines.keytailor.frames import resized
from wildvidfit.engines.keytailor.stills import Dresser
from wildvidfit.engines.registry import load_engine
from wildvidfit.errors import WildVidFitError

CPU, SHIRT = torch.device("cpu"), make_garment()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_keytailor(tmp_path_factory.mktemp("keytailor"), image_to_video=True)


@pytest.fixture(scope="module")
def engine(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weights, "load_image_engine", lambda *_: Painter())
        yield load_engine(str(folder), CPU, {})


def clip(count, shot=0, keyframes=()):
    crops = enumerate(make_crops(count, shot))
    return [replace(resized(crop, (32, 64)), keyframe=number in keyframes) for number, crop in crops]


def images(engine, crops, outfit=(SHIRT,)):
    return np.array([patch.image for patch in engine.render(crops, outfit)])


@pytest.mark.parametrize("lengths", [[1], [2], [5], [6, 1, 3], [23]])
def test_a_patch_for_each_crop_of_each_shot(engine, lengths):
    crops, told = [crop for shot, length in enumerate(lengths) for crop in clip(length, shot, [1])], []
    patches = list(engine.configured({"window": 9}).render(crops, [SHIRT, make_garment(Kind.SKIRT)], told.append))
    assert [patch.image.shape for patch in patches] == [crop.image.shape for crop in crops]
    assert (patches[-1].alpha[np.isin(crops[-1].parts, [Part.TOP, Part.TROUSERS])] == 1).all()
    assert not patches[-1].alpha[crops[-1].parts == Part.FACE].any()
    assert len(crops) <= told[-1] <= len(crops) + 3


def test_the_result_follows_the_garment_the_keyframes_and_the_seed(engine):
    crops = clip(5, keyframes=[3])
    result = images(engine, crops)
    assert np.array_equal(result, images(engine, crops))
    assert not np.array_equal(result, images(engine, crops, [make_garment(colour=(20, 60, 220))]))
    assert not np.array_equal(result, images(engine, clip(5, keyframes=[1])))
    assert not np.array_equal(result, images(engine.configured({"seed": 1}), crops))


def test_the_old_garment_cannot_leak_in_unless_it_is_the_same_one(engine):
    crops = clip(5, keyframes=[1, 4])
    others = [replace(crop, image=np.where(crop.parts[..., None] == Part.TOP, 255, crop.image)) for crop in crops]
    assert np.array_equal(images(engine, crops), images(engine, others))
    same = engine.configured({"same_garment": True})
    assert not np.array_equal(images(same, crops), images(same, others))


def test_the_background_comes_from_the_shots_own_clearest_keyframe():
    plain, busy, elsewhere = make_crops(3)
    busy.image[:, :8:4], elsewhere.image[:, ::4] = 255, 255
    stills = Dresser(Painter(), [SHIRT], (48, 64)).stills(plain, [plain, busy, replace(elsewhere, shot=1)], [])
    assert np.array_equal(stills.background, np.where(busy.parts[..., None] > 0, 128, busy.image))


def test_an_image_engine_of_another_size_dresses_the_same_place():
    crop, other = make_crops(1)[0], Painter()
    other.crop_size = (256, 256)
    own, resampled = (Dresser(each, [SHIRT], (48, 64)).dressed_keys([crop])[0] for each in (Painter(), other))
    assert (own != resampled).any(-1).mean() < 0.01


def test_windows_that_disagree_leave_no_colour_step_and_no_drift(engine, monkeypatch):
    """81-frame windows over 250 frames, each of which would give its own tint."""
    tint, model, stride = 0.6, engine.model, 14

    def tinted(latents, sigmas, guidance, details, starts):
        return (latents - tint * (int(starts) // stride % 2)) / sigmas

    def shown(latents):
        return (latent[:, :3].repeat(1, 1, 4 if number else 1, 8, 8) for number, latent in enumerate(latents))

    monkeypatch.setattr(model.network, "forward", tinted)
    monkeypatch.setattr(model.autoencoder, "decoded", shown)
    levels = images(engine, clip(250)).mean((1, 2, 3))
    assert len(levels) == 250
    assert np.ptp(levels) == pytest.approx(127.5 * tint, abs=1)
    assert abs(np.diff(levels)).max() < np.ptp(levels) / 7  # chained windows step by all of it, a plain mean by half
    assert levels[4 * 10] == pytest.approx(levels[4 * (10 + 2 * stride)], abs=1)


def test_a_long_shot_is_read_only_a_bounded_way_ahead(engine):
    class Counted:
        def __init__(self):
            self.passes = []

        def __iter__(self):
            self.passes.append(read := [])
            return (read.append(1) or crop for crop in clip(1) * 2000)

    next(engine.configured({"window": 9}).render(crops := Counted(), [SHIRT]))
    assert max(map(len, crops.passes[1:])) < 40


def test_offloading_and_half_precision_give_the_same_picture(engine, folder):
    expected = images(engine, clip(5))
    assert np.array_equal(images(load_engine(str(folder), CPU, {"offload": True}), clip(5)), expected)
    assert abs(images(load_engine(str(folder), CPU, {"precision": "bf16"}), clip(5)) - 1.0 * expected).mean() < 3


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"window": 80}, r"4n \+ 1"),
        ({"width": 40}, "multiples of 16"),
        ({"step": 3}, "steps"),
        ({"offload": 1}, "fixed"),
    ],
)
def test_bad_settings_are_named(engine, setting, message):
    with pytest.raises(WildVidFitError, match=message):
        engine.configured(setting)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"design": {"keyframe_query": False}}, "does not fit"),
        ({"design": {"rank": 3}}, "keytailor.safetensors"),
        ({"base": "/no/such/base"}, "no model folder"),
        ({"sampling": {"steps": 0}}, "model_index.json"),
    ],
)
def test_a_damaged_checkpoint_is_named(engine, folder, tmp_path, change, message):
    manifest = shutil.copytree(folder, tmp_path / "copy") / "model_index.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(WildVidFitError, match=message):
        load_engine(str(manifest.parent), CPU, {})
