"""A checkpoint's networks on a device. Engines that differ only in their settings share them."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import torch
import transformers
from diffusers.models.attention import FeedForward
from diffusers.models.resnet import ResnetBlock2D

from wildvidfit.devices import fast_dtype
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.diffusion.safety import SafetyChecker
from wildvidfit.engines.diffusion.settings import DiffusionSettings
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.model import PaperModel
from wildvidfit.models.tryon.pretrained import load_autoencoder, load_weights
from wildvidfit_guidance import Guidance, ReconstructionLoss, SimilarityLoss
from wildvidfit_guidance.losses import Loss

Module = TypeVar("Module", bound=torch.nn.Module)
COMPILED_SHAPES = 128  # blocks of one class share their cache, and a UNet has dozens of widths
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_ADVICE = "The networks do not fit: set precision=fp16, or mae.weight=0 and similarity.weight=0."


class Weights:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, settings: DiffusionSettings) -> None:
        self.checkpoint, self.device = checkpoint, device
        wants_speed = device.type == "cuda" or settings.precision == "fastest"
        self.dtype = _DTYPES.get(settings.precision, fast_dtype(device) if wants_speed else torch.float32)
        base = checkpoint.manifest.base
        with memory_advice(_ADVICE):
            self.model = self._placed(checkpoint.load())
            self.safety = SafetyChecker.of(checkpoint.locate(base), device) if base else None
        if settings.xformers:
            self._use_xformers()
        if settings.compile:
            self._compile()
        self._critic: Callable[[str, type, str], Any] = cache(self._load_critic)
        self._decoder: Callable[[str], Autoencoder] = cache(self._load_decoder)

    def _placed(self, model: Module) -> Module:
        """Half-precision convolutions are fastest with the channels last."""
        layout = torch.contiguous_format if self.dtype == torch.float32 else torch.channels_last
        return model.to(self.device, self.dtype, memory_format=layout)  # type: ignore[call-overload]

    def _compile(self) -> None:
        """Block by block: attention takes new hooks at each call, which a graph of the whole network would miss."""
        torch._dynamo.config.cache_size_limit = max(torch._dynamo.config.cache_size_limit, COMPILED_SHAPES)
        for block in self.model.network.modules():
            if isinstance(block, ResnetBlock2D | FeedForward):
                block.compile(dynamic=True)

    def _load_decoder(self, name: str) -> Autoencoder:
        if not name:
            return self.model.autoencoder
        decoder = self._placed(load_autoencoder(self.checkpoint.locate(name)))
        if decoder.vae.config.latent_channels != self.model.autoencoder.vae.config.latent_channels:
            raise WildVidFitError(f"Setting 'guidance.decoder': {name} does not read this model's latents.")
        return decoder

    def _use_xformers(self) -> None:
        network = self.model.network
        try:
            (network.unet if isinstance(network, CatVton) else network).enable_xformers_memory_efficient_attention()
        except (AttributeError, ImportError, ValueError) as error:
            raise WildVidFitError(
                "xformers=true needs a CUDA GPU and the extra: pip install 'wildvidfit[xformers]'."
            ) from error
        if isinstance(network, CatVton):
            network.skip_cross_attention()

    def _load_critic(self, setting: str, network: type, name: str) -> Any:
        same = network is transformers.Dinov2Model and name == self.checkpoint.manifest.garment_encoder
        if same and isinstance(self.model, PaperModel):
            return self.model.garment_encoder.dino
        try:
            critic = load_weights(network, self.checkpoint.locate(name))
        except WildVidFitError as error:
            raise WildVidFitError(f"{error} Set {setting}.model, or go without it: {setting}.weight=0.") from error
        with memory_advice(_ADVICE):
            return critic.to(self.device, self.dtype)

    def guidance(self, settings: DiffusionSettings) -> Guidance:
        """Loads the models of the losses that are on, once."""
        mae, similarity, how = settings.mae, settings.similarity, settings.guidance
        losses: list[tuple[float, Loss]] = []
        if mae.weight:
            model = self._critic("mae", transformers.VideoMAEForPreTraining, mae.model)
            losses.append((mae.weight, ReconstructionLoss(model, mae.mask_ratio)))
        if similarity.weight:
            model = self._critic("similarity", transformers.Dinov2Model, similarity.model)
            losses.append((similarity.weight, SimilarityLoss(model, similarity.size, how.chunk)))
        timesteps = (how.min_timestep, how.max_timestep)
        decode = self._decoder(how.decoder if losses else "").decode
        return Guidance(decode, losses, timesteps, how.chunk, how.through_unet, how.max_drop, how.every)
