"""Each preset against a plain frame-by-frame diffusers loop, in one run: python benchmarks/diffusion_speed.py --help

The networks are full-size and random. A preset is timed through `generate`, with its analysis; the loop is handed its
crops and masks. The defaults suit a GPU. On a CPU try: --frames 16 --loop-frames 1 width=96 height=128
"""

import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import torch
import typer
from full_size import full_size_engine
from recorded import frames_of, record

from wildvidfit import WildVidFit, demo
from wildvidfit.analysis.garment.types import Garment
from wildvidfit.devices import choose_device
from wildvidfit.engines.diffusion.dresser import Masked, masked
from wildvidfit.engines.diffusion.engine import DiffusionEngine
from wildvidfit.models.tryon.conditions import image_tensor, mask_tensor, pose_map, to_pixels
from wildvidfit.settings import parse_overrides

LOOP = "frame by frame"


@torch.no_grad()
def plain_loop(engine: DiffusionEngine, items: Sequence[Masked], garment: Garment, steps: int) -> None:
    model, settings, dtype = engine.model, engine.settings, engine.model.network.unet.dtype
    context = model.garment([garment.image], engine.size).to(dtype)
    contexts = torch.cat([torch.zeros_like(context), context])
    for item in items:
        pictures = image_tensor([item.crop.image]), mask_tensor([item.mask])
        person = model.person(*pictures, image_tensor([pose_map(item.crop.pose, engine.size)])).to(dtype)
        latents = torch.randn_like(model.canvas(person[:, :4], context))
        model.scheduler.set_timesteps(steps)
        for timestep in model.scheduler.timesteps:
            null, given = model.network(torch.cat([latents] * 2), timestep, person, contexts).chunk(2)
            noise = null + settings.guidance_scale * (given - null)
            latents = model.scheduler.step(noise, timestep, latents, settings.eta).prev_sample
        to_pixels(model.autoencoder.decode(latents[:, :, : person.shape[2]]))


def measure(
    kind: str = "wildvidfit",
    device: str = "auto",
    frames: int = 48,
    loop_frames: int = 8,
    qualities: Sequence[str] = ("balanced", "fast"),
    clock: Callable[[], float] = time.perf_counter,
    **settings: Any,
) -> dict[str, tuple[float, float | None]]:
    """For the loop and each preset: seconds a frame, and peak gigabytes on a CUDA GPU."""
    place, clip = choose_device(device), frames_of(demo.CLIP, 0, frames)
    engine = full_size_engine(kind, place, **{"mae.weight": 0, "similarity.weight": 0, **settings})
    crops, garment = record(clip[:loop_frames], demo.GARMENT, engine.size)
    items, tool = list(masked(crops, garment)), WildVidFit(engine, place)

    def timed(work: Callable[[], object], count: int) -> tuple[float, float | None]:
        """Each piece of work ends by copying pixels to the CPU, so the GPU has finished."""
        if place.type == "cuda":
            work()  # chooses kernels, and compiles if that is on
            torch.cuda.reset_peak_memory_stats(place)
        started = clock()
        work()
        return (clock() - started) / count, torch.cuda.max_memory_allocated(
            place
        ) / 1e9 if place.type == "cuda" else None

    plain_loop(engine, items[:1], garment, steps=1)
    found = {LOOP: timed(lambda: plain_loop(engine, items, garment, engine.settings.steps), len(items))}
    for name in qualities:
        engine.configured({"quality": name})  # loads any guidance models
        found[name] = timed(lambda name=name: tool.generate(clip, demo.GARMENT, quality=name), len(clip))
    return found


def main(
    settings: Annotated[list[str] | None, typer.Argument(help="Engine settings, such as compile=true.")] = None,
    kind: Annotated[str, typer.Option(help="wildvidfit or catvton.")] = "wildvidfit",
    device: str = "auto",
    frames: int = 48,
    loop_frames: Annotated[int, typer.Option(help="The loop takes the same time for each.")] = 8,
    qualities: str = "balanced,fast",
    cpu_time: Annotated[bool, typer.Option(help="Time the process, not the clock: for one busy CPU.")] = False,
) -> None:
    clock, overrides = time.process_time if cpu_time else time.perf_counter, parse_overrides(settings or [])
    found = measure(kind, device, frames, loop_frames, qualities.split(","), clock, **overrides)
    for name, (seconds, peak) in found.items():
        memory = "" if peak is None else f", {peak:.1f} GB"
        print(f"{name:16}{seconds:8.3f} s a frame, {found[LOOP][0] / seconds:5.1f} times the loop's speed{memory}")


if __name__ == "__main__":
    typer.run(main)
