"""The analyser's head: from DINOv2 features to people, and to one person's parts, joints and facing."""

from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wildvidfit.analysis.body import Joint, Part
from wildvidfit.models.backbone import DINOS, PATCH, SMALL, Adapters, Backbone, Dino, attend, normalise, shared_backbone
from wildvidfit.models.heads import load_head, marks, shapes

JOINT_CELL = PATCH / 2
PART_CELL = PATCH / 4
OFFSET_UNIT = 2 * PATCH
PADDING = 128  # the grey that lies beyond a frame's edge


class Reading(NamedTuple):
    parts: Tensor  # logits: batch x Part x rows x columns, in cells of PART_CELL pixels
    heat: Tensor  # logits of where each joint is: batch x Joint x cell, for cells of JOINT_CELL pixels
    votes: Tensor  # where each cell puts each joint, in pixels, even beyond the crop: batch x Joint x cell x 2
    facing: Tensor  # batch x (cosine, sine)


def cell_centres(rows: int, columns: int, cell: float, device: torch.device) -> Tensor:
    """Each cell's centre in pixels, row by row: cell x (x, y)."""
    grid = torch.meshgrid(torch.arange(columns, device=device), torch.arange(rows, device=device), indexing="xy")
    return (torch.stack(grid, -1).flatten(0, 1) + 0.5) * cell - 0.5


class _ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Block(nn.Module):
    """Convolution gives position and attention gives reach, so any shape of crop will do."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=4)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attention = nn.ModuleDict(
            {"qkv": nn.Linear(width, 3 * width, bias=False), "proj": nn.Linear(width, width)}
        )
        self.mlp = nn.Sequential(
            OrderedDict(fc1=nn.Linear(width, 2 * width), gelu=nn.GELU(), fc2=nn.Linear(2 * width, width))
        )

    def forward(self, grid: Tensor) -> Tensor:
        tokens = (grid + functional.gelu(self.local(grid))).flatten(2).transpose(1, 2)
        tokens = tokens + self.attention["proj"](attend(self.attention["qkv"](self.norms[0](tokens)), heads=3))
        tokens = tokens + self.mlp(self.norms[1](tokens))
        return tokens.unflatten(1, grid.shape[2:]).permute(0, 3, 1, 2)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class AnalyserHead(nn.Module):
    def __init__(self, dino: Dino = SMALL, width: int = 192) -> None:
        super().__init__()
        self.dino = dino
        self.stem = nn.Sequential(nn.Conv2d(dino.feature_channels, width, 1), _ChannelNorm(width))
        self.finder = nn.Sequential(_convolution(width, 64, 1), _convolution(64, 64), nn.Conv2d(64, 4, 3, padding=1))
        self.prompt = nn.Conv2d(3, width, 1)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(3)), _ChannelNorm(width))
        self.facing = nn.Linear(width, 2)
        self.to_half = nn.Sequential(nn.Conv2d(width, 4 * 64, 1), nn.PixelShuffle(2), _convolution(64, 64))
        self.joints = nn.Conv2d(64, 3 * len(Joint), 1)
        self.to_quarter = nn.Sequential(nn.Conv2d(64, 4 * 32, 1), nn.PixelShuffle(2))
        self.detail = _convolution(3, 16, 4, stride=2)
        self.mix = _convolution(16, 32)
        self.parts = nn.Sequential(_convolution(32, 32), nn.Conv2d(32, len(Part), 1))
        nn.init.constant_(self.finder[-1].get_parameter("bias")[:1], -4)

    def find(self, grid: Tensor) -> Tensor:
        """For each patch of the stem's grid: the logit that a chest is there, its offset in patches,
        and the log of the torso's length in patches."""
        return self.finder(grid).float()

    def read(self, grid: Tensor, images: Tensor, chests: Tensor) -> Reading:
        """The person whose chest is near the given point, batch x (x, y), of each image."""
        batch, _, rows, columns = grid.shape
        away = (cell_centres(rows, columns, PATCH, grid.device) - chests[:, None]) / (6 * PATCH)
        nearness = torch.exp(-8 * away.square().sum(-1, keepdim=True))
        prompt = torch.cat([away, 3 * nearness], -1).view(batch, rows, columns, 3).permute(0, 3, 1, 2)
        prompt = self.prompt(prompt.to(grid.dtype))
        grid = self.blocks(grid.to(prompt.dtype) + prompt)
        chest = (grid.flatten(2).float() * nearness.transpose(1, 2)).sum(2) / (nearness.sum(1) + 1e-4)
        half = self.to_half(grid)
        joints = self.joints(half).float().reshape(batch, len(Joint), 3, -1)
        votes = cell_centres(2 * rows, 2 * columns, JOINT_CELL, grid.device) + OFFSET_UNIT * joints[:, :, 1:].mT
        pixels = functional.interpolate(normalise(images), (8 * rows, 8 * columns), mode="bilinear")
        parts = self.parts(self.to_quarter(half) + self.mix(self.detail(pixels.to(half.dtype))))
        return Reading(parts.float(), joints[:, :, 0], votes, self.facing(chest.to(half.dtype)).float())

    def forward(self, features: Tensor, images: Tensor, chests: Tensor) -> tuple[Tensor, Reading]:
        grid = self.stem(features)
        return self.find(grid), self.read(grid, images, chests)

    def own_backbone(self, device: torch.device) -> Backbone:
        """The backbone whose features this head reads."""
        return shared_backbone(device, self.dino)


class TunedAnalyser(AnalyserHead):
    """A head that was trained together with changes to the backbone."""

    FORMAT_VERSION = 2  # version 1 is always the small backbone, with 8 blocks at rank 16

    def __init__(self, dino: Dino, blocks: int, rank: int) -> None:
        super().__init__(dino)
        self.adapters = Adapters(dino.width, blocks, rank)

    def own_backbone(self, device: torch.device) -> Backbone:
        return super().own_backbone(device).adapted(self.adapters)

    @torch.no_grad()
    def start_from(self, other: AnalyserHead) -> None:
        """Take all of another analyser that fits. With its backbone and room for its adapters, read just as it does."""
        own = self.state_dict()
        for name, value in other.state_dict().items():
            if not name.startswith("adapters.") and value.shape == own[name].shape:
                own[name].copy_(value)
        if isinstance(other, TunedAnalyser) and other.dino == self.dino:
            self.adapters.start_from(other.adapters)


def load_analyser(path: Path) -> AnalyserHead:
    head = AnalyserHead()
    if marks(path).get("model") == TunedAnalyser.__name__:
        firsts = [shape for name, shape in shapes(path).items() if name.endswith(".0.down")]  # one for each block
        rank, width = firsts[0]
        head = TunedAnalyser(next(dino for dino in DINOS.values() if dino.width == width), len(firsts), rank)
    load_head(head, path)
    return head
