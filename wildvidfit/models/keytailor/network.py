"""A Wan transformer with KeyTailor's additions. They act through hooks and LoRA: no block is changed."""

from functools import partial

import torch
from diffusers import WanTransformer3DModel
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_unshuffle

from wildvidfit.models.keytailor.autoencoder import GROUP
from wildvidfit.models.keytailor.design import Design
from wildvidfit.models.keytailor.details import Background, Distiller, GarmentTokens, Guider, zeroed
from wildvidfit.models.keytailor.flow import TIMESTEPS

Details = dict[str, Tensor]  # what `KeyTailorModel.details` makes of a shot's stills
LORA_LAYERS = r"blocks\.\d+\.(attn[12]\.(to_[qkv]|to_out\.0|add_[kv]_proj)|ffn\.net\.(0\.proj|2))"


def add_lora(network: nn.Module, layers: str, rank: int) -> None:
    """Only the new weights are left trainable, and they are in fp32 whatever the network's precision."""
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=layers), network)
    for weight in network.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()


class KeyTailorNetwork(nn.Module):
    def __init__(self, transformer: WanTransformer3DModel, design: Design, downscale: int) -> None:
        super().__init__()
        self.transformer, self.design, self.downscale, config = transformer, design, downscale, transformer.config
        self.channels = channels = config.out_channels
        self.is_image_to_video: bool = config.in_channels > channels
        self.patch: int = config.patch_size[-1]
        width = config.num_attention_heads * config.attention_head_dim
        patchify = partial(nn.Conv3d, out_channels=width, kernel_size=config.patch_size, stride=config.patch_size)
        add_lora(transformer, LORA_LAYERS, design.rank)

        self.pose_guider = Guider(design.guider_channels, channels, downscale)
        self.garment_tokens = GarmentTokens(channels, config.text_dim, design.garment_patch, bool(config.image_dim))
        self.fusion = zeroed(patchify(2 * channels + GROUP))  # R
        self.distiller = self.background = self.background_tokens = None
        if design.garment_details and design.distillation:
            self.distiller = Distiller(channels, design.distiller_channels)
        if design.background_details:
            self.background = Background(design, channels, downscale)
            # Not zeroed: behind the guider's zeroed last layer, neither would ever learn.
            self.background_tokens = patchify(self.background.channels, bias=False)
        self.key_queries = nn.ModuleList()
        if design.garment_details and design.keyframe_query:
            for attention in (layer for block in transformer.blocks for layer in (block.attn1, block.attn2)):
                down = nn.Linear(channels * self.patch**2, design.rank, bias=False)
                term = nn.Sequential(down, zeroed(nn.Linear(design.rank, width, bias=False)))
                attention.to_q.register_forward_hook(partial(self._add_key_query, term))
                self.key_queries.append(term)
        transformer.patch_embedding.register_forward_hook(self._add_fused_tokens)
        # What the hooks read. The keys outlive the call, as gradient checkpointing runs each block again.
        self._fused = self._keys = torch.empty(0)

    def _add_fused_tokens(self, _layer: nn.Module, _inputs: object, noise_tokens: Tensor) -> Tensor:
        """Concatenating with the noise's tokens and projecting, when that projection's noise half is Wan's own."""
        fused, self._fused = self._fused, torch.empty(0)
        return noise_tokens + fused.to(noise_tokens)

    def _add_key_query(self, term: nn.Module, _layer: nn.Module, _inputs: object, queries: Tensor) -> Tensor:
        """A11: every frame's query at a place gains a low-rank function of the keyframes' latent at that place."""
        by_frame = queries.unflatten(1, (-1, self._keys.shape[1]))
        return (by_frame + term(self._keys)[:, None].to(queries)).flatten(1, 2)

    def guide(self, poses: Tensor, agnostic: Tensor, masks: Tensor, details: Details) -> Tensor:
        """L_p, L_m and the background latent, stacked as channels, from `GROUP` frames for each latent frame."""
        cells = avg_pool2d(masks[:, 0], self.downscale).unflatten(1, (-1, GROUP)).transpose(1, 2)
        background = [self.background(agnostic, details["background"])] if self.background else []
        return torch.cat([self.pose_guider(poses), cells, *background], 1)

    def forward(self, latents: Tensor, sigmas: Tensor, guidance: Tensor, details: Details, starts: Tensor) -> Tensor:
        """Noise - data, for windows that start at these latent frames of their shots."""
        garment = self.distiller(details["garment"], details["keys"]) if self.distiller else details["garment"]
        body, background = guidance.tensor_split([self.channels + GROUP], 1)
        self._fused = self.fusion(torch.cat([body, garment[:, :, None].expand_as(latents)], 1))
        if self.background_tokens:
            self._fused = self._fused + self.background_tokens(background)
        self._keys = pixel_unshuffle(details["keys"], self.patch).flatten(2).transpose(1, 2)
        if self.is_image_to_video:
            given = details["given"]
            places = (starts[:, None] + torch.arange(latents.shape[2], device=starts.device)).clamp(
                max=given.shape[2] - 1
            )
            latents = torch.cat([latents, torch.stack([own[:, at] for own, at in zip(given, places, strict=True)])], 1)
        tokens = self.garment_tokens(garment)
        return self.transformer(latents, TIMESTEPS * sigmas, tokens, details.get("image"), return_dict=False)[0]
