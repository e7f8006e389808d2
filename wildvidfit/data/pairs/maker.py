"""From one entry to its samples, as files in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import Part, Pose, where
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import View, mask_bounds, warped_labels
from wildvidfit.analysis.masks import Room
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.data.pairs.annotations import read_keypoints, read_parse, with_neck
from wildvidfit.data.pairs.entries import Entry, Options, Photo
from wildvidfit.data.pairs.framing import window
from wildvidfit.data.pairs.prepared import describe
from wildvidfit.data.pairs.quality import BLURRED, Repeats, blur, thumbnail
from wildvidfit.data.pairs.worn import CLOTH, flattened, worn_category
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import StillSource, open_source
from wildvidfit.media.stills import Picture, read_image

SHORTEST_TORSO = 24  # pixels
ASPECT = 3 / 4
SAME_CLOTH = 0.6  # the overlap of two frames' colours at which they are taken to show one garment


class UnusableError(Exception):
    """An entry's files cannot be used. Unlike a model that cannot be had, it need not stop the others."""


@dataclass(frozen=True)
class _Cloth:
    image: Pixels
    alpha: Floats
    room: Room


@dataclass(frozen=True)
class _Sighting:
    frame: int | None
    image: Pixels
    parts: Labels
    pose: Pose

    def colours(self, category: Category) -> Floats:
        cloth = where(self.parts, *CLOTH[category]).view(np.uint8)
        counts = cv2.calcHist([self.image], [0, 1, 2], cloth, [4] * 3, [0, 256] * 3).ravel()
        return counts / max(counts.sum(), 1)

    def clearness(self, category: Category) -> float:
        """Larger when much of the garment faces the camera."""
        return float(
            where(self.parts, *CLOTH[category]).sum() / self.pose.torso_length * (1.2 + np.cos(self.pose.facing))
        )


def _save(image: Pixels, path: Path, longest: int | None = None) -> str:
    picture = Image.fromarray(image)
    picture.thumbnail((longest or max(picture.size),) * 2, Image.Resampling.LANCZOS)
    picture.save(path, quality=95, subsampling=0, compress_level=3)
    return path.name


@contextmanager
def of_the_entry() -> Iterator[None]:
    try:
        yield
    except WildVidFitError as error:
        raise UnusableError(str(error)) from error


