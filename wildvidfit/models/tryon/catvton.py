"""CatVTON: a stock inpainting UNet with its own self-attention weights, which sees the garment below the person."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from diffusers import UNet2DConditionModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from wildvidfit.errors import WildVidFitError

# The published file numbers the self-attention layers in this order, in steps of 8.
BLOCKS = (*(f"down_blocks.{n}" for n in (0, 1, 2)), *(f"up_blocks.{n}" for n in (1, 2, 3)), "mid_block")
NUMBER_STEP = 8
INPUT_CHANNELS = 9


class _SkipAttention:
    """CatVTON's cross-attention returns its input, so a block adds its own normalised state."""

    def __call__(self, _layer: nn.Module, hidden_states: Tensor, **_: Any) -> Tensor:
        return hidden_states


class CatVton(nn.Module):
    def __init__(self, unet: UNet2DConditionModel) -> None:
        super().__init__()
        self.unet = unet
        self.skip_cross_attention()

    def skip_cross_attention(self) -> None:
        """Needed again after anything that replaces the UNet's attention processors."""
        for layer in self._layers():
            layer.attn2.set_processor(_SkipAttention())

    def _layers(self) -> Iterator[Any]:
        for block in BLOCKS:
            for transformer in self.unet.get_submodule(block).attentions:
                yield transformer.transformer_blocks[0]

    def _attention(self) -> nn.ModuleDict:
        return nn.ModuleDict({str(NUMBER_STEP * index): layer.attn1 for index, layer in enumerate(self._layers())})

    def load_attention(self, file: Path) -> None:
        try:
            self._attention().load_state_dict(load_file(file))
        except (OSError, RuntimeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:200]
            raise WildVidFitError(f"{file} does not hold CatVTON's attention for this base model: {cause}") from error

    def save_attention(self, file: Path) -> None:
        """Write the self-attention as CatVTON publishes it. Merge any LoRA into the UNet first."""
        file.parent.mkdir(parents=True, exist_ok=True)
        save_file({key: value.contiguous() for key, value in self._attention().state_dict().items()}, file)

    def forward(self, latents: Tensor, timestep: Tensor, person: Tensor, garment: Tensor) -> Tensor:
        """The noise in `latents`, which are twice the height of `person` (mask and latent) and `garment` (latent).

        `latents` may hold the people twice over, for classifier-free guidance.
        """
        person = person.repeat(len(latents) // len(person), 1, 1, 1)
        unmasked_garment = torch.cat([torch.zeros_like(garment[:, :1]), garment], 1)
        given = torch.cat([person, unmasked_garment], 2)
        return self.unet(torch.cat([latents, given], 1), timestep, encoder_hidden_states=None).sample
