"""The one-stage try-on network of WildVidFit (section 3.1)."""

from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from diffusers import ConfigMixin, ModelMixin, UNet2DConditionModel
from diffusers.configuration_utils import register_to_config
from diffusers.models.attention import BasicTransformerBlock
from torch import Tensor, nn

LATENT_CHANNELS = 4
PERSON_CHANNELS = 8  # the agnostic image's latent (4), its mask (1) and the pose map (3)


class ConditionBranch(nn.Module):
    """Eq. 2: a copy of the UNet's encoder that reads the person alone, with no timestep and no garment."""

    def __init__(self, unet: UNet2DConditionModel, channels: int) -> None:
        super().__init__()
        self.conv_in = nn.Conv2d(channels, unet.conv_in.out_channels, 3, padding=1)
        self.blocks = deepcopy(unet.down_blocks)
        for block in self.blocks:
            for resnet in block.resnets:
                resnet.time_emb_proj = None
        for layer in [module for module in self.blocks.modules() if isinstance(module, BasicTransformerBlock)]:
            layer.attn2 = layer.norm2 = None

    def forward(self, person: Tensor) -> list[Tensor]:
        """Each block's features before it halves them, finest first."""
        hidden, features = self.conv_in(person), []
        for block in self.blocks:
            hidden, outputs = block(hidden_states=hidden, temb=None)
            features.append(outputs[len(block.resnets) - 1])
        return features


def _fuse(conv: nn.Module, features: Tensor, _block: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Eq. 3, as a hook on a decoder block's input."""
    hidden = kwargs["hidden_states"]
    features = features.repeat(len(hidden) // len(features), 1, 1, 1)
    return args, {**kwargs, "hidden_states": hidden + conv(torch.cat([hidden, features], 1))}


class TryOnNetwork(ModelMixin, ConfigMixin):
    """A stock UNet that attends to the garment in place of text, with the person fused into its decoder.

    `unet_config` is for `UNet2DConditionModel`, whose defaults with `cross_attention_dim=768` are Stable
    Diffusion 1.5.

    With `takes_draft`, a draft's latent may stand in for the agnostic image's, and one more channel says whether it
    does. The network then predicts the clean latent, as a correction to that one: untrained, it returns the draft.
    """

    _supports_gradient_checkpointing = True

    @register_to_config
    def __init__(
        self,
        unet_config: dict[str, Any],
        garment_channels: int = 2048,
        person_channels: int = PERSON_CHANNELS,
        takes_draft: bool = False,
    ) -> None:
        super().__init__()
        projection = {"encoder_hid_dim": garment_channels, "encoder_hid_dim_type": "text_proj"}
        self.unet = UNet2DConditionModel(**{**unet_config, **projection})
        self.condition = ConditionBranch(self.unet, person_channels + takes_draft)
        coarse_first = list(reversed(self.unet.config.block_out_channels))
        self.fusions = nn.ModuleList(
            nn.Conv2d(decoder + branch, decoder, 1)
            for decoder, branch in zip([coarse_first[0], *coarse_first[:-1]], coarse_first, strict=True)
        )
        # At first the network is the UNet that it started from.
        for parameter in (*self.fusions.parameters(), *(self.unet.conv_out.parameters() if takes_draft else ())):
            nn.init.zeros_(parameter)

    @classmethod
    def from_unet(cls, source: UNet2DConditionModel, **options: int) -> "TryOnNetwork":
        """Start from a text-to-image UNet. Only the garment projection, the branch's first convolution and the
        fusions are new."""
        network = cls({key: value for key, value in source.config.items() if not key.startswith("_")}, **options)
        weights = source.state_dict()
        projection = network.unet.encoder_hid_proj.state_dict(prefix="encoder_hid_proj.")
        network.unet.load_state_dict(weights | projection)
        blocks = network.condition.blocks
        blocks.load_state_dict({key: weights[f"down_blocks.{key}"] for key in blocks.state_dict()})
        return network

    def freeze_encoder(self) -> None:
        """The paper's recipe: only the decoder and the new layers learn."""
        for part in (self.unet.conv_in, self.unet.time_embedding, self.unet.down_blocks, self.unet.mid_block):
            part.requires_grad_(False)

    def forward(
        self,
        latents: Tensor,
        timestep: Tensor,
        person: Tensor,
        garment: Tensor,
        features: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """The UNet's prediction. `latents` may hold the people twice over, for classifier-free guidance.

        `features` are `condition(person)`, for a caller that keeps them from step to step.
        """
        features = (self.condition(person) if features is None else features)[::-1]
        with ExitStack() as hooks:
            for block, conv, feature in zip(self.unet.up_blocks, self.fusions, features, strict=True):
                hooks.enter_context(block.register_forward_pre_hook(partial(_fuse, conv, feature), with_kwargs=True))
            output = self.unet(latents, timestep, garment).sample
        if not self.config.takes_draft:
            return output
        return output + person[:, :LATENT_CHANNELS].repeat(len(latents) // len(person), 1, 1, 1)
