"""Saving and loading the small heads on the backbone, as versioned fp16 safetensors."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from wildvidfit.errors import WildVidFitError


def is_added(model: nn.Module, name: str) -> bool:
    """Whether a weight came after the model's first release, so that stored files may lack it."""
    return name.startswith(getattr(model, "ADDED_LAYERS", ()))


def _formats(head: nn.Module) -> list[dict[str, str]]:
    """The marks of each version that opens, the newest first."""
    versions = range(getattr(head, "FORMAT_VERSION", 1), 0, -1)
    return [{"model": type(head).__name__, "format_version": str(version)} for version in versions]


def save_head(head: nn.Module, path: Path) -> None:
    tensors = {name: value.half() if value.is_floating_point() else value for name, value in head.state_dict().items()}
    save_file({name: value.contiguous() for name, value in tensors.items()}, path, _formats(head)[0])


def marks(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "pt") as file:
            return file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise WildVidFitError(f"{path}: cannot read these weights ({error}).") from error


def shapes(path: Path) -> dict[str, list[int]]:
    with safe_open(path, "pt") as file:
        return {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118


def load_head(head: nn.Module, path: Path) -> None:
    if (found := marks(path)) not in _formats(head):
        raise WildVidFitError(f"{path}: expected weights marked {_formats(head)[0]}, but found {found}.")
    added = {name: start for name, start in head.state_dict().items() if is_added(head, name)}
    head.load_state_dict(added | load_file(path))
    head.eval().requires_grad_(False)
