"""The two jobs of wildvidfit-eval: score folders, or run a model on a test split and score that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wildvidfit.evaluation.cases import Case, Media
from wildvidfit.evaluation.figures import DOWNLOADING, FIGURES, PAIRED, REFERENCES, Protocol, choose_figures
from wildvidfit.evaluation.held_out import Dress, claim, dressed, paired_trials, unpaired_trials
from wildvidfit.evaluation.networks import Networks
from wildvidfit.evaluation.report import Report
from wildvidfit.evaluation.scorer import Scorer, inputs_of
from wildvidfit.files import locked


@dataclass(frozen=True)
class Job:
    metrics: Sequence[str]  # names and groups
    protocol: Protocol
    networks: Networks
    track: Callable[[str, Sequence[Any]], Iterable[Any]] = lambda stage, items: items

    def score(self, cases: Sequence[Case], real: Sequence[Media] = (), without: Sequence[str] = ()) -> Report:
        """`real` is the set to compare with, for cases that have no references."""
        given = inputs_of(cases, real)
        names, notes = choose_figures(self.metrics, given | set(without))
        names = [name for name in names if FIGURES[name].needs not in without]
        report = Scorer(names, self.protocol, self.networks).score(cases, real, partial(self.track, "Scoring"))
        report.notes += notes
        if REFERENCES in given and not set(names) & set(DOWNLOADING):
            report.notes.append("LPIPS, FID, KID and VFID download backbones of their own: add --metrics all.")
        return report

    def test_split(
        self, dress: Dress, data: Path, output: Path, run: Mapping[str, Any], limit: int | None = None
    ) -> dict[str, Report]:
        """`run` describes the model. Results go under `output`, and the same call again takes up where it stopped."""
        own = paired_trials(data, output)
        others, matching = unpaired_trials(data, own)
        real = [trial.person for trial in own[:limit]]
        planned = [Case(trial.name, trial.person, trial.person, trial.person, Path()) for trial in own[:limit]]
        Scorer(choose_figures(self.metrics, inputs_of(planned))[0], self.protocol, self.networks)  # fails early
        with locked(output):
            claim(output, {**run, "data": data.resolve(), "people": [trial.name for trial in own]})
            cases, refusals = dressed(self.track("Dressing, paired", own[:limit]), dress, output / "paired", True)
            reports = {"paired": self.score(cases)}
            reports["paired"].notes += refusals
            if not others:
                reports["paired"].notes.append("There is no unpaired run: no category has two test garments.")
                return reports
            trials = self.track("Dressing, unpaired", others[:limit])
            cases, refusals = dressed(trials, dress, output / "unpaired", False)
            reports["unpaired"] = self.score(cases, real, without=[PAIRED])
            reports["unpaired"].notes += [matching, *refusals]
        return reports
