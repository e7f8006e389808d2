"""Time a catalogue against one command for each of its jobs.

Usage: python benchmarks/catalogue_speed.py CLIPS_FOLDER GARMENTS_FOLDER
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-c", "from wildvidfit.cli.try_on import main; main()"]


def cost(video: Path, cloth: Path, output: Path) -> np.ndarray:
    """Seconds on the clock, and of CPU."""

    def now() -> np.ndarray:
        return np.array([time.perf_counter(), os.times().children_user + os.times().children_system])

    start = now()
    subprocess.run([*COMMAND, "--video", video, "--cloth", cloth, "--output", output], check=True, capture_output=True)
    return now() - start


def main(clips: Path, garments: Path) -> None:
    pairs = list(product(sorted(clips.iterdir()), sorted(garments.iterdir())))
    with tempfile.TemporaryDirectory() as scratch:
        together, again = (cost(clips, garments, Path(scratch, "all")) for _ in range(2))
        names = [f"{clip.stem}__{garment.stem}.mp4" for clip, garment in pairs]
        apart = sum(cost(*pair, Path(scratch, name)) for pair, name in zip(pairs, names, strict=True))
        same = sum(Path(scratch, name).read_bytes() == Path(scratch, "all", name).read_bytes() for name in names)
    for label, (clock, cpu) in {f"{len(pairs)} commands": apart, "catalogue": together, "run again": again}.items():
        print(f"{label:14}{clock:7.1f} s ({clock / apart[0]:.3f}), CPU {cpu:7.1f} s ({cpu / apart[1]:.3f})")
    print(f"{same} of {len(pairs)} results are the same file both ways")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
