"""wildvidfit-try."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wildvidfit import demo as demo_files
from wildvidfit.cli.console import console, run, stage_bars
from wildvidfit.cli.options import Device, Model, Quality, Settings, chosen_model, option
from wildvidfit.errors import WildVidFitError

if TYPE_CHECKING:
    from wildvidfit.choice import ModelChoice


def _one(model: "ModelChoice", video: str, cloth: list[str], output: Path | None, options: dict[str, Any]) -> None:
    from wildvidfit.pipeline import WildVidFit

    tool = WildVidFit.load(model)
    console.print(tool.description)
    if model.name == "auto" and tool.device.type == "cuda":
        console.print("On this GPU, --model catvton is photo-real, but its licence bars commercial use.")
    with stage_bars() as progress:
        result = tool.generate(video, cloth, output, progress=progress, **options)
    for line in (*result.notes, result.summary):
        console.print(line)
    print(result.path)


def _many(**arguments: Any) -> None:
    from wildvidfit.catalogue import dress_catalogue

    with stage_bars() as progress:
        catalogue = dress_catalogue(tell=console.print, progress=progress, **arguments)
    console.print(f"{catalogue.summary} The report is {catalogue.report}.")
    print(catalogue.gallery)
    if catalogue.failed:
        raise typer.Exit(1)


def try_on(
    settings: Settings = None,
    video: Annotated[str | None, option("A clip or a photo of the person, or a folder of them.", "PATH")] = None,
    cloth: Annotated[
        list[str] | None, option("A photo of the garment, or a folder of them. Repeat it for an outfit.", "PATH")
    ] = None,
    output: Annotated[
        Path | None, option("The result: by default, a new NAME_dressed file. For many, a folder: dressed.", "PATH")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use the built-in mannequin clip and shirt.")] = False,
    jobs: Annotated[
        Path | None, option("A table with the columns video and cloth, and optionally output and category.", "CSV")
    ] = None,
    model: Model = "auto",
    quality: Quality = None,
    device: Device = "auto",
    person: Annotated[
        int | None, option("Who to dress, from 1 at the left. By default, the most prominent.", "N")
    ] = None,
    start: Annotated[str | None, option("Where in the clip to start: seconds, or such as 1:15.5.", "TIME")] = None,
    end: Annotated[str | None, option("Where in the clip to end.", "TIME")] = None,
    cloth_back: Annotated[
        list[str] | None, option("A photo of the garment's back; one for each --cloth.", "FILE")
    ] = None,
    category: Annotated[
        list[str] | None, option("upper, lower or dress; one for each --cloth. By default, detected.", "NAME")
    ] = None,
    mask: Annotated[str | None, option("Your own mask, a video or an image: white where to repaint.", "FILE")] = None,
    instruction: Annotated[
        str | None, option('The views and actions to take as keyframes, such as "show the front and back".', "TEXT")
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Write only a sheet of five frames, in seconds.")] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Write before and after side by side.")] = False,
    ray: Annotated[str | None, option("Run the jobs on the Ray cluster at HOST:PORT, or auto.", "ADDRESS")] = None,
) -> None:
    """Dress the person in a video or photo in another garment. The result keeps its size, timing and sound.

    Example: wildvidfit-try --video me.mp4 --cloth shirt.jpg
    """
    if demo:
        video, cloth = video or str(demo_files.CLIP), cloth or [str(demo_files.GARMENT)]
    if not jobs and not (video and cloth):
        raise WildVidFitError("Give both --video and --cloth, or --jobs, or try --demo.")
    choice = chosen_model(model, device, quality, settings)
    options = {"person": person, "start": start, "end": end, "cloth_back": cloth_back, "category": category}
    options |= {"mask": mask, "instruction": instruction, "preview": preview, "compare": compare}
    if (
        video
        and cloth
        and not (jobs or ray or any(Path(name).expanduser().is_dir() for name in [video, *cloth] if name))
    ):
        _one(choice, video, cloth, output, options)
    else:
        _many(video=video, cloth=cloth, output=output or "dressed", jobs=jobs, model=choice, ray=ray, **options)


def main() -> None:
    run(try_on)
