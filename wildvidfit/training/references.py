"""How a trained model names the models that it stands on, so that it loads from any working folder."""

from copy import deepcopy
from pathlib import Path

from wildvidfit.models.tryon.checkpoint import Checkpoint, Manifest


def anchored(name: str) -> str:
    """A folder by its whole path; a hub id or a shipped model by its name."""
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name


def inherited(checkpoint: Checkpoint) -> Manifest:
    """The manifest for a model that starts from this one. What lay inside the checkpoint is still found there."""

    def find(name: str) -> str:
        inside = name and checkpoint.folder and (checkpoint.folder / name).is_dir()
        return anchored(checkpoint.locate(name) if inside else name)

    manifest = deepcopy(checkpoint.manifest)
    for field in ("base", "autoencoder", "garment_encoder"):
        setattr(manifest, field, find(getattr(manifest, field)))
    for part in manifest.sampling.values():
        if isinstance(part, dict) and "model" in part:
            part["model"] = find(part["model"])
    return manifest
