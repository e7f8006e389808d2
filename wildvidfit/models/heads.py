"""Saving and loading the small heads on the backbone, as versioned fp16 safetensors."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from wildvidfit.errors import WildVidFitError

FORMAT_VERSION = 1


def _metadata(head: nn.Module) -> dict[str, str]:
    return {"model": type(head).__name__, "format_version": str(FORMAT_VERSION)}


def save_head(head: nn.Module, path: Path) -> None:
    tensors = {name: value.half() if value.is_floating_point() else value for name, value in head.state_dict().items()}
    save_file({name: value.contiguous() for name, value in tensors.items()}, path, _metadata(head))


def marks(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "pt") as file:
            return file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise WildVidFitError(f"{path}: cannot read these weights ({error}).") from error


def load_head(head: nn.Module, path: Path) -> None:
    if (found := marks(path)) != _metadata(head):
        raise WildVidFitError(f"{path}: expected weights marked {_metadata(head)}, but found {found}.")
    head.load_state_dict(load_file(path))
    head.eval().requires_grad_(False)
