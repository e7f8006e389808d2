"""What the commands share: plain errors and one kind of progress bar. Imports nothing heavy."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from wildvidfit.errors import WildVidFitError

# Markup is off, so that a file's name stays text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar() -> Progress:
    label = TextColumn("{task.description}", markup=False)
    return Progress(
        label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn(), console=console
    )


@contextmanager
def stage_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    """A `progress` for `generate`: a bar for each stage, which starts anew when its count falls."""
    tasks: dict[str, TaskID] = {}
    counts: dict[str, int] = {}

    def advance(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = bar.add_task(stage, total=total)
        elif done < counts[stage]:
            bar.reset(tasks[stage])
        bar.update(tasks[stage], completed=done, total=total)
        counts[stage] = done

    with progress_bar() as bar:
        yield advance


def run(command: Callable[..., None], needs_arguments: bool = True) -> None:
    """Run a function as a command. A fault that the user can mend is one line, and exit status 1."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # A polite kill unwinds like Ctrl-C, so that unfinished files are cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make many objects that are never garbage, and searching them slows the start and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(no_args_is_help=needs_arguments)(command)
    try:
        app()
    except (WildVidFitError, OSError) as error:
        console.print(f"Error: {error}")
        sys.exit(1)
