"""Loading the parts of a try-on model from a folder or the hub: safetensors only, and every weight present."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from diffusers import AutoencoderKL, AutoencoderTiny, UNet2DConditionModel
from diffusers.utils import logging as diffusers_log
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from transformers.utils import logging as transformers_log

from wildvidfit.errors import WildVidFitError
from wildvidfit.hub import fetch
from wildvidfit.models.tryon.autoencoder import Autoencoder

HALF = "*.fp16.safetensors"


def local_folder(name: str | Path, *patterns: str) -> Path:
    """The folder itself, or the files of that hub model which match the patterns."""
    path = Path(name)
    if path.is_dir():
        return path
    if len(path.parts) != 2 or path.is_absolute():
        raise no_such_folder(name)

    def download(repository: str, local_files_only: bool = False) -> Path:
        folder = Path(snapshot_download(repository, allow_patterns=list(patterns), local_files_only=local_files_only))
        # Another program may have cached other files of this model, and not these.
        if local_files_only and not all(any(folder.rglob(pattern)) for pattern in patterns):
            raise FileNotFoundError(patterns)
        return folder

    try:
        return fetch(download, path.as_posix())
    except ValueError as error:
        raise no_such_folder(name) from error


def no_such_folder(name: str | Path) -> WildVidFitError:
    return WildVidFitError(f"There is no model folder '{name}'. Give a folder that exists, or a hub id (owner/name).")


@contextmanager
def quietly() -> Iterator[None]:
    """Without the libraries' bars and notes about a file: what matters of those becomes an error here."""
    with ExitStack() as restore:
        for log in (diffusers_log, transformers_log):
            restore.callback(log.set_verbosity, log.get_verbosity())
            log.set_verbosity(log.CRITICAL)
            if log.is_progress_bar_enabled():
                restore.callback(log.enable_progress_bar)
                log.disable_progress_bar()
        yield


def load_weights(network: Any, name: str | Path, **options: Any) -> Any:
    """A frozen network of a diffusers or transformers class. Both would fill a missing weight at random."""
    folder = local_folder(name, "config.json", "*model.safetensors")
    try:
        with quietly():
            model, report = network.from_pretrained(
                str(folder), use_safetensors=True, output_loading_info=True, local_files_only=True, **options
            )
    except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
        raise WildVidFitError(f"Cannot load {name} as {network.__name__}: {str(error).splitlines()[0]}") from error
    if missing := sorted(report["missing_keys"]):
        raise WildVidFitError(f"{name} is not a whole {network.__name__}: it lacks {missing[0]}.")
    return model.requires_grad_(False).eval()


def variant_in(folder: Path) -> str | None:
    """Stable Diffusion's repositories name their half-precision files apart, and some have no others."""
    return "fp16" if any(folder.glob(HALF)) else None


def part_folder(base: str | Path, part: str, stem: str) -> Path:
    """A subfolder of a Stable Diffusion folder or hub id. Of its weights only one file is fetched, the smaller."""
    folder = local_folder(base, f"{part}/config.json", f"{part}/{HALF}") / part
    if variant_in(folder):
        return folder
    return local_folder(base, f"{part}/config.json", f"{part}/{stem}.safetensors") / part


def load_base_unet(base: str | Path) -> UNet2DConditionModel:
    """The UNet of a Stable Diffusion folder or hub id, in fp32."""
    folder = part_folder(base, "unet", "diffusion_pytorch_model")
    return load_weights(UNet2DConditionModel, folder, variant=variant_in(folder)).float()


def load_autoencoder(name: str | Path) -> Autoencoder:
    """An `AutoencoderKL` or an `AutoencoderTiny`, whichever the folder or hub id holds."""
    folder = local_folder(name, "config.json", "diffusion_pytorch_model.safetensors")
    try:
        tiny = AutoencoderKL.load_config(str(folder)).get("_class_name") == AutoencoderTiny.__name__
    except OSError as error:
        raise WildVidFitError(f"Cannot load {name} as an autoencoder: {error}") from error
    return Autoencoder(load_weights(AutoencoderTiny if tiny else AutoencoderKL, folder).float())
