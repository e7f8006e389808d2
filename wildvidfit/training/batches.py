"""The order of the data. It is a function of the seed and the step, whatever the processes and workers."""

import signal
from collections.abc import Generator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset, default_collate

from wildvidfit.errors import WildVidFitError
from wildvidfit.training.task import Batch, Task

ORDER, SAMPLE = range(2)  # separate random streams


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> NDArray[Any]:
    return np.random.default_rng([seed, ORDER, epoch]).permutation(count)


class _Passes(Dataset):
    """Item n is this process's batch for its nth forward pass."""

    def __init__(self, task: Task, rank: int, processes: int) -> None:
        self.task, self.rank, self.processes = task, rank, processes
        self.size = task.settings.batch_size // (processes * task.settings.accumulation)

    def _sample(self, place: int) -> Batch:
        seed, count = self.task.settings.seed, len(self.task)
        epoch, offset = divmod(place, count)
        return self.task.sample(int(_order(seed, epoch, count)[offset]), np.random.default_rng([seed, SAMPLE, place]))

    def __getitem__(self, index: int) -> Batch | WildVidFitError:
        first = (index * self.processes + self.rank) * self.size
        try:
            return default_collate([self._sample(place) for place in range(first, first + self.size)])
        except WildVidFitError as error:
            return error  # raised in a worker, it would come back with a traceback in its message


def _ignore_interrupts(worker: int) -> None:
    """Ctrl-C, and a scheduler's polite kill, reach every process. The loop finishes its step, then ends the workers."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def batches(task: Task, first_step: int = 0, rank: int = 0, processes: int = 1) -> Generator[Batch, None, None]:
    """One process's batches, `accumulation` of them a step, from `first_step` on. Closing it ends the workers."""
    settings = task.settings
    loader = DataLoader(
        _Passes(task, rank, processes),
        batch_size=None,
        sampler=range(first_step * settings.accumulation, settings.steps * settings.accumulation),
        num_workers=settings.workers,
        worker_init_fn=_ignore_interrupts,
        pin_memory=task.device.type == "cuda",
    )
    for batch in loader:
        if isinstance(batch, WildVidFitError):
            raise batch
        yield batch
