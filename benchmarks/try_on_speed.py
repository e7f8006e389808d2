"""Speed and memory of the whole command: python benchmarks/try_on_speed.py CLIP GARMENT [TIMES]

It runs the clip, then the clip repeated TIMES over (10 by default), and for scale times plain fp32
DINOv2-small on one 336x224 picture for each frame. Peak memory is read as Linux reports it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av


def repeat(clip: str, times: int, output: Path) -> int:
    """Copy the picture's packets end to end. Returns the frames in one round."""
    with av.open(clip) as source, av.open(str(output), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        start = 0
        for _ in range(times):
            with av.open(clip) as again:
                packets = [packet for packet in again.demux(video=0) if packet.size]
                length = sum(packet.duration for packet in packets)
                for packet in packets:
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    target.mux(packet)
            start += length
    return len(packets)


def run(clip: str | Path, garment: str, output: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen(["wildvidfit-try", "--video", clip, "--cloth", garment, "--output", output])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The command failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def backbone_seconds() -> float:
    import torch
    from transformers import Dinov2Model

    model, picture, times = Dinov2Model.from_pretrained("facebook/dinov2-small"), torch.rand(1, 3, 336, 224), []
    with torch.inference_mode():
        for _ in range(20):
            started = time.perf_counter()
            model(picture)
            times.append(time.perf_counter() - started)
    return sorted(times)[10]


def main(clip: str, garment: str, times: str = "10") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        frames = repeat(clip, int(times), long_clip := Path(scratch, "long.mp4"))
        (seconds, peak), (long_seconds, long_peak) = (
            run(video, garment, Path(scratch, "out.mp4")) for video in (clip, long_clip)
        )
    print(f"{frames} frames: {frames / seconds:.1f} frames a second, {peak:.0f} MB")
    print(f"{times} times as long: {long_seconds / seconds:.2f} times the time, {long_peak / peak:.2f} the memory")
    print(f"{seconds / frames / backbone_seconds():.2f} times the time of plain DINOv2-small on every frame")


if __name__ == "__main__":
    main(*sys.argv[1:])
