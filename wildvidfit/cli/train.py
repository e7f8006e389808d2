"""`wildvidfit-train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wildvidfit.cli.console import console, progress_bar, run
from wildvidfit.errors import WildVidFitError

if TYPE_CHECKING:
    from wildvidfit.training.loop import Status


class _Display:
    """The bar starts with the first step, so that time spent on caches does not skew the time left."""

    def __init__(self, steps: int) -> None:
        self.steps, self.bar = steps, progress_bar()

    def __call__(self, status: "Status") -> None:
        if not self.bar.task_ids:
            if status.step:
                console.print(f"Resuming from step {status.step}.")
            self.bar.add_task("Training", total=self.steps, completed=status.step)
            self.bar.start()
            return
        self.bar.update(self.bar.task_ids[0], completed=status.step, description=f"Loss {status.loss:.4f}")
        if status.saved:
            console.print(f"Saved step {status.step} of {self.steps}: loss {status.loss:.4f}")


def train_command(
    config: Annotated[str, typer.Option(metavar="NAME|FILE", help="A recipe that ships, or a YAML file.")],
    data: Annotated[list[Path], typer.Option(metavar="DIR", help="A data set. Repeat it to train on several.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder: new, empty, or the run to resume.")],
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as steps=500.")] = None,
) -> None:
    """Train a model. After Ctrl-C or a kill, the same command resumes.

    The recipes are paper, small, mini, catvton_lora, emasc, autoencoder, videomae, analyser, garment, keytailor,
    keytailor-1.3b and keytailor-small. The analyser's later stages are analyser_further, analyser_tuning,
    analyser_teacher and analyser_pupil.
    """
    try:
        from wildvidfit.training.loop import train
        from wildvidfit.training.recipes import load_recipe

        task, recipe = load_recipe(config, settings or [])
        if recipe.task != "keytailor" and (sampling := getattr(recipe, "sampling", None)):
            from wildvidfit.engines.diffusion.settings import resolve_settings

            resolve_settings(sampling)  # a mistake here would otherwise show only when the finished model is tried
        display = _Display(recipe.steps)
        try:
            status = train(task, recipe, data, output, display)
        finally:
            if display.bar.task_ids:
                display.bar.stop()
    except ModuleNotFoundError as error:
        raise WildVidFitError(f"Training needs '{error.name}'. Install the extra: wildvidfit[train].") from error
    if status and status.step < recipe.steps:
        console.print(f"Stopped at step {status.step}. The same command resumes.")
        raise typer.Exit(130)
    if status:
        console.print(f"Trained for {status.step} steps. The model is in {output}")


def main() -> None:
    run(train_command)


if __name__ == "__main__":
    main()
