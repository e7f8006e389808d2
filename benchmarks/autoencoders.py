"""How faithful the tiny autoencoder is, and what a model's skip connections (EMASC) gain.

Usage: python benchmarks/autoencoders.py tiny PHOTOS [--model FOLDER] [--sheet OUT.png]
       python benchmarks/autoencoders.py skips SET --model RUN [--sheet OUT.png]     (on the set's test split)
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from wildvidfit.data.pairs.entries import TEST
from wildvidfit.data.pairs.examples import NO_AUGMENTATION, example
from wildvidfit.data.pairs.prepared import PreparedSet
from wildvidfit.hub import shipped
from wildvidfit.media.sheet import sheet
from wildvidfit.media.stills import read_image
from wildvidfit.models.tryon.checkpoint import Checkpoint, Manifest
from wildvidfit.models.tryon.conditions import image_tensor, mask_tensor, to_pixels
from wildvidfit.models.tryon.pretrained import load_autoencoder
from wildvidfit.training.tasks.emasc import restored

SIZE, PHOTOS = (192, 256), 8


def psnr(errors: Tensor) -> float:
    return float(10 * torch.log10(4 / errors.square().mean()))


def tiny(folder: Path, model: str | None) -> list[Tensor]:
    photos = [Image.fromarray(read_image(path).image) for path in sorted(folder.glob("*.jpg"))[:PHOTOS]]
    images = image_tensor([np.array(ImageOps.fit(photo, SIZE, Image.Resampling.LANCZOS)) for photo in photos])
    coders = {
        "teacher": load_autoencoder(Manifest.autoencoder),
        "tiny": load_autoencoder(model or shipped("tiny-autoencoder")),
    }
    latents = {name: torch.cat([coder.encode(one) for one in images.split(1)]) for name, coder in coders.items()}
    rows, seconds = [images], {}
    for encoder, decoder in (("teacher", "teacher"), ("teacher", "tiny"), ("tiny", "tiny"), ("tiny", "teacher")):
        start = time.process_time()
        rows.append(torch.cat([coders[decoder].decode(one) for one in latents[encoder].split(1)]).clamp(-1, 1))
        seconds[decoder] = time.process_time() - start
        print(f"{encoder} encoder, {decoder} decoder: {psnr(rows[-1] - images):.1f} dB")
    print(f"latents: correlation {torch.corrcoef(torch.stack([z.flatten() for z in latents.values()]))[0, 1]:.3f}")
    print(f"decoding: {seconds['teacher'] / seconds['tiny']:.0f} times as fast as the teacher")
    return rows


def skips(folder: Path, model: str) -> list[Tensor]:
    autoencoder, random = Checkpoint.open(model).load().autoencoder, np.random.default_rng(0)
    shown = [
        example(sample, SIZE, SIZE, NO_AUGMENTATION, random) for sample in PreparedSet(folder).split(TEST)[:PHOTOS]
    ]
    images, masks = image_tensor([each.image for each in shown]), mask_tensor([each.mask for each in shown])
    results = {"plain": autoencoder.decode(autoencoder.encode(images)), "EMASC": restored(autoencoder, images, masks)}
    for name, result in results.items():
        outside, inside = ((result.clamp(-1, 1) - images).masked_select(masks == side) for side in (0, 1))
        error = 127.5 * outside.abs().mean()
        print(f"{name}: outside the mask {error:.2f} levels, {psnr(outside):.1f} dB; inside {psnr(inside):.1f} dB")
    return [images, *results.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["tiny", "skips"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--sheet", type=Path)
    options = parser.parse_args()
    with torch.no_grad():
        rows = (tiny if options.what == "tiny" else skips)(options.folder, options.model)
    if options.sheet:
        Image.fromarray(sheet(list(to_pixels(torch.cat(rows))), len(rows[0]))).save(options.sheet)


if __name__ == "__main__":
    main()
