"""Kill a long try-on at three random moments, resume it, and compare the result with an unbroken run's.

Usage: python benchmarks/long_job.py CLIP GARMENT [SEED]      CLIP should have three spans: 1,501 to 2,100 frames
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from catalogue_speed import COMMAND


def kept(output: Path) -> int:
    return len(list(output.parent.glob(f"{output.name}.unfinished/*.frames")))


def run(clip: str, garment: str, output: Path, spans: int = 0, delay: float = float("inf")) -> float:
    """Seconds of CPU until it ends or is killed without warning, `delay` after it has kept that many `spans`."""
    arguments = [*COMMAND, "--video", clip, "--cloth", garment, "--output", output]
    process, used, peak = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True), 0.0, 0
    limit = float("inf")
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            used, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
            limit = min(limit, used + delay) if kept(output) >= spans else limit
            if used > limit:
                process.kill()
        time.sleep(0.1)
    said = [line for line in process.stderr if line.startswith(("Resumed", "Dressed", "Error"))]
    print(
        f"{used:6.1f} s of CPU, {peak >> 20} MB:",
        " ".join(map(str.strip, said)) or f"killed, {kept(output)} spans kept",
    )
    return used


def main(clip: str, garment: str, seed: str = "0") -> None:
    moments = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, resumed = Path(scratch, "unbroken.mp4"), Path(scratch, "resumed.mp4")
        whole = run(clip, garment, unbroken)
        for spans in (1, 1, 2):  # so that each kill finds finished work to keep
            run(clip, garment, resumed, spans, moments.uniform(0, 0.2) * whole)
        if not resumed.exists():
            run(clip, garment, resumed)
        print("The files are the same, byte for byte:", resumed.read_bytes() == unbroken.read_bytes())
        print("Left in the folder:", *sorted(path.name for path in Path(scratch).iterdir()))


if __name__ == "__main__":
    main(*sys.argv[1:])
