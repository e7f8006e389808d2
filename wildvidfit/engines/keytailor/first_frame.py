"""The image engine that dresses stills for KeyTailor, and its LoRA (A10)."""

from collections.abc import Mapping
from typing import Any

import torch

from wildvidfit.engines.base import Engine
from wildvidfit.engines.registry import is_keytailor, load_engine
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.keytailor.network import add_lora
from wildvidfit.models.tryon.model import TryOnModel

LORA_LAYERS = r".*\.attn1\.to_[qkv]"


def load_image_engine(name: str, device: torch.device, settings: Mapping[str, Any]) -> Engine:
    if is_keytailor(name):
        raise WildVidFitError(f"Setting 'first_frame' must be an image engine, and {name} is a KeyTailor model.")
    return load_engine(name, device, settings)


def with_lora(engine: Engine, rank: int) -> TryOnModel:
    """The engine's own model, given an untrained LoRA on its self-attention's queries, keys and values."""
    if not isinstance(model := getattr(engine, "model", None), TryOnModel):
        raise WildVidFitError(f"Setting 'first_frame_rank' needs a diffusion model, and {engine.description} is none.")
    add_lora(model.network.unet, LORA_LAYERS, rank)
    return model
