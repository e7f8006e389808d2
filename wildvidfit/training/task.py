"""What the loop needs of a model: its data, its loss, and how to save it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from wildvidfit.arrays import Pixels
from wildvidfit.devices import fast_dtype
from wildvidfit.settings import require

Batch = dict[str, Tensor]
Item = TypeVar("Item")
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass
class TrainSettings:
    """What every recipe has. A task adds its own settings in a subclass."""

    task: str = ""
    steps: int = 1000
    batch_size: int = 16  # samples a step, over all processes and accumulation
    accumulation: int = 1  # passes that each process splits its share of a batch into
    optimizer: str = "adamw"  # or "muon", which takes a small network from scratch further in a short run
    learning_rate: float = 1e-3
    weight_decay: float = 0.01
    max_grad_norm: float = 1.0  # 0 clips nothing
    warmup_steps: int = 0
    schedule: str = "constant"  # or "cosine"
    precision: str = "auto"  # or "fp32", "bf16", "fp16"
    ema_decay: float = 0.0  # 0 keeps no average
    checkpoint_every: int = 200
    seed: int = 0
    device: str = "auto"  # or "cpu"; `accelerate launch` chooses among GPUs
    workers: int = 0  # loader processes for each training process
    cache: str = ""  # a folder for caches that several runs share; by default, one inside the run
    trackers: str = ""  # Accelerate's names, with commas between: "tensorboard,wandb"


def check_settings(settings: TrainSettings) -> None:
    choices = {
        "optimizer": ("adamw", "muon"),
        "schedule": ("constant", "cosine"),
        "precision": ("auto", *PRECISIONS),
        "device": ("auto", "cpu"),
    }
    for key, allowed in choices.items():
        setattr(settings, key, value := getattr(settings, key).lower())
        require(key, value in allowed, f"one of {', '.join(allowed)}, not '{value}'")
    least = dict.fromkeys(("steps", "batch_size", "accumulation", "checkpoint_every"), 1)
    least |= dict.fromkeys(("learning_rate", "weight_decay", "max_grad_norm", "warmup_steps", "seed", "workers"), 0)
    for key, bound in least.items():
        require(key, getattr(settings, key) >= bound, f"{bound} or more")
    require("ema_decay", 0 <= settings.ema_decay < 1, "0 or more, and under 1")


def training_dtype(settings: TrainSettings, device: torch.device) -> torch.dtype:
    return PRECISIONS.get(settings.precision) or fast_dtype(device)


class Task(ABC):
    """Construction checks the data and loads no model. `work` is a folder for caches, which runs may share."""

    Settings: ClassVar[type[TrainSettings]] = TrainSettings
    device = torch.device("cpu")  # the loop sets this and the next before `build`
    is_main = True  # among several processes, the one that builds first

    def __init__(self, settings: Any, data: Sequence[Path], work: Path) -> None:
        self.settings, self.data, self.work = settings, data, work

    @abstractmethod
    def build(self) -> nn.Module:
        """The network, with `requires_grad` on just what every loss depends on. Caches are filled here."""

    @abstractmethod
    def __len__(self) -> int:
        """Samples in one pass over the data."""

    @abstractmethod
    def sample(self, index: int, random: np.random.Generator) -> Batch:
        """One sample. All its randomness comes from `random`, so that a resumed run sees the same data."""

    @abstractmethod
    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        """The mean loss over the batch."""

    @abstractmethod
    def export(self, model: nn.Module, folder: Path) -> None:
        """Write the model as users load it."""

    def preview(self, model: nn.Module) -> Pixels | None:
        """A picture of what the model does now."""
        return None

    def track(self, items: Sequence[Item], label: str) -> Iterator[Item]:
        """The items, with a progress bar: for slow work before training starts."""
        yield from track(items, label, console=Console(stderr=True), disable=not items)

    def tell(self, line: str) -> None:
        Console(stderr=True, markup=False, highlight=False, soft_wrap=True).print(line)

    def autocast(self) -> torch.autocast:
        """The run's precision, for work outside `loss` and `preview`, which have it already."""
        dtype = training_dtype(self.settings, self.device)
        return torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32)
