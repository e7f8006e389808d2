import json
import shutil
import weakref
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import torch
from diffusers.pipelines.stable_diffusion.safety_checker import StableDiffusionSafetyChecker
from omegaconf import OmegaConf
from safetensors.torch import save_file
from small_models import make_crops, make_garment
from transformers import CLIPConfig

from wildvidfit.analysis.body import Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.diffusion import load
from wildvidfit.engines.diffusion.settings import DiffusionSettings, resolve_settings
from wildvidfit.errors import WildVidFitError

CPU = torch.device("cpu")
UNGUIDED = {"mae.weight": 0, "similarity.weight": 0}
TOP = make_garment()


@pytest.fixture(scope="module", params=["wildvidfit", "catvton"])
def engine(request, small_checkpoints):
    return load(str(small_checkpoints[request.param]), CPU, {})


@pytest.fixture(scope="module")
def paper_engine(small_checkpoints):
    return load(str(small_checkpoints["wildvidfit"]), CPU, {})


def pictures(engine, crops, outfit=(TOP,)):
    return np.stack([patch.image for patch in engine.render(crops, outfit)])


def latents(engine, crops, outfit=(TOP,)):
    """What is decoded last. A random autoencoder rounds small changes away."""
    seen = []
    with engine.model.autoencoder.vae.decoder.register_forward_pre_hook(lambda _, args: seen.append(args[0])):
        pictures(engine, crops, outfit)
    return seen[-1]


@pytest.mark.parametrize("count", [0, 1, 9])
def test_each_crop_gets_a_patch_that_covers_the_old_top_and_spares_the_person(engine, count):
    crops = make_crops(count)
    for crop, patch in zip(crops, engine.render(crops, [TOP]), strict=True):
        assert patch.image.shape == crop.image.shape and patch.image.dtype == np.uint8
        assert (patch.alpha[crop.parts == Part.TOP] == 1).all() and patch.alpha.dtype == np.float32
        assert not patch.alpha[where(crop.parts, Part.FACE, Part.HAIR, Part.HANDS, Part.SHOES)].any()


def test_the_result_follows_the_seed_and_the_new_garment_and_never_the_old_one(engine):
    crops = make_crops(2)
    first = latents(engine, crops)
    repainted = [replace(crop, image=np.where(crop.parts[..., None] == Part.TOP, 255, crop.image)) for crop in crops]
    assert torch.equal(latents(engine, repainted), first)
    assert np.array_equal(pictures(engine, repainted), pictures(engine, crops))
    assert not torch.equal(latents(engine.configured({"seed": "1"}), crops), first)
    assert not torch.equal(latents(engine, crops, [make_garment(colour=(0, 0, 200))]), first)


@pytest.mark.parametrize(
    "change",
    [
        {"attention": "none"},
        {"attention": "anchor"},
        {"mae.weight": 0},
        {"similarity.weight": 0},
        {"stride": 3},
        {"shared_noise": False},
        {"guidance_scale": 1},
        {"guidance.through_unet": True},
    ],
    ids=str,
)
def test_each_module_can_be_switched_alone(paper_engine, change):
    engine = paper_engine.configured({"window": 3, "stride": 2})
    changed = engine.configured(change)
    assert changed.model is engine.model
    assert not torch.equal(latents(changed, make_crops(4)), latents(engine, make_crops(4)))


def test_nothing_passes_from_one_shot_to_the_next(paper_engine):
    second = make_crops(3, shot=1)
    assert torch.equal(latents(paper_engine, make_crops(5)[3:] + second), latents(paper_engine, second))


def test_the_users_mask_replaces_ours_even_when_empty(engine):
    box = np.zeros((64, 48), bool)
    box[2:20, 5:30] = True
    for mask in (box, np.zeros_like(box)):
        crops = [replace(crop, user_mask=mask) for crop in make_crops(2)]
        assert all(np.array_equal(patch.alpha > 0, mask) for patch in engine.render(crops, [TOP]))


def test_a_top_and_trousers_are_both_put_on(paper_engine):
    crops = make_crops(3)
    for crop, patch in zip(crops, paper_engine.render(crops, [TOP, make_garment(Kind.TROUSERS)]), strict=True):
        assert (patch.alpha[where(crop.parts, Part.TOP, Part.TROUSERS)] == 1).all()
        assert not patch.alpha[crop.parts == Part.FACE].any()


def test_the_back_photo_dresses_frames_that_face_away(paper_engine):
    back, (front_view,) = make_garment(colour=(0, 0, 200)), make_crops(1)
    rear_view = replace(front_view, pose=replace(front_view.pose, facing=3.0))
    for crop, shown in [(front_view, TOP), (rear_view, back)]:
        result = latents(paper_engine, [crop], [replace(TOP, back=back)])
        torch.testing.assert_close(result, latents(paper_engine, [crop], [shown]), atol=1e-4, rtol=0)


