from copy import deepcopy

import pytest
import torch
from diffusers import FlowMatchEulerDiscreteScheduler, WanTransformer3DModel
from small_wan import SMALL, as_if_trained, small_transformer, small_vae
from torch.utils.flop_counter import FlopCounterMode

from wildvidfit.models.keytailor.autoencoder import VideoAutoencoder
from wildvidfit.models.keytailor.checkpoint import trained
from wildvidfit.models.keytailor.design import Design
from wildvidfit.models.keytailor.details import Background
from wildvidfit.models.keytailor.flow import flow_loss, sample_flow
from wildvidfit.models.keytailor.network import KeyTailorNetwork


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def inputs(channels=4, time=3, size=(32, 16), image=(5, 8)):
    cells = [side // 8 for side in size]
    details = {name: torch.randn(1, channels, *cells) for name in ("garment", "keys", "background")}
    if image:
        details |= {"given": torch.randn(1, channels + 4, 5, *cells), "image": torch.randn(1, *image)}
    pixels = [torch.rand(1, layers, 4 * time, *size) for layers in (3, 3, 1)]
    return torch.randn(1, channels, time, *cells), pixels, details


def run(network, latents, pixels, details):
    return network(latents, torch.tensor([0.5]), network.guide(*pixels, details), details, torch.tensor([0]))


def test_at_14b_the_trained_weights_and_the_arithmetic_are_the_papers():
    def counted(call):
        with FlopCounterMode(display=False) as counter:
            call()
        return counter.get_total_flops()

    with torch.device("meta"), torch.no_grad():
        wan = WanTransformer3DModel(in_channels=36, image_dim=1280, added_kv_proj_dim=5120)
        latents, pixels, details = inputs(16, 21, (1088, 816), (257, 1280))
        text, noisy = torch.randn(1, 512, 4096), torch.randn(1, 36, *latents.shape[2:])
        bare = counted(lambda: wan(noisy, torch.ones(1), text, details["image"]))
        network = KeyTailorNetwork(wan, Design(), downscale=8)
        ours = counted(lambda: run(network, latents, pixels, details))
    assert sum(weight.numel() for weight in trained(network).values()) == pytest.approx(0.2057e9, rel=0.25)
    assert bare < ours < 1.05 * bare


def test_the_flow_has_the_sign_and_the_noise_levels_of_diffusers():
    clean, seen = torch.randn(1, 4, 7, 2, 2), []

    def wan_like(noisy, sigmas, start=0, extras=()):
        seen.append((noisy, sigmas))
        return (noisy - clean[:, :, start : start + noisy.shape[2]]) / sigmas  # data = x - sigma * output

    assert flow_loss(wan_like, clean, torch.tensor([3]), shift=5) < 1e-10
    starts = [(latent, None) for latent in torch.randn(7, 4, 2, 2)]
    torch.testing.assert_close(torch.stack(list(sample_flow(starts, wan_like, 25, 5, 4, 2)), 1)[None], clean)

    seen.clear()
    list(sample_flow(starts, wan_like, 25, 5, 7, 7))
    scheduler = FlowMatchEulerDiscreteScheduler(shift=5)
    scheduler.set_timesteps(sigmas=torch.linspace(1, 0, 26)[:-1].tolist())
    stepped = scheduler.step(wan_like(*seen[0]), scheduler.timesteps[0], seen[0][0]).prev_sample
    torch.testing.assert_close(torch.cat([sigmas for _, sigmas in seen[:25]]), scheduler.sigmas[:-1])
    torch.testing.assert_close(seen[1][0], stepped)


def test_training_times_are_logit_normal():
    times = []
    flow_loss(lambda noisy, sigmas: times.append(sigmas) or noisy, torch.zeros(2000, 1, 1, 1, 1), torch.arange(2000), 1)
    assert [float(value) for value in torch.std_mean(times[0].logit())] == pytest.approx([1, 0], abs=0.06)


@torch.no_grad()
def test_the_stream_decodes_as_wans_autoencoder_does():
    autoencoder, latents = VideoAutoencoder(small_vae()), torch.randn(1, 4, 4, 2, 2)
    whole = autoencoder.vae.decode(0.5 * latents + 0.1).sample
    torch.testing.assert_close(autoencoder.decode(latents).clamp(-1, 1), whole, atol=1e-3, rtol=0)


@torch.no_grad()
def test_untrained_additions_leave_the_transformer_as_it_was():
    wan, (latents, pixels, details) = small_transformer(True), inputs()
    bare, design = deepcopy(wan), Design(**SMALL, keyframe_background=False)
    network = KeyTailorNetwork(wan, design, 8)
    text = network.garment_tokens(network.distiller(details["garment"], details["keys"]))
    expected = bare(torch.cat([latents, details["given"][:, :, :3]], 1), torch.tensor([500.0]), text, details["image"])
    torch.testing.assert_close(run(network, latents, pixels, details), expected.sample)


@torch.no_grad()
def test_the_background_starts_as_seven_tenths_of_the_keyframe():
    keyframe = torch.randn(1, 4, 4, 2)
    blended = Background(Design(**SMALL), 4, 8)(torch.rand(1, 3, 8, 32, 16), keyframe)
    torch.testing.assert_close(blended, 0.7 * keyframe[:, :, None].expand(-1, -1, 2, -1, -1))


@torch.no_grad()
def test_guidance_is_the_same_piece_by_piece():
    network, (_, pixels, details) = as_if_trained(KeyTailorNetwork(small_transformer(), Design(**SMALL), 8)), inputs()
    pieces = [network.guide(*group, details) for group in zip(*(each.split(4, 2) for each in pixels), strict=True)]
    torch.testing.assert_close(torch.cat(pieces, 2), network.guide(*pixels, details))


@pytest.mark.parametrize(
    ("off", "unused"),
    [
        ([], set()),
        (["garment_details"], {"keys"}),
        (["distillation"], set()),
        (["keyframe_query"], set()),
        (["distillation", "keyframe_query"], {"keys"}),
        (["background_details"], {"background", "agnostic"}),
        (["keyframe_background"], {"background"}),
        (["blend"], set()),
    ],
)
def test_each_ablation_ignores_just_its_inputs_and_trains_all_that_it_has(off, unused):
    network = KeyTailorNetwork(small_transformer(True), Design(**SMALL, **dict.fromkeys(off, False)), 8)
    latents, pixels, details = inputs()
    given = details | dict(zip(("pose", "agnostic", "mask"), pixels, strict=True))
    for value in given.values():
        value.requires_grad_()
    optimizer = torch.optim.Adam(trained(network).values(), 0.01)
    for _ in range(3):  # zeroed layers let gradients through only once they have moved
        optimizer.zero_grad()
        run(network, latents, pixels, details).square().mean().backward()
        optimizer.step()
    assert {name for name, value in given.items() if value.grad is None or not value.grad.any()} == unused
    assert all(weight.grad.any() for weight in trained(network).values())


def test_gradient_checkpointing_gives_the_same_gradients():
    network, given = as_if_trained(KeyTailorNetwork(small_transformer(True), Design(**SMALL), 8)), inputs()

    def gradients():
        return torch.autograd.grad(run(network, *given).square().mean(), list(trained(network).values()))

    plain = gradients()
    network.transformer.enable_gradient_checkpointing()
    torch.testing.assert_close(gradients(), plain)
