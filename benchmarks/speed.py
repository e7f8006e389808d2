"""Every speed ratio, from one run: python benchmarks/speed.py CLIP GARMENT [--only PART,...]

drape: the whole command against plain fp32 DINOv2-small on as many frames.
sizes: the command and the API on small and large inputs, made from the clip.
length: the clip against itself TIMES over.
tools: prepare, train and eval, on a few frames and on more.
flops, diffusion: the presets' counted arithmetic, and their time against a frame-by-frame loop.
Peak memory is read as Linux reports it.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import av
import typer
from PIL import Image

PARTS = "drape,sizes,length,tools,flops,diffusion"
SIZE_FRAMES = 90


def repeat(clip: Path, times: int, output: Path) -> int:
    """Copy the picture's packets end to end. Returns the frames in one round."""
    with av.open(clip) as source, av.open(output, "w") as target:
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


def resized(clip: Path, height: int, frames: int, output: Path) -> Path:
    with av.open(clip) as source, av.open(output, "w") as target:
        own = source.streams.video[0]
        stream = target.add_stream("h264", 30, {"preset": "ultrafast"})
        stream.cctx.width, stream.cctx.height = round(own.cctx.width * height / own.cctx.height / 2) * 2, height
        for index, frame in enumerate(islice(source.decode(own), frames)):
            frame.pts, frame.time_base = index, 1 / stream.cctx.framerate
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return output


def run(tool: str, *arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen([f"wildvidfit-{tool}", *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def dress(clip: Path, garment: Path, output: Path, *options: str) -> tuple[float, float]:
    return run("try", "--video", clip, "--cloth", garment, "--output", output, *options)


def compare(costs: dict[str, tuple[float, float]]) -> None:
    """Each row against the first."""
    base, _ = next(iter(costs.values()))
    for name, (seconds, peak) in costs.items():
        print(f"{name:40}{seconds:7.1f} s  {seconds / base:5.2f}" + f"{peak:7.0f} MB" * bool(peak), flush=True)


def backbone_seconds() -> float:
    code = """import time, torch, transformers
model, times = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small"), []
with torch.inference_mode():
    for _ in range(30):
        started = time.perf_counter()
        model(torch.rand(1, 3, 336, 224))
        times.append(time.perf_counter() - started)
print(sorted(times)[15])"""
    return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)


def drape(clip: Path, garment: Path, work: Path) -> None:
    frames = repeat(clip, 1, work / "count.mp4")
    plain = frames * backbone_seconds(), 0
    compare({f"plain DINOv2-small, {frames} frames": plain, "the command": dress(clip, garment, work / "out.mp4")})


@cache
def loaded_tool() -> Any:
    from wildvidfit import WildVidFit

    return WildVidFit.from_pretrained()


def api_seconds(video: Path, garment: Path, output: Path) -> float:
    tool, started = loaded_tool(), time.perf_counter()
    tool.generate(video, garment, output)
    return time.perf_counter() - started


def sizes(clip: Path, garment: Path, work: Path) -> None:
    clips = {height: resized(clip, height, SIZE_FRAMES, work / f"{height}.mp4") for height in (720, 360, 2160)}
    with av.open(clip) as source:
        next(source.decode(video=0)).to_image().save(photo := work / "photo.jpg")
    with Image.open(garment) as picture:
        zoom = (24e6 / picture.width / picture.height) ** 0.5
        picture.convert("RGB").resize([round(side * zoom) for side in picture.size]).save(huge := work / "huge.jpg")
    video, still = work / "out.mp4", work / "out.png"
    costs = {f"{SIZE_FRAMES} frames at {height}p": dress(path, garment, video) for height, path in clips.items()}
    costs["1 frame"] = dress(resized(clip, 720, 1, work / "one.mp4"), garment, video)
    costs["a photo"] = dress(photo, garment, still)
    costs["a photo, 24-megapixel garment"] = dress(photo, huge, still)
    costs["--preview of the whole clip"] = dress(clip, garment, still, "--preview")
    costs["--preview at 2160p"] = dress(clips[2160], garment, still, "--preview")
    with ProcessPoolExecutor(1) as apart:  # or later commands would inherit the model's memory
        apart.submit(api_seconds, photo, huge, still).result()
        for name, *job in (("a photo", photo, garment, still), (f"{SIZE_FRAMES} frames", clips[720], garment, video)):
            costs[f"API, loaded: {name}"] = apart.submit(api_seconds, *job).result(), 0
    compare(costs)


def length(clip: Path, garment: Path, work: Path, times: int) -> None:
    frames = repeat(clip, times, long_clip := work / "long.mp4")
    videos = {f"{frames} frames": clip, f"{frames * times} frames": long_clip}
    compare({name: dress(video, garment, work / "out.mp4") for name, video in videos.items()})


def tools(clip: Path, garment: Path, work: Path) -> None:
    rows: dict[str, dict[str, tuple[float, float]]] = {"prepare": {}, "train": {}, "eval": {}}
    for count in (4, 32):
        (photos := work / f"photos{count}").mkdir()
        with av.open(clip) as source:
            for index, frame in enumerate(islice(source.decode(video=0), 0, 2 * count, 2)):
                frame.to_image().save(photos / f"{index}.jpg")
        prepared, trained, scores = (work / f"{name}{count}" for name in rows)
        rows["prepare"][f"prepare, {count} photos"] = run("prepare", "--input", photos, "--output", prepared)
        training = "--config", "small", "--data", prepared, "--output", trained, f"steps={count}"
        rows["train"][f"train small, {count} steps"] = run("train", *training)
        scoring = "--results", photos, "--references", photos, "--garments", garment, "--output", scores
        rows["eval"][f"eval, {count} photos"] = run("eval", *scoring)
    for costs in rows.values():
        compare(costs)


def main(clip: Path, garment: Path, only: str = PARTS, times: int = 10) -> None:
    def script(name: str, *arguments: str) -> None:
        subprocess.run([sys.executable, Path(__file__).with_name(name), *arguments], check=True)

    with tempfile.TemporaryDirectory() as scratch:
        inputs = clip, garment, Path(scratch)
        parts = {
            "drape": lambda: drape(*inputs),
            "sizes": lambda: sizes(*inputs),
            "length": lambda: length(*inputs, times),
            "tools": lambda: tools(*inputs),
            "flops": lambda: script("diffusion_flops.py"),
            "diffusion": lambda: script("diffusion_speed.py"),
        }
        for name in only.split(","):
            print(f"# {name}", flush=True)
            parts[name]()


if __name__ == "__main__":
    typer.run(main)
