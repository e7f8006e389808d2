"""The checkpoint folder that `--model` loads, laid out as diffusers lays out a pipeline.

model_index.json    a `Manifest`
scheduler/          the noise schedule
network/            kind "wildvidfit": the `TryOnNetwork`
attention/          kind "catvton": the self-attention, numbered as CatVTON publishes it
skips/              the autoencoder's `MaskAwareSkips`, if it has any
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from diffusers import DDIMScheduler
from huggingface_hub import hf_hub_download
from transformers import Dinov2Model

from wildvidfit.errors import WildVidFitError
from wildvidfit.hub import fetch, shipped
from wildvidfit.models.tryon.autoencoder import MaskAwareSkips
from wildvidfit.models.tryon.catvton import INPUT_CHANNELS, CatVton
from wildvidfit.models.tryon.conditions import GarmentEncoder
from wildvidfit.models.tryon.model import CatVtonModel, PaperModel, TryOnModel
from wildvidfit.models.tryon.network import TryOnNetwork
from wildvidfit.models.tryon.pretrained import (
    load_autoencoder,
    load_base_unet,
    load_weights,
    local_folder,
    no_such_folder,
)
from wildvidfit.settings import resolve

FORMAT_VERSION = 1
MANIFEST = "model_index.json"
ATTENTION = "attention/model.safetensors"
PAPER, CATVTON = "wildvidfit", "catvton"


@dataclass
class Manifest:
    """A model is named by a folder inside the checkpoint, a shipped checkpoint, a path or a hub id, in that order."""

    format_version: int = FORMAT_VERSION
    kind: str = PAPER
    licence: str = ""  # shown to the user; give it if it bars commercial use
    base: str = ""  # the Stable Diffusion model that it started from; its safety checker is run
    autoencoder: str = "stabilityai/sd-vae-ft-mse"
    garment_encoder: str = "facebook/dinov2-large"  # this and the next two: kind "wildvidfit" only
    garment_size: int = 224
    edge_map: bool = True
    sampling: dict[str, Any] = field(default_factory=dict)  # defaults of the diffusion engine's settings


PUBLISHED_CATVTON = Manifest(
    kind=CATVTON,
    licence="CC BY-NC-SA 4.0, non-commercial",
    base="stable-diffusion-v1-5/stable-diffusion-inpainting",
    sampling={"steps": 50, "guidance_scale": 2.5, "eta": 1.0},
)
PUBLISHED_ATTENTION = {
    "name": "zhengchong/CatVTON",
    "filename": f"mix-48k-1024/{ATTENTION}",
    "revision": "2969fcf85fe62f2036605716f0b56f0b81d01d79",
}


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    folder: Path | None  # None for CatVTON as published

    @classmethod
    def open(cls, model: str | Path) -> "Checkpoint":
        """Read the manifest of "catvton", a shipped checkpoint, a folder or a hub id. No weights are loaded."""
        if model == CATVTON or (str(model).lower() == CATVTON and not Path(model).exists()):
            return cls(PUBLISHED_CATVTON, None)
        if not Path(model).exists() and (shipped(str(model)) / MANIFEST).is_file():
            model = shipped(str(model))
        if not Path(model).exists() and len(Path(model).parts) == 1:
            raise WildVidFitError(
                f"There is no model '{model}'. Give auto, drape, mini, catvton, a folder from wildvidfit-train, "
                "or a hub id (owner/name)."
            )
        if not Path(model).exists() and Path(model).parent.is_dir():
            raise no_such_folder(model)
        # The manifest comes first, so that a wrong hub id does not cost gigabytes.
        if not (local_folder(model, MANIFEST) / MANIFEST).is_file():
            raise WildVidFitError(f"'{model}' has no {MANIFEST}. Give the folder that wildvidfit-train wrote.")
        manifest = _read_manifest(local_folder(model, MANIFEST) / MANIFEST)
        return cls(manifest, local_folder(model, "*.json", "*.safetensors"))

    def locate(self, name: str) -> str:
        """Where a model that the checkpoint names is."""
        places = ([self.folder / name] if self.folder else []) + [shipped(name)]
        return next((str(place) for place in places if name and place.is_dir()), name)

    def load(self) -> TryOnModel:
        """The model, frozen, in fp32 on the CPU."""
        model = self._load_catvton() if self.manifest.kind == CATVTON else self._load_paper()
        if self.folder and (self.folder / "skips").is_dir():
            model.autoencoder.skips = load_weights(MaskAwareSkips, self.folder / "skips").float()
        return model.eval()

    def _load_paper(self) -> PaperModel:
        assert self.folder
        manifest = self.manifest
        network = load_weights(TryOnNetwork, self.folder / "network").float()
        dino = load_weights(Dinov2Model, self.locate(manifest.garment_encoder)).float()
        encoder = GarmentEncoder(dino, manifest.garment_size, manifest.edge_map)
        if encoder.channels != network.config.garment_channels:
            raise WildVidFitError(
                f"{self.folder / MANIFEST}: the garment encoder gives {encoder.channels} channels, "
                f"but the network was built for {network.config.garment_channels}."
            )
        autoencoder = load_autoencoder(self.locate(manifest.autoencoder))
        return PaperModel(network, autoencoder, _load_scheduler(self.folder), encoder)

    def _load_catvton(self) -> CatVtonModel:
        attention = self.folder / ATTENTION if self.folder else Path(fetch(hf_hub_download, **PUBLISHED_ATTENTION))
        base = self.locate(self.manifest.base)
        unet = load_base_unet(base)
        if unet.config.in_channels != INPUT_CHANNELS:
            raise WildVidFitError(f"{base} is not an inpainting model, which CatVTON needs as its base.")
        network = CatVton(unet)
        network.load_attention(attention)
        own_schedule = self.folder and (self.folder / "scheduler").is_dir()
        scheduler = _load_scheduler(self.folder if self.folder and own_schedule else local_folder(base, "scheduler/*"))
        return CatVtonModel(network, load_autoencoder(self.locate(self.manifest.autoencoder)), scheduler)


def _load_scheduler(folder: Path) -> DDIMScheduler:
    try:
        return DDIMScheduler.from_pretrained(str(folder), subfolder="scheduler")
    except OSError as error:
        raise WildVidFitError(f"Cannot read the noise schedule in {folder / 'scheduler'}: {error}") from error


def _read_manifest(file: Path) -> Manifest:
    try:
        values = json.loads(file.read_bytes())
    except ValueError as error:
        raise WildVidFitError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(values, dict) or "format_version" not in values:
        raise WildVidFitError(f"{file} is not a try-on checkpoint's. Give the folder that wildvidfit-train wrote.")
    if values["format_version"] not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise WildVidFitError(
            f"{file} has format version {values['format_version']}, and this release reads {FORMAT_VERSION}. "
            "Upgrade wildvidfit."
        )
    try:
        manifest = resolve(Manifest, values)
    except WildVidFitError as error:
        raise WildVidFitError(f"{file}: {error}") from error
    if manifest.kind not in (PAPER, CATVTON):
        raise WildVidFitError(f"{file}: the kind is '{manifest.kind}', not {PAPER} or {CATVTON}.")
    if manifest.kind == CATVTON and not manifest.base:
        raise WildVidFitError(f"{file} names no base model, which a {CATVTON} checkpoint needs.")
    return manifest


def save_checkpoint(folder: Path, model: TryOnModel, manifest: Manifest) -> None:
    """Write what was trained. Save any model that the manifest names as a subfolder with its `save_pretrained`."""
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(model.network, CatVton):
        model.network.save_attention(folder / ATTENTION)
    else:
        model.network.save_pretrained(folder / "network")
    if model.autoencoder.skips is not None:
        model.autoencoder.skips.save_pretrained(folder / "skips")
    model.scheduler.save_pretrained(folder / "scheduler")
    described: dict[str, Any] = {"kind": CATVTON}
    if isinstance(model, PaperModel):
        encoder = model.garment_encoder
        described = {"kind": PAPER, "garment_size": encoder.size, "edge_map": encoder.edges}
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest) | described, indent=2) + "\n", encoding="utf-8")
