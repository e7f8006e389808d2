from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from small_models import small_dino, small_mae
from transformers import Dinov2Model

from wildvidfit.models.tryon.conditions import image_tensor
from wildvidfit.models.tryon.model import stable_diffusion_scheduler
from wildvidfit.models.tryon.pretrained import load_autoencoder, load_weights
from wildvidfit_guidance import Guidance, ReconstructionLoss, SimilarityLoss
from wildvidfit_guidance.guidance import blend_latents
from wildvidfit_guidance.losses import spherical_distance

DANCE = Path(__file__).parents[3] / "shared/data/clips/dance_long_sleeve.mp4"
EVERYWHERE = torch.ones(4, 3, dtype=torch.bool)
LOSSES = {
    "similarity": lambda: SimilarityLoss(small_dino().double(), size=28, chunk=2),
    "reconstruction": lambda: ReconstructionLoss(small_mae().double()),
    "raw reconstruction": lambda: ReconstructionLoss(small_mae(norm_pix_loss=False).double()),
}
each_loss = pytest.mark.parametrize("make_loss", LOSSES.values(), ids=LOSSES)


def seeded():
    return torch.Generator().manual_seed(0)


def smooth_decoder():
    layers = torch.nn.Conv2d(4, 48, 3, padding=1), torch.nn.PixelShuffle(4), torch.nn.Tanh()
    return torch.nn.Sequential(*layers).double().requires_grad_(False)


def loss_of(guidance, latents, noise, alpha_bar, area):
    clip = guidance.decode(blend_latents(latents, noise, alpha_bar, area)) / 2 + 0.5
    return sum(weight * float(loss(clip, seeded())) for weight, loss in guidance.losses)


