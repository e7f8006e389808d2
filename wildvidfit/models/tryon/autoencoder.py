"""One face for Stable Diffusion's autoencoder and the tiny one, with mask-aware skip connections (Eq. 8)."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from typing import Any

from diffusers import AutoencoderKL, AutoencoderTiny, ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from diffusers.models.unets.unet_2d_blocks import AutoencoderTinyBlock
from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool2d


class MaskAwareSkips(ModelMixin, ConfigMixin):
    """EMASC: at each scale, finest first, a small network from the encoder's features to the decoder's."""

    @register_to_config
    def __init__(self, encoder_channels: Sequence[int], decoder_channels: Sequence[int]) -> None:
        super().__init__()
        self.scales = nn.ModuleList()
        for given, wanted in zip(encoder_channels, decoder_channels, strict=True):
            last = nn.Conv2d(given, wanted, 3, padding=1)
            for parameter in last.parameters():
                nn.init.zeros_(parameter)
            self.scales.append(nn.Sequential(nn.Conv2d(given, given, 3, padding=1), nn.SiLU(), last))

    def forward(self, features: Sequence[Tensor], mask: Tensor) -> list[Tensor]:
        """What to add to the decoder at each scale: nothing in any cell that the mask touches."""
        return [
            scale(feature) * (1 - adaptive_max_pool2d(mask, feature.shape[-2:]))
            for scale, feature in zip(self.scales, features, strict=True)
        ]


def _add(addition: Tensor, _module: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
    return (args[0] + addition, *args[1:])


def _tiny_stages(layers: nn.Sequential, sizes: Sequence[int]) -> list[list[nn.Module]]:
    blocks: list[nn.Module] = [layer for layer in layers if isinstance(layer, AutoencoderTinyBlock)]
    return [blocks[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]


class Autoencoder(nn.Module):
    """Images are batch x 3 x height x width in [-1, 1], latents are at the UNet's scale, and both come out fp32."""

    def __init__(self, vae: AutoencoderKL | AutoencoderTiny, skips: MaskAwareSkips | None = None) -> None:
        super().__init__()
        self.vae, self.skips = vae, skips
        self._tiny = isinstance(vae, AutoencoderTiny)
        self.downscale: int = 2 ** (len(self._taps()[0]) - 1)

    def _taps(self) -> tuple[list[nn.Module], list[nn.Module]]:
        """At each scale, finest first: the encoder's last block, and the decoder's first."""
        encoder, decoder, config = self.vae.encoder, self.vae.decoder, self.vae.config
        if not self._tiny:
            return [block.resnets[-1] for block in encoder.down_blocks], list(reversed(decoder.up_blocks))
        return (
            [stage[-1] for stage in _tiny_stages(encoder.layers, config.num_encoder_blocks)],
            [stage[0] for stage in reversed(_tiny_stages(decoder.layers, config.num_decoder_blocks))],
        )

    def new_skips(self) -> MaskAwareSkips:
        """Untrained skip connections that fit this autoencoder. They change nothing until they learn."""
        config = self.vae.config
        if self._tiny:
            return MaskAwareSkips(list(config.encoder_block_out_channels), config.decoder_block_out_channels[::-1])
        widths = list(config.block_out_channels)
        return MaskAwareSkips(widths, [*widths[1:], widths[-1]])

    def encode(self, images: Tensor) -> Tensor:
        """The posterior's mode: a sample would add its own flicker to each frame."""
        encoded = self.vae.encode(images.to(self.vae.device, self.vae.dtype))
        return (encoded.latents if self._tiny else encoded.latent_dist.mode()).float() * self.vae.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        return self.vae.decode((latents / self.vae.config.scaling_factor).to(self.vae.dtype)).sample.float()

    def decode_with_skips(self, latents: Tensor, agnostic: Tensor, mask: Tensor) -> Tensor:
        """Eq. 8: decode, taking detail from the agnostic image where `mask` (batch x 1 x height x width) is 0."""
        if self.skips is None:
            return self.decode(latents)
        sources, targets = self._taps()
        features: list[Tensor] = []
        with ExitStack() as hooks:
            for source in sources:
                hooks.enter_context(source.register_forward_hook(lambda _module, _args, out: features.append(out)))
            self.encode(agnostic)
            for target, addition in zip(targets, self.skips(features, mask.to(features[0])), strict=True):
                hooks.enter_context(target.register_forward_pre_hook(partial(_add, addition)))
            return self.decode(latents)
