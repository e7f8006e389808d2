"""The diffusion objective, for either kind of try-on model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.utils.data import default_collate

from wildvidfit.arrays import Pixels
from wildvidfit.data.pairs.examples import Example
from wildvidfit.media.sheet import sheet
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.checkpoint import Checkpoint, Manifest, save_checkpoint
from wildvidfit.models.tryon.conditions import fit_on_white, to_pixels
from wildvidfit.models.tryon.model import TryOnModel, with_draft
from wildvidfit.settings import require
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.pairs import DRAFTS, PairSettings, PairTask, as_batch
from wildvidfit.training.task import Batch
from wildvidfit_guidance import Frame, Sampler, SamplerSettings


@dataclass
class DenoisingSettings(PairSettings):
    garment_dropout: float = 0.1  # teaches the null of classifier-free guidance
    low_noise_bias: float = 1.0  # a timestep is a uniform draw to this power, so above 1 more of them are low
    gradient_checkpointing: bool = False
    variants: int = 0  # augmentations of each sample, encoded once and cached; 0 makes and encodes a new one each time
    sampling: dict[str, Any] = field(default_factory=dict)  # the model's defaults in wildvidfit-try


@torch.no_grad()
def encode(model: TryOnModel, batch: Batch, size: tuple[int, int]) -> Batch:
    """The target's latents, and the conditions as inference builds them."""
    drafts = {name: model.autoencoder.encode(batch[name]) for name in DRAFTS if name in batch}
    return drafts | {
        "latents": model.autoencoder.encode(batch["image"]),
        "person": model.person(batch["image"], batch["mask"], batch["pose"]),
        "context": model.garment(list(batch["garment"].cpu().numpy()), size),
    }


def denoising_loss(model: TryOnModel, batch: Batch) -> Tensor:
    """`batch` holds what `encode` gives, and each sample's noise_seed, time and keep, and perhaps its weight."""
    scheduler, context = model.scheduler, batch["context"]
    clean = model.canvas(batch["latents"], context)
    generators = (torch.Generator().manual_seed(seed) for seed in batch["noise_seed"].tolist())
    noise = torch.stack([torch.randn(clean.shape[1:], generator=generator) for generator in generators]).to(clean)
    timesteps = (batch["time"] * scheduler.config.num_train_timesteps).long()
    context = context * batch["keep"].view(-1, *[1] * (context.ndim - 1))
    prediction = model.network(scheduler.add_noise(clean, noise, timesteps), timesteps, batch["person"], context)
    targets = {"epsilon": noise, "sample": clean, "v_prediction": scheduler.get_velocity(clean, noise, timesteps)}
    errors = mse_loss(prediction.float(), targets[scheduler.config.prediction_type], reduction="none").mean((1, 2, 3))
    return (errors * batch.get("weight", 1)).mean()


def dress(model: TryOnModel, examples: Sequence[Example], settings: SamplerSettings) -> list[Pixels]:
    """Each example's person in its garment, as a still photo."""
    sampler, results = Sampler(model.network.unet, model.network, model.scheduler, settings), []
    for shown in examples:
        height, width = shown.mask.shape
        inputs = encode(model, default_collate([as_batch(shown)]), (width, height))
        area = torch.ones(model.canvas(inputs["latents"], inputs["context"]).shape[-2:], dtype=torch.bool)
        person = with_draft(inputs["person"], inputs["draft"]) if "draft" in inputs else inputs["person"]
        (latent,) = sampler.sample([Frame(person[0], inputs["context"][0], area)])
        decoded = to_pixels(model.autoencoder.decode(latent[None, :, : inputs["latents"].shape[2]]))[0]
        results.append(np.where(shown.mask[..., None], decoded, shown.image))
    return results


class DenoisingTask(PairTask):
    manifest: Manifest

    def __init__(self, settings: DenoisingSettings, data: Sequence[Path], work: Path) -> None:
        require("garment_dropout", 0 <= settings.garment_dropout < 1, "0 or more, and under 1")
        require("low_noise_bias", 0 < settings.low_noise_bias < np.inf, "above 0")
        require("variants", settings.variants >= 0, "0 or more")
        super().__init__(settings, data, work)

    @abstractmethod
    def start(self) -> TryOnModel:
        """The model to train. Sets `manifest`."""

    def build(self) -> nn.Module:
        settings, model = self.settings, self.start().to(self.device)
        self.manifest.sampling = self.manifest.sampling | settings.sampling
        self.manifest.sampling |= {"width": settings.width, "height": settings.height}
        if settings.gradient_checkpointing:
            (
                model.network.unet if isinstance(model.network, CatVton) else model.network
            ).enable_gradient_checkpointing()
        self.open_sets()
        encoders = replace(self.manifest, sampling={}, licence="", base="")
        own = Path(Checkpoint(encoders, None).locate(encoders.autoencoder)).glob("*.safetensors")  # may be retrained
        key = [
            [each.digest for each in self.sets],
            self.size,
            settings.augment,
            settings.seed,
            encoders,
            file_marks(*own),
            *["drafts"] * self.needs_drafts,
        ]
        self.cache = TensorCache(self.work, "latents", key, settings.variants * len(self))
        if settings.variants:
            self.cache.fill(self, partial(self._variants, model))
        return model

    def _variants(self, model: TryOnModel, indices: range) -> Batch:
        randoms = {index: np.random.default_rng([self.settings.seed, index]) for index in indices}
        examples = [self.example(self.samples[index % len(self)], random) for index, random in randoms.items()]
        return encode(model, default_collate([as_batch(shown) for shown in examples]), self.size)

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        if variants := self.settings.variants:
            sample = self.cache[self.weighted(index, random) + len(self) * int(random.integers(variants))]
        else:
            sample = super().sample(index, random)
        # Each sample brings its own chance, so that the result is the same however a batch is shared out.
        return sample | {
            "noise_seed": torch.tensor(random.integers(2**62)),
            "time": torch.tensor(random.random() ** self.settings.low_noise_bias, dtype=torch.float32).clamp(
                max=0.9999
            ),
            "keep": torch.tensor(random.random() >= self.settings.garment_dropout),
        }

    def encoded(self, model: Any, batch: Batch) -> Batch:
        return batch if "latents" in batch else batch | encode(model, batch, self.size)

    def loss(self, model: Any, batch: Batch) -> Tensor:
        return denoising_loss(model, self.encoded(model, batch))

    def export(self, model: Any, folder: Path) -> None:
        save_checkpoint(folder, model, self.manifest)

    def preview(self, model: Any) -> Pixels:
        """Rows: the garment, what the network sees, the truth, the result, and the result in the next garment."""
        examples, sampling = self.preview_examples(), self.manifest.sampling
        swapped = [
            replace(shown, garment=examples[at - len(examples)].garment, drafts=())
            for at, shown in enumerate(examples, 1)
        ]
        steps, scale = min(20, int(sampling.get("steps", 20))), float(sampling.get("guidance_scale", 2))
        tiles = [fit_on_white(shown.garment, self.size) for shown in examples]
        tiles += [shown.drafts[0] if shown.drafts else shown.agnostic_view() for shown in examples]
        tiles += [shown.image for shown in examples]
        return sheet(tiles + dress(model, examples + swapped, SamplerSettings(steps, scale)), len(examples))
