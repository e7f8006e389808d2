import re
import sys
from pathlib import Path

import pytest
import torch
from diffusers import DDIMScheduler, UNet2DConditionModel
from small_models import small_dino, small_mae
from test_co_denoising import whole_clip

from wildvidfit.models.tryon.model import stable_diffusion_scheduler
from wildvidfit_guidance import Frame, Guidance, ReconstructionLoss, Sampler, SamplerSettings, SimilarityLoss
from wildvidfit_guidance import sampler as sampler_module


@pytest.fixture(scope="module")
def unet():
    torch.manual_seed(0)
    return UNet2DConditionModel(
        block_out_channels=[8],
        down_block_types=["CrossAttnDownBlock2D"],
        up_block_types=["CrossAttnUpBlock2D"],
        layers_per_block=1,
        attention_head_dim=1,
        cross_attention_dim=4,
        norm_num_groups=2,
    ).requires_grad_(False)


def denoiser_of(unet):
    return lambda latents, timestep, conditions, contexts: (
        unet(latents + conditions.repeat(len(latents) // len(conditions), 1, 1, 1), timestep, contexts).sample
    )


def decode(latents):
    return (latents[:, :3] / 20).tanh()


def clip(length, noise=None):
    context = torch.randn(2, 4)
    return [Frame(torch.randn(4, 4, 3), context, torch.ones(4, 3, dtype=torch.bool), noise) for _ in range(length)]


def sample(unet, frames, guidance=None, anchors=(), **settings):
    settings = SamplerSettings(**{"steps": 3, **settings})
    sampler = Sampler(unet, denoiser_of(unet), stable_diffusion_scheduler(), settings, guidance)
    return torch.stack(list(sampler.sample(frames, anchors)))


@pytest.fixture(scope="module")
def guidance():
    torch.manual_seed(0)
    losses = [(2000.0, ReconstructionLoss(small_mae())), (1000.0, SimilarityLoss(small_dino(), 28, 16))]
    return Guidance(decode, losses, chunk=16)


@pytest.mark.parametrize("length", [1, 15, 16, 17, 100])
def test_the_wavefront_equals_whole_clip_co_denoising_with_every_module_on(unet, guidance, length, monkeypatch):
    def step_by_step(started, *rest):
        latents, frames = zip(*started, strict=True)
        return whole_clip(torch.stack(latents), frames, *rest)

    frames = clip(length)
    swept = sample(unet, frames, guidance, eta=1.0, shared_noise=False)
    monkeypatch.setattr(sampler_module, "co_denoise", step_by_step)
    assert len(swept) == length
    assert torch.equal(swept, sample(unet, frames, guidance, eta=1.0, shared_noise=False))


def test_one_seed_gives_one_result_whatever_the_global_state(unet, guidance):
    frames = clip(5)
    first = sample(unet, frames, guidance, eta=1.0, seed=7)
    torch.manual_seed(99)
    assert torch.equal(sample(unet, frames, guidance, eta=1.0, seed=7), first)
    assert not torch.allclose(sample(unet, frames, guidance, eta=1.0, seed=8), first, atol=0.1)


def test_with_every_module_off_it_is_plain_ddim_with_classifier_free_guidance(unet):
    frames, scheduler = clip(3, noise=torch.randn(4, 4, 3)), stable_diffusion_scheduler()
    scheduler.set_timesteps(3)
    for frame, result in zip(frames, sample(unet, frames, attention="none", window=2, stride=2), strict=True):
        latent = frame.noise[None]
        for timestep in scheduler.timesteps:
            null, given = (unet(latent + frame.condition, timestep, on * frame.context[None]).sample for on in (0, 1))
            latent = scheduler.step(null + 2 * (given - null), timestep, latent).prev_sample
        torch.testing.assert_close(result, latent[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("prediction", ["v_prediction", "sample"])
def test_other_kinds_of_prediction_step_as_diffusers_steps_them(unet, prediction):
    (frame,), scheduler = clip(1, noise=torch.randn(4, 4, 3)), stable_diffusion_scheduler(prediction)
    (result,) = Sampler(unet, denoiser_of(unet), scheduler, SamplerSettings(3, guidance_scale=1)).sample([frame])
    latent, scheduler = frame.noise[None], DDIMScheduler.from_config(scheduler.config)
    scheduler.set_timesteps(3)
    for timestep in scheduler.timesteps:
        output = unet(latent + frame.condition, timestep, frame.context[None]).sample
        latent = scheduler.step(output, timestep, latent).prev_sample
    torch.testing.assert_close(result, latent[0], atol=1e-4, rtol=1e-4)


def test_shared_noise_keeps_a_still_clip_still_even_with_eta(unet):
    frames = clip(1) * 7
    shared, own = (sample(unet, frames, eta=1.0, window=4, stride=2, shared_noise=on) for on in (True, False))
    assert shared.std(0).max() < 1e-3 < own.std(0).min()


def test_with_anchor_attention_a_frame_depends_on_the_anchors_and_not_on_its_window(unet):
    frames = clip(6)
    wide = sample(unet, frames, attention="anchor")
    torch.testing.assert_close(sample(unet, frames, attention="anchor", window=1, stride=1), wide, atol=1e-3, rtol=0)
    assert not torch.allclose(sample(unet, frames, attention="anchor", anchors=frames[4:]), wide, atol=1e-2)


def test_guidance_acts_only_in_its_range_with_a_new_mask_for_each_step_and_window(unet):
    draws = []

    def loss(pictures, random):
        draws.append(float(torch.rand(1, generator=random)))
        return pictures.mean()

    sample(unet, clip(6), Guidance(decode, [(1.0, loss)]), steps=10, window=4, stride=2)
    # Of the timesteps 901, 801 ... 101, 1, eight are in range; there are two windows.
    assert len(draws) == len(set(draws)) == 8 * 2


def test_the_library_imports_nothing_of_try_on():
    sources = [file.read_text("utf-8") for file in Path(sampler_module.__file__).parent.glob("*.py")]
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", "\n".join(sources), re.MULTILINE))
    assert imported - sys.stdlib_module_names == {"diffusers", "numpy", "torch", "wildvidfit_guidance"}
