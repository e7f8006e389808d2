"""Trains a small VideoMAE, for reconstruction guidance, on clips that are made by moving still photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from transformers import VideoMAEConfig, VideoMAEForPreTraining

from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.arrays import Floats, Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.stills import open_image
from wildvidfit.models.backbone import normalise
from wildvidfit.models.tryon.pretrained import quietly
from wildvidfit.settings import require
from wildvidfit.training.pairs import PairSettings, PairTask
from wildvidfit.training.task import Batch


@dataclass
class VideoMaeSettings(PairSettings):
    network: dict[str, Any] = field(default_factory=dict)  # for transformers' VideoMAEConfig
    mask_ratio: float = 0.7
    speed: float = 0.01  # the usual motion between frames, as a share of the picture's side
    flicker: float = 0  # 8-bit levels of blotches, new in each frame, so that it learns to weigh many frames


def moving(photo: Pixels, side: int, frames: int, speed: float, random: np.random.Generator) -> Pixels:
    """A square clip of part of the photo, which drifts and ripples smoothly: frames x side x side x 3."""
    whole = round(side * random.uniform(1.05, 1.7))
    photo = cv2.resize(photo, (whole, whole), interpolation=cv2.INTER_AREA)
    places = pixel_grid((side, side)) + random.uniform(0, whole - side, 2).astype(np.float32)
    knots = random.normal(size=(3, 3, 2)) + random.normal(size=2)
    velocity = cv2.resize(knots.astype(np.float32), (side, side)) * np.float32(random.exponential(speed * side) / 2)
    times = np.arange(frames, dtype=np.float32) - frames // 2
    return np.stack(
        [cv2.remap(photo, places + at * velocity, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT) for at in times]
    )


def blotches(side: int, frames: int, strength: float, random: np.random.Generator) -> Floats:
    return np.stack([cv2.resize(random.normal(0, strength, (6, 6, 3)), (side, side)) for _ in range(frames)], dtype="f")


class VideoMaeTask(PairTask):
    Settings = VideoMaeSettings

    def __init__(self, settings: VideoMaeSettings, data: Sequence[Path], work: Path) -> None:
        require("mask_ratio", 0 < settings.mask_ratio < 1, "between 0 and 1")
        require("speed", 0 <= settings.speed <= 1, "from 0 to 1")
        require("flicker", 0 <= settings.flicker <= 100, "from 0 to 100")
        if unknown := set(settings.network) - set(VideoMAEConfig().to_dict()):
            raise WildVidFitError(f"Setting 'network': VideoMAEConfig has no '{min(unknown)}'.")
        super().__init__(settings, data, work)
        self.config: Any = VideoMAEConfig(**settings.network)

    def build(self) -> nn.Module:
        self.open_sets()
        return VideoMAEForPreTraining(self.config)

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        config, settings = self.config, self.settings
        with open_image(self.samples[self.weighted(index, random)].person) as image:
            clip = moving(np.array(image.convert("RGB")), config.image_size, config.num_frames, settings.speed, random)
        seen = clip + blotches(config.image_size, config.num_frames, random.exponential(settings.flicker), random)
        tokens = (config.image_size // config.patch_size) ** 2 * (config.num_frames // config.tubelet_size)
        # Tokens are hidden one by one, as the guidance hides them.
        hidden = random.permutation(tokens) < np.clip(round(settings.mask_ratio * tokens), 1, tokens - 1)
        return {"clip": normalise(torch.from_numpy(seen)), "hidden": torch.from_numpy(hidden)}

    def loss(self, model: Any, batch: Batch) -> Tensor:
        return model(batch["clip"], bool_masked_pos=batch["hidden"]).loss

    def export(self, model: Any, folder: Path) -> None:
        with quietly():
            model.save_pretrained(folder)


TASK = VideoMaeTask
