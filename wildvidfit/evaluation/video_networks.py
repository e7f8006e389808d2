"""The two Kinetics networks of VFID, with the weight names of their published files.

Each takes batch x 3 x frames x 224 x 224 in [-1, 1], and gives pooled features.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torchvision.models.resnet import Bottleneck, ResNet


class _SamePadding(nn.Module):
    """TensorFlow's: any odd cell goes at the end."""

    def __init__(self, kernel: Sequence[int], stride: Sequence[int]) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, clips: Tensor) -> Tensor:
        sides = zip(clips.shape[2:], self.kernel, self.stride, strict=True)
        totals = [max(kernel - (size % stride or stride), 0) for size, kernel, stride in sides]
        return pad(clips, [cells for total in reversed(totals) for cells in (total // 2, total - total // 2)])


def _unit(given: int, wanted: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        pad=_SamePadding([kernel] * 3, [stride] * 3),
        conv3d=nn.Conv3d(given, wanted, kernel, stride, bias=False),
        bn=nn.BatchNorm3d(wanted, eps=1e-3),
        relu=nn.ReLU(),
    )
    return nn.Sequential(layers)


def _pool(kernel: tuple[int, int, int], stride: tuple[int, int, int]) -> nn.Module:
    return nn.Sequential(_SamePadding(kernel, stride), nn.MaxPool3d(kernel, stride))


class _Mixed(nn.Module):
    def __init__(self, given: int, *widths: int) -> None:
        super().__init__()
        self.b0, self.b1a, self.b2a, self.b3b = (_unit(given, widths[index]) for index in (0, 1, 3, 5))
        self.b1b, self.b2b = _unit(widths[1], widths[2], 3), _unit(widths[3], widths[4], 3)
        self.pool = _pool((3, 3, 3), (1, 1, 1))

    def forward(self, clips: Tensor) -> Tensor:
        branches = [self.b0(clips), self.b1b(self.b1a(clips)), self.b2b(self.b2a(clips)), self.b3b(self.pool(clips))]
        return torch.cat(branches, 1)


def i3d() -> nn.Module:
    """Carreira and Zisserman's inflated Inception-v1, up to its 1024 pooled features."""
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        Conv3d_1a_7x7=_unit(3, 64, 7, 2),
        pool_2=_pool((1, 3, 3), (1, 2, 2)),
        Conv3d_2b_1x1=_unit(64, 64),
        Conv3d_2c_3x3=_unit(64, 192, 3),
        pool_3=_pool((1, 3, 3), (1, 2, 2)),
        Mixed_3b=_Mixed(192, 64, 96, 128, 16, 32, 32),
        Mixed_3c=_Mixed(256, 128, 128, 192, 32, 96, 64),
        pool_4=_pool((3, 3, 3), (2, 2, 2)),
        Mixed_4b=_Mixed(480, 192, 96, 208, 16, 48, 64),
        Mixed_4c=_Mixed(512, 160, 112, 224, 24, 64, 64),
        Mixed_4d=_Mixed(512, 128, 128, 256, 24, 64, 64),
        Mixed_4e=_Mixed(512, 112, 144, 288, 32, 64, 64),
        Mixed_4f=_Mixed(528, 256, 160, 320, 32, 128, 128),
        pool_5=_pool((2, 2, 2), (2, 2, 2)),
        Mixed_5b=_Mixed(832, 256, 160, 320, 32, 128, 128),
        Mixed_5c=_Mixed(832, 384, 192, 384, 48, 128, 128),
        pairs=nn.AvgPool3d((2, 1, 1), 1),
        mean=nn.AdaptiveAvgPool3d(1),
        flat=nn.Flatten(),
    )
    return nn.Sequential(layers)


def _inflate(network: Any) -> None:
    """Give every layer a time axis, shaped as its height is."""
    for name, layer in network.named_children():
        if isinstance(layer, nn.Conv2d):
            shape = layer.kernel_size[0], layer.stride[0], layer.kernel_size[0] // 2
            inflated = nn.Conv3d(layer.in_channels, layer.out_channels, *shape, groups=layer.groups, bias=False)
            setattr(network, name, inflated)
        elif isinstance(layer, nn.BatchNorm2d):
            setattr(network, name, nn.BatchNorm3d(layer.num_features))
        else:
            _inflate(layer)


def resnext() -> nn.Module:
    """Hara, Kataoka and Satoh's 3D ResNeXt-101, up to its 2048 pooled features."""
    with torch.device("meta"):
        network = ResNet(Bottleneck, [3, 4, 23, 3], groups=32, width_per_group=4)
    _inflate(network)
    network.conv1.stride = 1, 2, 2
    network.maxpool, network.avgpool, network.fc = nn.MaxPool3d(3, 2, 1), nn.AdaptiveAvgPool3d(1), nn.Identity()
    return network
