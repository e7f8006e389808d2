"""From one entry to a video pair. Its first frame is also an ordinary sample, so the set serves every recipe."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wildvidfit.analysis.follow import Follower
from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.analysis.geometry import View
from wildvidfit.analysis.identity import choose
from wildvidfit.analysis.keyframes.scores import garment_region
from wildvidfit.analysis.masks import Room
from wildvidfit.analysis.plan import plan_views
from wildvidfit.analysis.track import Track
from wildvidfit.arrays import Pixels
from wildvidfit.data.clips.curation import CUT_FRAMES, is_cut_off, overexposed_opening
from wildvidfit.data.clips.stored import FOLDER, write_clip
from wildvidfit.data.pairs.entries import Entry, Options
from wildvidfit.data.pairs.maker import Maker, UnusableError, of_the_entry
from wildvidfit.data.pairs.prepared import describe
from wildvidfit.data.pairs.quality import thumbnail
from wildvidfit.data.pairs.worn import flattened, worn_category
from wildvidfit.engines.base import Crop
from wildvidfit.engines.crops import Crops
from wildvidfit.engines.keytailor.frames import masked
from wildvidfit.media.source import Source, open_source
from wildvidfit.media.stills import Picture, read_image

SHORTEST = 5  # frames: two latent frames
SHAPE = (3, 4)


@dataclass(frozen=True)
class ClipOptions(Options):
    max_frames: int = 324
    clips: bool = True  # it tells these items from a photo set's


def _skips(frames: Iterable[int], cause: str) -> list[dict[str, Any]]:
    return [{"frame": frame, "cause": cause} for frame in frames]


class ClipMaker(Maker):
    def _follow(self, source: Source, track: Track) -> list[dict[str, Any]]:
        """Leaves just the longest shot in the track. Returns what was left out."""

        def images(start: int) -> Iterable[Pixels]:
            return (frame.image for frame in islice(source.frames(), start, start + self.options.max_frames))

        analyser = self.analyser
        with of_the_entry():
            start = overexposed_opening(images(0))
            track.records += [None] * start
            track.extend(Follower(analyser, choose(analyser, source, None)).stretches(images(start)), lambda done: None)
        shot, length = max(
            Counter(r.shot for r in track.records if r).items(), key=lambda item: item[1], default=(0, 0)
        )
        if length < SHORTEST:
            raise UnusableError(f"no shot shows a person for {SHORTEST} frames")
        track.records[:] = [record if record and record.shot == shot else None for record in track.records]
        others = [number for number, record in enumerate(track.records) if number >= start and not record]
        beyond = (
            range(len(track.records), source.frame_count or 0)
            if len(track.records) - start == self.options.max_frames
            else []
        )
        return (
            _skips(range(start), "an over-exposed opening")
            + _skips(others, "outside the longest shot of the person")
            + _skips(beyond, "past --max-frames")
        )

    def _views(self, source: Source, track: Track, category: Category) -> list[View | None]:
        """The try-on's own gliding crops, no larger than the source gives them."""
        views = plan_views(track, {category}, source.size, (64 * SHAPE[0], 64 * SHAPE[1]))
        height = min(self.options.height, np.median([view.size[1] / view.scale for view in views if view]))
        unit = max(2 * int(height / SHAPE[1] / 2), 16)  # even, as video encoders need
        return [
            view and View(view.corner, view.scale * unit / 64, (unit * SHAPE[0], unit * SHAPE[1])) for view in views
        ]

    def _garment(self, entry: Entry, source: Source, track: Track) -> Garment:
        category, cutter = entry.category or self.options.category, self.cutter
        if entry.garment:
            with of_the_entry():
                return cutter.cut(read_image(entry.garment), category)
        crops = Crops(source, track, self._views(source, track, Category.DRESS))
        front = max(crops, key=lambda crop: np.cos(crop.pose.facing))
        category = category or worn_category(front.parts)
        if not (flat := flattened(front.image, front.parts, front.pose, category)):
            raise UnusableError("too little of the garment shows")
        with of_the_entry():
            return cutter.cut(Picture(*flat, source.name), category)

    def make(self, entry: Entry, folder: Path) -> dict[str, Any]:
        with of_the_entry():
            source = open_source([photo.path for photo in entry.photos] or entry.person)
        if (source.frame_count or SHORTEST) < SHORTEST:
            raise UnusableError(f"a video pair needs a clip of {SHORTEST} frames or more")
        with closing(Track()) as track:
            skips = self._follow(source, track)
            garment = self._garment(entry, source, track)
            category, records = garment.kind.category, [record for record in track.records if record]
            cut = [
                is_cut_off(garment_region(track.labels(r), [category]), r.view.box, source.size, r.pose.torso_length)
                for r in records
            ]
            if np.mean(cut) > CUT_FRAMES:
                cause = f"the garment is cut off by the picture's edge in {sum(cut)} of {len(cut)} frames"
                return {"records": [], "skips": [{"frame": None, "cause": cause}]}
            crops = Crops(source, track, self._views(source, track, category))
            first = next(iter(crops))
            size = first.image.shape[1], first.image.shape[0]
            write_clip(folder / FOLDER, masked(crops, [garment]), size, source.frame_rate, garment)
            facts = {"frame": next(number for number, record in enumerate(track.records) if record), "frames": len(cut)}
            facts |= describe(first.pose, Room.for_garment(garment), entry.garment is None)
            return {"records": [_first_frame(folder, first, garment) | facts], "skips": skips}


def _first_frame(folder: Path, crop: Crop, garment: Garment) -> dict[str, Any]:
    alpha = np.rint(255 * garment.alpha).astype(np.uint8)
    pictures = {"person": crop.image, "parts": crop.parts, "garment": garment.image, "garment_mask": alpha}
    files = {name: f"{name}.{'jpg' if picture.ndim == 3 else 'png'}" for name, picture in pictures.items()}
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / files[name], quality=95, subsampling=0)
    return files | {"thumbnail": thumbnail(crop.image).tobytes().hex()}
