"""Models against the true answer: python benchmarks/keytailor_small.py HELD_OUT SHEET.png MODEL [MODEL ...]

HELD_OUT is that folder of keytailor_clips.py. Each clip is dressed in its twin's top, and compared with the twin.
Errors are mean absolute differences in 8-bit levels: on the garment (where the twins differ), and on the rest of what
the first model repaints. Later models are also given as their excess over the first, with its standard error.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import sem

from wildvidfit import WildVidFit
from wildvidfit.arrays import Pixels
from wildvidfit.media.sheet import sheet
from wildvidfit.media.source import open_source
from wildvidfit.media.stills import read_image

DIFFERENT = 12  # levels
SHOWN = (2, 11)  # frames on the sheet


def frames(path: Path) -> Pixels:
    return np.array([frame.image for frame in open_source(path).frames()])


def gap(first: Pixels, second: Pixels) -> np.ndarray:
    return np.abs(first.astype(np.float32) - second).mean(-1)


def main(folder: Path, sheet_file: Path, models: list[str]) -> None:
    tools, errors, tiles = [WildVidFit.from_pretrained(model) for model in models], [], []
    for clip in sorted(folder.glob("*.mp4")):
        twin = clip.with_stem(clip.stem[:-1] + {"a": "b", "b": "a"}[clip.stem[-1]])
        source, truth, photo = frames(clip), frames(twin), read_image(folder / "garments" / f"{twin.stem}.png").image
        with tools[0].open(source) as footage:
            results = [np.array(tool.generate(footage, photo, category="upper").frames) for tool in tools]
        garment = gap(source, truth) > DIFFERENT
        rest = (results[0] != source).any(-1) & ~garment
        errors.append(
            [
                [gap(r, truth)[garment].mean(), gap(r, truth)[rest].mean(), gap(r, source)[garment].mean()]
                for r in results
            ]
        )
        if clip.stem.endswith("a"):
            tiles += [video[frame] for frame in SHOWN for video in (source, truth, *results)]
    table = np.array(errors)
    print(f"{len(table)} clips. Garment error; error of the rest; clips nearer the new garment than the old")
    for model, own in zip(models, table.swapaxes(0, 1), strict=True):
        excess = own - table[:, 0]
        cells = [f"{own[:, at].mean():5.1f} ({excess[:, at].mean():+.1f} +- {sem(excess[:, at]):.1f})" for at in (0, 1)]
        print(f"{model:24}", *cells, (own[:, 0] < own[:, 2]).sum(), sep="   ")
    Image.fromarray(sheet(tiles, len(SHOWN) * (2 + len(models)))).save(sheet_file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
