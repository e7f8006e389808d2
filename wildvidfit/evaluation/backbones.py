"""The published networks behind LPIPS, FID, KID and VFID. Only tensors are read from their files."""

import io
import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch_fidelity.feature_extractor_inceptionv3 import URL_INCEPTION_V3
from torchmetrics.functional.image.lpips import _NoTrainLpips
from torchmetrics.image.fid import NoTrainInceptionV3
from torchvision.models import AlexNet_Weights, SqueezeNet1_1_Weights

from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.video_networks import i3d, resnext
from wildvidfit.hub import fetch
from wildvidfit.media.base import existing_file

VFID_REPOSITORY = "zhengchong/VFID"
State = dict[str, Tensor]


def _fill(network: nn.Module, state: State, published: Callable[[str], str] = str) -> None:
    """Every weight must be there, under the name that `published` gives it. The file's classifier is not used."""
    names = [name for name in network.state_dict() if not name.endswith("num_batches_tracked")]
    if missing := [published(name) for name in names if published(name) not in state]:
        raise ValueError(f"it lacks {missing[0]}")
    network.load_state_dict({name: state[published(name)] for name in names}, strict=False)


def _lpips(net: Any, state: State) -> nn.Module:
    # torchmetrics ships the linear layers, but its public class cannot take the backbone from a file.
    network = _NoTrainLpips(net=net, pnet_rand=True)
    _fill(network.net, state, partial(re.sub, r"^slice(\d|s\.\d)", "features"))
    return network


def _inception(state: State) -> nn.Module:
    # torch-fidelity would unpickle whatever a path holds, so it is given the tensors alone.
    tensors: Any = io.BytesIO()
    torch.save(state, tensors)
    tensors.seek(0)
    return NoTrainInceptionV3("inception-v3-compat", ["2048"], tensors, antialias=False)


def _video(build: Callable[[], nn.Module], state: State) -> nn.Module:
    _fill(network := build(), state)
    return network


@dataclass(frozen=True)
class Backbone:
    title: str
    option: str  # of wildvidfit-eval, for a local file
    home: str  # an address, or a file of VFID_REPOSITORY
    build: Callable[[State], nn.Module]


BACKBONES = {
    "alex": Backbone("AlexNet", "lpips", AlexNet_Weights.DEFAULT.url, partial(_lpips, "alex")),
    "squeeze": Backbone("SqueezeNet 1.1", "lpips", SqueezeNet1_1_Weights.DEFAULT.url, partial(_lpips, "squeeze")),
    "inception": Backbone("Inception-v3", "inception", URL_INCEPTION_V3, _inception),
    "i3d": Backbone("I3D", "i3d", "i3d.pt", partial(_video, i3d)),
    "resnext": Backbone("3D ResNeXt-101", "resnext", "resnext-101.pth", partial(_video, resnext)),
}


@contextmanager
def _failing_as(message: str, advice: str) -> Iterator[None]:
    try:
        yield
    except pickle.UnpicklingError as error:
        raise WildVidFitError(f"{message}: it does not hold plain tensors, and code is never run. {advice}") from error
    except (OSError, RuntimeError, ValueError, LookupError, EOFError, SafetensorError, WildVidFitError) as error:
        cause = " ".join(str(error.__cause__ or error).split())[:160].rstrip(".")
        raise WildVidFitError(f"{message}: {cause or 'it ends early'}. {advice}") from error


def _read(file: Path) -> Any:
    return load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)


def _download(home: str) -> Any:
    if "://" in home:
        return torch.hub.load_state_dict_from_url(home, map_location="cpu", weights_only=True)
    return _read(Path(fetch(hf_hub_download, VFID_REPOSITORY, filename=home)))


def load_backbone(name: str, files: Mapping[str, Path | None], device: torch.device) -> nn.Module:
    """From the file that `files` has for its option, or else from where it is published."""
    backbone = BACKBONES[name]
    home = backbone.home if "://" in backbone.home else f"{backbone.home} of the hub's {VFID_REPOSITORY}"
    advice = f"Get {home}, and give it as --{backbone.option}-weights FILE."
    file = files.get(backbone.option)
    with _failing_as(f"Cannot read {file} as {backbone.title}" if file else f"Cannot get {backbone.title}", advice):
        state = _read(existing_file(file)) if file else _download(backbone.home)
        if not isinstance(state, dict):
            raise ValueError("it holds no named weights")
        state = {str(key).removeprefix("module."): value for key, value in state.get("state_dict", state).items()}
        return backbone.build(state).requires_grad_(False).eval().to(device)
