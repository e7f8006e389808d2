"""A data set's test split, dressed by a model: each person in their own garment, and in another's."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wildvidfit.analysis.garment.types import Category
from wildvidfit.arrays import Pixels
from wildvidfit.data.folders import check_files
from wildvidfit.data.pairs.entries import TEST, Options
from wildvidfit.data.pairs.lists import Finder, folded, read_pair_list
from wildvidfit.data.pairs.prepare import assign_splits, find_entries
from wildvidfit.data.pairs.prepared import MANIFEST, PreparedSet
from wildvidfit.data.pairs.published import CATEGORIES
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.cases import Case, Media, is_video
from wildvidfit.evaluation.report import RUN
from wildvidfit.files import holds_files, read_text, written_whole
from wildvidfit.media.source import open_source

VERSION = 1
UNPAIRED_LISTS = ("test_pairs.txt", *(f"{folder}/test_pairs_unpaired.txt" for folder in CATEGORIES))
# (the person, the garment's photo, its category if known, the file to write)
Dress = Callable[[Media, Path | Pixels, Category | None, Path], object]


@dataclass(frozen=True)
class Trial:
    name: str
    person: Media
    garment: Media  # a person, where the set has no photo of what they wear
    category: Category | None


def _trials(data: Path, output: Path) -> list[Trial]:
    if (data / MANIFEST).is_file():
        samples = PreparedSet(data).split(TEST)
        return [Trial(each.person.name, each.person, each.garment, each.room.category) for each in samples]
    options = Options(every=0, max_frames=1000)
    _, entries, _ = find_entries(data, output, options, None)
    trials = []
    for entry, split in zip(entries, assign_splits(entries, data, options.test_share), strict=True):
        person: Media = [photo.path for photo in entry.photos] if entry.person.is_dir() else entry.person
        if split == TEST:
            trials.append(Trial(entry.person.name, person, entry.garment or person, entry.category))
    return trials


def paired_trials(data: Path, output: Path) -> list[Trial]:
    if not data.is_dir():
        raise WildVidFitError(f"There is no folder {data}.")
    if not (trials := _trials(data.resolve(), output)):
        raise WildVidFitError(f"{data} has no test split.")
    check_files(item for trial in trials for item in (trial.person, trial.garment) if isinstance(item, Path))
    return trials


def unpaired_trials(data: Path, trials: Sequence[Trial]) -> tuple[list[Trial], str]:
    """Each person with another's garment, and a line that says how they were matched."""
    files = Finder(data)
    listed = {
        folded(person): folded(garment)
        for name in UNPAIRED_LISTS
        if (path := files.first(name))
        for person, garment in read_pair_list(path)
    }
    garments = {folded(trial.garment.name): trial.garment for trial in trials if isinstance(trial.garment, Path)}
    chosen = [garments.get(listed.get(folded(trial.name), "")) for trial in trials]
    published = [replace(trial, garment=other) for trial, other in zip(trials, chosen, strict=True) if other]
    if len(published) == len(trials) and published != list(trials):
        return published, "People and garments are matched by the set's own list."
    others: dict[int, Media] = {}
    for category in {trial.category for trial in trials}:
        kin = [index for index, trial in enumerate(trials) if trial.category is category]
        worn = list({str(trials[index].garment): trials[index].garment for index in kin}.values())
        following = {str(own): other for own, other in zip(worn, worn[1:] + worn[:1], strict=True)}
        others |= {index: following[str(trials[index].garment)] for index in kin if len(worn) > 1}
    matched = [replace(trials[index], garment=others[index]) for index in sorted(others)]
    lone = f" {len(trials) - len(matched)} have no other to take, and are left out." * (len(matched) < len(trials))
    return matched, f"Each person takes the next garment of their category.{lone}"


def claim(output: Path, run: Mapping[str, Any]) -> None:
    """Results that are there are kept and used, so they must be of this very run."""
    record = json.dumps({"version": VERSION, **run}, default=str)
    if (output / RUN).is_file():
        if read_text(output / RUN) != record:
            raise WildVidFitError(f"{output} holds results of another model, data set or settings. Choose another.")
    elif holds_files(output):
        raise WildVidFitError(f"{output} holds files that are not this run's. Choose another --output.")
    with written_whole(output / RUN) as draft:
        draft.write_text(record, encoding="utf-8")


def dressed(trials: Iterable[Trial], dress: Dress, folder: Path, paired: bool) -> tuple[list[Case], list[str]]:
    """The cases to score, and a line for each trial that the model refused."""
    cases, refusals = [], []
    for number, trial in enumerate(trials):
        name = f"{number:05}_{Path(trial.name).stem}"
        result = folder / f"{name}{'.png' if open_source(trial.person).is_still else '.mp4'}"
        photo = trial.garment
        if not isinstance(photo, Path) or is_video(photo):
            photo = next(open_source(photo).frames()).image
        try:
            if not result.is_file():
                dress(trial.person, photo, trial.category, result)
        except WildVidFitError as error:
            refusals.append(f"{trial.name} is left out: {error}")
            continue
        cases.append(Case(name, result, trial.person if paired else None, trial.person, photo, None, trial.category))
    if not cases:
        raise WildVidFitError(f"The model dressed nobody. {' '.join(refusals[:1])}")
    return cases, refusals
