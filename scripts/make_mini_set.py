"""The prepared set that `mini` learns from, with drape's drafts: python scripts/make_mini_set.py DATA OUTPUT

DATA holds street/train, street/pose.npz and poses/backgrounds. checkpoints/mini/README.md describes them.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rich.progress import track

from wildvidfit.analysis.body import CLOTHES, SKIN, where
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.masks import Room
from wildvidfit.arrays import Pixels
from wildvidfit.data.pairs.entries import TEST, TRAIN
from wildvidfit.data.pairs.fittings import Fitting, Look, mannequin_fittings, redyed, street_fitting, undyed
from wildvidfit.data.pairs.prepared import INDEX, MANIFEST, VERSION, describe
from wildvidfit.devices import choose_device
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.diffusion.layers import wearing
from wildvidfit.engines.diffusion.relight import relit
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.engines.drape.fields import blurred, ramp
from wildvidfit.engines.drape.shading import FLARE

MANNEQUINS, STANCES = 360, 2
LOWER_EVERY, TEST_EVERY = 4, 40  # photos or mannequins


def fittings(data: Path) -> Iterator[tuple[int, Fitting]]:
    """Each with the number of its photo or mannequin."""
    cutter, random = GarmentCutter(choose_device()), np.random.default_rng(0)
    backgrounds = sorted((data / "poses/backgrounds").glob("*.jpg"))
    for number in track(range(MANNEQUINS), "Mannequins"):
        yield from ((number, fitting) for fitting in mannequin_fittings(backgrounds, cutter, STANCES, random))
    for number, photo in enumerate(track(sorted((data / "street/train").glob("*.jpg")), "Photos")):
        for lower in (False, True)[: 1 + (number % LOWER_EVERY == 0)]:
            if fitting := street_fitting(photo, cutter, lower):
                yield number, fitting
                # Covered limbs make drape draw skin, which the model then learns to shade.
                before = undyed(fitting.truth, fitting.garment.kind.category, covered=True)
                yield number, redyed(replace(fitting, before=before), random)


def in_true_light(draft: Crop, truth: Look) -> Pixels:
    """What the model should make of a draft.

    Given the truth itself to aim at, it hedges over where hems and prints lie, and blurs them. So it aims at the
    draft, lightened and darkened as the truth is wherever the two show the same stuff.
    """
    ratio = np.log((truth.image + np.float32(FLARE)) / (draft.image + np.float32(FLARE)))
    alike = ramp(np.ptp(ratio, axis=2), 0.45, 0.25) * ramp(abs(ratio.mean(2)), 0.9, 0.6)
    alike = blurred(alike * where(truth.parts, *CLOTHES, *SKIN), 0.7)
    return relit(Patch(draft.image, np.ones_like(alike)), draft, draft, Patch(truth.image, alike)).image


def saved(fitting: Fitting, output: Path, name: str) -> dict[str, Any]:
    before, garment = fitting.before, fitting.garment
    crop = Crop(before.image, before.parts, fitting.pose, 0, np.eye(2, 3))
    draft = wearing(crop, next(Drape().render([crop], [garment])))
    pictures = {
        "person.jpg": fitting.truth.image,
        "draft.jpg": draft.image,
        "goal.jpg": in_true_light(draft, fitting.truth),
        "parts.png": fitting.truth.parts,
        "garment.jpg": garment.image,
        "garment_mask.png": np.rint(255 * garment.alpha).astype(np.uint8),
    }
    (output / "items" / name).mkdir(parents=True, exist_ok=True)
    for file, pixels in pictures.items():
        Image.fromarray(pixels).save(output / "items" / name / file, quality=95, subsampling=0, compress_level=1)
    files = {Path(file).stem: f"items/{name}/{file}" for file in pictures}
    return files | describe(fitting.pose, Room.for_garment(garment), fitting.is_worn)


def main(data: Path, output: Path) -> None:
    records = [
        saved(fitting, output, str(index)) | {"split": TRAIN if number % TEST_EVERY else TEST}
        for index, (number, fitting) in enumerate(fittings(data))
    ]
    (output / MANIFEST).write_text(json.dumps({"version": VERSION}), encoding="utf-8")
    (output / INDEX).write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
