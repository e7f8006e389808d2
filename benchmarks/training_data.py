"""Samples a second for `prepare` and for the loader, against what a step of the paper's recipe can use on an H100.

Usage: python benchmarks/training_data.py FOLDER     (raw photos and clips, or a published set)
Times are CPU time on one thread, so they hold on a busy machine.
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import torch
from diffusers import AutoencoderKL
from torch.utils.flop_counter import FlopCounterMode
from transformers import Dinov2Config, Dinov2Model

from wildvidfit.data.pairs.entries import Options
from wildvidfit.data.pairs.prepare import prepare
from wildvidfit.models.tryon.network import PERSON_CHANNELS, TryOnNetwork
from wildvidfit.training.batches import batches
from wildvidfit.training.recipes import load_recipe
from wildvidfit.training.tasks.tryon import TryOnTask

H100_PEAK = 989e12  # dense bf16, from NVIDIA's data sheet for the SXM card
USUAL_SHARE = 0.4  # of that peak; an assumption, and a generous one for a UNet


def paper_flop() -> float:
    """One sample's arithmetic, counted on the full-size networks with no weights."""
    with torch.device("meta"):
        network = TryOnNetwork({"cross_attention_dim": 768})
        network.freeze_encoder()
        blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
        vae = AutoencoderKL(block_out_channels=[128, 256, 512, 512], layers_per_block=2, **blocks)
        dino = Dinov2Model(Dinov2Config(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16))
        with FlopCounterMode(display=False) as counter:
            with torch.no_grad():
                vae.encoder(torch.empty(2, 3, 512, 384))  # the target and the agnostic image
                dino(torch.empty(2, 3, 224, 224))  # the garment and its edge map
            inputs = torch.empty(1, 4, 64, 48), torch.zeros(1), torch.empty(1, PERSON_CHANNELS, 64, 48)
            network(*inputs, torch.empty(1, 257, 2048)).sum().backward()
    return counter.get_total_flops()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    settings = load_recipe("paper", [])[1]
    workers, settings.workers = settings.workers, 0
    with tempfile.TemporaryDirectory() as scratch:
        start = time.process_time()
        made = prepare(folder, Path(scratch, "set"), Options(), torch.device("cpu"))
        count, seconds = made.train + made.test, time.process_time() - start
        print(f"prepare: {count / seconds:.2f} samples/s ({count} of {made.layout}, {len(made.skips)} skipped)")

        task = TryOnTask(settings, [Path(scratch, "set")], Path(scratch))
        task.open_sets()
        start = time.process_time()
        loaded = sum(len(batch["image"]) for batch in islice(batches(task), 10))
        rate = loaded / (time.process_time() - start)
    print(f"loader: {rate:.1f} samples/s a worker, {workers * rate:.0f} with the recipe's {workers}")
    flop = paper_flop()
    print(f"a step: {settings.batch_size * flop / 1e12:.1f} TFLOP, counted")
    for share in (1, USUAL_SHARE):
        need = share * H100_PEAK / flop
        print(
            f"an H100 at {share:.0%} of its peak takes {need:.0f} samples/s; loader / GPU = {workers * rate / need:.2f}"
        )


if __name__ == "__main__":
    main()
