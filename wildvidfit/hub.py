"""Loading named hub models, and finding the weights that ship."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from wildvidfit.errors import WildVidFitError

Model = TypeVar("Model")


def shipped(name: str) -> Path:
    """A file or folder of `checkpoints/`."""
    return Path(str(files("wildvidfit.checkpoints"))) / name


def fetch(load: Callable[..., Model], name: str, **options: Any) -> Model:
    """`load(name)`, from the cache if it is there, so that a second run asks the network nothing."""
    try:
        return load(name, local_files_only=True, **options)
    except OSError:
        try:
            return load(name, **options)
        except OSError as error:
            raise WildVidFitError(
                f"Cannot get the model '{name}': {str(error).splitlines()[0]} "
                "Check the name and the connection to huggingface.co, or give a folder that holds the model."
            ) from error
