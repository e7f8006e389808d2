"""Figures on one frame."""

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torchmetrics.functional.image import structural_similarity_index_measure

from wildvidfit.analysis.flow import grey
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.evaluation.figures import Protocol

SSIM_BORDER = 5  # half its Gaussian window
SMALLEST_SIDE = 32  # of a result; SSIM's window, LPIPS's strides and the flow all need room


def resized(image: Pixels, size: tuple[int, int], method: Image.Resampling = Image.Resampling.BILINEAR) -> Pixels:
    return image if image.shape[1::-1] == size else np.array(Image.fromarray(image).resize(size, method))


def _unit_tensor(image: Pixels, device: torch.device) -> Tensor:
    return torch.tensor(np.atleast_3d(image), device=device).permute(2, 0, 1)[None] / 255


def ssim(result: Pixels, reference: Pixels, protocol: Protocol, device: torch.device) -> float:
    images = [
        np.array(Image.fromarray(each).convert("L")) if protocol.grey_ssim else each for each in (result, reference)
    ]
    first, second = (_unit_tensor(image, device) for image in images)
    mean, scores = structural_similarity_index_measure(first, second, data_range=1.0, return_full_image=True)
    inner = slice(SSIM_BORDER, -SSIM_BORDER)
    return float(scores[..., inner, inner].mean() if protocol.grey_ssim else mean)


def lpips(network: nn.Module, result: Pixels, reference: Pixels, protocol: Protocol, device: torch.device) -> float:
    side = protocol.lpips_side
    images = [resized(image, (side, side)) if side else image for image in (result, reference)]
    return float(network(*(_unit_tensor(image, device) for image in images), normalize=True))


def inside(region: Mask, pixels: int = 2) -> Mask:
    """The region less its rim, where cloth mixes with what lies beside it."""
    return cv2.erode(region.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def sharpness(image: Pixels, region: Mask) -> float | None:
    """The mean size of the grey picture's Laplacian."""
    core = inside(region)
    return float(np.abs(cv2.Laplacian(grey(image), cv2.CV_32F)[core]).mean()) if core.any() else None


def mean_colour(image: Pixels, region: Mask) -> Floats:
    """In CIELAB."""
    return cv2.cvtColor(image[region][None] / np.float32(255), cv2.COLOR_RGB2LAB)[0].mean(0, dtype=np.float64)


def cut_out(image: Pixels, region: Mask) -> Pixels:
    """The region on white, framed as a garment's photo is."""
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    return np.where(region[..., None], image, np.uint8(255))[top : top + height, left : left + width]


def outside_change(result: Pixels, source: Pixels, mask: Mask) -> float | None:
    """The mean absolute difference where nothing should have changed."""
    kept = inside(~mask)
    return float(cv2.absdiff(result, source)[kept].mean()) if kept.any() else None
