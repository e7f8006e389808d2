"""Pass one: a small record of the person for every frame. Labels wait on disk, so memory stays flat."""

import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.ahead import ahead
from wildvidfit.analysis.analyser import Person
from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.carry import Link, Motion, carried
from wildvidfit.analysis.feet import moves_to_feet
from wildvidfit.analysis.follow import Stretch
from wildvidfit.analysis.geometry import View, mask_bounds, transformed
from wildvidfit.analysis.legs import on_their_labels
from wildvidfit.analysis.steady import Observation, steady_poses
from wildvidfit.analysis.vote import Labelled, voted
from wildvidfit.arrays import Labels, Pixels

LONGEST_TORSO = 280  # pixels at which labels are kept; finer than this, the analyser has nothing to add
PEEKING = 2  # frames over which a leg goes to a foot that has come out from under a skirt


@dataclass(frozen=True)
class Record:
    pose: Pose
    shot: int  # it changes at a cut, and wherever the person was lost
    view: View  # of the labels
    stored: tuple[int, int]  # their offset and length in the track's file


def _labelled(person: Person, image: Pixels, seen: Observation, link: Link | None) -> Labelled:
    box = transformed(mask_bounds(person.chances[..., 0] < 0.9) + np.array([[-2], [1]]), person.cells.to_source)
    view = View.of(np.clip(box.round(), 0, image.shape[1::-1]), min(1, LONGEST_TORSO / person.pose.torso_length))
    return Labelled(seen, view, person.labels(image, view), link)


def _frames(stretches: Iterable[Stretch]) -> Iterator[Labelled | None]:
    last: tuple[Person, Pixels] | None = None
    for stretch in stretches:
        if (key := stretch.person) is None:
            yield from [None] * len(stretch.images)
            continue
        steps: Iterable[tuple[Person, Motion | None, Link | None]] = [(key, None, None)]
        if stretch.continues and last:
            steps = carried(last[0], key, [last[1], *stretch.images])
        for (person, motion, link), image in zip(steps, stretch.images, strict=True):
            is_key = person.pose is key.pose
            seen = Observation(person.pose, is_key, motion, person.hair_on_spine if is_key else 0)
            yield _labelled(person, image, seen, link)
        last = person, image


class Track:
    def __init__(self) -> None:
        self.records: list[Record | None] = []  # None where the person is not in the frame
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._reading = Lock()

    def close(self) -> None:
        self._file.close()

    def labels(self, record: Record) -> Labels:
        with self._reading:
            self._file.seek(record.stored[0])
            data = self._file.read(record.stored[1])
        return np.frombuffer(zlib.decompress(data), np.uint8).reshape(record.view.size[::-1])

    def _stored(self, frame: Labelled, shot: int) -> Record:
        data = zlib.compress(frame.labels.tobytes(), 1)
        return Record(frame.seen.pose, shot, frame.view, (self._file.seek(0, 2), self._file.write(data)))

    def _steady(self, shot: list[Observation]) -> None:
        if not shot:
            return
        records, moves = [], []
        for record, pose in zip(filter(None, self.records[-len(shot) :]), steady_poses(shot), strict=True):
            seen = on_their_labels(pose.moved(record.view.from_source), labels := self.labels(record))
            records.append(replace(record, pose=seen.moved(record.view.to_source)))
            moves.append(moves_to_feet(seen, labels) / record.view.scale)
        moves = gaussian_filter1d(moves, PEEKING, axis=0, mode="nearest")
        self.records[-len(shot) :] = [
            replace(record, pose=replace(record.pose, joints=record.pose.joints + move))
            for record, move in zip(records, moves, strict=True)
        ]

    def extend(self, stretches: Iterable[Stretch], advance: Callable[[int], None]) -> None:
        shot: list[Observation] = []
        # The network reads the next keyframe while flow fills in the frames before this one.
        with closing(ahead(stretches, 1)) as coming:
            for frame in voted(_frames(coming)):
                if not (frame and frame.link):
                    self._steady(shot)
                    shot = []
                self.records.append(self._stored(frame, len(self.records) - len(shot)) if frame else None)
                shot += [frame.seen] if frame else []
                advance(len(self.records))
        self._steady(shot)
