"""Running a catalogue: list the jobs, set aside the bad and the finished, do the rest, and report."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wildvidfit.catalogue.jobs import Input, Job, Outcome, Status, every_pairing
from wildvidfit.catalogue.ledger import FOLDER, Ledger
from wildvidfit.catalogue.names import named
from wildvidfit.catalogue.report import GALLERY, REPORT, summary, write_gallery, write_report
from wildvidfit.catalogue.table import read_jobs
from wildvidfit.catalogue.worker import Brief, run_here
from wildvidfit.choice import ModelChoice
from wildvidfit.data.folders import CLIPS, PHOTOS
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import locked, write_errors
from wildvidfit.fingerprint import fingerprint
from wildvidfit.given import listed
from wildvidfit.media.base import existing_file
from wildvidfit.media.source import open_source
from wildvidfit.progress import Progress, unseen

Name = str | Path


@dataclass(frozen=True)
class Catalogue:
    outcomes: list[Outcome]  # in the order of the table, or of the folders
    report: Path
    gallery: Path

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status is Status.FAILED]

    @property
    def summary(self) -> str:
        return summary(self.outcomes)


def _shared(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are set, with their files as any worker can find them."""
    shared = {name: value for name, value in options.items() if value is not None and value is not False}
    if "mask" in shared:
        shared["mask"] = existing_file(shared["mask"]).absolute()
    if "cloth_back" in shared:
        shared["cloth_back"] = [existing_file(back).absolute() for back in listed(shared["cloth_back"])]
    return shared


def _jobs(
    video: Name | None, cloths: list[Name], table: Name | None, categories: list[str], brief: Brief, notes: list[str]
) -> list[Job]:
    if table is not None and video is None and not cloths and len(categories) <= 1:
        jobs = read_jobs(Path(table).expanduser(), next(iter(categories), None), notes)
    elif table is None and video is not None and cloths:
        jobs = every_pairing(video, cloths, categories, brief.folder, notes)
    else:
        raise WildVidFitError("Give both --video and --cloth, or else --jobs with at most one --category.")
    if len({job.cloths[: len(brief.options.get("cloth_back", ()))] for job in jobs}) > 1:
        raise WildVidFitError("A --cloth-back belongs to one garment, so it cannot go with a folder or table of them.")

    @cache
    def suffix_of(clip: Input) -> str:
        suffix = open_source(clip.path).result_suffix
        return ".png" if "preview" in brief.options else suffix

    distinct = named(jobs, suffix_of)
    if repeats := len(jobs) - len(distinct):
        notes.append(f"Rows that repeat an earlier one, and are done once: {repeats}.")
    return distinct


class _Run:
    def __init__(self, jobs: Sequence[Job], brief: Brief, table: Name | None) -> None:
        self._folder, self._ledger = brief.folder, Ledger(brief.folder)
        self._shared = fingerprint(brief.model.fingerprint(), brief.options)
        self._inputs = {part.path.resolve() for job in jobs for part in (job.video, *job.cloths)}
        self._keys: dict[Job, str] = {}
        for name in (REPORT, GALLERY):
            if table and Path(table).expanduser().resolve() == (brief.folder / name).resolve():
                raise WildVidFitError(f"The report would replace {table}. Copy it, or choose another --output.")
            self._ledger.claim(name)
        self.outcomes = {job: self._before(job) for job in jobs}

    def _before(self, job: Job) -> Outcome:
        if job.fault:
            return Outcome(job, Status.FAILED, job.fault)
        path = self._folder / job.output
        try:
            if path.resolve() in self._inputs:
                raise WildVidFitError(f"{path} is one of the inputs. Choose another name for the result.")
            files = [existing_file(part.path) for part in (job.video, *job.cloths)]
            self._keys[job] = fingerprint(self._shared, files, job.categories)
            if (entry := self._ledger.claim(job.output)).key == self._keys[job]:
                return Outcome(job, Status.SKIPPED, entry.message, path)
        except (WildVidFitError, OSError) as error:
            return Outcome(job, Status.FAILED, str(error))
        return Outcome(job, Status.WAITING)

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status is status]

    def record(self, outcome: Outcome) -> None:
        self.outcomes[outcome.job] = outcome
        if outcome.path:
            self._ledger.note(outcome.job.output, self._keys[outcome.job], outcome.message)


def _complaint(outcome: Outcome) -> str:
    job = outcome.job
    return f"Failed, {f'line {job.line}' if job.line else f'{job.video.label} in {job.cloth_label}'}: {outcome.message}"


def _follow(
    run: _Run, outcomes: Generator[Outcome, None, None], tell: Callable[[str], None], progress: Progress
) -> None:
    total = len(run.having(Status.WAITING))
    with closing(outcomes):
        for done, outcome in enumerate(outcomes, 1):
            run.record(outcome)
            if outcome.status is Status.FAILED:
                tell(_complaint(outcome))
            progress("Jobs", done, total)


def dress_catalogue(
    video: Name | None = None,
    cloth: Name | Sequence[Name] | None = None,
    output: Name = "dressed",
    *,
    jobs: Name | None = None,
    category: str | Sequence[str] | None = None,
    model: Name | ModelChoice = "auto",
    ray: str | None = None,
    tell: Callable[[str], None] = lambda line: None,
    progress: Progress = unseen,
    **options: Any,
) -> Catalogue:
    """Dress every clip in every garment, or run a table of `jobs`. docs/catalogues.md describes each argument."""
    choice = model if isinstance(model, ModelChoice) else ModelChoice(str(model))
    brief = Brief(choice.from_anywhere(), Path(output).expanduser().absolute(), _shared(options))
    if brief.folder.is_file() or (brief.folder.suffix.lower() in CLIPS | PHOTOS and not brief.folder.is_dir()):
        raise WildVidFitError(f"A catalogue's output is a folder, but {output} names a file.")
    notes: list[str] = []
    planned = _jobs(video, listed(cloth), jobs, listed(category), brief, notes)
    with write_errors(output), locked(brief.folder / FOLDER):
        run = _Run(planned, brief, jobs)
        notes += map(_complaint, run.having(Status.FAILED))

        def greet(*lines: str) -> None:  # the model's line comes first
            for line in (*lines, *notes):
                tell(line)

        try:
            if not (waiting := [outcome.job for outcome in run.having(Status.WAITING)]):
                greet()
            elif ray:
                from wildvidfit.catalogue.cluster import run_on_cluster

                _follow(run, run_on_cluster(waiting, brief, ray, greet), tell, progress)
            else:
                _follow(run, run_here(waiting, brief, greet, progress), tell, progress)
        finally:
            outcomes = list(run.outcomes.values())
            write_report(outcomes, brief.folder)
        write_gallery(outcomes, brief.folder)
    return Catalogue(outcomes, Path(output).expanduser() / REPORT, Path(output).expanduser() / GALLERY)
