"""Carrying the analyser's reading from two keyframes to the frames between them, by optical flow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from wildvidfit.analysis.analyser import Person
from wildvidfit.analysis.body import CLOTHES, CROSSED_LEGS, Joint, Part, Pose
from wildvidfit.analysis.flow import flow, grey, pulled, rigid_motion
from wildvidfit.analysis.geometry import View, bounds, chained
from wildvidfit.arrays import Floats, Pixels

CELL, HURRIED_CELL = 3, 4  # flow pixels to a side of a cell of chances; fast hands need more
HURRIED = 3  # frames; keyframes come so close together only in fast motion
SLOW = 2  # cells a frame; slower motion hides so little that its flow can be turned round
MEMORY = 0.9  # how much of a keyframe's answer comes from the frames before it, where the flow holds
HEM_MEMORY = 0.6  # and how much of the rest, as to which garment a cell shows
CAME, WENT = (0.2, 0.45), (0.85, 0.97)  # a keyframe's chances of scenery over which it overrules the past


@dataclass(frozen=True)
class Motion:
    """How the person moved since the frame before, in the frame's pixels."""

    torso: Floats  # 2x3
    joints: Floats


@dataclass(frozen=True)
class Link:
    """Two frames in a row, at the same cells: the colours of each, and the flow from each to the other."""

    cells: View
    before: Floats
    after: Floats
    onward: Floats
    back: Floats


def _between(first: Pose, last: Pose, share: float) -> Pose:
    """A rough pose, good enough to say where to look. Left and right may be swapped between the two."""
    readings = [pose for side in (last, last.side_swapped()) for pose in (side, side.renamed(CROSSED_LEGS))]
    last = min(readings, key=lambda pose: np.abs(pose.joints - first.joints).sum())
    return replace(first, joints=first.joints + np.float32(share) * (last.joints - first.joints))


def _motion(way: Floats, pose: Pose, chances: Floats, cells: View) -> Motion:
    seen = pose.moved(cells.from_source)
    near = cv2.circle(
        np.zeros(way.shape[:2], np.uint8),
        seen.chest.round().astype(int).tolist(),
        round(0.45 * seen.torso_length),
        1,
        -1,
    ).view(bool)
    torso = rigid_motion(way, near & (chances[..., list(CLOTHES)].sum(-1) > 0.7))
    joints = cv2.remap(way, seen.joints[None], None, cv2.INTER_LINEAR).reshape(len(Joint), 2) / cells.scale
    return Motion(chained(chained(cells.from_source, torso), cells.to_source), joints)


def _outline_moved(chances: Floats, remembered: Floats) -> Floats:
    """0 to 1: where the person and the scenery have changed places. The flow cannot see a white sleeve move over a
    white wall, or a bag come out from behind a leg, so there the past has no say. Arriving needs less proof than
    leaving, since old cloth that is missed stays on."""
    scenery, was_scenery = (each[..., Part.BACKGROUND] for each in (chances, remembered))
    came, went = np.interp(scenery, CAME, [1, 0]), np.interp(scenery, WENT, [0, 1])
    return np.minimum(2 * (came * was_scenery + went * (1 - was_scenery)), 1).astype(np.float32)


def _keep_hems(chances: Floats, remembered: Floats, trust: Floats) -> None:
    """Which garment a cell shows wavers most where two are of one colour, so that leans further on the past."""
    now, before = (each[..., CLOTHES[0] : CLOTHES[-1] + 1] for each in (chances, remembered))
    cloth, was_cloth = now.sum(-1, keepdims=True), before.sum(-1, keepdims=True)
    now += HEM_MEMORY * trust[..., None] * (before * cloth - now * was_cloth)


def carried(first: Person, last: Person, images: list[Pixels]) -> Iterator[tuple[Person, Motion, Link]]:
    """For each image after the first, the person. The poses of `first` and `last` belong to the end images."""
    # Where the first person is, not their cells: those came from here, and would grow with every keyframe.
    box = bounds(np.vstack([first.whereabouts.box, last.cells.box]))
    cells = View.of(box, max(last.cells.scale, 20 / float((box[1] - box[0]).min())))
    cell = HURRIED_CELL if len(images) - 1 <= HURRIED else CELL
    fine = cells.coarser(1 / cell)
    pictures = [fine.cut(image) for image in images]
    greys = [grey(picture) for picture in pictures]
    colours = [cv2.resize(picture, cells.size, interpolation=cv2.INTER_AREA).astype(np.float32) for picture in pictures]

    def way(start: np.ndarray, end: np.ndarray) -> Floats:
        return cv2.resize(flow(start, end), cells.size) / cell

    def carry(chances: Floats, ways: list[Floats], seen: list[Floats]) -> list[tuple[Floats, Floats]]:
        """The chances at each step, with a weight that falls where the colours show that the flow went wrong."""
        steps, origin, total = [(chances, np.ones(chances.shape[:2], np.float32))], seen[0], np.zeros_like(ways[0])
        for step, colour in zip(ways, seen[1:], strict=True):
            total = step + pulled(total, step)
            error = cv2.blur(cv2.transform(np.square(pulled(origin, total) - colour), np.full((1, 3), 1 / 3)), (3, 3))
            steps.append((pulled(chances, total), 1 / (1 + error / 120)))
        return steps

    onward = [way(start, end) for start, end in pairwise(greys)]
    back = [
        way(end, start) if abs(step).max() > SLOW else -pulled(step, -step)
        for step, (start, end) in zip(onward, pairwise(greys), strict=True)
    ]
    from_first = carry(first.chances_in(cells), back, colours)
    remembered, trust = from_first[-1]
    ending = last.chances_in(cells)
    ending += MEMORY * (trust * (1 - _outline_moved(ending, remembered)))[..., None] * (remembered - ending)
    _keep_hems(ending, remembered, trust)
    from_last = carry(ending, onward[::-1], colours[::-1])[::-1]
    for index in range(1, len(images)):
        share = index / (len(images) - 1)
        (early, early_trust), (late, late_trust) = from_first[index], from_last[index]
        weight = share * late_trust / (share * late_trust + (1 - share) * early_trust)
        chances = early + weight[..., None] * (late - early)
        pose = last.pose if share == 1 else _between(first.pose, last.pose, share)
        before = _between(first.pose, last.pose, (index - 1) / (len(images) - 1))
        motion = _motion(onward[index - 1], before, from_first[index - 1][0], cells)
        link = Link(cells, colours[index - 1], colours[index], onward[index - 1], back[index - 1])
        yield replace(last, pose=pose, chances=chances, cells=cells, colours=colours[index]), motion, link