def losses_after_a_step(guidance, latents, noise, timestep, area):
    """The loss of the next latents, without guidance and with it."""
    scheduler = stable_diffusion_scheduler()
    scheduler.set_timesteps(30)
    now, then = (float(scheduler.alphas_cumprod[t]) for t in (timestep, timestep - 1000 // 30))
    reach = (then / now * (1 - now)) ** 0.5 - (1 - then) ** 0.5
    guided = guidance.steer(lambda _: noise, latents, now, reach, area, seeded())
    stepped = [scheduler.step(used, timestep, latents).prev_sample for used in (noise, guided)]
    return [loss_of(guidance, after, noise, then, area) for after in stepped]


@each_loss
@pytest.mark.parametrize("timestep", [133, 496, 892])
def test_a_guided_step_lowers_its_own_loss(make_loss, timestep):
    latents, noise = torch.randn(2, 5, 4, 4, 3, dtype=torch.float64)
    guidance = Guidance(smooth_decoder(), [(1000.0, make_loss())])
    plain, guided = losses_after_a_step(guidance, latents, noise, timestep, EVERYWHERE)
    assert guided < plain


@pytest.mark.skipif(not DANCE.exists(), reason="needs the shared clips")
def test_real_dinov2_guidance_lowers_its_loss_on_real_frames():
    with av.open(str(DANCE)) as video:
        frames = [
            frame.to_ndarray(width=72, height=96, format="rgb24") for frame in islice(video.decode(video=0), 0, 6, 3)
        ]
    autoencoder = load_autoencoder("stabilityai/sd-vae-ft-mse")
    loss = SimilarityLoss(load_weights(Dinov2Model, "facebook/dinov2-small"))
    clean = autoencoder.encode(image_tensor(frames))
    noise = torch.randn(clean.shape[1:]).expand_as(clean)
    latents = stable_diffusion_scheduler().add_noise(clean, noise, torch.tensor(496))
    area = torch.zeros(12, 9, dtype=torch.bool)
    area[2:10, 1:8] = True
    plain, guided = losses_after_a_step(Guidance(autoencoder.decode, [(1000.0, loss)]), latents, noise, 496, area)
    assert guided < plain


@each_loss
@pytest.mark.parametrize("through_unet", [False, True])
def test_the_gradient_agrees_with_finite_differences(make_loss, through_unet):
    guidance = Guidance(smooth_decoder(), [(3.0, make_loss())], chunk=2, through_unet=through_unet, max_drop=np.inf)
    latents, direction = torch.randn(2, 5, 4, 4, 3, dtype=torch.float64)
    gradient = (guidance.steer(torch.sin, latents, 0.36, 0.1, EVERYWHERE, seeded()) - latents.sin()) / 0.8

    def loss(shift):
        moved = latents + shift * direction
        return loss_of(guidance, moved, (moved if through_unet else latents).sin(), 0.36, EVERYWHERE)

    assert float((gradient * direction).sum()) == pytest.approx((loss(1e-5) - loss(-1e-5)) / 2e-5, rel=1e-5)


@each_loss
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_gradients_are_finite_on_flat_frames(make_loss, level):
    clip = torch.full((4, 3, 16, 16), level, dtype=torch.float64, requires_grad=True)
    make_loss()(clip, seeded()).backward()
    assert clip.grad.isfinite().all() and clip.grad.abs().max() < 1


def test_chunks_change_only_how_many_frames_the_decoder_holds():
    decoder, latents = smooth_decoder(), torch.randn(5, 4, 4, 3, dtype=torch.float64)
    losses, batches = [(1000.0, make()) for make in LOSSES.values()], []
    expected = Guidance(decoder, losses, chunk=5).steer(torch.sin, latents, 0.5, 0.1, EVERYWHERE, seeded())
    decoder.register_forward_pre_hook(lambda _, args: batches.append(len(args[0])))
    chunked = Guidance(decoder, losses, chunk=2).steer(torch.sin, latents, 0.5, 0.1, EVERYWHERE, seeded())
    torch.testing.assert_close(chunked, expected)
    assert max(batches) == 2


def test_a_weight_scales_the_push_only_until_the_step_would_remove_too_much_of_the_loss():
    decoder, loss, latents = smooth_decoder(), LOSSES["similarity"](), torch.randn(3, 4, 4, 3, dtype=torch.float64)
    small, double, large, larger = (
        Guidance(decoder, [(weight, loss)]).steer(torch.zeros_like, latents, 0.5, 0.1, EVERYWHERE, seeded())
        for weight in (1e-2, 2e-2, 1e6, 2e6)
    )
    torch.testing.assert_close(double, 2 * small)
    torch.testing.assert_close(larger, large)


def test_a_still_clip_is_left_alone_by_the_similarity_loss():
    guidance, still = Guidance(smooth_decoder(), [(1000.0, LOSSES["similarity"]())]), torch.zeros(2, 4, 4, 3).double()
    assert guidance.steer(torch.zeros_like, still, 0.5, 0.1, EVERYWHERE, seeded()).abs().max() < 1e-9


def test_only_the_garments_area_is_guided():
    area = torch.zeros(6, 6, dtype=torch.bool)
    area[1:4, 2:5] = True
    guidance = Guidance(smooth_decoder(), [(1.0, LOSSES["similarity"]())])
    push = guidance.steer(torch.zeros_like, torch.randn(3, 4, 6, 6, dtype=torch.float64), 0.5, 0.1, area, seeded())
    assert torch.equal(push.abs().sum((0, 1)) > 0, area)


def test_hidden_pixels_are_guided_too():
    clip = torch.rand(4, 3, 16, 16, requires_grad=True)
    ReconstructionLoss(small_mae())(clip, seeded()).backward()
    assert (clip.grad != 0).all()


@pytest.mark.parametrize("standardised", [True, False])
def test_the_target_is_the_one_that_videomae_was_trained_on(standardised):
    mae, clip, seen = small_mae(norm_pix_loss=standardised), torch.rand(4, 3, 16, 16), []

    def rebuild_perfectly(_module, _args, kwargs, output):
        # The model's own loss is the mean squared distance from its logits to its target: its slope gives the target.
        (slope,) = torch.autograd.grad(output.loss, output.logits)
        output.logits = output.logits - slope * slope.numel() / 2
        seen.append(kwargs["bool_masked_pos"])
        return output

    loss = ReconstructionLoss(mae)
    assert loss(clip, seeded()) > 0.2
    mae.register_forward_hook(rebuild_perfectly, with_kwargs=True)
    assert loss(clip.requires_grad_(), seeded()) < 1e-3
    assert int(seen[0].sum()) == round(0.7 * 32)


@pytest.mark.parametrize("length", [2, 3, 4, 5, 9])
def test_every_frame_of_any_window_reaches_videomae(length):
    clip = torch.rand(length, 3, 20, 12, requires_grad=True)
    ReconstructionLoss(small_mae())(clip, seeded()).backward()
    assert (clip.grad.flatten(1).abs().sum(1) > 0).all()


@pytest.mark.parametrize("angle", [0.0, 0.3, np.pi / 2, 3.0])
def test_spherical_distance_is_half_the_squared_angle(angle):
    first, second = torch.tensor([[2.0, 0.0], [5 * np.cos(angle), 5 * np.sin(angle)]])
    assert float(spherical_distance(first, second)) == pytest.approx(angle**2 / 2, abs=1e-4)
