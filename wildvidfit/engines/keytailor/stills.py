"""A shot's stills: its first frame and the keyframes, dressed by an image engine, and its best background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.geometry import warped
from wildvidfit.analysis.keyframes.scores import background_integrity, background_region, garment_region
from wildvidfit.arrays import Mask, Pixels
from wildvidfit.engines.base import Crop, Engine, Patch
from wildvidfit.engines.diffusion.layers import over
from wildvidfit.engines.keytailor.frames import resized, whole
from wildvidfit.models.keytailor.model import Stills
from wildvidfit.models.tryon.conditions import fit_on_white

GREY = np.uint8(128)


@dataclass(frozen=True)
class Dresser:
    engine: Engine | None  # None without garment details
    outfit: Sequence[Garment]
    size: tuple[int, int]

    def _only(self, image: Pixels, region: Mask) -> Pixels:
        return whole(image, self.size).cut(np.where(region[..., None], image, GREY), fill=int(GREY))

    def _dressed(self, crops: Sequence[Crop]) -> list[Patch]:
        """Each as a photo by itself, at the crops' own size."""
        assert self.engine
        size = self.engine.crop_size
        photos = [replace(resized(crop, size), shot=shot, keyframe=False) for shot, crop in enumerate(crops)]
        patches = list(self.engine.render(photos, self.outfit))
        if size is None:
            return patches
        back, own = whole(crops[0].image, size).to_source, (crops[0].image.shape[1], crops[0].image.shape[0])
        return [Patch(warped(patch.image, back, own), warped(patch.alpha, back, own)) for patch in patches]

    def worn_keys(self, keyframes: Sequence[Crop]) -> list[Pixels]:
        """The garment that the person wears, in each keyframe."""
        categories = [garment.kind.category for garment in self.outfit]
        return [self._only(crop.image, garment_region(crop.parts, categories)) for crop in keyframes if self.engine]

    def dressed_keys(self, keyframes: Sequence[Crop]) -> list[Pixels]:
        """What the image engine paints in each keyframe, and no pixel of the source."""
        return [self._only(patch.image, patch.alpha > 0.5) for patch in self._dressed(keyframes)] if self.engine else []

    def stills(self, first: Crop, keyframes: Sequence[Crop], keys: Sequence[Pixels]) -> Stills:
        """For the shot that opens with `first`. Another shot's keyframes show its garment, but not its background."""
        own = [crop for crop in keyframes if crop.shot == first.shot] or [first]
        best = max(own, key=lambda crop: background_integrity(crop.image, crop.parts))
        if self.engine:
            (patch,) = self._dressed([first])
            garment = whole(first.image, self.size).cut(over(first.image, patch.image, patch.alpha))
        else:
            photos = np.hstack([fit_on_white(piece.image, self.size) for piece in self.outfit])
            garment = fit_on_white(photos, self.size)
        return Stills(garment, keys, self._only(best.image, background_region(best.parts)))
