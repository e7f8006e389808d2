"""Following one person: the analyser reads keyframes, more often the more they move."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wildvidfit.analysis.analyser import Analyser, Person
from wildvidfit.analysis.cuts import CutFinder
from wildvidfit.analysis.flow import outruns_flow
from wildvidfit.analysis.identity import SAME_PERSON, Identity
from wildvidfit.arrays import Pixels

LONGEST_GAP = 9
STALE = 0.55  # the share of the body that has changed since a keyframe, times the frames since, that calls for the next


@dataclass(frozen=True)
class Stretch:
    """Frames that end on a keyframe."""

    images: list[Pixels]
    person: Person | None  # as the last of them shows
    continues: bool  # the frame before them showed the same person, in the same shot


def _changed_share(person: Person, image: Pixels) -> float:
    return float(np.count_nonzero(person.changed(image)) / person.body.sum())


class Follower:
    def __init__(self, analyser: Analyser, identity: Identity | None) -> None:
        self._analyser, self.identity = analyser, identity
        self._last: Person | None = None

    def _near(self, image: Pixels, last: Person) -> Person | None:
        person = self._analyser.read(image, last.whereabouts, before=last)
        if person and person.is_cut_off((image.shape[1], image.shape[0])):
            person = self._analyser.read(image, person.whereabouts, before=person) or person
        if not (person and self.identity):
            return person
        # Someone who walks in front can stand just where our person stood.
        same = self.identity.unlike(Identity.of(person)) < 1.2 * SAME_PERSON
        return self.identity.without_others(person) if same else None

    def _anywhere(self, image: Pixels) -> Person | None:
        people = self._analyser.people(image)
        if not self.identity:
            return next(iter(people), None)
        return (person := self.identity.among(people)) and self.identity.without_others(person)

    def _between(self, first: Person, images: list[Pixels], last: Person) -> Iterator[Stretch]:
        """The frames up to `last`, with more keyframes among them where a limb is flung."""
        half = len(images) // 2
        if (
            half
            and outruns_flow(first.pose, last.pose, len(images))
            and (middle := self._near(images[half - 1], first))
        ):
            yield from self._between(first, images[:half], middle)
            yield from self._between(middle, images[half:], last)
        else:
            yield Stretch(images, last, continues=True)

    def _close(self, images: list[Pixels]) -> Iterator[Stretch]:
        last = self._last
        person = (last and self._near(images[-1], last)) or self._anywhere(images[-1])
        if person:
            self.identity = self.identity.updated(person) if self.identity else Identity.of(person)
        if last and person and np.linalg.norm(person.pose.chest - last.pose.chest) < last.pose.torso_length:
            self._last = person
            yield from self._between(last, images, person)
        elif last and len(images) > 1:  # they left somewhere in here: find the frame
            for image in images:
                yield from self._close([image])
        else:  # they may have come in somewhere in here: go back to that frame
            found = [person]
            for image in images[-2::-1]:
                found.insert(0, found[0] and self._near(image, found[0]))
            for image, earlier, seen in zip(images, [None, *found], found, strict=False):
                yield Stretch([image], seen, continues=bool(earlier and seen))
            self._last = person

    def photos(self, images: Iterable[Pixels]) -> Iterator[Stretch]:
        """Pictures that do not follow one another."""
        for image in images:
            person = self._anywhere(image)
            yield Stretch([image], person and self._analyser.scrutinised(image, person), continues=False)

    def stretches(self, frames: Iterable[Pixels]) -> Iterator[Stretch]:
        cuts = CutFinder()
        waiting: list[Pixels] = []
        for image in frames:
            if cut := cuts.starts_shot(image):
                if waiting:
                    yield from self._close(waiting)
                waiting, self._last = [], None
            waiting.append(image)
            moved = self._last and len(waiting) > 1 and _changed_share(self._last, image) * len(waiting) > STALE
            if cut or moved or len(waiting) == LONGEST_GAP:
                yield from self._close(waiting)
                waiting = []
        if waiting:
            yield from self._close(waiting)
