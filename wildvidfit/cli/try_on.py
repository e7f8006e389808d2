"""wildvidfit-try."""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import TaskID

from wildvidfit import demo as demo_files
from wildvidfit.cli.console import console, progress_bar, run
from wildvidfit.errors import WildVidFitError


def _option(text: str, value: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=value, show_default=False)


def try_on(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Engine settings, such as steps=20.")
    ] = None,
    video: Annotated[str | None, _option("A clip or a photo of the person.", "FILE")] = None,
    cloth: Annotated[list[str] | None, _option("A photo of the garment. Repeat it for an outfit.", "FILE")] = None,
    output: Annotated[
        Path | None, _option("The result. By default, a new NAME_dressed file in this folder.", "FILE")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use the built-in mannequin clip and shirt.")] = False,
    model: Annotated[
        str, _option("auto (the default), drape, catvton, a checkpoint folder or a hub id.", "NAME")
    ] = "auto",
    device: Annotated[str, _option("auto (the default), cpu, cuda, cuda:N or mps.", "NAME")] = "auto",
    person: Annotated[
        int | None, _option("Who to dress, from 1 at the left. By default, the most prominent.", "N")
    ] = None,
    cloth_back: Annotated[
        list[str] | None, _option("A photo of the garment's back; one for each --cloth.", "FILE")
    ] = None,
    category: Annotated[
        list[str] | None, _option("upper, lower or dress; one for each --cloth. By default, detected.", "NAME")
    ] = None,
    mask: Annotated[str | None, _option("Your own mask, a video or an image: white where to repaint.", "FILE")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Write only a sheet of five frames, in seconds.")] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Write before and after side by side.")] = False,
) -> None:
    """Dress the person in a video or photo in another garment. The result keeps its size, timing and sound.

    Example: wildvidfit-try --video me.mp4 --cloth shirt.jpg
    """
    if demo:
        video, cloth = video or str(demo_files.CLIP), cloth or [str(demo_files.GARMENT)]
    if not video or not cloth:
        raise WildVidFitError("Give both --video and --cloth, or try --demo.")
    from wildvidfit.settings import parse_overrides

    overrides = parse_overrides(settings or [])
    from wildvidfit.devices import choose_device
    from wildvidfit.engines.registry import load_engine
    from wildvidfit.pipeline import WildVidFit

    place = choose_device(device)
    tool = WildVidFit(load_engine(model, place, overrides), place)
    console.print(f"Model: {tool.engine.description}. Device: {place}.")
    if model == "auto" and place.type == "cuda":
        console.print("On this GPU, --model catvton is photo-real, but its licence bars commercial use.")
    with progress_bar() as bar:
        stages: dict[str, TaskID] = {}

        def advance(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(stage, total=total)
            bar.update(stages[stage], completed=done, total=total)

        result = tool.generate(
            video,
            cloth,
            output,
            person=person,
            cloth_back=cloth_back,
            category=category,
            mask=mask,
            compare=compare,
            preview=preview,
            progress=advance,
        )
    for note in result.notes:
        console.print(note)
    console.print(f"Dressed {result.dressed_count} of {result.frame_count} frames in: {', '.join(result.garments)}.")
    print(result.path)


def main() -> None:
    run(try_on)
