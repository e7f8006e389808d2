"""Checkpoints of each kind, small and random, and a drawn person to dress."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import torch
from diffusers import AutoencoderTiny, UNet2DConditionModel
from transformers import Dinov2Config, Dinov2Model, VideoMAEConfig, VideoMAEForPreTraining

from wildvidfit.analysis.body import Joint, Part, Pose
from wildvidfit.analysis.garment.types import Garment, Kind, Landmark
from wildvidfit.engines.base import Crop
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.checkpoint import Manifest, save_checkpoint
from wildvidfit.models.tryon.conditions import GarmentEncoder
from wildvidfit.models.tryon.model import CatVtonModel, PaperModel, stable_diffusion_scheduler
from wildvidfit.models.tryon.network import TryOnNetwork

CASE = Path(__file__).parents[1] / "catvton-case"
UNET = {
    "block_out_channels": [8, 8, 16, 16],
    "layers_per_block": 1,
    "attention_head_dim": 2,
    "cross_attention_dim": 12,
    "norm_num_groups": 4,
}
SAMPLING = {
    "width": 48,
    "height": 64,
    "steps": 2,
    "window": 8,
    "stride": 4,
    "mae": {"model": "videomae"},
    "similarity": {"model": "dino", "size": 28},
}


def small_dino():
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28, patch_size=14)
    return Dinov2Model(config).eval().requires_grad_(False)


def small_mae(**changes):
    encoder = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    decoder = {f"decoder_{name}": value for name, value in encoder.items()}
    config = VideoMAEConfig(
        image_size=16, patch_size=4, num_frames=4, use_mean_pooling=False, **encoder, **decoder, **changes
    )
    return VideoMAEForPreTraining(config).eval().requires_grad_(False)


def small_vae():
    widths, blocks = [8] * 4, [1] * 4
    return AutoencoderTiny(
        encoder_block_out_channels=widths,
        decoder_block_out_channels=widths,
        num_encoder_blocks=blocks,
        num_decoder_blocks=blocks,
    )


def awaken(module):
    """Give values to the layers that start at zero, as training would."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return module


def write_checkpoint(folder, kind):
    """A folder that holds every model it needs."""
    torch.manual_seed(0)
    autoencoder, dino, scheduler = Autoencoder(small_vae()), small_dino(), stable_diffusion_scheduler()
    manifest = Manifest(autoencoder="vae", garment_encoder="dino", sampling=SAMPLING)
    if kind == "catvton":
        shutil.copytree(CASE / "base", folder / "base")
        manifest.base = "base"
        network = CatVton(UNet2DConditionModel.from_pretrained(CASE / "base" / "unet", variant="fp16"))
        model = CatVtonModel(network, autoencoder, scheduler)
    else:
        network = TryOnNetwork(UNET, garment_channels=32)
        awaken(network.fusions)
        autoencoder.skips = awaken(autoencoder.new_skips())
        model = PaperModel(network, autoencoder, scheduler, GarmentEncoder(dino, size=28))
    save_checkpoint(folder, model, manifest)
    for name, part in {"vae": autoencoder.vae, "dino": dino, "videomae": small_mae()}.items():
        part.save_pretrained(folder / name)
    return model


# On a picture 192 wide and 256 high; the person's left, which is mirrored for the right.
LEFT_JOINTS = {
    "SHOULDER": (119, 58),
    "ELBOW": (134, 92),
    "WRIST": (144, 122),
    "PALM": (147, 131),
    "HIP": (110, 124),
    "KNEE": (112, 178),
    "ANKLE": (113, 232),
}


def standing_pose():
    joints = np.zeros((len(Joint), 2), np.float32)
    joints[Joint.NOSE] = 96, 32
    for name, (x, y) in LEFT_JOINTS.items():
        joints[Joint[f"LEFT_{name}"]], joints[Joint[f"RIGHT_{name}"]] = (x, y), (192 - x, y)
    return Pose(joints, np.ones(len(Joint), np.float32), 0.0)


def draw_person(sleeves="short", bottom="trousers", hem=130, hands=Part.HANDS):
    """The part labels of someone in `standing_pose`."""
    parts = np.zeros((256, 192), np.uint8)

    def limb(start, end, part, thickness):
        cv2.line(parts, LEFT_JOINTS[start], LEFT_JOINTS[end], int(part), thickness)

    limb("KNEE", "ANKLE", Part.TROUSERS if bottom == "trousers" else Part.LEGS, 18 if bottom == "trousers" else 12)
    limb("HIP", "KNEE", Part.TROUSERS, 24)
    if bottom == "skirt":
        cv2.fillConvexPoly(parts, np.array([(96, 115), (120, 115), (128, 190), (96, 190)]), int(Part.SKIRT))
    parts[40:58, 96:103] = Part.NECK
    parts[54:hem, 96:120] = Part.TOP
    limb("ELBOW", "WRIST", Part.TOP if sleeves == "long" else Part.ARMS, 13 if sleeves == "long" else 9)
    limb("SHOULDER", "ELBOW", Part.TOP, 16)
    cv2.circle(parts, LEFT_JOINTS["PALM"], 6, int(hands), -1)
    cv2.circle(parts, (113, 243), 8, int(Part.SHOES), -1)
    cv2.circle(parts, (96, 27), 16, int(Part.HAIR), -1)
    cv2.circle(parts, (96, 33), 13, int(Part.FACE), -1)
    parts[:, :96] = parts[:, :95:-1]
    return parts


def make_garment(kind=Kind.TOP, colour=(200, 30, 30), length=140, hem_width=100):
    """A plain garment 100 wide at its shoulders or waist."""
    landmarks = np.full((len(Landmark), 2, 2), np.nan, np.float32)
    top = Landmark.WAIST if kind in (Kind.TROUSERS, Kind.SHORTS, Kind.SKIRT) else Landmark.SHOULDER
    landmarks[top] = (100, 0), (200, 0)
    landmarks[Landmark.HEM] = (150 - hem_width / 2, length), (150 + hem_width / 2, length)
    return Garment(np.full((length, 300, 3), colour, np.uint8), np.ones((length, 300), np.float32), kind, landmarks)


def make_crops(count, shot=0):
    """A 48 x 64 clip of the drawn person, in changing light."""
    parts = np.ascontiguousarray(draw_person()[::4, ::4])
    pose = standing_pose().moved(np.eye(2, 3) / 4)
    palette = np.random.default_rng(0).integers(0, 200, (len(Part), 3), np.uint8)
    return [Crop(palette[parts] + np.uint8(index % 50), parts, pose, shot, np.eye(2, 3)) for index in range(count)]
