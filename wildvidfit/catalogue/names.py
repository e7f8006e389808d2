"""Naming each job's result, so that no two share a file and none leaves the output folder."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from wildvidfit.catalogue.jobs import Input, Job
from wildvidfit.data.folders import CLIPS, PHOTOS
from wildvidfit.data.pairs.lists import folded
from wildvidfit.errors import WildVidFitError
from wildvidfit.fingerprint import fingerprint

NAME_BYTES = 160  # for the inputs' part of a name; file systems allow 255 in all


def _default_stem(job: Job) -> str:
    parts = [job.video, *job.cloths]
    stems = (re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", part.path.stem) for part in parts)
    return "__".join(
        stem.encode(errors="replace")[: NAME_BYTES // len(parts)].decode(errors="ignore") for stem in stems
    )


def _chosen_name(cell: str, suffix: str) -> str:
    name = PurePosixPath(cell.replace("\\", "/"))
    if PureWindowsPath(cell).anchor or not name.parts or any(part.startswith(".") for part in name.parts):
        raise WildVidFitError(f"The output '{cell}' must be a name inside the output folder, such as tops/red.mp4.")
    return str(name) if name.suffix.lower() in CLIPS | PHOTOS else f"{name}{suffix}"


def _work(job: Job) -> tuple[tuple[Path, ...], tuple[str, ...]]:
    return tuple(part.path for part in (job.video, *job.cloths)), job.categories


def named(jobs: Sequence[Job], suffix_of: Callable[[Input], str]) -> list[Job]:
    """Each job with its output, or with a fault. A job that repeats an earlier one is left out."""
    distinct: dict[object, Job] = {}
    for job in jobs:
        distinct.setdefault(job.line if job.fault else (_work(job), job.output), job)
    stems = Counter(folded(_default_stem(job)) for job in distinct.values() if not (job.output or job.fault))
    result = []
    owners: dict[str, Job] = {}
    for job in distinct.values():
        try:
            if not job.fault:
                if stems[folded(stem := _default_stem(job))] > 1:
                    stem += f"_{fingerprint(job.video.label, job.cloth_label, job.categories)[:8]}"
                suffix = suffix_of(job.video)
                job = replace(job, output=_chosen_name(job.output, suffix) if job.output else stem + suffix)
                if (owner := owners.setdefault(folded(job.output), job)) is not job:
                    raise WildVidFitError(f"{job.output} is already the output of line {owner.line}.")
        except WildVidFitError as error:
            job = replace(job, fault=str(error))
        result.append(job)
    return result
