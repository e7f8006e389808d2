"""What a try-on network is shown of the person and the garment. Training and inference both build it here."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from transformers import Dinov2Model

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, PALMS, SHOULDERS, WRISTS, Joint, Pose
from wildvidfit.arrays import Mask, Pixels
from wildvidfit.models.backbone import normalise

_CHAIN = (PALMS, WRISTS, ELBOWS, SHOULDERS, HIPS, KNEES, ANKLES)
BONES = (
    *((_CHAIN[link][side], _CHAIN[link + 1][side]) for side in (0, 1) for link in range(len(_CHAIN) - 1)),
    *((Joint.NOSE, shoulder) for shoulder in SHOULDERS),
    tuple(SHOULDERS),
    tuple(HIPS),
)


def image_tensor(images: Sequence[Pixels]) -> Tensor:
    """Pictures of one size as batch x 3 x height x width, in [-1, 1]."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 127.5 - 1


def mask_tensor(masks: Sequence[Mask]) -> Tensor:
    """Masks of one size as batch x 1 x height x width; 1 is repainted."""
    return torch.from_numpy(np.stack(masks))[:, None].float()


def to_pixels(images: Tensor) -> Pixels:
    """The inverse of `image_tensor`: batch x height x width x 3."""
    return ((images / 2 + 0.5).clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()


def agnostic_image(images: Tensor, masks: Tensor) -> Tensor:
    """The cloth-agnostic image A: mid-grey where it is to be repainted."""
    return images * (masks < 0.5)


def pose_map(pose: Pose, size: tuple[int, int]) -> Pixels:
    """The pose map P at a width and height: a hue for each bone, dimmed by doubt so that no bone blinks."""
    width, height = size
    canvas = np.zeros((height, width, 3), np.uint8)
    shift = 4  # bits of sub-pixel precision
    joints = np.rint(np.nan_to_num(pose.joints).clip(-4 * height, 4 * height) * 2**shift).astype(int).tolist()
    sureness = np.nan_to_num(pose.confidence) * np.isfinite(pose.joints).all(1)
    for index, (start, end) in enumerate(BONES):
        if (value := min(sureness[start], sureness[end])) > 0.05:
            colour = [255 * float(level) for level in colorsys.hsv_to_rgb(index / len(BONES), 1, value)]
            cv2.line(canvas, joints[start], joints[end], colour, max(2, height // 48), cv2.LINE_AA, shift)
    return canvas


def fit_on_white(garment: Pixels, size: tuple[int, int]) -> Pixels:
    """The whole garment photo at a width and height, padded with white."""
    return np.array(ImageOps.pad(Image.fromarray(garment), size, Image.Resampling.LANCZOS, color="white"))


def edge_map(garment: Pixels) -> Pixels:
    """The edge map E_g: the Sobel gradient's size in each colour, where a step from black to white gives 255."""
    across, down = (cv2.Sobel(garment, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    return cv2.convertScaleAbs(np.hypot(across, down), alpha=1 / 4)


class GarmentEncoder(nn.Module):
    """F_g: DINOv2's tokens for the garment beside those for its edge map; 257 x 2048 with DINOv2-large."""

    def __init__(self, dino: Dinov2Model, size: int = 224, edges: bool = True) -> None:
        super().__init__()
        self.dino, self.size, self.edges = dino.requires_grad_(False).eval(), size, edges
        self.channels: int = dino.config.hidden_size * (2 if edges else 1)

    def forward(self, garments: Sequence[Pixels]) -> Tensor:
        """Features of garment photos on white, of any sizes: batch x tokens x `channels`."""
        pictures = [fit_on_white(garment, (self.size, self.size)) for garment in garments]
        if self.edges:
            pictures += [edge_map(picture) for picture in pictures]
        pixels = normalise(torch.from_numpy(np.stack(pictures)).to(self.dino.device)).to(self.dino.dtype)
        return torch.cat(self.dino(pixels).last_hidden_state.float().split(len(garments)), 2)
