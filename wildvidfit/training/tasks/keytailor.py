"""Trains KeyTailor's LoRA, guiders and projections on a frozen Wan transformer."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from wildvidfit.analysis.keyframes import KeyframeSampler, KeyframeSettings
from wildvidfit.arrays import Pixels
from wildvidfit.data.clips.stored import Clip
from wildvidfit.data.pairs.examples import Example
from wildvidfit.engines.base import Engine
from wildvidfit.engines.keytailor.first_frame import load_image_engine, with_lora
from wildvidfit.engines.keytailor.frames import Shown, guide_inputs, masked, resized, working_size
from wildvidfit.engines.keytailor.sampling import generate
from wildvidfit.engines.keytailor.settings import KeyTailorSettings
from wildvidfit.engines.keytailor.stills import Dresser
from wildvidfit.models.keytailor import checkpoint
from wildvidfit.models.keytailor.design import Design
from wildvidfit.models.keytailor.flow import flow_loss
from wildvidfit.models.keytailor.model import KeyTailorModel
from wildvidfit.models.keytailor.network import Details
from wildvidfit.models.tryon.conditions import fit_on_white, image_tensor
from wildvidfit.settings import require, resolve
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.clips import ClipSettings, ClipTask, autoencoder_marks, film_strips, window_latents
from wildvidfit.training.denoising import denoising_loss, encode
from wildvidfit.training.pairs import as_batch
from wildvidfit.training.references import anchored
from wildvidfit.training.small_base import small_base
from wildvidfit.training.task import Batch, training_dtype

PREVIEW_STEPS = 10
STILL = "still_"  # marks the first-frame model's inputs in a batch


@dataclass
class KeyTailorTrainSettings(ClipSettings):
    base: str = ""  # a Wan 2.1 folder or hub id; without one, a small base is trained first
    autoencoder: dict[str, Any] = field(default_factory=dict)  # the settings of that base's two stages
    transformer: dict[str, Any] = field(default_factory=dict)
    design: Design = field(default_factory=Design)
    instruction: str = "show the front and back, raise a hand"
    keyframes: KeyframeSettings = field(default_factory=KeyframeSettings)
    first_frame: str = "drape"  # the image engine that dresses first frames and keyframes
    first_frame_rank: int = 0  # of a LoRA on that engine, trained with the rest; 0 leaves it as it is
    dressed_keyframes: float = 0.5  # the chance that a sample's keyframes are that engine's, as in a try-on
    shift: float = 5.0  # of the noise levels, towards high noise
    gradient_checkpointing: bool = False
    licence: str = ""  # shown to the model's users; give it if the data bars commercial use
    sampling: dict[str, Any] = field(default_factory=dict)  # the model's defaults in wildvidfit-try


class KeyTailorTask(ClipTask):
    Settings = KeyTailorTrainSettings

    def __init__(self, settings: KeyTailorTrainSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        require("dressed_keyframes", 0 <= settings.dressed_keyframes <= 1, "from 0 to 1")
        require("first_frame_rank", settings.first_frame_rank >= 0, "0 or more")
        require("first_frame_rank", settings.design.garment_details or not settings.first_frame_rank, "0 without GDDE")
        own = {"width": settings.width, "height": settings.height, "window": settings.frames, "shift": settings.shift}
        self.defaults = settings.sampling | own
        self.sampling = resolve(KeyTailorSettings, self.defaults)

    @cached_property
    def _keyframes(self) -> KeyframeSampler:
        sampler = KeyframeSampler(self.settings.instruction, self.settings.keyframes, self.device)
        for note in sampler.notes:
            self.tell(note)
        return sampler

    def build(self) -> nn.Module:
        settings = self.settings
        self.engine: Engine | None = None
        if settings.design.garment_details:
            self.engine = load_image_engine(settings.first_frame, self.device, self.sampling.first_frame_settings)
        parts = nn.ModuleDict()
        if self.engine and settings.first_frame_rank:
            parts["first_frame"] = with_lora(self.engine, settings.first_frame_rank)
            self.still_size = self.engine.crop_size or self.size
        self.base = anchored(settings.base) or small_base(self, settings.autoencoder, settings.transformer)
        torch.manual_seed(settings.seed)  # the same start, whether or not a base was just trained
        dtype = training_dtype(settings, self.device) if self.device.type == "cuda" else torch.float32
        parts["video"] = model = checkpoint.build_model(self.base, settings.design, dtype).to(self.device)
        self.sampling.check_size(model.multiple)
        if settings.gradient_checkpointing:
            model.network.transformer.enable_gradient_checkpointing()

        self.fill_windows(model.autoencoder, marks := autoencoder_marks(self.base))
        dressing = [
            anchored(settings.first_frame),
            file_marks(*sorted(Path(settings.first_frame).glob("*/*.safetensors"))),
        ]
        key = [self.digests, self.size, marks, settings.instruction, settings.keyframes, bool(self.engine), dressing]
        self.details = TensorCache(self.work, "details", [*key, self.sampling.first_frame_settings], len(self))
        self.details.fill(self, lambda indices: default_collate([self._details(model, self.clip(i)) for i in indices]))
        return parts

    def _details(self, model: KeyTailorModel, clip: Clip) -> Details:
        """One sample's, with the keyframes both as dressed and as worn."""
        garment, size = clip.garment(), working_size(self.size)
        chosen = self._keyframes.among(
            dict(enumerate(clip.poses)),
            clip.labels,
            lambda numbers: (crop.image for crop in clip.crops(numbers)),
            [garment.kind.category],
            len(clip.poses) / clip.frame_rate,
        )
        (first,), keyframes = ([resized(crop, size) for crop in clip.crops(which)] for which in ([0], chosen.frames))
        dresser = Dresser(self.engine, [garment], self.size)
        details = model.details(dresser.stills(first, keyframes, dresser.dressed_keys(keyframes)))
        details["worn"] = model.mean_latent(dresser.worn_keys(keyframes)) if self.engine else details["keys"]
        return {name: value[0] for name, value in details.items()}

    def _still(self, clip: Clip, random: np.random.Generator) -> Batch:
        """The clip's first frame as a sample for the image engine's own objective."""
        garment, size = clip.garment(), self.still_size
        shown = Shown.of(
            *next(masked((resized(crop, working_size(size)) for crop in clip.crops([0])), [garment])), size
        )
        return as_batch(Example(shown.image, shown.mask, shown.pose, fit_on_white(garment.image, size))) | {
            "noise_seed": torch.tensor(random.integers(2**62)),
            "time": torch.tensor(random.uniform(0, 0.9999), dtype=torch.float32),
            "keep": torch.tensor(True),
        }

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        sample = super().sample(index, random) | self.details[index]
        worn = sample.pop("worn")
        if random.random() >= self.settings.dressed_keyframes:
            sample["keys"] = worn
        if self.settings.first_frame_rank:
            sample |= {STILL + name: value for name, value in self._still(self.clip(index), random).items()}
        return sample

    def loss(self, model: Any, batch: Batch) -> Tensor:
        network = model.video.network
        clean = batch["latents"] if "latents" in batch else window_latents(model.video.autoencoder, batch)
        guidance = network.guide(*guide_inputs(batch["pack"][:, :, 1:]), batch)

        def predict(noisy: Tensor, sigmas: Tensor) -> Tensor:
            return network(noisy, sigmas, guidance, batch, batch["start"])

        loss = flow_loss(predict, clean, batch["noise_seed"], self.settings.shift)
        if "first_frame" not in model:
            return loss
        still = {name.removeprefix(STILL): value for name, value in batch.items() if name.startswith(STILL)}
        return loss + denoising_loss(model.first_frame, still | encode(model.first_frame, still, self.still_size))

    def export(self, model: Any, folder: Path) -> None:
        settings = self.settings
        checkpoint.save_trained(model.video.network, folder / checkpoint.WEIGHTS)
        if "first_frame" in model:
            checkpoint.save_trained(model.first_frame.network, folder / checkpoint.FIRST_FRAME_WEIGHTS)
        if not settings.base:
            shutil.copytree(self.base, folder / checkpoint.OWN_BASE, ignore=shutil.ignore_patterns("training"))
        manifest = checkpoint.Manifest(
            licence=settings.licence,
            base=anchored(settings.base) or checkpoint.OWN_BASE,
            design=settings.design,
            first_frame=anchored(settings.first_frame),
            first_frame_rank=settings.first_frame_rank,
            sampling=self.defaults,
        )
        checkpoint.write_manifest(folder, manifest)

    def preview(self, model: Any) -> Pixels:
        """Rows: each clip's first window, and the model's whole picture of it."""
        rows, settings = [], replace(self.sampling, steps=min(self.sampling.steps, PREVIEW_STEPS))
        for clip in self.preview_clips():
            details = {name: value[None] for name, value in self._details(model.video, clip).items()}
            crops = clip.crops(range(min(self.settings.frames, len(clip.poses))))
            pairs = masked((resized(crop, working_size(self.size)) for crop in crops), [clip.garment()])
            frames = [Shown.of(crop, mask, self.size) for crop, mask in pairs]
            result = torch.stack(list(generate(model.video, frames, details, settings))[: len(frames)], 1)
            rows += [image_tensor([frame.image for frame in frames]).transpose(0, 1), result.cpu()]
        return film_strips(rows)


TASK = KeyTailorTask
