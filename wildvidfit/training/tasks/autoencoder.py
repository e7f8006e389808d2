"""Distils Stable Diffusion's autoencoder into a tiny one that shares its latent space."""

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from diffusers import AutoencoderTiny
from diffusers.models.unets.unet_2d_blocks import AutoencoderTinyBlock
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss

from wildvidfit.arrays import Pixels
from wildvidfit.data.folders import PHOTOS, check_files, files_under
from wildvidfit.data.recolour import random_dye
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.sheet import sheet
from wildvidfit.media.stills import open_image, read_image
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.conditions import image_tensor, to_pixels
from wildvidfit.models.tryon.pretrained import load_autoencoder
from wildvidfit.settings import require
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.task import Batch, Task, TrainSettings

CELL = 8  # pixels to a latent


@dataclass
class AutoencoderSettings(TrainSettings):
    teacher: str = "stabilityai/sd-vae-ft-mse"
    channels: int = 32
    blocks: list[int] = field(default_factory=lambda: [1, 1, 2, 2])  # at each scale, finest first
    pictures: int = 400  # that the teacher encodes, drawn from the data folders in turn
    picture_size: int = 192
    crop_size: int = 96


def _is_in_colour(path: Path) -> bool:
    """Masks and label maps, which lie among the photos of many sets, are not."""
    with open_image(path) as image:
        return image.mode not in ("1", "L", "P")


@torch.no_grad()
def _start_transparent(student: AutoencoderTiny) -> None:
    """Each block starts as the identity, and each change of scale as plain resampling.

    The network has no normalisation, so from the default start it loses whole colours for thousands of steps.
    """
    tent = torch.outer(*[torch.tensor([0.25, 0.5, 0.25])] * 2)
    for layers in (student.encoder.layers, student.decoder.layers):
        _, *between, last = (layer for layer in layers if isinstance(layer, nn.Conv2d))
        for conv in between:
            conv.weight.mul_(0.5).add_(torch.eye(conv.in_channels)[..., None, None] * tent)
        for block in (layer.conv for layer in layers if isinstance(layer, AutoencoderTinyBlock)):
            nn.init.kaiming_normal_(block[0].weight, nonlinearity="linear")
            nn.init.kaiming_normal_(block[2].weight)
            nn.init.zeros_(block[4].weight)
            nn.init.zeros_(block[4].bias)
        last.weight.mul_(0.1)
    centre = student.encoder.layers[0]
    centre.weight.mul_(3)
    centre.bias.copy_(-0.5 * centre.weight.sum((1, 2, 3)))  # its input lies between 0 and 1
    student.decoder.layers[-1].bias.fill_(0.5)


class AutoencoderTask(Task):
    Settings = AutoencoderSettings

    def __init__(self, settings: AutoencoderSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        side, crop = settings.picture_size, settings.crop_size
        require("crop_size", 0 < crop <= side and not crop % CELL, f"a multiple of {CELL}, up to picture_size")
        require("picture_size", not side % CELL, f"a multiple of {CELL}")
        require("blocks", len(settings.blocks) == 4 and min(settings.blocks) > 0, "four numbers above 0")
        require("channels", settings.channels > 0, "1 or more")
        require("pictures", settings.pictures > 0, "1 or more")
        random, folders = np.random.default_rng(settings.seed), []
        for folder in data:
            photos = [path for path in files_under(folder) if path.suffix.lower() in PHOTOS and _is_in_colour(path)]
            if not photos:
                raise WildVidFitError(f"{folder} holds no colour photos.")
            folders.append([photos[index] for index in random.permutation(len(photos))])
        turns = (divmod(index, len(folders)) for index in range(settings.pictures))
        self.photos = [folders[folder][turn % len(folders[folder])] for turn, folder in turns]
        check_files(self.photos)
        key = [file_marks(*self.photos), settings.teacher, side, settings.seed]
        self.cache = TensorCache(work, "autoencoder", key, len(self.photos))

    def _picture(self, index: int) -> Pixels:
        """A square of a photo, near or far; some are dyed or made vivid, as garments often are."""
        random = np.random.default_rng([self.settings.seed, index])
        image = read_image(self.photos[index]).on_white()
        side = round(min(image.shape[:2]) * random.uniform(0.4, 1))
        top, left = (int(random.triangular(0, (length - side) / 2, length - side + 1)) for length in image.shape[:2])
        square = Image.fromarray(image[top : top + side, left : left + side])
        image = np.array(square.resize((self.settings.picture_size,) * 2, Image.Resampling.LANCZOS))
        vivid = (2.2 * np.eye(3) - 0.4)[random.permutation(3)]
        return cv2.transform(image, [np.eye(3), random_dye(random), vivid][random.choice(3, p=[0.6, 0.2, 0.2])])

    def build(self) -> nn.Module:
        settings, widths = self.settings, [self.settings.channels] * 4
        student = AutoencoderTiny(
            encoder_block_out_channels=widths,
            decoder_block_out_channels=widths,
            num_encoder_blocks=settings.blocks,
            num_decoder_blocks=settings.blocks[::-1],
        )

        _start_transparent(student)

        @cache
        def teacher() -> Autoencoder:
            return load_autoencoder(settings.teacher).to(self.device)

        def encode(indices: range) -> Batch:
            pictures = [self._picture(index) for index in indices]
            latents = teacher().encode(image_tensor(pictures))
            return {"pixels": torch.from_numpy(np.stack(pictures)), "latents": latents}

        self.cache.fill(self, encode)
        return Autoencoder(student.to(memory_format=torch.channels_last))

    def __len__(self) -> int:
        return len(self.photos)

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        whole, cells = self.cache[index], self.settings.crop_size // CELL
        top, left = random.integers(0, self.settings.picture_size // CELL - cells + 1, 2)
        pixels = whole["pixels"][CELL * top : CELL * (top + cells), CELL * left : CELL * (left + cells)]
        return {
            "image": image_tensor([pixels.numpy()])[0],
            "latents": whole["latents"][:, top : top + cells, left : left + cells],
            "own": torch.tensor(random.random() < 0.5),
        }

    def loss(self, model: Any, batch: Batch) -> Tensor:
        """The decoder reads the teacher's latents and its own encoder's in turn, so that it serves both."""
        latents = model.encode(batch["image"])
        decoded = model.decode(torch.where(batch["own"][:, None, None, None], latents, batch["latents"]))
        pixels = l1_loss(decoded, batch["image"]) + 2 * mse_loss(decoded, batch["image"])
        return pixels + 0.25 * mse_loss(latents, batch["latents"])

    def export(self, model: Any, folder: Path) -> None:
        deepcopy(model.vae).to(memory_format=torch.contiguous_format).half().save_pretrained(folder)
        config = json.loads((folder / "config.json").read_bytes())
        config.pop("block_out_channels", None)  # diffusers writes it, then warns of it at every load
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")

    def preview(self, model: Any) -> Pixels:
        """Rows: the pictures; the teacher's latents decoded; the student's own."""
        samples = [self.cache[index] for index in range(min(6, len(self)))]
        pictures = [sample["pixels"].numpy() for sample in samples]
        given = torch.stack([sample["latents"] for sample in samples]).to(self.device)
        rows = [to_pixels(model.decode(latents)) for latents in (given, model.encode(image_tensor(pictures)))]
        return sheet([*pictures, *rows[0], *rows[1]], len(pictures))


TASK = AutoencoderTask
