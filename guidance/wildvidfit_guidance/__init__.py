"""Coherent video from any image diffusion UNet, with no video training (WildVidFit, section 3.2)."""

from wildvidfit_guidance.attention import cross_frame_attention
from wildvidfit_guidance.guidance import Guidance
from wildvidfit_guidance.losses import ReconstructionLoss, SimilarityLoss
from wildvidfit_guidance.sampler import Frame, Sampler, SamplerSettings
from wildvidfit_guidance.windows import co_denoise

__all__ = [
    "Frame",
    "Guidance",
    "ReconstructionLoss",
    "Sampler",
    "SamplerSettings",
    "SimilarityLoss",
    "co_denoise",
    "cross_frame_attention",
]
