"""What the commands share: plain errors and one kind of progress bar. Imports nothing heavy."""

import os
import signal
import sys
from collections.abc import Callable

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from wildvidfit.errors import WildVidFitError

# Markup is off, so that a file's name stays text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar() -> Progress:
    label = TextColumn("{task.description}", markup=False)
    return Progress(
        label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn(), console=console
    )


def run(command: Callable[..., None]) -> None:
    """Run a function as a command. A fault that the user can mend is one line, and exit status 1."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # A polite kill unwinds like Ctrl-C, so that unfinished files are cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(no_args_is_help=True)(command)
    try:
        app()
    except (WildVidFitError, OSError) as error:
        console.print(f"Error: {error}")
        sys.exit(1)