class Maker:
    """A network is loaded when it is first needed: a set that has its own labels never loads the analyser."""

    def __init__(self, options: Options, device: torch.device) -> None:
        self.options, self.device = options, device

    @cached_property
    def analyser(self) -> Analyser:
        return Analyser(self.device)

    @cached_property
    def cutter(self) -> GarmentCutter:
        return GarmentCutter(self.device)

    def _pictures(self, entry: Entry) -> Iterator[tuple[int | None, Pixels, Photo]]:
        with of_the_entry():
            for number, photo in enumerate(entry.photos):
                yield None if entry.is_curated else number, read_image(photo.path).on_white(), photo
            if entry.photos:
                return
            source, due, taken = open_source(entry.person), -np.inf, 0
            if isinstance(source, StillSource):
                yield None, source.picture.on_white(), Photo(entry.person)
                return
            every = max(self.options.every, (source.frame_count or 0) / source.frame_rate / self.options.max_frames)
            for number, frame in enumerate(source.frames()):
                if frame.time >= due:
                    yield number, frame.image, Photo(entry.person)
                    due, taken = frame.time + every - 1e-3, taken + 1
                    if taken == self.options.max_frames:
                        return

    def _sight(self, entry: Entry, frame: int | None, image: Pixels, photo: Photo) -> _Sighting | str:
        """The person, cropped; or why the picture is of no use."""
        size = image.shape[1], image.shape[0]
        with of_the_entry():
            parts = read_parse(photo.parse, entry.labels, size) if photo.parse else None
            pose = read_keypoints(photo.keypoints, size[0]) if photo.keypoints else None
        if parts is None or pose is None:
            if not (people := self.analyser.people(image)):
                return "nobody in it"
            pose = pose or people[0].pose
        parts = people[0].parts_in(size) if parts is None else with_neck(parts, pose)
        body = ~where(parts, Part.BACKGROUND, Part.OTHER_PERSON)
        if pose.torso_length < SHORTEST_TORSO or not body.any():
            return f"the person is too small: under {SHORTEST_TORSO} pixels from shoulders to hips"
        if not entry.is_curated and blur(image, pose) > BLURRED:
            return "blurred"
        bounds, margins = mask_bounds(body), 0.3 * pose.torso_length * np.array([[-1], [1]])
        # The margins give way to the picture's edge, but the body does not.
        boxes = window(np.clip(bounds + margins, 0, size), ASPECT, size, False), window(bounds, ASPECT, size, True)
        box = max(boxes, key=lambda box: box[1, 1] - box[0, 1])
        view = View.of(box.round(), min(1, self.options.height / (box[1, 1] - box[0, 1]).round()))
        parts = warped_labels(parts, view.from_source, view.size)
        return _Sighting(frame, view.cut(image), parts, pose.moved(view.from_source))

    def _shop_photo(self, entry: Entry) -> _Cloth:
        assert entry.garment
        with of_the_entry():
            picture = read_image(entry.garment)
            if entry.garment_mask:
                mask = cv2.resize(read_image(entry.garment_mask).image[..., 0], picture.image.shape[1::-1])
                picture = Picture(picture.image, (mask > 127).astype(np.float32), picture.name)
        cutter = self.cutter
        with of_the_entry():
            garment = cutter.cut(picture, entry.category or self.options.category)
        return _Cloth(garment.image, garment.alpha, Room.for_garment(garment))

    def _worn(self, entry: Entry, sightings: list[_Sighting]) -> Iterator[_Cloth | None]:
        """Each frame's garment is cut from the clearest other frame that shows it, if there is one."""
        categories = [entry.category or self.options.category or worn_category(each.parts) for each in sightings]
        colours = [each.colours(category) for each, category in zip(sightings, categories, strict=True)]
        clearest = sorted(range(len(sightings)), key=lambda index: -sightings[index].clearness(categories[index]))

        @cache
        def cloth(index: int) -> _Cloth | None:
            donor = sightings[index]
            flat = flattened(donor.image, donor.parts, donor.pose, categories[index])
            return flat and _Cloth(*flat, Room(categories[index]))

        for own, category in enumerate(categories):
            alike = (at for at in clearest if np.minimum(colours[at], colours[own]).sum() > SAME_CLOTH)
            yield cloth(next((at for at in alike if at != own and categories[at] is category), own))

    def make(self, entry: Entry, folder: Path) -> dict[str, Any]:
        """Write the entry's pictures. Returns their records, and what was left out and why."""
        shop_photo = self._shop_photo(entry) if entry.garment else None
        sightings, skips, repeats = [], [], Repeats()
        for frame, image, photo in self._pictures(entry):
            found = self._sight(entry, frame, image, photo)
            if isinstance(found, _Sighting) and (earlier := repeats.earlier(thumbnail(found.image), str(frame))):
                found = f"nearly the same as frame {earlier}"
            if isinstance(found, str):
                skips.append({"frame": frame, "cause": found})
            else:
                sightings.append(found)

        records, saved = [], {}
        cloths = [shop_photo] * len(sightings) if shop_photo else list(self._worn(entry, sightings))
        for number, (sighting, cloth) in enumerate(zip(sightings, cloths, strict=True)):
            if cloth is None:
                skips.append({"frame": sighting.frame, "cause": "too little of the garment shows"})
                continue
            if id(cloth) not in saved:
                alpha, longest = np.rint(255 * cloth.alpha).astype(np.uint8), self.options.height
                saved[id(cloth)] = {
                    "garment": _save(cloth.image, folder / f"garment-{number}.jpg", longest),
                    "garment_mask": _save(alpha, folder / f"garment-{number}-mask.png", longest),
                }
            person = _save(sighting.image, folder / f"person-{number}.jpg")
            files = {
                "person": person,
                "parts": _save(sighting.parts, folder / f"parts-{number}.png"),
                **saved[id(cloth)],
            }
            facts = {"frame": sighting.frame, "thumbnail": thumbnail(sighting.image).tobytes().hex()}
            records.append(files | facts | describe(sighting.pose, cloth.room, shop_photo is None))
        return {"records": records, "skips": skips}
