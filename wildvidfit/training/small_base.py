"""A small base of Wan's form, trained from scratch in the cache: its autoencoder, then its transformer."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import PartialState

from wildvidfit.errors import WildVidFitError
from wildvidfit.settings import resolve
from wildvidfit.training.clips import ClipTask
from wildvidfit.training.loop import Status, train
from wildvidfit.training.task import TrainSettings, check_settings
from wildvidfit.training.tasks.wan_autoencoder import WanAutoencoderTask
from wildvidfit.training.tasks.wan_transformer import WanTransformerTask

SHARED = ("width", "height", "frames", "variants", "seed", "device", "precision", "workers")
MAY_DIFFER = ("device", "precision", "workers")


def _stage_settings(task: ClipTask, stage: type[ClipTask], name: str, own: dict[str, Any]) -> TrainSettings:
    try:
        settings = resolve(stage.Settings, {key: getattr(task.settings, key) for key in SHARED}, own)
        check_settings(settings)
    except WildVidFitError as error:
        raise WildVidFitError(f"In '{name}': {error}") from error
    return settings


def _run(task: ClipTask, stage: type[ClipTask], name: str, settings: TrainSettings, output: Path) -> None:
    def watch(status: Status) -> None:
        if status.saved:
            task.tell(f"The base's {name}: step {status.step} of {settings.steps}, loss {status.loss:.4f}")

    if not (finished := output / "training" / "finished").exists():
        task.tell(f"Training the base's {name} in {output}")
        settings.cache = str(task.work)
        status = train(stage, settings, task.data, output, watch)
        if status and status.step < settings.steps:
            task.tell(f"Stopped at step {status.step} of the {name}. The same command resumes.")
            raise KeyboardInterrupt
        finished.touch()


def small_base(task: ClipTask, autoencoder: dict[str, Any], transformer: dict[str, Any]) -> Path:
    """Each stage is an ordinary run, so it resumes; runs that share a cache and these settings share the base."""
    if PartialState().num_processes > 1:
        raise WildVidFitError("A base is trained from scratch in one process. Give a base, or launch just one.")
    first: Any = _stage_settings(task, WanAutoencoderTask, "autoencoder", autoencoder)
    second: Any = _stage_settings(task, WanTransformerTask, "transformer", transformer)
    key = [task.digests, *(asdict(each) | dict.fromkeys(MAY_DIFFER) for each in (first, second))]
    base = task.work.resolve() / f"base-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}"
    second.base = str(base)
    _run(task, WanAutoencoderTask, "autoencoder", first, base / "vae")
    _run(task, WanTransformerTask, "transformer", second, base / "transformer")
    return base
