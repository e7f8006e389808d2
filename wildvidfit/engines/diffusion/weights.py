"""A checkpoint's networks on a device. Engines that differ only in their settings share them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import transformers

from wildvidfit.devices import fast_dtype
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.diffusion.safety import SafetyChecker
from wildvidfit.engines.diffusion.settings import DiffusionSettings
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.model import PaperModel
from wildvidfit.models.tryon.pretrained import load_weights
from wildvidfit_guidance import Guidance, ReconstructionLoss, SimilarityLoss
from wildvidfit_guidance.losses import Loss

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_ADVICE = "The networks do not fit: set precision=fp16, or mae.weight=0 and similarity.weight=0."


class Weights:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, settings: DiffusionSettings) -> None:
        self.checkpoint, self.device = checkpoint, device
        self.dtype = _DTYPES.get(settings.precision, fast_dtype(device) if device.type == "cuda" else torch.float32)
        base = checkpoint.manifest.base
        with memory_advice(_ADVICE):
            self.model = checkpoint.load().to(device, self.dtype)
            self.safety = SafetyChecker.of(checkpoint.locate(base), device) if base else None
        if settings.xformers:
            self._use_xformers()
        self._critic: Callable[[str, type, str], Any] = cache(self._load_critic)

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
        return Guidance(self.model.autoencoder.decode, losses, timesteps, how.chunk, how.through_unet, how.max_drop)