def test_source_frames_do_not_wait_for_the_sampler(paper_engine):
    class Clip:
        def __iter__(self):
            for _ in range(200):
                (crop,) = make_crops(1)
                read.append(weakref.ref(crop))
                yield crop

    read, engine = [], paper_engine.configured({**UNGUIDED, "steps": 16, "window": 16, "stride": 8})
    engine.sampler.denoiser = lambda latents, *_: latents
    next(patches := engine.render(Clip(), [TOP]))
    assert 120 < len(read) < 200
    # `itertools.tee` lets go of its items in blocks of 57.
    assert sum(crop() is not None for crop in read) < 64
    patches.close()


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_stays_near_full(small_checkpoints, engine, precision):
    half = load(engine.description, CPU, {"precision": precision})
    difference = pictures(half, make_crops(2)).astype(int) - pictures(engine, make_crops(2))
    assert np.abs(difference).mean() < 2


def test_the_defaults_are_the_papers():
    paper = OmegaConf.to_container(OmegaConf.create((files("wildvidfit.configs") / "paper.yaml").read_text()))
    settings = resolve_settings(paper["sampling"])
    assert settings == DiffusionSettings()
    assert (settings.steps, settings.guidance_scale, settings.window, settings.stride) == (30, 2, 16, 8)
    assert (settings.mae.mask_ratio, settings.mae.weight, settings.similarity.weight) == (0.7, 2000, 1000)
    assert (settings.height, settings.width, settings.guidance.through_unet) == (512, 384, False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": "0"}, "'steps' must be 1 or more"),
        ({"steps": "1000"}, "'steps' must be at most 999"),
        ({"stepz": "3"}, "Did you mean 'steps'"),
        ({"window": "2"}, "'stride' must be from 1 to the window's length, 2"),
        ({"width": "50"}, "multiples of 8"),
        ({"height": "100000"}, "'height' must be from 16 to 2048"),
        ({"mae.weight": "nan"}, "'mae.weight' must be 0 or more"),
        ({"attention": "all"}, "full, anchor or none"),
        ({"precision": "bf16"}, "fixed once the model is loaded"),
        ({"similarity.model": "videomae"}, "videomae.*similarity.weight=0"),
    ],
)
def test_a_bad_setting_is_named(paper_engine, change, message):
    with pytest.raises(WildVidFitError, match=message):
        paper_engine.configured(change)


def test_a_bad_setting_in_a_checkpoint_names_its_file(small_checkpoints, tmp_path):
    file = shutil.copytree(small_checkpoints["wildvidfit"], tmp_path / "copy") / "model_index.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"sampling": {"steps": 0}}))
    with pytest.raises(WildVidFitError, match=r"model_index\.json.*'steps'"):
        load(str(file.parent), CPU, {})


def test_xformers_without_a_gpu_says_what_it_needs(small_checkpoints):
    with pytest.raises(WildVidFitError, match=r"wildvidfit\[xformers\]"):
        load(str(small_checkpoints["catvton"]), CPU, {"xformers": True})


def run_out_on_a_gpu(*_):
    raise torch.OutOfMemoryError("CUDA out of memory.")


@pytest.mark.parametrize("fault", [run_out_on_a_gpu, lambda *_: torch.empty(2**60, dtype=torch.uint8)])
def test_running_out_of_memory_names_the_settings_to_lower(paper_engine, fault):
    with (
        paper_engine.model.network.register_forward_pre_hook(fault),
        pytest.raises(WildVidFitError, match=r"Out of memory. Lower window \(now 8\)"),
    ):
        pictures(paper_engine, make_crops(1))


def test_a_result_that_is_not_a_number_is_an_error_not_a_black_frame(paper_engine):
    with (
        paper_engine.model.network.register_forward_hook(lambda _module, _args, output: output * torch.nan),
        pytest.raises(WildVidFitError, match="not numbers"),
    ):
        pictures(paper_engine, make_crops(1))


def with_safety_checker(source, folder, threshold):
    """The checker refuses a picture whose likeness to a concept, from -1 to 1, is above the threshold."""
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = CLIPConfig(vision_config={**vision, "image_size": 32, "patch_size": 16}, projection_dim=4)
    weights = StableDiffusionSafetyChecker(config).state_dict() | {
        "concept_embeds_weights": torch.full([17], threshold)
    }
    config.save_pretrained(place := shutil.copytree(source, folder) / "base" / "safety_checker")
    # Named as in Stable Diffusion's own file.
    published = {key.replace("vision_model.", "vision_model.vision_model."): value for key, value in weights.items()}
    save_file(published, place / "model.fp16.safetensors", {"format": "pt"})
    return load(str(folder), CPU, {**UNGUIDED, "steps": 1})


def test_a_refusal_by_the_safety_checker_is_an_error_before_any_frame_is_given(small_checkpoints, tmp_path):
    engine = with_safety_checker(small_checkpoints["catvton"], tmp_path / "strict", threshold=-2.0)
    with pytest.raises(WildVidFitError, match="safety checker refused"):
        next(engine.render(make_crops(2), [TOP]))


def test_the_safety_checker_sees_keyframes_of_every_shot(small_checkpoints, tmp_path, monkeypatch):
    engine, seen = with_safety_checker(small_checkpoints["catvton"], tmp_path / "mild", threshold=2.0), []
    forward = StableDiffusionSafetyChecker.forward
    monkeypatch.setattr(StableDiffusionSafetyChecker, "forward", lambda *a, **k: seen.append(1) or forward(*a, **k))
    assert len(pictures(engine, make_crops(9) + make_crops(2, shot=1))) == 11
    assert len(seen) == 3
