"""The diffusion engine on networks of the published sizes, with random weights or none. Other benchmarks import it."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from transformers import Dinov2Config, Dinov2Model, VideoMAEConfig, VideoMAEForPreTraining

from wildvidfit.devices import fast_dtype
from wildvidfit.engines.diffusion.engine import DiffusionEngine
from wildvidfit.engines.diffusion.settings import resolve_settings
from wildvidfit.engines.diffusion.weights import Weights
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.catvton import INPUT_CHANNELS, CatVton
from wildvidfit.models.tryon.checkpoint import CATVTON, PUBLISHED_CATVTON, Checkpoint, Manifest
from wildvidfit.models.tryon.conditions import GarmentEncoder
from wildvidfit.models.tryon.model import CatVtonModel, PaperModel, TryOnModel, stable_diffusion_scheduler
from wildvidfit.models.tryon.network import TryOnNetwork

Module = TypeVar("Module", bound=torch.nn.Module)
UNET = {"cross_attention_dim": 768}  # with the class's defaults, Stable Diffusion 1.5


def _vae() -> Autoencoder:
    blocks = ["DownEncoderBlock2D"] * 4, ["UpDecoderBlock2D"] * 4
    return Autoencoder(AutoencoderKL(3, 3, *blocks, block_out_channels=[128, 256, 512, 512], layers_per_block=2))


def _dino_large() -> Dinov2Model:
    return Dinov2Model(Dinov2Config(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, image_size=518))


def _built(build: Callable[[], Module], device: torch.device, dtype: torch.dtype) -> Module:
    """Small random values, which keep every activation finite. Time does not depend on them."""
    with torch.device("meta"):
        network = torch.nn.Sequential(build()).to(dtype)[0].requires_grad_(False).eval()
    if device.type != "meta":
        for weight in network.to_empty(device=device).parameters():
            weight.uniform_(-0.01, 0.01)
    return network


def _model(kind: str, device: torch.device, dtype: torch.dtype) -> TryOnModel:
    autoencoder, scheduler = _built(_vae, device, dtype), stable_diffusion_scheduler()
    if kind == CATVTON:
        unet = _built(lambda: UNet2DConditionModel(in_channels=INPUT_CHANNELS, **UNET), device, dtype)
        return CatVtonModel(CatVton(unet), autoencoder, scheduler)
    autoencoder.skips = _built(autoencoder.new_skips, device, dtype)
    network, dino = _built(lambda: TryOnNetwork(UNET), device, dtype), _built(_dino_large, device, dtype)
    return PaperModel(network, autoencoder, scheduler, GarmentEncoder(dino))


def full_size_engine(kind: str, device: torch.device, **settings: Any) -> DiffusionEngine:
    """`kind` is "wildvidfit" or "catvton". It has no safety checker."""
    dtype = fast_dtype(device)
    manifest = Manifest(kind=kind, sampling=PUBLISHED_CATVTON.sampling if kind == CATVTON else {})

    class RandomCheckpoint(Checkpoint):
        def load(self) -> TryOnModel:
            return _model(kind, device, dtype)

    class RandomWeights(Weights):
        def _load_critic(self, setting: str, network: type, name: str) -> Any:
            if network is VideoMAEForPreTraining:
                mae = VideoMAEForPreTraining(VideoMAEConfig(use_mean_pooling=False))
                return mae.requires_grad_(False).eval().to(device, dtype)
            if name == Manifest.garment_encoder and kind == CATVTON:
                return _built(_dino_large, device, dtype)
            return super()._load_critic(setting, network, name)

    layers = [manifest.sampling, {"precision": "fastest", **settings}]
    return DiffusionEngine(
        kind, RandomWeights(RandomCheckpoint(manifest, None), device, resolve_settings(*layers)), layers
    )
