"""What the tasks that learn from video pairs share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from wildvidfit.analysis.masks import STEADY_FRAMES
from wildvidfit.arrays import Pixels
from wildvidfit.data.clips.stored import GARMENT, PARTS, RECORD, VIDEOS, Clip
from wildvidfit.data.folders import raise_faults
from wildvidfit.data.pairs.entries import TEST, TRAIN
from wildvidfit.data.pairs.prepared import MANIFEST, PreparedSet
from wildvidfit.engines.keytailor.frames import Shown, masked, packed, resized, video, working_size
from wildvidfit.engines.keytailor.settings import LARGEST_SIDE, LONGEST_WINDOW
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.sheet import sheet
from wildvidfit.models.keytailor.autoencoder import GROUP, VideoAutoencoder, frame_numbers, latent_count
from wildvidfit.models.tryon.conditions import to_pixels
from wildvidfit.settings import require
from wildvidfit.training.cache import TensorCache, file_marks
from wildvidfit.training.task import Batch, Task, TrainSettings


@dataclass
class ClipSettings(TrainSettings):
    width: int = 816
    height: int = 1088
    frames: int = 81  # of a window
    variants: int = 0  # windows of each clip, read once and cached; 0 reads a new one each time


def read_window(clip: Clip, start: int, latents: int, size: tuple[int, int]) -> Batch:
    """The frames of some latent frames as a pack, after one more frame that leads up to them."""
    count = len(clip.poses)
    numbers = frame_numbers(range(start - 1, start + latents), count)[GROUP - 1 :]
    # A mask is steadied by its neighbours, as it is in a try-on.
    read = range(max(numbers[0] - 2 * STEADY_FRAMES, 0), min(numbers[-1] + 2 * STEADY_FRAMES + 1, count))
    crops = (resized(crop, working_size(size)) for crop in clip.crops(read))
    shown = [Shown.of(crop, mask, size) for crop, mask in masked(crops, [clip.garment()])]
    return {"pack": packed([shown[number - read.start] for number in numbers]), "start": torch.tensor(start)}


@torch.no_grad()
def window_latents(autoencoder: VideoAutoencoder, batch: Batch) -> Tensor:
    """As in a try-on, only a window that opens its shot starts with the latent of a single frame."""
    return torch.cat(
        [
            autoencoder.encode(frames)[:, :, 1:] if start else autoencoder.encode(frames[:, :, GROUP:])
            for frames, start in zip(video(batch["pack"]).split(1), batch["start"].tolist(), strict=True)
        ]
    )


def autoencoder_marks(base: str | Path) -> object:
    """What changes when a base's autoencoder does."""
    return [base, file_marks(*sorted(Path(base, "vae").glob("*.safetensors")))]


def film_strips(videos: Sequence[Tensor], columns: int = 5) -> Pixels:
    """A row of frames from each video, which is 3 x time x height x width."""
    rows = [each[:, np.linspace(0, each.shape[1] - 1, columns).round().astype(int).tolist()] for each in videos]
    return sheet(list(to_pixels(torch.cat(rows, 1).transpose(0, 1).float())), columns)


class ClipTask(Task):
    def __init__(self, settings: ClipSettings, data: Sequence[Path], work: Path) -> None:
        super().__init__(settings, data, work)
        self.size, frames = (settings.width, settings.height), settings.frames
        for name, side in zip(("width", "height"), self.size, strict=True):
            require(name, 16 <= side <= LARGEST_SIDE and not side % 8, f"a multiple of 8, from 16 to {LARGEST_SIDE}")
        require("frames", 0 < frames <= LONGEST_WINDOW and frames % GROUP == 1, f"4n + 1, up to {LONGEST_WINDOW}")
        require("variants", settings.variants >= 0, "0 or more")
        self.latents, self.digests = latent_count(frames), []
        self.folders: dict[str, list[Path]] = {TRAIN: [], TEST: []}
        for folder in data:
            found = PreparedSet(folder) if (folder / MANIFEST).is_file() else None
            if not (found and any(Clip.folder_of(sample).is_dir() for sample in found.split(TRAIN))):
                raise WildVidFitError(
                    f"{folder} holds no video pairs to train on. Make them with wildvidfit-prepare --clips."
                )
            self.digests.append(found.digest)
            for sample in found.samples:
                self.folders[sample.split].append(Clip.folder_of(sample))
        needed = (RECORD, PARTS, GARMENT, VIDEOS[0])
        files = (folder / name for group in self.folders.values() for folder in group for name in needed)
        raise_faults([f"There is no file {file}." for file in files if not file.is_file()])

    def __len__(self) -> int:
        return len(self.folders[TRAIN])

    def clip(self, index: int) -> Clip:
        return Clip.read(self.folders[TRAIN][index])

    def preview_clips(self) -> list[Clip]:
        """The same at every checkpoint: one that is trained on, and one held out if there is any."""
        return [Clip.read(group[0]) for group in self.folders.values() if group]

    def _window(self, index: int, opens: bool, random: np.random.Generator) -> Batch:
        clip = self.clip(index)
        spare = latent_count(len(clip.poses)) - self.latents
        return read_window(clip, 0 if opens or spare < 1 else int(random.integers(spare) + 1), self.latents, self.size)

    def fill_windows(self, autoencoder: VideoAutoencoder | None = None, marks: object = None) -> None:
        """Cache `variants` windows of each clip; and their latents, by the autoencoder that `marks` identifies."""
        settings, count = self.settings, self.settings.variants * len(self)
        key = [self.digests, self.size, settings.frames, settings.seed]

        def read(index: int) -> Batch:
            variant, clip = divmod(index, len(self))
            return self._window(clip, variant % 2 == 0, np.random.default_rng([settings.seed, index]))

        packs = TensorCache(self.work, "windows", key, count)
        packs.fill(self, lambda indices: default_collate([read(index) for index in indices]))
        self.caches = [packs]
        if autoencoder:
            self.caches.append(latents := TensorCache(self.work, "window-latents", [key, marks], count))
            latents.fill(
                self,
                lambda indices: {"latents": window_latents(autoencoder, default_collate([packs[i] for i in indices]))},
            )

    def sample(self, index: int, random: np.random.Generator) -> Batch:
        """Half of all windows open their clip."""
        seed = {"noise_seed": torch.tensor(random.integers(2**62))}
        if not self.settings.variants:
            return self._window(index, random.random() < 0.5, random) | seed
        at = index + len(self) * int(random.integers(self.settings.variants))
        return {name: value for cache in self.caches for name, value in cache[at].items()} | seed
