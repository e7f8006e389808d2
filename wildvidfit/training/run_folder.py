"""A run's folder: whose it is, and what goes where in it."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import holds_files, locked, read_text, written_whole
from wildvidfit.training.task import TrainSettings

VERSION = 1
# These say how long, where or how fast a run goes, so they may differ when it resumes.
MAY_CHANGE = {
    "steps", "checkpoint_every", "accumulation", "precision", "device", "workers", "cache", "trackers",
    "gradient_checkpointing", "sampling", "licence",
}  # fmt: skip


class RunFolder:
    """The model lies at the top, as users load it; all else is under `training/`."""

    def __init__(self, path: Path, settings: TrainSettings, data: Sequence[Path]) -> None:
        self.path = path
        self.own = path / "training"
        self.state = self.own / "state.safetensors"
        self.cache = Path(settings.cache).expanduser() if settings.cache else self.own / "cache"
        self._record_file = self.own / "run.json"
        record = {"version": VERSION, "data": [str(folder.resolve()) for folder in data], "settings": asdict(settings)}
        self._record: dict[str, Any] = json.loads(json.dumps(record, default=str))

    def _refuse_another_run(self) -> None:
        advice = "Choose another --output."
        if self.path.is_file():
            raise WildVidFitError(f"{self.path} is a file, not a folder. {advice}")
        if not self._record_file.is_file():
            if holds_files(self.path):
                raise WildVidFitError(f"{self.path} holds files that are not a training run's. {advice}")
            return
        try:
            before = json.loads(read_text(self._record_file))
            version, old = before["version"], {"--data": before["data"], **before["settings"]}
        except (ValueError, KeyError, TypeError) as error:
            raise WildVidFitError(f"{self._record_file} is damaged. {advice}") from error
        if version != VERSION:
            raise WildVidFitError(f"{self.path} holds a run of format {version}, not {VERSION}. {advice}")
        if not self.state.exists():
            if before.get("trained"):
                raise WildVidFitError(f"{self.path} holds a model, but no {self.state.name} to resume from. {advice}")
            return
        new = {"--data": self._record["data"], **self._record["settings"]}
        changed = [
            f"{k} was {old[k]}, now {new[k]}" for k in old if k not in MAY_CHANGE and new.get(k, old[k]) != old[k]
        ]
        if changed:
            raise WildVidFitError(f"{self.path} holds another run ({'; '.join(changed)}). {advice}")

    def _write_record(self) -> None:
        with written_whole(self._record_file) as draft:
            draft.write_text(json.dumps(self._record | {"trained": self.state.exists()}, indent=2), encoding="utf-8")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Take the folder if it is new, empty or this run's own, and keep other processes out of it."""
        self._refuse_another_run()
        with locked(self.own):
            self._write_record()
            self.cache.mkdir(parents=True, exist_ok=True)
            yield

    def publish(self, export: Callable[[Path], None]) -> None:
        """Each file of the model is replaced whole, so that it can be loaded while training goes on."""
        self._write_record()
        stage = self.own / ".export"
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir()
        export(stage)
        for file in sorted(item for item in stage.rglob("*") if item.is_file()):
            target = self.path / file.relative_to(stage)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        shutil.rmtree(stage)
