"""Telling the caller how far a try-on has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # the stage, frames done, and frames in all if known


def unseen(stage: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who shows none."""


class Meter:
    """A count for each stage that never falls back, against a total that is a guess until the clip's end is seen."""

    def __init__(self, progress: Progress, total: int | None) -> None:
        self._progress, self._total = progress, total
        self._done: dict[str, int] = {}

    def _report(self, stage: str, done: float) -> None:
        self._done[stage] = count = max(self._done.get(stage, 0), int(done))
        self._progress(stage, count, self._total and max(self._total, count))

    def analysed(self, done: int, is_end: bool = False) -> None:
        self._total = done if is_end else self._total
        self._report("Analysing", done)

    def dressed(self, done: float) -> None:
        self._report("Dressing", done)
