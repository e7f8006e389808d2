"""Tensors that are computed once, before training, and then read from disk a sample at a time."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import written_whole
from wildvidfit.training.task import Batch, Task

VERSION = 1
SHARD = 8


def file_marks(*paths: Path) -> list[tuple[str, int, int]]:
    """What changes when any of the files does."""
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


class TensorCache:
    """`key` holds all that the content depends on, so that runs can share a cache folder safely."""

    def __init__(self, work: Path, name: str, key: object, count: int) -> None:
        digest = hashlib.sha256(json.dumps([VERSION, count, key], default=str).encode()).hexdigest()[:16]
        self.folder, self.count = work / f"{name}-{digest}", count

    def _file(self, index: int) -> Path:
        return self.folder / f"{index // SHARD}.safetensors"

    def fill(self, task: Task, compute: Callable[[range], Batch]) -> None:
        """Compute what is not there yet, a few samples at a time, at the run's precision."""
        self.folder.mkdir(exist_ok=True)
        missing = [start for start in range(0, self.count, SHARD) if not self._file(start).exists()]
        for start in task.track(missing, "Filling the cache"):
            with torch.no_grad(), task.autocast():
                batch = compute(range(start, min(start + SHARD, self.count)))
            small = {name: value.half() if value.is_floating_point() else value for name, value in batch.items()}
            with written_whole(self._file(start)) as draft:
                save_file({name: value.cpu().contiguous() for name, value in small.items()}, draft)

    def __getitem__(self, index: int) -> Batch:
        try:
            with safe_open(self._file(index), "pt") as file:
                sample = {name: file.get_slice(name)[index % SHARD] for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError) as error:
            raise WildVidFitError(f"The cache {self._file(index)} is damaged. Delete it, and run again.") from error
        return {name: value.float() if value.is_floating_point() else value for name, value in sample.items()}
