import pytest
import torch
from diffusers import UNet2DConditionModel, UNet2DModel
from diffusers.models.attention_processor import Attention
from small_models import UNET

from wildvidfit_guidance import cross_frame_attention


def by_the_equation(layer, queries, seen):
    weights = torch.softmax(layer.to_q(queries) @ layer.to_k(seen).T / 8**0.5, -1)
    return layer.to_out[0](weights @ layer.to_v(seen))


@pytest.mark.parametrize("anchors", [0, 1, 2])
def test_each_frame_attends_to_its_clip_or_to_itself_and_the_anchors(anchors):
    layer, clips = Attention(8, heads=1, dim_head=8), torch.randn(2, 3, 5, 8)
    with cross_frame_attention(layer, frames=3, anchors=anchors):
        result = layer(clips.flatten(0, 1))
    expected = [
        by_the_equation(layer, frame, torch.cat([frame, *clip[:anchors]] if anchors else [*clip]))
        for clip in clips
        for frame in clip
    ]
    torch.testing.assert_close(result, torch.stack(expected))


def conditional():
    unet, context = UNet2DConditionModel(**UNET), torch.randn(1, 3, 12)
    return unet, lambda latents: unet(latents, 10, context.expand(len(latents), -1, -1)).sample


def unconditional():
    unet = UNet2DModel(in_channels=4, out_channels=4, block_out_channels=[8] * 4, layers_per_block=1, norm_num_groups=2)
    return unet, lambda latents: unet(latents, 10).sample


@pytest.mark.parametrize("make", [conditional, unconditional])
@pytest.mark.parametrize("anchors", [0, 1])
@torch.no_grad()
def test_a_stock_unet_sees_other_frames_only_inside_the_context(make, anchors):
    unet, run = make()
    latents = torch.randn(2, 4, 16, 16)
    apart = run(latents)
    with cross_frame_attention(unet, 2, anchors):
        together, still = run(latents), run(latents[[1, 1]])
    assert (together - apart)[1].abs().max() > 1e-3
    torch.testing.assert_close(still, apart[[1, 1]], atol=1e-4, rtol=0)
    assert torch.equal(run(latents), apart)
