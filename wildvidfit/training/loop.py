"""The training loop."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, PartialState
from accelerate.tracking import get_available_trackers
from accelerate.utils import send_to_device, set_seed
from PIL import Image
from torch import Tensor, nn

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import written_whole
from wildvidfit.training.batches import batches
from wildvidfit.training.plot import plot_losses
from wildvidfit.training.run_folder import RunFolder
from wildvidfit.training.state import TrainState
from wildvidfit.training.task import Batch, Task, TrainSettings, training_dtype


@dataclass(frozen=True)
class Status:
    step: int
    loss: float  # the mean of the last 50 steps; NaN before the first
    saved: bool  # this step is in the checkpoint


def learning_rate(settings: TrainSettings, step: int) -> float:
    if step < settings.warmup_steps:
        return settings.learning_rate * (step + 1) / settings.warmup_steps
    if settings.schedule == "constant":
        return settings.learning_rate
    done = (step - settings.warmup_steps) / (settings.steps - settings.warmup_steps)
    return settings.learning_rate * (1 + math.cos(math.pi * done)) / 2


def _accelerator(settings: TrainSettings, folder: RunFolder) -> Accelerator:
    trackers = settings.trackers.lower().replace(",", " ").split()
    if missing := set(trackers) - {str(tracker) for tracker in get_available_trackers()}:
        raise WildVidFitError(f"Setting 'trackers': '{min(missing)}' is not an installed tracker of Accelerate's.")
    cpu = settings.device == "cpu" or not (torch.cuda.is_available() or torch.backends.mps.is_available())
    # The other processes wait while the first prepares data and fills caches, which can take hours.
    place = PartialState(cpu=cpu, timeout=timedelta(days=1))
    if settings.batch_size % (place.num_processes * settings.accumulation):
        raise WildVidFitError(
            f"Setting 'batch_size' ({settings.batch_size}) must be a multiple of the processes "
            f"({place.num_processes}) times 'accumulation' ({settings.accumulation})."
        )
    return Accelerator(
        cpu=cpu,
        mixed_precision={torch.bfloat16: "bf16", torch.float16: "fp16"}.get(
            training_dtype(settings, place.device), "no"
        ),
        log_with=trackers or None,
        project_dir=folder.own,
    )


class _Objective(nn.Module):
    """The task's loss as a forward pass, so that autocast and gradient sharing wrap all of it."""

    def __init__(self, task: Task, model: nn.Module) -> None:
        super().__init__()
        self.task, self.model = task, model

    def forward(self, batch: Batch) -> Tensor:
        return self.task.loss(self.model, batch)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or polite kill asks to stop after this step; a second Ctrl-C stops at once."""
    asked = threading.Event()

    def ask(number: int, frame: object) -> None:
        if asked.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        asked.set()

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, ask))
        yield asked


class _Trainer:
    def __init__(self, task: Task, folder: RunFolder, accelerator: Accelerator) -> None:
        self.task, self.settings, self.folder, self.accelerator = task, task.settings, folder, accelerator
        task.device, task.is_main = accelerator.device, accelerator.is_main_process
        with accelerator.main_process_first():  # the others then find the caches full
            set_seed(self.settings.seed)
            model = task.build().to(accelerator.device)
        self.state = TrainState(model, self.settings, accelerator.scaler)
        if folder.state.exists():
            self.state.load(folder.state, len(task))
        self.saved_step = self.state.step
        self.objective, self.optimizer = accelerator.prepare(_Objective(task, model), self.state.optimizer)

    def _learn(self, data: Iterator[Batch]) -> Tensor:
        """One step. Returns this process's loss."""
        settings, accelerator, step = self.settings, self.accelerator, self.state.step
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(settings, step)
        total = torch.zeros((), device=accelerator.device)
        for part in range(settings.accumulation):
            batch = send_to_device(next(data), accelerator.device, non_blocking=accelerator.device.type == "cuda")
            entropy = [settings.seed, step, part, accelerator.process_index]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            with nullcontext() if part == settings.accumulation - 1 else accelerator.no_sync(self.objective):
                loss = self.objective(batch) / settings.accumulation
                accelerator.backward(loss)
            total += loss.detach()
        if settings.max_grad_norm:
            accelerator.clip_grad_norm_(self.state.weights.values(), settings.max_grad_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    def _diverged(self, step: int) -> WildVidFitError:
        kept = f"The checkpoint of step {self.saved_step} is kept." if self.saved_step else "Nothing was saved."
        return WildVidFitError(
            f"The loss or its gradient is not finite at step {step}. {kept} "
            "Try precision=fp32, or a new run with a lower learning_rate."
        )

    def _publish(self) -> None:
        with self.state.averaged() as model:
            self.folder.publish(lambda stage: self.task.export(model, stage))
            with self.accelerator.autocast():
                picture = self.task.preview(model)
        plot_losses(self.state.losses, self.folder.own / "loss.png")
        if picture is not None:
            (samples := self.folder.own / "samples").mkdir(exist_ok=True)
            with written_whole(samples / f"{self.state.step:07d}.png") as draft:
                Image.fromarray(picture).save(draft, "PNG")

    def _checkpoint(self) -> None:
        if not self.state.is_finite():
            raise self._diverged(self.state.step)
        if self.accelerator.is_main_process:
            self.state.save(self.folder.state, len(self.task))
            self._publish()
        self.saved_step = self.state.step
        self.accelerator.wait_for_everyone()

    def status(self) -> Status:
        recent = self.state.losses[-50:] or [math.nan]
        return Status(self.state.step, sum(recent) / len(recent), 0 < self.state.step == self.saved_step)

    def run(self, watch: Callable[[Status], None]) -> None:
        settings, accelerator, state = self.settings, self.accelerator, self.state
        if state.step >= settings.steps and accelerator.is_main_process:
            self._publish()  # a kill may have come between the last checkpoint and its export
        watch(self.status())
        data = batches(self.task, state.step, accelerator.process_index, accelerator.num_processes)
        with closing(data), _stop_requests() as asked:
            while state.step < settings.steps:
                own = self._learn(data)
                # All processes must agree to stop, so the request travels with the loss.
                loss, stop = accelerator.reduce(torch.stack([own, own.new_tensor(asked.is_set())]), "mean").tolist()
                if not math.isfinite(loss):
                    raise self._diverged(state.step + 1)
                rate = learning_rate(settings, state.step)
                state.advance(loss)
                accelerator.log({"loss": loss, "learning_rate": rate}, step=state.step)
                if stop or state.step % settings.checkpoint_every == 0 or state.step == settings.steps:
                    self._checkpoint()
                watch(self.status())
                if stop:
                    return


def train(
    task_type: type[Task],
    settings: TrainSettings,
    data: Sequence[Path],
    output: Path,
    watch: Callable[[Status], None] = lambda status: None,
) -> Status | None:
    """Train, or resume, until `settings.steps` or a request to stop. Only the main process is watched and answers."""
    for path in data:
        if not path.is_dir():
            raise WildVidFitError(f"There is no data folder {path}.")
    folder = RunFolder(output, settings, data)
    accelerator = _accelerator(settings, folder)
    main = accelerator.is_main_process
    with ExitStack() as stack:
        with accelerator.main_process_first():
            if main:
                stack.enter_context(folder.claimed())
            task = task_type(settings, data, folder.cache)
        trainer = _Trainer(task, folder, accelerator)
        accelerator.init_trackers("wildvidfit", {key: str(value) for key, value in asdict(settings).items()})
        trainer.run(watch if main else lambda status: None)
        accelerator.end_training()
    return trainer.status() if main else None
