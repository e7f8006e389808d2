"""Small random models of Wan's two forms, and an image engine that paints a garment's colour."""

from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from transformers import CLIPVisionConfig, CLIPVisionModel

from wildvidfit.analysis.body import Part
from wildvidfit.engines.base import Patch
from wildvidfit.models.keytailor import checkpoint
from wildvidfit.models.keytailor.design import Design

TURN = Path(__file__).with_name("mannequin_turn.mp4")  # made by benchmarks/keytailor_clips.py
SMALL = {"rank": 2, "guider_channels": [4, 4, 4, 4], "distiller_channels": 4, "garment_patch": 2}


def small_vae():
    return AutoencoderKLWan(
        base_dim=4, z_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1, latents_mean=[0.1] * 4, latents_std=[0.5] * 4
    )


def small_transformer(image_to_video=False):
    extra = {"in_channels": 12, "image_dim": 8, "added_kv_proj_dim": 24} if image_to_video else {"in_channels": 4}
    return WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=12, out_channels=4, text_dim=8, freq_dim=8, ffn_dim=16, num_layers=2,
        **extra,
    )  # fmt: skip


def write_base(folder, image_to_video=False):
    torch.manual_seed(0)
    small_vae().save_pretrained(folder / "vae")
    small_transformer(image_to_video).save_pretrained(folder / "transformer")
    if image_to_video:
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
        CLIPVisionModel(CLIPVisionConfig(image_size=28, patch_size=14, **sizes)).save_pretrained(
            folder / "image_encoder"
        )
    return folder


def as_if_trained(network):
    for weight in checkpoint.trained(network).values():
        if not weight.any():
            torch.nn.init.normal_(weight, std=0.1)
    return network


def write_keytailor(folder, image_to_video=False):
    design = Design(**SMALL)
    model = checkpoint.build_model(write_base(folder / "base", image_to_video), design, torch.float32)
    checkpoint.save_trained(as_if_trained(model.network), folder / checkpoint.WEIGHTS)
    sampling = {"width": 16, "height": 32, "steps": 2}
    checkpoint.write_manifest(folder, checkpoint.Manifest(base="base", design=design, sampling=sampling))
    return folder


class Painter:
    description, crop_size = "painter", None

    def configured(self, overrides):
        return self

    def render(self, crops, outfit):
        for crop in crops:
            yield Patch(np.full_like(crop.image, outfit[0].image[0, 0]), (crop.parts == Part.TOP).astype(np.float32))
