"""The sampler's ways of doing less work."""

import pytest
import torch
from diffusers import UNet2DConditionModel
from small_models import UNET
from test_sampler import decode, denoiser_of, sample
from torch.utils.flop_counter import FlopCounterMode

from wildvidfit.models.tryon.model import stable_diffusion_scheduler
from wildvidfit_guidance import Frame, Guidance, Sampler, SamplerSettings, co_denoise


@pytest.fixture(scope="module")
def unet():
    torch.manual_seed(0)
    two = {"down_block_types": ["CrossAttnDownBlock2D"] * 2, "up_block_types": ["CrossAttnUpBlock2D"] * 2}
    return UNet2DConditionModel(**UNET | two | {"block_out_channels": [8, 16]}).requires_grad_(False)


def clip(length, **more):
    area = torch.ones(4, 4, dtype=torch.bool)
    return [Frame(torch.randn(4, 4, 4), torch.ones(2, 12), area, **more) for _ in range(length)]


def calls_of(unet, frames, **settings):
    """Each call's latents and timestep, with a denoiser that always finds a clean latent of ones."""
    calls = []

    def denoiser(latents, timestep, conditions, contexts):
        calls.append((latents, int(timestep)))
        return torch.ones_like(latents)

    sampler = Sampler(unet, denoiser, stable_diffusion_scheduler("sample"), SamplerSettings(**settings))
    return calls, torch.stack(list(sampler.sample(frames)))


@pytest.mark.parametrize(("steps", "timesteps"), [(1, [599]), (3, [599, 399, 199]), (7, [*range(594, 0, -85)])])
def test_a_draft_is_noised_to_the_top_of_the_strength_and_ends_clean(unet, steps, timesteps):
    (frame,) = clip(1, noise=torch.randn(4, 4, 4), draft=torch.randn(4, 4, 4))
    calls, result = calls_of(unet, [frame], steps=steps, strength=0.6)
    assert [timestep for _, timestep in calls] == timesteps
    start = stable_diffusion_scheduler().add_noise(frame.draft[None], frame.noise[None], torch.tensor(timesteps[:1]))
    torch.testing.assert_close(calls[0][0][:1], start)
    torch.testing.assert_close(result, torch.ones_like(result))


def test_late_steps_go_without_classifier_free_guidance(unet):
    calls, _ = calls_of(unet, clip(3), steps=5, cfg_share=0.5)
    assert [len(latents) for latents, _ in calls] == [6, 6, 6, 3, 3]


@pytest.mark.parametrize("deep_every", [1, 2])
def test_smaller_batches_give_the_same_frames(unet, deep_every):
    frames, settings = clip(5), {"attention": "anchor", "stride": 16, "deep_every": deep_every}
    whole, parts = (sample(unet, frames, batch=batch, **settings) for batch in (0, 2))
    torch.testing.assert_close(parts, whole, atol=1e-3, rtol=1e-3)


def test_reused_deep_features_save_work_and_belong_to_their_own_window(unet):
    frames, results, work = clip(4), [], []
    for deep_every in (1, 2):
        with FlopCounterMode(display=False) as counter:
            results.append(sample(unet, frames, attention="none", steps=2, window=2, stride=2, deep_every=deep_every))
        work.append(counter.get_total_flops())
    assert work[1] < 0.8 * work[0] and not torch.equal(*results)
    assert torch.equal(results[1][2:], sample(unet, frames[2:], attention="none", steps=2, stride=16, deep_every=2))


def test_guidance_can_skip_steps(unet):
    guided = []

    def loss(pictures, random):
        guided.append(len(pictures))
        return pictures.mean()

    sample(unet, clip(2), Guidance(decode, [(1.0, loss)], (-1, 1000), every=3), steps=6)
    assert guided == [2, 2]


@pytest.mark.parametrize("length", [1, 7, 8])
def test_work_is_reported_before_the_first_frame_and_adds_up_to_the_frames(unet, length):
    sampler = Sampler(unet, denoiser_of(unet), stable_diffusion_scheduler(), SamplerSettings(2, window=4, stride=2))
    worked = []
    latents = sampler.sample(clip(length), worked=worked.append)
    next(latents)
    assert len(worked) >= 2
    list(latents)
    assert sum(worked) == pytest.approx(length)


def test_an_unguided_step_reads_nothing_back_from_its_device(unet):
    """A meta tensor has no values, so any read raises."""
    with torch.device("meta"):
        empty = UNet2DConditionModel.from_config(unet.config)
    frames = [Frame(frame.condition.to("meta"), frame.context.to("meta"), frame.area) for frame in clip(2)]
    assert sample(empty, frames, steps=1, eta=1.0, attention="anchor").shape == (2, 4, 4, 4)


def test_tapered_windows_spread_a_disagreement_over_their_overlap():
    def tinted(step, start, latents, extras):
        return latents + bool(start)

    frames = [(torch.zeros(()), None)] * 12
    plain, tapered = (torch.stack(list(co_denoise(frames, tinted, 1, 8, 4, taper))) for taper in (False, True))
    assert plain.diff().max() == 0.5
    torch.testing.assert_close(tapered[3:9], torch.linspace(0, 1, 6))
