"""The modules that turn keyframes, poses and the agnostic video into latents."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, pad

from wildvidfit.models.keytailor.design import Design

TEXT_TOKENS = 512  # Wan's image-to-video attention takes just the last so many tokens as text


class Guider(nn.Sequential):
    """From pixels to latents. A latent frame sees only its own four frames, so a shot can be read piece by piece."""

    def __init__(self, channels: list[int], latent_channels: int, downscale: int) -> None:
        strides = ((1, downscale // 4), (2, 2), (2, 2), (1, 1))  # in time, in space
        layers: list[nn.Module] = []
        for before, after, (time, space) in zip([3, *channels], channels, strides, strict=False):
            convolution = nn.Conv3d(before, after, (time, 3, 3), (time, space, space), (0, 1, 1))
            nn.init.kaiming_normal_(convolution.weight)  # the default start lets the picture fade through four layers
            layers += [convolution, nn.SiLU()]
        super().__init__(*layers, nn.Conv3d(channels[-1], latent_channels, 1))


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Distiller(nn.Module):
    """D of Eq. 2: the first frame's latent, enriched with the keyframes' mean garment latent."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Conv2d(2 * channels, hidden, 1), nn.SiLU(), nn.Conv2d(hidden, channels, 1))
        self.norm = nn.LayerNorm(channels)

    def forward(self, first: Tensor, keys: Tensor) -> Tensor:
        return self.norm(self.mix(torch.cat([first, keys], 1)).movedim(1, -1)).movedim(-1, 1)


class Background(nn.Module):
    """Eq. 3: the mask guider's latents of the agnostic video, with the best keyframe's background."""

    def __init__(self, design: Design, channels: int, downscale: int) -> None:
        super().__init__()
        self.design, self.guider = design, Guider(design.guider_channels, channels, downscale)
        zeroed(self.guider[-1])
        self.channels = channels * (2 if design.keyframe_background and not design.blend else 1)

    def forward(self, agnostic: Tensor, keyframe: Tensor) -> Tensor:
        coarse, design = self.guider(agnostic), self.design
        if not design.keyframe_background:
            return coarse
        fine = keyframe[:, :, None].expand_as(coarse)
        return design.alpha * coarse + (1 - design.alpha) * fine if design.blend else torch.cat([coarse, fine], 1)


class GarmentTokens(nn.Module):
    """The garment latent in place of text. Cross-attention has no positions, so each token is told its own."""

    def __init__(self, channels: int, width: int, patch: int, padded: bool) -> None:
        super().__init__()
        self.patch, self.padded = patch, padded
        self.project = nn.Conv2d(channels + 2, width, patch, patch)

    def forward(self, latent: Tensor) -> Tensor:
        batch, _, height, width = latent.shape
        cell = max(self.patch, math.sqrt(height * width / TEXT_TOKENS))
        size = [max(int(side / cell), 1) * self.patch for side in (height, width)]
        axes = (torch.linspace(-1, 1, side, device=latent.device) for side in size)
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(batch, -1, -1, -1)
        latent = latent if size == [height, width] else adaptive_avg_pool2d(latent, (size[0], size[1]))
        tokens = self.project(torch.cat([latent, places], 1)).flatten(2).transpose(1, 2)
        return pad(tokens, (0, 0, 0, TEXT_TOKENS - tokens.shape[1])) if self.padded else tokens
