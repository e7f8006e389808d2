"""Does one step guided by DINOv2 lower its loss on real frames?   python benchmarks/guidance_step.py CLIP

Four frames are noised, and the true noise stands in for a UNet's prediction.
"""

import sys
from itertools import islice
from math import inf

import av
import numpy as np
import torch
from PIL import ImageOps
from transformers import Dinov2Model

from wildvidfit.models.tryon.conditions import image_tensor
from wildvidfit.models.tryon.model import stable_diffusion_scheduler
from wildvidfit.models.tryon.pretrained import load_autoencoder, load_weights
from wildvidfit_guidance import Guidance, SimilarityLoss
from wildvidfit_guidance.guidance import blend_latents

SIDE, STEPS, WEIGHT = 96, 30, 1000.0


@torch.no_grad()
def main(clip: str) -> None:
    with av.open(clip) as video:
        frames = [np.array(ImageOps.fit(f.to_image(), (SIDE, SIDE))) for f in islice(video.decode(video=0), 20, 28, 2)]
    autoencoder = load_autoencoder("stabilityai/sd-vae-ft-mse")
    loss = SimilarityLoss(load_weights(Dinov2Model, "facebook/dinov2-small"))
    clean, random = autoencoder.encode(image_tensor(frames)), torch.Generator().manual_seed(0)
    noise = torch.randn(clean.shape[1:], generator=random).expand_as(clean)
    area, scheduler = torch.ones(clean.shape[2:], dtype=torch.bool), stable_diffusion_scheduler()
    scheduler.set_timesteps(STEPS)
    print("timestep, then the loss after the step against no guidance: with the limit, without it")
    for timestep in (892, 496, 133):
        now, then = (float(scheduler.alphas_cumprod[t]) for t in (timestep, timestep - 1000 // STEPS))
        reach = (then / now * (1 - now)) ** 0.5 - (1 - then) ** 0.5
        latents, noises = scheduler.add_noise(clean, noise, torch.tensor(timestep)), [noise]
        for limit in (Guidance.max_drop, inf):
            guidance = Guidance(autoencoder.decode, [(WEIGHT, loss)], max_drop=limit)
            noises.append(guidance.steer(lambda _: noise, latents, now, reach, area, random))
        stepped = (scheduler.step(used, timestep, latents).prev_sample for used in noises)
        clips = (autoencoder.decode(blend_latents(after, noise, then, area)) / 2 + 0.5 for after in stepped)
        plain, *guided = (float(loss(pictures, random)) for pictures in clips)
        print(timestep, *(f"{value / plain:.2f}" for value in guided))


if __name__ == "__main__":
    main(sys.argv[1])
