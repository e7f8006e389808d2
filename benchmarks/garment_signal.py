"""Does a trained model use its garment? Masked SSIM with the right garment, and with wrong ones.

Usage: python benchmarks/garment_signal.py MODEL SET [--sheet OUT.png]     (SET is from wildvidfit-prepare)
Garment and target are dyed together, in colours that training did not see.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from wildvidfit.data.pairs.entries import SPLITS
from wildvidfit.data.pairs.examples import NO_AUGMENTATION, example
from wildvidfit.data.pairs.prepared import PreparedSet
from wildvidfit.engines.diffusion.settings import resolve_settings
from wildvidfit.media.sheet import sheet
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.conditions import fit_on_white
from wildvidfit.training.denoising import dress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("set", type=Path)
    parser.add_argument("--dyes", type=int, default=3)
    parser.add_argument("--sheet", type=Path)
    options = parser.parse_args()
    checkpoint = Checkpoint.open(options.model)
    model, settings = checkpoint.load(), resolve_settings(checkpoint.manifest.sampling)
    size, garment_size = (settings.width, settings.height), (checkpoint.manifest.garment_size,) * 2
    random, dye, columns = np.random.default_rng(2**40), replace(NO_AUGMENTATION, recolour=1), []
    for split in SPLITS:
        if not (samples := PreparedSet(options.set).split(split)[:16]):
            continue
        right, redyed = (
            [example(sample, size, garment_size, dye, random) for sample in samples * options.dyes] for _ in range(2)
        )
        garments = {"right": right, "another garment": right[1:] + right[:1], "the same, in another dye": redyed}
        rows, scores = [[fit_on_white(shown.garment, size) for shown in right], [shown.image for shown in right]], {}
        for name, givers in garments.items():
            given = [replace(shown, garment=giver.garment) for shown, giver in zip(right, givers, strict=True)]
            rows.append(dress(model, given, settings))
            pairs = list(zip(right, rows[-1], strict=True))
            maps = [
                structural_similarity(shown.image, got, channel_axis=2, full=True)[1][shown.mask]
                for shown, got in pairs
            ]
            scores[name] = np.array([values.mean() for values in maps])
            error = np.mean([abs(got - shown.image.astype(float))[shown.mask].mean() for shown, got in pairs])
            wins = "" if name == "right" else f"; right wins {(scores['right'] > scores[name]).sum()} of {len(right)}"
            print(f"{split}, {name}: masked SSIM {scores[name].mean():.3f}, error {error:.1f} levels{wins}")
        columns += list(zip(*rows, strict=True))[: len(samples)]
    if options.sheet:
        Image.fromarray(sheet([tile for row in zip(*columns, strict=True) for tile in row], len(columns))).save(
            options.sheet
        )


if __name__ == "__main__":
    main()
