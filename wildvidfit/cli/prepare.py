"""`wildvidfit-prepare`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from wildvidfit.analysis.garment.types import Category
from wildvidfit.cli.console import console, progress_bar, run
from wildvidfit.data.pairs.entries import Options, Skip

LISTED = 30  # files; the table of skipped files has them all


def _report(skips: list[Skip], table: Path) -> None:
    lines = [f"Skipped {skip.file}: {skip.cause}" for skip in skips if skip.frame is None]
    frames = Counter((skip.file, skip.cause.partition(" as ")[0]) for skip in skips if skip.frame is not None)
    lines += [f"Skipped {count} frame{'s' * (count > 1)} of {file}: {cause}" for (file, cause), count in frames.items()]
    for line in lines[:LISTED]:
        console.print(line)
    if lines:
        console.print(f"Every skipped file and frame is listed in {table}")


def prepare_command(
    source: Annotated[Path, typer.Option("--input", metavar="DIR", help="Photos and clips, or a published set.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The set's folder: new, empty, or the set to resume.")],
    pairs: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Columns person and garment. Default: pairs.csv in the input.")
    ] = None,
    category: Annotated[
        Category | None, typer.Option(case_sensitive=False, help="Of every garment. Default: judged from each.")
    ] = None,
    clips: Annotated[
        bool, typer.Option("--clips", help="Keep each clip whole, as a video pair for the keytailor recipes.")
    ] = False,
    every: Annotated[float, typer.Option(help="Seconds between the frames taken from a clip.")] = Options.every,
    max_frames: Annotated[
        int | None, typer.Option(help="The most frames taken from one clip. Default: 60, or 324 with --clips.")
    ] = None,
    height: Annotated[int, typer.Option(help="The greatest height of a stored picture.")] = Options.height,
    test_share: Annotated[float, typer.Option(help="The share of files held out for testing.")] = Options.test_share,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
) -> None:
    """Make a training set for wildvidfit-train. Run it again to resume, or to take in new files.

    Garment photos go in a folder named garments: garments/shirt.jpg is worn in shirt_1.jpg and shirt_walk.mp4.
    Where a person has no garment photo, the garment is cut from them.
    """
    options = Options(height, every, Options.max_frames if max_frames is None else max_frames, test_share, category)
    from wildvidfit.data.clips.maker import ClipMaker, ClipOptions
    from wildvidfit.data.pairs.maker import Maker
    from wildvidfit.data.pairs.prepare import SHEET, SKIPPED, prepare
    from wildvidfit.devices import choose_device

    if clips:
        options = ClipOptions(height, every, max_frames or ClipOptions.max_frames, test_share, category)
    with progress_bar() as bar:
        made = prepare(
            source,
            output,
            options,
            choose_device(device),
            pairs,
            lambda items: bar.track(items, description="Preparing"),
            ClipMaker if clips else Maker,
        )
    _report(made.skips, output / SKIPPED)
    things = "clips" if clips else "samples"
    console.print(f"Made {made.train} training and {made.test} test {things} from {made.layout}, in {output}")
    if made.worn:
        console.print(f"In {made.worn} of them the garment has no photo, and was cut from the person.")
    console.print(f"Look at {output / SHEET} before you train.")


def main() -> None:
    run(prepare_command)


if __name__ == "__main__":
    main()
