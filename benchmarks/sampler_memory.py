"""The sampler's peak memory at 3000 frames against 300.   python benchmarks/sampler_memory.py

The paper's steps, windows and latent size, with a stand-in for the UNet, whose memory would hide any growth.
"""

from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import psutil
import torch

from wildvidfit.models.tryon.model import stable_diffusion_scheduler
from wildvidfit_guidance import Frame, Sampler, SamplerSettings


def peak_megabytes(length: int) -> float:
    """The most that the process grew while sampling."""
    process, context, area = psutil.Process(), torch.zeros(1), torch.ones(64, 48, dtype=torch.bool)
    sizes = [process.memory_info().rss]

    def denoiser(latents: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
        sizes.append(process.memory_info().rss)
        return latents

    unet = SimpleNamespace(config=SimpleNamespace(out_channels=4), modules=list)
    frames = (Frame(torch.ones(8, 64, 48), context, area) for _ in range(length))
    for _ in Sampler(unet, denoiser, stable_diffusion_scheduler(), SamplerSettings()).sample(frames):
        pass
    return (max(sizes) - sizes[0]) / 1e6


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        short, long = pool.map(peak_megabytes, (300, 3000))
    print(f"300 frames: {short:.0f} MB; 3000 frames: {long:.0f} MB; ratio {long / short:.2f}")
