"""DDIM over a stream of frames, with classifier-free guidance and the temporal modules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil

import numpy as np
import torch
from diffusers import DDIMScheduler, ModelMixin
from torch import Tensor

from wildvidfit_guidance.attention import cross_frame_attention
from wildvidfit_guidance.batches import frames_that_fit
from wildvidfit_guidance.guidance import Guidance
from wildvidfit_guidance.reuse import DeepFeatures
from wildvidfit_guidance.windows import co_denoise

# (latents, timestep, conditions, contexts) -> the UNet's output. With classifier-free guidance, latents and
# contexts hold the frames twice, null context first; conditions hold them once.
Denoiser = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
_START, _STEP, _LOSS = range(3)  # separate streams of random numbers


@dataclass
class SamplerSettings:
    steps: int = 30
    guidance_scale: float = 2.0  # 1 is no classifier-free guidance
    eta: float = 0.0
    seed: int = 0
    shared_noise: bool = True  # all frames get the same noise, at the start and with eta
    attention: str = "full"  # or "anchor", or "none"
    window: int = 16
    stride: int = 8  # equal to the window, there is no co-denoising
    strength: float = 1.0  # the steps are spread over this lowest share of the timesteps; below 1, frames need drafts
    cfg_share: float = 1.0  # the share of the steps, from the first, that have classifier-free guidance
    deep_every: int = 1  # the UNet's deep blocks run on one step in so many, and are reused between
    batch: int = 0  # frames through the UNet at once, where attention is not full; 0 is all that fit

    def __post_init__(self) -> None:
        for name, holds, rule in self.rules():
            if not holds:
                raise ValueError(f"'{name}' must be {rule}")

    def rules(self) -> list[tuple[str, bool, str]]:
        """For each setting that has limits: its name, whether it keeps them, and what they are."""
        return [
            ("steps", self.steps >= 1, "1 or more"),
            ("guidance_scale", 0 <= self.guidance_scale <= 100, "from 0 to 100"),
            ("eta", 0 <= self.eta <= 1, "from 0 to 1"),
            ("seed", self.seed >= 0, "0 or more"),
            ("attention", self.attention in ("full", "anchor", "none"), "full, anchor or none"),
            ("window", self.window >= 1, "1 or more"),
            ("stride", 1 <= self.stride <= self.window, f"from 1 to the window's length, {self.window}"),
            ("strength", 0 < self.strength <= 1, "above 0, and at most 1"),
            ("cfg_share", 0 <= self.cfg_share <= 1, "from 0 to 1"),
            ("deep_every", self.deep_every >= 1, "1 or more"),
            ("deep_every", self.deep_every == 1 or self.stride == self.window, "1, unless stride equals window"),
            ("batch", self.batch >= 0, "0 or more"),
        ]


@dataclass(frozen=True)
class Frame:
    """What the sampler holds of a frame. No tensor has a batch axis."""

    condition: Tensor
    context: Tensor  # classifier-free guidance sets it against zeros
    area: Tensor  # bool, the latent's height x width: where the temporal losses look
    noise: Tensor | None = None  # the starting latent, in place of one drawn from the seed
    draft: Tensor | None = None  # a clean latent to start from, noised, when the strength is below 1


def _schedule(scheduler: DDIMScheduler, settings: SamplerSettings) -> DDIMScheduler:
    # Guidance acts on noise, so other predictions are turned into noise before the step.
    config = {**scheduler.config, "prediction_type": "epsilon", "_use_default_values": []}
    levels = scheduler.config.num_train_timesteps
    if settings.steps > (most := int(settings.strength * levels) - scheduler.config.steps_offset):
        raise ValueError(f"'steps' must be at most {most}")
    if settings.strength < 1:
        # The same noise levels, cut short: the first step is at the top of what is left, and the last ends clean.
        levels = round(settings.strength * levels) // settings.steps * settings.steps
        config |= {"num_train_timesteps": levels, "trained_betas": scheduler.betas[:levels].tolist()}
        config |= {"timestep_spacing": "trailing", "set_alpha_to_one": True, "rescale_betas_zero_snr": False}
    schedule = DDIMScheduler.from_config(config)
    schedule.set_timesteps(settings.steps)
    return schedule


class Sampler:
    """`unet` is the network whose self-attention `denoiser` runs; `scheduler` lends its noise schedule."""

    def __init__(
        self,
        unet: ModelMixin,
        denoiser: Denoiser,
        scheduler: DDIMScheduler,
        settings: SamplerSettings,
        guidance: Guidance | None = None,
    ) -> None:
        self.unet, self.denoiser, self.settings, self.guidance = unet, denoiser, settings, guidance
        self._predicts = scheduler.config.prediction_type
        self.scheduler = _schedule(scheduler, settings)
        self._timesteps = self.scheduler.timesteps.to(unet.device)  # a copy at each step would wait for the GPU
        self._deep = DeepFeatures(unet) if settings.deep_every > 1 else None
        if self._deep and guidance and guidance.through_unet:
            raise ValueError("'deep_every' must be 1 for guidance through the UNet")

    def sample(
        self,
        frames: Iterable[Frame],
        anchors: Sequence[Frame] = (),
        worked: Callable[[float], None] = lambda frames: None,
    ) -> Iterator[Tensor]:
        """Each frame's clean latent, in order, as soon as it is ready.

        Anchor attention looks to `anchors`, or to the first frame if none are given. Frames finish late and
        in bursts, so `worked` is told after each window's step how many frames' worth of work that was.
        """
        frames = iter(frames)
        if (first := next(frames, None)) is None:
            return
        settings = self.settings
        anchors = (anchors or [first]) if settings.attention == "anchor" else []
        advance = partial(self._advance, anchors, self._anchor_path(anchors), self._batch(anchors, first), worked)
        started = ((self._start(frame, index), frame) for index, frame in enumerate(chain([first], frames)))
        yield from co_denoise(started, advance, settings.steps, settings.window, settings.stride)

    @torch.no_grad()
    def _batch(self, anchors: Sequence[Frame], frame: Frame) -> int:
        """How many frames go through the UNet at once, beside the anchors."""
        settings, frames = self.settings, [*anchors, frame]
        if settings.attention == "full" or not (settings.batch or frame.condition.is_cuda):
            return settings.window
        if settings.batch:
            return settings.batch
        self._refresh(0)
        trial = partial(self._predict, 0, torch.stack([self._start(each, 0) for each in frames]), frames, len(anchors))
        return max(frames_that_fit(trial, len(frames), frame.condition.device) - len(anchors), 1)

    def _random(self, *key: int) -> torch.Generator:
        """A generator that depends on the seed and the key alone, and not on the order in which windows run."""
        state = np.random.SeedSequence(self.settings.seed, spawn_key=key).generate_state(1)
        return torch.Generator().manual_seed(int(state[0]))

    def _noise(self, frame: Frame, index: int, *key: int) -> Tensor:
        random = self._random(*key, 0 if self.settings.shared_noise else index)
        noise = torch.randn(self.unet.config.out_channels, *frame.area.shape, generator=random)
        return noise.to(frame.condition.device, non_blocking=frame.condition.is_cuda)

    def _start(self, frame: Frame, index: int) -> Tensor:
        noise = self._noise(frame, index, _START) if frame.noise is None else frame.noise
        if self.settings.strength == 1:
            return noise
        if frame.draft is None:
            raise ValueError("with 'strength' below 1, every frame needs a draft")
        return self._alpha_bar(0) ** 0.5 * frame.draft + (1 - self._alpha_bar(0)) ** 0.5 * noise

    @torch.no_grad()
    def _anchor_path(self, anchors: Sequence[Frame]) -> list[Tensor]:
        """The anchors' latents before each step. They are denoised first, so every window sees the same ones."""
        if not anchors:
            return []
        path = [torch.stack([self._start(anchor, index) for index, anchor in enumerate(anchors)])]
        for step in range(self.settings.steps - 1):
            self._refresh(step)
            noise = self._predict(step, path[-1], anchors, len(anchors))
            path.append(self._step(step, 0, path[-1], noise, anchors))
        return path

    @torch.no_grad()
    def _advance(
        self,
        anchors: Sequence[Frame],
        anchor_path: Sequence[Tensor],
        size: int,
        worked: Callable[[float], None],
        step: int,
        start: int,
        latents: Tensor,
        frames: Sequence[Frame],
    ) -> Tensor:
        """One window, one step on."""
        settings = self.settings
        self._refresh(step)

        def predict(latents: Tensor) -> Tensor:
            parts = []
            for at in range(0, len(frames), size):
                part = torch.cat([anchor_path[step], latents[at : at + size]]) if anchors else latents[at : at + size]
                noise = self._predict(step, part, [*anchors, *frames[at : at + size]], len(anchors), at)
                parts.append(noise[len(anchors) :])
            return torch.cat(parts)

        timestep, area = int(self.scheduler.timesteps[step]), torch.stack([frame.area for frame in frames]).any(0)
        if self.guidance and self.guidance.applies(step, timestep, area, len(frames)):
            random = self._random(_LOSS, step, start)
            noise = self.guidance.steer(predict, latents, self._alpha_bar(step), self._reach(step), area, random)
        else:
            noise = predict(latents)
        seen_before = settings.window - settings.stride if start else 0
        worked((len(frames) - seen_before) / settings.steps)
        return self._step(step, start, latents, noise, frames)

    def _refresh(self, step: int) -> None:
        """Without overlap, a window takes all its steps before the next starts, so one store serves them all."""
        if self._deep and step % self.settings.deep_every == 0:
            self._deep.forget()

    def _alpha_bar(self, step: int) -> float:
        return float(self.scheduler.alphas_cumprod[self.scheduler.timesteps[step]])

    def _reach(self, step: int) -> float:
        """How much of the predicted noise this step takes from the latents."""
        zero, timestep = torch.zeros(1, 1), self.scheduler.timesteps[step]
        return -float(self.scheduler.step(zero + 1, timestep, zero, self.settings.eta, variance_noise=zero).prev_sample)

    def _scale(self, step: int) -> float:
        return self.settings.guidance_scale if step < ceil(self.settings.cfg_share * self.settings.steps) else 1

    def _predict(self, step: int, latents: Tensor, frames: Sequence[Frame], anchors: int, place: int = 0) -> Tensor:
        """The noise in the latents, with classifier-free guidance. `place` is theirs in the window."""
        settings, scale = self.settings, self._scale(step)
        conditions = torch.stack([frame.condition for frame in frames])
        batch, contexts = latents.to(conditions.dtype), torch.stack([frame.context for frame in frames])
        if scale != 1:
            batch, contexts = torch.cat([batch, batch]), torch.cat([torch.zeros_like(contexts), contexts])
        with ExitStack() as changes:
            if settings.attention != "none":
                changes.enter_context(cross_frame_attention(self.unet, len(frames), anchors))
            if self._deep:
                changes.enter_context(self._deep.of((place, len(batch))))
            output = self.denoiser(batch, self._timesteps[step], conditions, contexts).to(latents.dtype)
        if scale != 1:
            null, conditional = output.chunk(2)
            output = null + scale * (conditional - null)
        signal, sigma = self._alpha_bar(step) ** 0.5, (1 - self._alpha_bar(step)) ** 0.5
        if self._predicts == "v_prediction":
            return signal * output + sigma * latents
        return (latents - signal * output) / sigma if self._predicts == "sample" else output

    def _step(self, step: int, start: int, latents: Tensor, noise: Tensor, frames: Sequence[Frame]) -> Tensor:
        eta, fresh = self.settings.eta, None
        if eta:
            fresh = torch.stack([self._noise(frame, index, _STEP, step) for index, frame in enumerate(frames, start)])
        timestep = self.scheduler.timesteps[step]
        return self.scheduler.step(noise, timestep, latents, eta=eta, variance_noise=fresh).prev_sample
