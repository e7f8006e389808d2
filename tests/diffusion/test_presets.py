"""`quality`, and the engine's own ways of doing less work."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from small_models import make_crops, make_garment

from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.base import Patch
from wildvidfit.engines.diffusion import load
from wildvidfit.engines.diffusion.between import Denoised, carried
from wildvidfit.engines.diffusion.dresser import masked
from wildvidfit.engines.diffusion.presets import with_preset
from wildvidfit.engines.diffusion.settings import DiffusionSettings
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import PUBLISHED_CATVTON, Manifest
from wildvidfit_guidance.batches import frames_that_fit

CPU, TOP = torch.device("cpu"), make_garment()
UNGUIDED = {"mae.weight": 0, "similarity.weight": 0}


@pytest.fixture(scope="module")
def engine(small_checkpoints):
    return load(str(small_checkpoints["wildvidfit"]), CPU, UNGUIDED)


def latents(engine, crops):
    seen = []
    with engine.model.autoencoder.vae.decoder.register_forward_pre_hook(lambda _, args: seen.append(args[0])):
        assert len(list(engine.render(crops, [TOP]))) == len(crops)
    return torch.cat(seen)


def test_paper_is_the_unshortened_method_whatever_the_checkpoint_prefers():
    short = {"steps": 2, "draft": True, "strength": 0.5, "attention": "none", "every": 3, "stride": 16, **UNGUIDED}
    assert with_preset(Manifest(), [short, {"quality": "paper"}]) == DiffusionSettings(quality="paper")
    settings = with_preset(PUBLISHED_CATVTON, [short, {"quality": "paper"}])
    assert (settings.steps, settings.guidance_scale, settings.eta, settings.attention) == (50, 2.5, 1, "full")


def test_a_preset_only_shortens_and_the_users_own_settings_win():
    assert with_preset(Manifest(), [{"steps": 2}, {"quality": "balanced"}]).steps == 2
    settings = with_preset(Manifest(), [{}, {"steps": "40", "window": "4", "quality": "fast"}])
    assert (settings.steps, settings.stride, settings.attention) == (40, 4, "anchor")
    later = {"quality": "balanced"}
    assert with_preset(Manifest(), [{"quality": "fast"}, later]) == with_preset(Manifest(), [later])
    with pytest.raises(WildVidFitError, match="fast, balanced or paper"):
        with_preset(Manifest(), [{"quality": "best"}])


@pytest.mark.parametrize("kind", ["wildvidfit", "catvton"])
@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_each_preset_dresses_every_frame_of_every_shot(small_checkpoints, kind, quality):
    crops, engine = make_crops(4) + make_crops(1, shot=1), load(str(small_checkpoints[kind]), CPU, {"quality": quality})
    patches, plain = (list(each.render(crops, [TOP])) for each in (engine, engine.configured({"every": 1})))
    assert len(patches) == 5 and all(np.array_equal(a.alpha, b.alpha) for a, b in zip(patches, plain, strict=True))


def test_the_condition_branch_runs_once_a_frame_with_the_same_result(engine):
    crops, seen = make_crops(3), []
    with engine.model.network.condition.register_forward_pre_hook(lambda _, args: seen.append(len(args[0]))):
        once = latents(engine.configured({"cache_condition": True}), crops)
    assert seen == [3]
    torch.testing.assert_close(once, latents(engine, crops), atol=1e-4, rtol=1e-4)


def test_only_every_nth_frame_and_the_last_are_denoised(engine):
    alone, crops = engine.configured({"attention": "none"}), make_crops(8)
    some = latents(alone.configured({"every": 3}), crops)
    torch.testing.assert_close(some, latents(alone, crops)[[0, 3, 6, 7]], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("drafted", [False, True])
def test_a_skipped_frame_gets_the_garment_where_it_has_moved_to(drafted):
    old, new = (
        cv2.normalize(cv2.GaussianBlur(noise, None, 2), None, 20, 235, cv2.NORM_MINMAX).astype(np.uint8)
        for noise in np.random.default_rng(0).normal(size=(2, 64, 80, 3))
    )
    given, dressed = ([cloth[:, 3 * time :][:, :64].copy() for time in range(4)] for cloth in (old, new))
    alpha = np.ones((64, 64), np.float32)
    ends = [Denoised(given[time], Patch(dressed[time], alpha)) for time in (0, 3)]
    patches = carried(*ends, [(image, alpha) for image in given[1:3]], drafted)
    for patch, truth in zip(patches, dressed[1:3], strict=True):
        assert cv2.absdiff(patch.image, truth)[8:-8, 8:-8].mean() < 1


def test_keyframes_are_the_anchors_of_their_own_shot(engine):
    anchored, crops = engine.configured({"attention": "anchor"}), make_crops(3) + make_crops(2, shot=1)
    crops[2] = replace(crops[2], image=255 - crops[2].image)
    marked = [replace(crop, keyframe=index == 2) for index, crop in enumerate(crops)]
    plain, keyed = latents(anchored, crops), latents(anchored, marked)
    assert not torch.equal(keyed[0], plain[0]) and torch.equal(keyed[3:], plain[3:])
    torch.testing.assert_close(keyed[:3], latents(anchored, crops[2::-1]).flip(0), atol=1e-4, rtol=1e-4)
    assert torch.equal(latents(anchored.configured({"anchors": "first"}), marked), plain)


def test_without_the_edge_map_its_half_of_the_features_is_blank(engine):
    seen = []
    with engine.model.network.register_forward_pre_hook(lambda _, args: seen.append(args[3][-1])):
        latents(engine.configured({"edge_map": False}), make_crops(1))
    assert seen[0][:, :16].any() and not seen[0][:, 16:].any()


@pytest.mark.parametrize(("every", "outfit"), [(1, [TOP]), (2, [TOP, make_garment(Kind.TROUSERS)])])
def test_progress_moves_before_the_first_frame_and_ends_at_the_last(engine, every, outfit):
    done = []
    patches = engine.configured({"every": every}).render(make_crops(6) + make_crops(2, shot=1), outfit, done.append)
    next(patches)
    assert 0 < done[0] < done[-1]
    list(patches)
    assert done == sorted(done) and done[-1] == pytest.approx(8)


def test_a_batch_is_sized_by_a_trial_and_the_free_memory(monkeypatch):
    memory = {"memory_allocated": 500, "memory_reserved": 700, "max_memory_allocated": 600, "mem_get_info": (850, 0)}
    for name, value in {**memory, "reset_peak_memory_stats": None}.items():
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert frames_that_fit(lambda: None, 2, CPU) == 14  # 70% of 850 + 200 bytes, at 50 a frame


def test_masks_drawn_ahead_as_for_a_gpu_give_the_same_result(engine, monkeypatch):
    crops = make_crops(10) + make_crops(2, shot=1)
    plain = latents(engine, crops)
    monkeypatch.setattr(engine._weights, "device", torch.device("cuda"))
    assert torch.equal(latents(engine, crops), plain)


def test_compiled_blocks_give_the_same_result(small_checkpoints, engine):
    """Only one block is traced, and not turned into machine code, which takes minutes."""
    compiled, graphs = load(engine.description, CPU, {**UNGUIDED, "compile": True}), []
    blocks = [block for block in compiled.model.network.modules() if block._compiled_call_impl]
    for block in blocks[1:]:
        block._compiled_call_impl = None
    with torch.compiler.set_stance(force_backend=lambda graph, _: graphs.append(graph) or graph):
        result = latents(compiled, make_crops(2))
    assert len(blocks) > 20 and graphs
    torch.testing.assert_close(result, latents(engine, make_crops(2)))


def test_no_frame_is_skipped_across_a_fast_movement():
    crops = make_crops(8)
    crops[3:] = [replace(crop, pose=crop.pose.moved(np.array([[1, 0, 9], [0, 1, 0]]))) for crop in crops[3:]]
    assert [len(item.alphas) for item in masked(crops, TOP, every=4)] == [1, 2, 1, 4]
