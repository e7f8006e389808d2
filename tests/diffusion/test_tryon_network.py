import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from small_models import CASE, UNET, awaken, small_dino, small_vae, standing_pose
from transformers import Dinov2Config, Dinov2Model

from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.conditions import GarmentEncoder, edge_map, fit_on_white, pose_map
from wildvidfit.models.tryon.network import TryOnNetwork
from wildvidfit.models.tryon.pretrained import load_base_unet


def inputs(batch=2, rows=8, columns=6):
    latents, person = torch.randn(batch, 4, rows, columns), torch.randn(batch, 8, rows, columns)
    return latents, torch.tensor(500), person, torch.randn(batch, 5, 32)


def test_the_full_size_network_has_the_papers_shapes():
    with torch.device("meta"):
        network = TryOnNetwork({"cross_attention_dim": 768})
        large = Dinov2Model(Dinov2Config(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16))
        person, latents = torch.empty(1, 8, 64, 48), torch.empty(2, 4, 64, 48)
        garment = GarmentEncoder(large)([np.zeros((300, 200, 3), np.uint8)] * 2)
        scales = [tuple(feature.shape[1:]) for feature in network.condition(person)]
        output = network(latents, torch.tensor(1), person, garment)
    assert garment.shape == (2, 257, 2048)
    assert scales == [(320, 64, 48), (640, 32, 24), (1280, 16, 12), (1280, 8, 6)]
    assert output.shape == latents.shape
    stable_diffusion, projection = 859_520_964, 2048 * 768 + 768
    assert network.unet.num_parameters() == stable_diffusion + projection


def test_a_stable_diffusion_checkpoint_initialises_it_with_every_key_accounted_for(tmp_path):
    UNet2DConditionModel(**UNET).save_pretrained(tmp_path / "unet")
    source = load_base_unet(tmp_path)
    network = TryOnNetwork.from_unet(source, garment_channels=32)
    given, used, new = source.state_dict(), set(), set()
    for key, value in network.state_dict().items():
        origin = key.removeprefix("unet.").replace("condition.blocks.", "down_blocks.")
        if origin in given:
            assert torch.equal(value, given[origin]), key
            used.add(origin)
        else:
            new.add(key.rpartition(".")[0])
    assert used == set(given)
    assert new == {"unet.encoder_hid_proj", "condition.conv_in", *(f"fusions.{scale}" for scale in range(4))}
    latents, timestep, person, garment = inputs()
    expected = source(latents, timestep, network.unet.encoder_hid_proj(garment)).sample
    torch.testing.assert_close(network(latents, timestep, person, garment), expected)


@pytest.mark.parametrize("checkpointing", [False, True])
def test_with_a_frozen_encoder_the_decoder_and_all_of_the_branch_learn(checkpointing):
    network = TryOnNetwork(UNET, garment_channels=32)
    awaken(network.fusions)
    network.freeze_encoder()
    if checkpointing:
        network.enable_gradient_checkpointing()
    network(*inputs(rows=16, columns=12)).square().mean().backward()
    for name, parameter in network.named_parameters():
        frozen = name.startswith(("unet.conv_in", "unet.time_embedding", "unet.down_blocks", "unet.mid_block"))
        assert (parameter.grad is None) == frozen, name


@pytest.mark.parametrize("scale", range(4))
def test_the_person_enters_at_each_scale(scale):
    network = TryOnNetwork(UNET, garment_channels=32)
    awaken(network.fusions[scale])
    latents, timestep, person, garment = inputs()
    difference = network(latents, timestep, person, garment) - network(latents, timestep, -person, garment)
    assert difference.abs().max() > 1e-4


def test_people_given_once_serve_both_halves_of_a_batch():
    network = awaken(TryOnNetwork(UNET, garment_channels=32))
    latents, timestep, person, garment = inputs(4)
    twice = network(latents, timestep, person[:2].repeat(2, 1, 1, 1), garment)
    torch.testing.assert_close(network(latents, timestep, person[:2], garment), twice)


@pytest.mark.parametrize("make", [small_vae, lambda: AutoencoderKL.from_pretrained(CASE / "vae")])
def test_skip_connections_carry_detail_only_from_outside_the_mask(make):
    autoencoder = Autoencoder(make())
    image = torch.rand(1, 3, 32, 24) * 2 - 1
    latents, nothing, everything = autoencoder.encode(image), torch.zeros(1, 1, 32, 24), torch.ones(1, 1, 32, 24)
    plain = autoencoder.decode(latents)
    autoencoder.skips = autoencoder.new_skips()
    assert torch.equal(autoencoder.decode_with_skips(latents, image, nothing), plain)
    awaken(autoencoder.skips)
    assert (autoencoder.decode_with_skips(latents, image, nothing) - plain).abs().max() > 1e-3
    assert torch.equal(autoencoder.decode_with_skips(latents, image, everything), plain)


def test_the_edge_map_marks_a_change_of_colour_and_fills_half_of_the_features():
    garment = np.zeros((28, 28, 3), np.uint8)
    garment[:, 14:, 0] = 255
    assert edge_map(garment)[5, 12:16].tolist() == [[0, 0, 0], [255, 0, 0], [255, 0, 0], [0, 0, 0]]
    dino = small_dino()
    alone = GarmentEncoder(dino, 28, edges=False)([garment, edge_map(garment)])
    torch.testing.assert_close(GarmentEncoder(dino, 28)([garment])[0], torch.cat(list(alone), 1))


def test_a_garment_is_padded_not_stretched():
    fitted = fit_on_white(np.zeros((10, 20, 3), np.uint8), (40, 60))
    assert (fitted[20:40] == 0).all() and (fitted[:20] == 255).all() and (fitted[40:] == 255).all()


def test_the_pose_map_tells_left_from_right_and_leaves_out_unknown_joints():
    pose = standing_pose()
    drawn = pose_map(pose, (192, 256))
    assert drawn[205, 112].any() and drawn[205, 80].any() and (drawn[205, 112] != drawn[205, 80]).any()
    pose.confidence[11], pose.joints[12] = 0, np.nan
    assert not pose_map(pose, (192, 256))[190:].any()
