"""mini and drape against the truth: python benchmarks/paired_truth.py DATA [MODEL] [SHEET.png]

The pairs are DATA/street/val and mannequins that no training saw. Both engines get the true labels and pose, and a
picture whose try-on mask is scrubbed of the truth. A street photo's garment can only be cut from the photo itself,
so it is laid flat and mirrored, which takes its folds away from their true places.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import sem
from skimage.metrics import structural_similarity

from wildvidfit.analysis.body import where
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.masks import Room, try_on_mask
from wildvidfit.arrays import Mask, Pixels
from wildvidfit.data.pairs.fittings import Fitting, mannequin_fittings, scrubbed, street_fitting
from wildvidfit.data.pairs.worn import CLOTH
from wildvidfit.devices import choose_device
from wildvidfit.engines.base import Crop
from wildvidfit.engines.diffusion.layers import wearing
from wildvidfit.engines.registry import load_engine
from wildvidfit.media.sheet import sheet

PHOTOS, MANNEQUINS, STANCES, SHOWN = 100, 80, 2, 6
FIGURES = [f"{figure} in the {place}" for place in ("mask", "garment") for figure in ("error", "SSIM")]


def mirrored(garment: Garment) -> Garment:
    marks = garment.landmarks[:, ::-1] * (-1, 1) + (garment.image.shape[1] - 1, 0)
    image, alpha = garment.image[:, ::-1].copy(), garment.alpha[:, ::-1].copy()
    return replace(garment, image=image, alpha=alpha, landmarks=marks.astype(np.float32))


def street(data: Path, cutter: GarmentCutter) -> Iterator[Fitting]:
    for number, photo in enumerate(sorted((data / "street/val").glob("*.jpg"))[:PHOTOS]):
        if fitting := street_fitting(photo, cutter, lower=number % 5 == 4):
            yield replace(fitting, garment=mirrored(fitting.garment))


def mannequin(data: Path, cutter: GarmentCutter) -> Iterator[Fitting]:
    backgrounds = sorted((data / "poses/backgrounds").glob("*.jpg"))
    for number in range(MANNEQUINS):
        yield from mannequin_fittings(backgrounds, cutter, STANCES, np.random.default_rng([903, number]))


def scores(image: Pixels, fitting: Fitting, mask: Mask) -> list[float]:
    """The mean error in 8-bit levels and the SSIM, in the order of `FIGURES`."""
    truth = fitting.truth.image
    maps = abs(image.astype(int) - truth), structural_similarity(image, truth, channel_axis=2, full=True)[1]
    cloth = mask & where(fitting.truth.parts, *CLOTH[fitting.garment.kind.category])
    return [float(each[place].mean()) for place in (mask, cloth) for each in maps]


def main(data: str, model: str = "mini", sheet_file: str | None = None) -> None:
    device, tiles = choose_device(), []
    cutter, engines = GarmentCutter(device), [load_engine(name, device, {}) for name in ("drape", model)]
    for pairs in (street, mannequin):
        rows = []
        for number, fitting in enumerate(pairs(Path(data), cutter)):
            mask = try_on_mask(fitting.before.parts, fitting.pose, Room.for_garment(fitting.garment))
            given = scrubbed(fitting, mask)
            crop = Crop(given.image, given.parts, fitting.pose, 0, np.eye(2, 3))
            results = [wearing(crop, next(engine.render([crop], [fitting.garment]))).image for engine in engines]
            rows.append([scores(image, fitting, mask) for image in results])
            if number % 5 == 0 and number < 5 * SHOWN:
                tiles += [*results, fitting.truth.image]
        print(f"{pairs.__name__}, {len(rows)} pairs: drape, {model}, their difference and its standard error")
        for name, (first, second) in zip(FIGURES, np.transpose(rows), strict=True):
            gap = second - first
            print(f"  {name:22}{first.mean():8.3f}{second.mean():8.3f}{gap.mean():+8.3f}{sem(gap):7.3f}", flush=True)
    if sheet_file:
        Image.fromarray(sheet(tiles, 9)).save(sheet_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
