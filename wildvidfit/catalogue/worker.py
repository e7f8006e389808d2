"""One loaded model, which runs jobs one after another."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wildvidfit.catalogue.jobs import Job, Outcome, Status
from wildvidfit.choice import ModelChoice
from wildvidfit.errors import WildVidFitError
from wildvidfit.progress import Progress, unseen

if TYPE_CHECKING:
    from wildvidfit.footage import Footage

CLIP_OPTIONS = ("person", "start", "end")


@dataclass(frozen=True)
class Brief:
    """What all jobs share."""

    model: ModelChoice
    folder: Path  # absolute
    options: Mapping[str, Any]  # of `generate`


class Worker:
    def __init__(self, brief: Brief) -> None:
        from wildvidfit.pipeline import WildVidFit

        self._tool, self._folder = WildVidFit.load(brief.model), brief.folder
        self._of_clip = {name: value for name, value in brief.options.items() if name in CLIP_OPTIONS}
        self._of_job = {name: value for name, value in brief.options.items() if name not in CLIP_OPTIONS}
        self._held = ExitStack()
        self._clip: Footage | None = None

    def description(self) -> str:
        return self._tool.description

    def _opened(self, video: Path) -> "Footage":
        if not (self._clip and self._clip.clip.video == video):
            self.close()
            self._clip = self._held.enter_context(self._tool.open(video, **self._of_clip))
        return self._clip

    def run(self, job: Job, progress: Progress = unseen) -> Outcome:
        """Consecutive jobs on one clip share its analysis."""
        try:
            clip, cloths = self._opened(job.video.path), [cloth.path for cloth in job.cloths]
            result = self._tool.generate(
                clip, cloths, self._folder / job.output, category=job.categories, progress=progress, **self._of_job
            )
        except WildVidFitError as error:
            return Outcome(job, Status.FAILED, str(error))
        except Exception as error:  # a fault of ours, which one row brought out, must not cost the others
            return Outcome(job, Status.FAILED, f"Unexpected {type(error).__name__}: {error}")
        return Outcome(job, Status.DONE, " ".join([result.summary, *result.notes]), result.path)

    def close(self) -> None:
        self._clip = None
        self._held.close()


def by_clip(jobs: Sequence[Job]) -> dict[Path, list[Job]]:
    groups: dict[Path, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job.video.path, []).append(job)
    return groups


def run_here(
    jobs: Sequence[Job], brief: Brief, tell: Callable[[str], None], progress: Progress
) -> Generator[Outcome, None, None]:
    worker = Worker(brief)
    try:
        tell(worker.description())
        for group in by_clip(jobs).values():
            for job in group:
                yield worker.run(job, progress)
    finally:
        worker.close()
