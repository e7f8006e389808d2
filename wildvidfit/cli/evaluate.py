"""`wildvidfit-eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wildvidfit.analysis.garment.types import Category
from wildvidfit.cli.console import console, progress_bar, run
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.figures import FIGURES, PROTOCOLS, choose_protocol

if TYPE_CHECKING:
    from wildvidfit.choice import ModelChoice
    from wildvidfit.evaluation.held_out import Dress


def _option(text: str, value: str = "DIR") -> Any:
    return typer.Option(help=text, metavar=value, show_default=False)


def _dresser(choice: "ModelChoice") -> "Dress":
    from wildvidfit.pipeline import WildVidFit

    tool = WildVidFit.load(choice)
    console.print(f"Model: {tool.engine.description}. Device: {tool.device}.")
    return lambda person, garment, category, output: tool.generate(person, garment, output, category=category)


def evaluate(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="With --model: engine settings.")
    ] = None,
    results: Annotated[Path | None, _option("Try-on photos or videos to score.")] = None,
    references: Annotated[Path | None, _option("The true answers, under the same names.")] = None,
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="The references are real footage, not each result's answer.")
    ] = False,
    sources: Annotated[Path | None, _option("What the model was given. By default, the paired references.")] = None,
    garments: Annotated[
        Path | None, _option("Garment photos under the same names, or one for all.", "DIR|FILE")
    ] = None,
    masks: Annotated[Path | None, _option("White where repainted. By default, found by analysis.", "DIR|FILE")] = None,
    category: Annotated[
        Category | None, typer.Option(case_sensitive=False, help="By default, the garment photo's, or upper.")
    ] = None,
    frame_folders: Annotated[
        bool, typer.Option("--frame-folders", help="Each subfolder of pictures is one video.")
    ] = False,
    model: Annotated[str | None, _option("In place of --results: a model to run on --data.", "NAME")] = None,
    data: Annotated[Path | None, _option("A published, prepared or raw data set, whose test split is used.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N of the test split.")] = None,
    metrics: Annotated[str, _option(f"basic (the default), all, or some of: {', '.join(FIGURES)}.", "A,B")] = "basic",
    protocol: Annotated[str, typer.Option(metavar="NAME", help=f"{' or '.join(PROTOCOLS)}.")] = "wildvidfit",
    output: Annotated[Path | None, _option("For the report and sheets. By default, a new folder here.")] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    lpips_weights: Annotated[Path | None, _option("torchvision's AlexNet or SqueezeNet 1.1.", "FILE")] = None,
    inception_weights: Annotated[Path | None, _option("torch-fidelity's Inception-v3.", "FILE")] = None,
    i3d_weights: Annotated[Path | None, _option("I3D, trained on Kinetics.", "FILE")] = None,
    resnext_weights: Annotated[Path | None, _option("3D ResNeXt-101, trained on Kinetics.", "FILE")] = None,
) -> None:
    """Score try-on results, or a model on a data set's test split. It writes a table, JSON and a contact sheet.

    Example: wildvidfit-eval --results out --references truth --garments shirt.jpg
    """
    for_folders = (results, references, sources, garments, masks, category, unpaired, frame_folders)
    if not (model and data and not any(for_folders)) and not (results and not (model or data or limit or settings)):
        raise WildVidFitError("Give either --results and its folders, or --model and --data with any settings.")
    if unpaired and not references:
        raise WildVidFitError("--unpaired needs --references.")
    way = choose_protocol(protocol)
    from wildvidfit.choice import ModelChoice
    from wildvidfit.devices import choose_device
    from wildvidfit.evaluation.cases import cases_in, read_folder
    from wildvidfit.evaluation.jobs import Job
    from wildvidfit.evaluation.networks import Networks
    from wildvidfit.evaluation.report import REPORT, check_output, new_folder, write_reports
    from wildvidfit.settings import parse_overrides

    output, place = output or new_folder(), choose_device(device)
    check_output(output, [results, references, sources, garments, masks, data])
    files = {"lpips": lpips_weights, "inception": inception_weights, "i3d": i3d_weights, "resnext": resnext_weights}
    about: dict[str, Any] = {"weights": {name: file for name, file in files.items() if file}}
    bar = progress_bar()
    job = Job(metrics.split(","), way, Networks(place, files), lambda stage, items: bar.track(items, description=stage))
    if results:
        cases = cases_in(results, None if unpaired else references, sources, garments, masks, category, frame_folders)
        real = list(read_folder(references, frame_folders).values()) if references and unpaired else []
        about |= {"results": results, "references": references, "paired": bool(references) and not unpaired}
        with bar:
            reports = {"results": job.score(cases, real)}
    else:
        assert model and data
        choice = ModelChoice(model, device, overrides := parse_overrides(settings or []))
        dress = _dresser(choice)
        about |= {"model": model, "settings": overrides, "data": data}
        with bar:
            reports = job.test_split(dress, data, output, {"model": model, "fingerprint": choice.fingerprint()}, limit)
    write_reports(output, reports, about)
    print("\n\n".join(f"{name.capitalize()}. {report.table()}" for name, report in reports.items()))
    console.print(f"Wrote {output / REPORT}, and a contact sheet beside it.")


def main() -> None:
    run(evaluate)


if __name__ == "__main__":
    main()
