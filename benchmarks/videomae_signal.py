"""Whether a VideoMAE tells steady clips from unsteady ones: python benchmarks/videomae_signal.py PHOTOS [MODEL]"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import VideoMAEForPreTraining

from wildvidfit.hub import shipped
from wildvidfit.media.stills import read_image
from wildvidfit.models.tryon.pretrained import load_weights
from wildvidfit.training.tasks.videomae import blotches, moving
from wildvidfit_guidance import ReconstructionLoss

SIDE, FRAMES, SPEED = 36, 8, 0.005
SHAKE, BLOTCH = 1.5, 12  # pixels; 8-bit levels


def clips(photo: Path, random: np.random.Generator) -> dict[str, np.ndarray]:
    steady = moving(read_image(photo).image, SIDE, FRAMES, SPEED, random).astype(np.float32)
    shifts = (np.c_[np.eye(2), random.normal(0, SHAKE, 2)] for _ in steady)
    stains = blotches(SIDE, FRAMES, BLOTCH, random)
    shaken = [cv2.warpAffine(steady[0], at, (SIDE, SIDE), None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT) for at in shifts]
    return {
        "steady": steady,
        "fixed blotches": steady + stains[0],
        "flickering blotches": steady + stains,
        "shaken": np.stack(shaken),
    }


@torch.no_grad()
def main(photos: str, model: str = "") -> None:
    loss, rows = ReconstructionLoss(load_weights(VideoMAEForPreTraining, model or shipped("mini-videomae")).float()), []
    for seed, photo in enumerate(sorted(Path(photos).glob("*.jpg"))):
        kinds = clips(photo, np.random.default_rng(seed))
        tensors = (torch.from_numpy(clip).float().permute(0, 3, 1, 2) / 255 for clip in kinds.values())
        rows.append([255 * float(loss(clip, torch.Generator().manual_seed(seed))) for clip in tensors])
    errors = np.array(rows)
    for name, column in zip(kinds, errors.T, strict=True):
        print(f"{name:22}{column.mean():6.1f} levels; above the steady clip's in {np.mean(column > errors[:, 0]):.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
