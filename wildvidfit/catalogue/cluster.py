"""The same jobs on a Ray cluster: one model a worker, and a clip's jobs on one worker while there are others to do."""

import logging
import socket
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wildvidfit.catalogue.jobs import Job, Outcome, Status
from wildvidfit.catalogue.ledger import FOLDER
from wildvidfit.catalogue.worker import Brief, Worker, by_clip
from wildvidfit.errors import WildVidFitError

try:
    import ray
except ModuleNotFoundError as error:
    raise WildVidFitError('--ray needs Ray. Install it with: pip install ".[ray]"') from error

CORES = 2  # for each worker
RETRIES = 2  # of a job whose worker died; a long one resumes
CONNECT_SECONDS = 5


class _Remote:
    """It loads on first use, so that a fault in loading reaches the user as itself, not as a dead worker."""

    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._worker: Worker | None = None

    def _loaded(self) -> Worker:
        if not (self._brief.folder / FOLDER).is_dir():
            raise WildVidFitError(f"A Ray worker cannot see {self._brief.folder}. All nodes must share its disk.")
        self._worker = self._worker or Worker(self._brief)
        return self._worker

    def description(self) -> str:
        return self._loaded().description()

    def run(self, job: Job) -> Outcome:
        return self._loaded().run(job)


class Queue:
    """A worker keeps to its clip, then takes one that nobody has begun, and last helps with the longest."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._clips = {clip: group[::-1] for clip, group in by_clip(jobs).items()}
        self._unbegun = list(self._clips)[::-1]

    def next(self, clip: Path | None) -> Job | None:
        if clip not in self._clips:
            if not self._clips:
                return None
            clip = self._unbegun.pop() if self._unbegun else max(self._clips, key=lambda key: len(self._clips[key]))
        assert clip
        job = self._clips[clip].pop()
        if not self._clips[clip]:
            del self._clips[clip]
        return job


def _connected(address: str) -> AbstractContextManager[Any]:
    if ray.is_initialized():  # the caller's own connection stays theirs
        return nullcontext()
    try:
        if address != "auto":  # Ray itself would go on trying for minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("an address is HOST:PORT, or auto")
            socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
        return ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise WildVidFitError(f"Cannot reach a Ray cluster at {address}: {error}") from error


def _workers(brief: Brief, most: int) -> list[Any]:
    """One for each GPU, or else for each `CORES` cores."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    if not nodes:
        raise WildVidFitError("The Ray cluster has no node with a CPU to offer.")
    gpus = 0 if brief.model.device == "cpu" else sum(int(min(node.get("GPU", 0), node["CPU"])) for node in nodes)
    cores = 1 if gpus else min(CORES, *(int(node["CPU"]) for node in nodes))
    count = gpus or sum(int(node["CPU"]) // cores for node in nodes)
    remote: Any = ray.remote(num_cpus=cores, num_gpus=min(gpus, 1), max_restarts=-1, max_task_retries=RETRIES)(_Remote)
    return [remote.remote(brief) for _ in range(min(count, most))]


def _answer(ready: Any, job: Job | None) -> Any:
    """The job's outcome or, without a job, the model's description."""
    try:
        return ray.get(ready)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), WildVidFitError):
            raise cause from error
        reason = str(error).strip().splitlines()[-1]
        if job is None:
            raise WildVidFitError(f"A Ray worker could not load the model: {reason}") from error
        return Outcome(job, Status.FAILED, f"Its worker was lost {RETRIES + 1} times: {reason}")


def run_on_cluster(
    jobs: Sequence[Job], brief: Brief, address: str, tell: Callable[[str], None]
) -> Generator[Outcome, None, None]:
    with _connected(address):
        workers, queue, left, is_told = _workers(brief, len(jobs)), Queue(jobs), len(jobs), False
        # A worker gets its first job once it is up, so one that finds no room on the cluster holds nothing back.
        running: dict[Any, tuple[Any, Job | None]] = {each.description.remote(): (each, None) for each in workers}
        while left:
            [ready], _ = ray.wait(list(running))
            worker, job = running.pop(ready)
            answer = _answer(ready, job)
            if following := queue.next(job.video.path if job else None):
                running[worker.run.remote(following)] = worker, following
            if job:
                left -= 1
                yield answer
            elif not is_told:
                is_told = True
                tell(f"{answer} Ray workers: {len(workers)}.")
