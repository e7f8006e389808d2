"""Where the garment is, and where repainting was allowed, when no masks are given."""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property

import numpy as np
import torch

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import HIPS, Part, Pose, where
from wildvidfit.analysis.follow import Follower
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import warped_labels
from wildvidfit.analysis.identity import choose
from wildvidfit.analysis.masks import Room, try_on_mask
from wildvidfit.analysis.track import Track
from wildvidfit.arrays import Labels, Mask
from wildvidfit.data.pairs.worn import CLOTH
from wildvidfit.media.base import Source


def worn(parts: Labels, pose: Pose, category: Category) -> Mask:
    """A top and a skirt of one colour are read as a dress, so each takes its side of the hips."""
    is_below = np.arange(len(parts))[:, None] > pose.joints[HIPS, 1].mean()
    return where(parts, *CLOTH[category]) | (parts == Part.DRESS) & (is_below == (category is Category.LOWER))


class Regions:
    """Each stream has a mask for every frame, empty where nobody is found."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    @cached_property
    def _analyser(self) -> Analyser:
        return Analyser(self._device)

    def _people(self, source: Source) -> Iterator[tuple[Labels, Pose] | None]:
        follower = Follower(self._analyser, None if source.is_still else choose(self._analyser, source, None))
        images = (frame.image for frame in source.frames())
        with closing(Track()) as track:
            track.extend(follower.photos(images) if source.is_still else follower.stretches(images), lambda done: None)
            for record in track.records:
                if record is None:
                    yield None
                else:
                    yield warped_labels(track.labels(record), record.view.to_source, source.size), record.pose

    def garment(self, result: Source, category: Category) -> Iterator[Mask]:
        """What the most prominent person wears, of that category."""
        for person in self._people(result):
            yield worn(*person, category) if person else np.zeros(result.size[::-1], bool)

    def allowed(self, source: Source, room: Room) -> Iterator[Mask]:
        """The loose mask that the diffusion engine would repaint."""
        for person in self._people(source):
            yield try_on_mask(*person, room) if person else np.zeros(source.size[::-1], bool)
