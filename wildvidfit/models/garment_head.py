"""The garment cutter's network: regions, kinds and landmark heat maps from backbone features and pixels."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.models.backbone import PATCH, SMALL, normalise

VIEW = 224  # the side of the square that the head looks at
HEAT_STRIDE = 8
COMPONENTS = 256
KINDS = list(Kind)
LOWER_HEM = len(Landmark)  # a row of its own, since someone in a top and trousers shows two hems
POINT_ROWS = LOWER_HEM + 1


class Region(IntEnum):
    BACKDROP = 0
    UPPER = 1  # with dresses
    LOWER = 2
    PERSON = 3  # skin and hair


class Logits(NamedTuple):
    regions: Tensor  # batch x Region x VIEW/2 x VIEW/2
    kinds: Tensor  # batch x Kind x patch rows x patch columns
    heat: Tensor  # batch x POINT_ROWS x side x cells
    collar: Tensor  # batch


def heat_cells() -> Tensor:
    """The centre of each heat map cell in the view: cells x (x, y)."""
    centres = torch.arange(0, VIEW, HEAT_STRIDE) + (HEAT_STRIDE - 1) / 2
    return torch.cartesian_prod(centres, centres).flip(1)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[2:], mode="bilinear")


def _with_faint_contrast(images: Tensor) -> Tensor:
    """Colours, plus the log of their distance from the rim's: white on white is plain to see on that scale."""
    rim = torch.cat([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], 1).float().median(1).values
    distance = (images - rim[:, None, None]).abs().mean(3, keepdim=True).log1p() - 2
    return torch.cat([normalise(images).permute(0, 2, 3, 1), distance], 3).permute(0, 3, 1, 2)


class _Mixer(nn.Module):
    """Neighbours by convolution, then the whole garment by attention: a cuff is only a cuff at a sleeve's end."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.near = _convolution(width, width)
        self.far = nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True, norm_first=True)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = (maps + self.near(maps)).permute(0, 2, 3, 1)
        return self.far(tokens.flatten(1, 2)).view(tokens.shape).permute(0, 3, 1, 2)


class GarmentHead(nn.Module):
    FORMAT_VERSION = 2
    ADDED_LAYERS = ("collar.",)  # version 1 lacks it. It starts at zero, where it claims nothing
    mean: Tensor
    basis: Tensor

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(SMALL.feature_channels))
        self.register_buffer("basis", torch.zeros(SMALL.feature_channels, COMPONENTS))
        self.down = nn.ModuleList([_convolution(4, 16, 4, 2), _convolution(16, 32, 4, 2), _convolution(32, 64, 4, 2)])
        self.enter = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(COMPONENTS, width, 1))
        self.enter_pixels = nn.Conv2d(64, width, 1)
        self.places = nn.Conv2d(2, width, 1)
        self.trunk = nn.Sequential(_Mixer(width), _Mixer(width), _convolution(width, width))
        self.narrow = nn.ModuleList([nn.Conv2d(width, 64, 1), nn.Conv2d(64, 32, 1), nn.Conv2d(32, 16, 1)])
        self.up = nn.ModuleList([_convolution(64, 64), _convolution(32, 32), _convolution(16, 16)])
        self.kinds = nn.Conv2d(width, len(Kind), 1)
        self.heat = nn.Sequential(_convolution(64, 64), nn.Conv2d(64, 2 * POINT_ROWS, 1))
        self.regions = nn.Conv2d(16, len(Region), 1)
        self.rough_regions = nn.Conv2d(64, len(Region), 1)
        self.collar = nn.Linear(width, 1)
        for weight in self.collar.parameters():
            nn.init.zeros_(weight)

    def compress(self, features: Tensor) -> Tensor:
        """Backbone features as their main components, which are small enough to cache for training."""
        return ((features.float().permute(0, 2, 3, 1) - self.mean) @ self.basis).permute(0, 3, 1, 2)

    def forward(self, components: Tensor, images: Tensor) -> Logits:
        pixels = [_with_faint_contrast(images)]
        for layer in self.down:
            pixels.append(layer(pixels[-1]))
        line = torch.linspace(-1, 1, VIEW // PATCH, device=images.device)
        places = self.places(torch.stack(torch.meshgrid(line, line, indexing="xy"))[None])
        maps = [self.trunk(self.enter(components) + self.enter_pixels(_resized(pixels[-1], components)) + places)]
        for narrow, up, skip in zip(self.narrow, self.up, pixels[:0:-1], strict=True):
            maps.append(up(_resized(narrow(maps[-1]), skip) + skip))
        regions = self.regions(maps[3]) + _resized(self.rough_regions(maps[1]), maps[3])
        heat = self.heat(maps[1]).flatten(2).unflatten(1, (POINT_ROWS, 2))
        upper = functional.adaptive_avg_pool2d(regions.detach().softmax(1)[:, [Region.UPPER]], VIEW // PATCH)
        collar = self.collar((maps[0] * upper).sum((2, 3)) / (upper.sum((2, 3)) + 1))
        return Logits(regions.float(), self.kinds(maps[0]).float(), heat.float(), collar[:, 0].float())
