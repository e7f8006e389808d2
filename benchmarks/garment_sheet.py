"""Cuts out every photo under a folder, and draws the results with their kinds and landmarks, to be judged by eye.

    python benchmarks/garment_sheet.py ../shared/data/garments sheet.png

Where photos lie in folders named upper, lower or dress, it counts how many get that category.
"""

from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Garment, Landmark
from wildvidfit.arrays import Pixels
from wildvidfit.devices import choose_device
from wildvidfit.media.sheet import sheet
from wildvidfit.media.stills import read_image

SIDE, BORDER, BACKDROP = 320, 16, (120, 190, 150)
COLOURS = cv2.applyColorMap(np.linspace([0], [255], len(Landmark), dtype=np.uint8), cv2.COLORMAP_TURBO)[:, 0].tolist()


def drawn(garment: Garment, name: str) -> Pixels:
    scale = (SIDE - 2 * BORDER) / max(garment.alpha.shape)
    shown = (BACKDROP + garment.alpha[..., None] * (garment.image - np.array(BACKDROP))).astype(np.uint8)
    small = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    tile = np.full((SIDE, SIDE, 3), BACKDROP, np.uint8)
    tile[BORDER:, BORDER:][: small.shape[0], : small.shape[1]] = small
    for row, side in np.argwhere(np.isfinite(garment.landmarks[..., 0])):
        centre = (garment.landmarks[row, side] * scale + BORDER).round().astype(int).tolist()
        cv2.circle(cv2.circle(tile, centre, 4, 0, -1), centre, 3, COLOURS[row], -1)
    return cv2.putText(tile, f"{garment.kind}: {name}", (2, SIDE - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 0)


def main(folder: Path, output: Path) -> None:
    cutter = GarmentCutter(choose_device())
    garments = {path: cutter.cut(read_image(path)) for path in sorted(folder.rglob("*.*"))}
    Image.fromarray(sheet([drawn(garment, path.stem) for path, garment in garments.items()], 5)).save(output)
    right = sum(garment.kind.category == path.parent.name for path, garment in garments.items())
    print(f"{right} of {len(garments)} have their folder's category")


if __name__ == "__main__":
    typer.run(main)
