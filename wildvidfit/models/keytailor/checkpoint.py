"""A KeyTailor checkpoint: only what was trained, and the name of its base.

model_index.json           a `Manifest`
keytailor.safetensors      the LoRA, guiders and projections
first_frame.safetensors    the first-frame model's LoRA, if it has one
base/                      a base that was trained from scratch, laid out as Wan's
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import CLIPVisionModel

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text
from wildvidfit.models.keytailor.autoencoder import GROUP, VideoAutoencoder
from wildvidfit.models.keytailor.design import Design
from wildvidfit.models.keytailor.model import KeyTailorModel
from wildvidfit.models.keytailor.network import KeyTailorNetwork
from wildvidfit.models.tryon.checkpoint import MANIFEST
from wildvidfit.models.tryon.pretrained import load_weights, local_folder
from wildvidfit.settings import resolve

FORMAT_VERSION = 1
KIND = "keytailor"
WEIGHTS, FIRST_FRAME_WEIGHTS, OWN_BASE = "keytailor.safetensors", "first_frame.safetensors", "base"


@dataclass
class Manifest:
    format_version: int = FORMAT_VERSION
    kind: str = KIND
    licence: str = ""  # shown to the user; give it if it bars commercial use
    base: str = ""  # a folder inside the checkpoint, a path or a hub id
    design: Design = field(default_factory=Design)
    first_frame: str = "drape"  # the image engine that it was trained with
    first_frame_rank: int = 0  # of that engine's LoRA; 0 if it has none
    sampling: dict[str, Any] = field(default_factory=dict)  # defaults of the engine's settings


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    values = json.loads(read_text(file))
    if str(version := values.get("format_version")) != str(FORMAT_VERSION):
        raise WildVidFitError(f"{file} has format version {version}, and this release reads {FORMAT_VERSION}.")
    try:
        manifest = resolve(Manifest, values)
    except WildVidFitError as error:
        raise WildVidFitError(f"{file}: {error}") from error
    if not manifest.base:
        raise WildVidFitError(f"{file} names no base model.")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=2) + "\n", encoding="utf-8")


def trained(network: nn.Module) -> dict[str, Tensor]:
    return {name: weight for name, weight in network.named_parameters() if weight.requires_grad}


def save_trained(network: nn.Module, file: Path) -> None:
    save_file({name: weight.detach().cpu().contiguous() for name, weight in trained(network).items()}, file)


def load_trained(network: nn.Module, file: Path) -> None:
    """The file must hold just the network's trainable weights, which are then frozen."""
    try:
        stored = load_file(file)
        if odd := stored.keys() ^ trained(network).keys():
            raise WildVidFitError(f"{file} does not fit its manifest and base: they disagree on {min(odd)}.")
        network.load_state_dict(stored, strict=False)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise WildVidFitError(f"Cannot load {file}: {' '.join(str(error).split())[:200]}") from error
    network.requires_grad_(False)


def _part(network: type, base: str | Path, part: str, **options: Any) -> Any:
    """Wan's text encoder, which is 11 GB, is never fetched."""
    return load_weights(network, local_folder(base, f"{part}/*.json", f"{part}/*.safetensors") / part, **options)


def load_video_autoencoder(base: str | Path) -> VideoAutoencoder:
    autoencoder = VideoAutoencoder(_part(AutoencoderKLWan, base, "vae"))
    config = autoencoder.vae.config
    if config.patch_size or 2 ** sum(config.temperal_downsample) != GROUP or autoencoder.downscale not in (4, 8):
        raise WildVidFitError(f"{base} does not have the autoencoder of Wan 2.1, which KeyTailor needs.")
    return autoencoder


def build_model(base: str | Path, design: Design, dtype: torch.dtype) -> KeyTailorModel:
    """The frozen base, with untrained additions, on the CPU. `dtype` is the transformer's."""
    autoencoder = load_video_autoencoder(base)
    transformer = _part(WanTransformer3DModel, base, "transformer", torch_dtype=dtype)
    config, channels = transformer.config, autoencoder.channels
    if config.out_channels != channels or config.in_channels not in (channels, 2 * channels + GROUP):
        raise WildVidFitError(f"{base} is neither a text-to-video nor an image-to-video model of Wan 2.1's form.")
    image_encoder = _part(CLIPVisionModel, base, "image_encoder", dtype=dtype) if config.image_dim else None
    return KeyTailorModel(KeyTailorNetwork(transformer, design, autoencoder.downscale), autoencoder, image_encoder)


def load_model(folder: Path, manifest: Manifest, dtype: torch.dtype) -> KeyTailorModel:
    base = folder / manifest.base if (folder / manifest.base).is_dir() else manifest.base
    model = build_model(base, manifest.design, dtype)
    load_trained(model.network, folder / WEIGHTS)
    return model.eval()
