"""All that changes as a run goes on, and its checkpoint: one safetensors file."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import written_whole
from wildvidfit.models.heads import is_added
from wildvidfit.training.task import TrainSettings

VERSION = "1"


def _optimizer(weights: list[nn.Parameter], settings: TrainSettings) -> torch.optim.Optimizer:
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(weights, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
    from timm.optim import Muon  # slow to import

    return Muon(weights, settings.learning_rate, settings.weight_decay, momentum=0.9, nesterov=True)


class TrainState:
    """Frozen weights are not stored. Nor are random states or the place in the data: both follow from the step."""

    def __init__(self, model: nn.Module, settings: TrainSettings, scaler: torch.amp.GradScaler | None) -> None:
        self.model, self.scaler, self.decay = model, scaler, settings.ema_decay
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.average = {name: weight.detach().clone() for name, weight in self.weights.items()} if self.decay else {}
        self.optimizer = _optimizer(list(self.weights.values()), settings)
        self.losses: list[float] = []

    @property
    def step(self) -> int:
        """Steps done."""
        return len(self.losses)

    @torch.no_grad()
    def advance(self, loss: float) -> None:
        self.losses.append(loss)
        if self.average:
            # The ramp keeps the initial weights out of a short run's average.
            decay = min(self.decay, self.step / (self.step + 9))
            torch._foreach_lerp_(list(self.average.values()), list(self.weights.values()), 1 - decay)

    def is_finite(self) -> bool:
        return all(weight.isfinite().all() for weight in self.weights.values())

    @contextmanager
    def averaged(self) -> Iterator[nn.Module]:
        """The model as it is exported: in evaluation mode, and with the averaged weights if there are any."""
        modes = {module: module.training for module in self.model.modules()}
        live = {name: self.weights[name].data for name in self.average}
        for name, average in self.average.items():
            self.weights[name].data = average
        try:
            with torch.no_grad():
                yield self.model.eval()
        finally:
            for name, data in live.items():
                self.weights[name].data = data
            for module, mode in modes.items():
                module.training = mode

    def _tensors(self) -> dict[str, Tensor]:
        buffers = dict(self.model.named_buffers())
        groups: dict[str, Mapping[str, Tensor]] = {"weight": self.weights, "buffer": buffers, "average": self.average}
        return {f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}

    def save(self, path: Path, samples: int) -> None:
        tensors = self._tensors() | {"losses": torch.tensor(self.losses, dtype=torch.float64)}
        for name, weight in self.weights.items():
            moments = self.optimizer.state.get(weight, {})
            tensors |= {f"adam/{kind}/{name}": torch.as_tensor(value).float() for kind, value in moments.items()}
        scaler = json.dumps(self.scaler.state_dict() if self.scaler else {})
        with written_whole(path) as draft:
            packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
            save_file(packed, draft, {"version": VERSION, "samples": str(samples), "scaler": scaler})

    @torch.no_grad()
    def load(self, path: Path, samples: int) -> None:
        try:
            with safe_open(path, "pt") as file:
                facts = file.metadata() or {}
                if facts["version"] != VERSION:
                    raise WildVidFitError(f"{path} is a checkpoint of format {facts['version']}, not {VERSION}.")
                if int(facts["samples"]) != samples:
                    raise WildVidFitError(
                        f"{path} was trained on {facts['samples']} samples, but the data now holds {samples}. "
                        "Restore the data, or choose another --output."
                    )
                stored = set(file.keys())
                for name, tensor in self._tensors().items():
                    if name in stored or not is_added(self.model, name.partition("/")[2]):
                        tensor.copy_(file.get_tensor(name))
                for key in (key for key in stored if key.startswith("adam/")):
                    _, kind, name = key.split("/", 2)
                    weight, value = self.weights[name], file.get_tensor(key)
                    # The fused optimiser needs each moment laid out in memory as its weight is.
                    like = weight if value.ndim else value.to(weight.device)
                    self.optimizer.state[weight][kind] = torch.empty_like(like).copy_(value)
                self.losses = file.get_tensor("losses").tolist()
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise WildVidFitError(f"Cannot resume from {path}: it is damaged, or another model's ({error}).") from error
        if self.scaler and (scaler := json.loads(facts["scaler"])):
            self.scaler.load_state_dict(scaler)
