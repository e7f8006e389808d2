"""What the loop needs of a model: its data, its loss, and how to save it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from wildvidfit.arrays import Pixels

Batch = dict[str, Tensor]


@dataclass
class TrainSettings:
    """What every recipe has. A task adds its own settings in a subclass."""

    task: str = ""
    steps: int = 1000
    batch_size: int = 16
    learning_rate: float = 1e-3
    weight_decay: float = 0.01
    warmup_steps: int = 0
    schedule: str = "constant"  # or "cosine"
    precision: str = "auto"  # or "fp32", "bf16", "fp16"
    ema_decay: float = 0.0  # 0 keeps no average
    checkpoint_every: int = 200
    seed: int = 0


class Task(ABC):
    """Construction checks the data and loads no model. `work` is a folder of the run's, for caches."""

    Settings: ClassVar[type[TrainSettings]] = TrainSettings

    def __init__(self, settings: Any, data: Sequence[Path], work: Path) -> None:
        self.settings, self.data, self.work = settings, data, work

    @abstractmethod
    def build(self) -> nn.Module:
        """The network, with `requires_grad` on what learns. Caches are filled here."""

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
