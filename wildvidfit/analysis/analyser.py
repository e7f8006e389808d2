"""People in one picture: where they are, and for each the parts, joints and facing."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wildvidfit.analysis.body import CLOTHES, HIPS, PALMS, SHOULDERS, SKIN, Joint, Part, Pose
from wildvidfit.analysis.edges import sharp_labels
from wildvidfit.analysis.geometry import View, bounds, chained, mask_bounds, pixel_grid, transformed, warped
from wildvidfit.analysis.joints import read_joints, untwisted
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.hub import shipped
from wildvidfit.models.analyser import PADDING, PART_CELL, Reading, cell_centres, load_analyser
from wildvidfit.models.backbone import PATCH

SEARCH_PATCHES = 560
READ_PATCHES = 480
LONGEST_TORSO = 135  # pixels of the network's input; the head was trained round 100
MOST_PEOPLE = 8
CLOSER_LOOKS = ((1.25, True), (1.5, False))  # for a photo: each further reading's zoom, and whether it is mirrored
# The head is overconfident about lower garments: it takes wide trousers for dresses, and dresses under tops for skirts.
LOWER_ODDS = {Part.DRESS: 1, Part.SKIRT: 0.3, Part.TROUSERS: 2}
CHANGE, FAINT_CHANGE = 22, 5  # levels
FOUND, PRESENT = 0.2, 0.25  # the finder's least score: in a search, and in a crop round one person


@dataclass(frozen=True)
class Whereabouts:
    chest: Floats
    torso_length: float
    box: Floats


@dataclass(frozen=True)
class Person:
    pose: Pose
    chances: Floats  # of each `Part`: rows x columns x Part
    cells: View  # where `chances` lies in the picture
    colours: Floats  # the picture at the cells
    score: float
    look: Floats  # the mean DINOv2 feature of their clothes, at unit length

    @cached_property
    def body(self) -> Floats:
        return self.chances[..., [*CLOTHES, *SKIN, Part.HAIR, Part.SHOES]].sum(-1)

    @cached_property
    def whereabouts(self) -> Whereabouts:
        torso = self.pose.torso_length
        outline = transformed(mask_bounds(self.body > 0.5), self.cells.to_source)
        limbs = self.pose.joints[self.pose.confidence > 0.4]
        return Whereabouts(self.pose.chest, torso, bounds(np.vstack([outline, limbs]), 0.22 * torso))

    @property
    def hair_on_spine(self) -> float:
        """0 to 1. Hair that hangs down the middle of the trunk suggests a back view, wherever the face points."""
        seen = self.pose.moved(self.cells.from_source)
        between_shoulders = np.linalg.norm(pixel_grid(self.cells.size) - seen.joints[SHOULDERS].mean(0), axis=-1)
        middle = self.chances[between_shoulders < 0.17 * seen.torso_length].sum(0)
        return float(middle[Part.HAIR] / (middle.sum() + 1e-6))

    def is_cut_off(self, size: tuple[int, int]) -> bool:
        """Whether a limb has left the reading's window by a side, where a picture of that size goes on."""
        (left, _), (right, _) = self.cells.box
        sides = (self.body[:, [0, -1]] > 0.5).sum(0) > 0.08 * self.pose.torso_length * self.cells.scale
        return bool((sides & [left > 0, right < size[0]]).any())

    def changed(self, image: Pixels, levels: float | Floats = CHANGE) -> Mask:
        """The cells that a later picture shows in another colour."""
        gaps = cv2.absdiff(self.cells.cut(image).astype(np.float32), self.colours)
        return cv2.erode((np.maximum.reduce(cv2.split(gaps)) > levels).view(np.uint8), np.ones((2, 2))).view(bool)

    def chances_in(self, cells: View) -> Floats:
        chances = warped(self.chances, self.cells.to(cells), cells.size, fill=0)
        chances[..., Part.BACKGROUND] += np.maximum(1 - chances.sum(-1), 0)
        return chances

    def parts_in(self, size: tuple[int, int]) -> Labels:
        """Labels for the whole picture, whose width and height are `size`."""
        chances = warped(self.chances, self.cells.to_source, size, fill=0)
        return chances.argmax(-1).astype(np.uint8)

    def labels(self, image: Pixels, view: View) -> Labels:
        """Labels for a view of the picture, with their edges on the picture's own."""
        return sharp_labels(self.chances, self.colours, self.cells.to(view), view.cut(image))


def _look_of_clothes(last_block: Tensor, reading: Reading) -> Floats:
    clothes = functional.avg_pool2d(reading.parts.softmax(1)[:, list(CLOTHES)].sum(1), round(PATCH / PART_CELL))
    return functional.normalize((last_block * clothes**2).sum((1, 2)), dim=0).cpu().numpy()


def _focus(before: Person, image: Pixels, view: View) -> Tensor:
    """The view's patches where the person was, or where anything has changed since."""
    person = before.chances[..., Part.BACKGROUND] < 0.7
    # A white sleeve hardly changes the white wall that it moves over.
    beside = cv2.dilate(person.view(np.uint8), np.ones((9, 9)))
    busy = (person | before.changed(image, np.where(beside, FAINT_CHANGE, CHANGE))).astype(np.float32)
    patches = view.coarser(PATCH)
    return torch.from_numpy(warped(busy, before.cells.to(patches), patches.size) > 0.03)[None]


def _one_lower_garment(chances: Floats, hip_row: int) -> Floats:
    """People wear one of a dress, a skirt and trousers, so all the cloth below the hips votes on which."""
    lower, odds = chances[..., list(LOWER_ODDS)], np.array(list(LOWER_ODDS.values()), np.float32)
    cloth = lower.sum(-1, keepdims=True)
    votes = (lower * cloth)[max(hip_row, 0) :].sum((0, 1)) + 1
    weighed = lower * odds * (odds * votes / votes.sum()) ** 2 + 1e-20
    chances[..., list(LOWER_ODDS)] = weighed / weighed.sum(-1, keepdims=True) * cloth
    return chances


def _whole_hands(chances: Floats, palms: Floats, torso_length: float) -> Floats:
    """Fingers in front of the chest can pass for a bare chest, which a garment would cover."""
    near = np.zeros(chances.shape[:2], np.float32)
    for palm in palms.round().astype(int).tolist():
        cv2.circle(near, palm, round(0.22 * torso_length), 1, -1)
    moved = chances[..., Part.NECK] * near * (cv2.blur(chances[..., Part.HANDS], (5, 5)) * 6).clip(0, 1)
    chances[..., Part.NECK] -= moved
    chances[..., Part.HANDS] += moved
    return chances


def prominence(person: Person, size: tuple[int, int]) -> float:
    """Larger for someone big, central and clearly seen."""
    off_centre = abs(person.pose.chest[0] / size[0] - 0.5)
    return float(np.sqrt(person.body.sum()) / person.cells.scale / max(size) * (1 - off_centre) * person.score**0.5)


class Analyser:
    def __init__(self, device: torch.device, weights: Path | None = None) -> None:
        self._head = load_analyser(weights or shipped("analyser.safetensors"))
        self._backbone = self._head.own_backbone(device)
        self._head.to(device, self._backbone.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _look(self, image: Pixels, view: View, focus: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        pixels = torch.from_numpy(view.cut(image, PADDING))[None].to(self._backbone.device)
        features = self._backbone(pixels, focus)
        return self._head.stem(features), pixels, features

    @torch.no_grad()
    def part_logits(self, images: Tensor, chests: Tensor) -> Tensor:
        """The network's own answer for a batch of crops, for a pupil to learn from."""
        return self._head.read(self._head.stem(self._backbone(images)), images, chests).parts

    def _sightings(self, grid: Tensor, view: View) -> list[tuple[float, Whereabouts]]:
        found = self._head.find(grid)[0]
        heat = found[:1].sigmoid()
        centres = cell_centres(*heat.shape[1:], PATCH, heat.device).T.reshape(2, *heat.shape[1:])  # type: ignore[call-arg]
        guesses = torch.cat([centres + found[1:3] * PATCH, found[3:]])
        guesses = functional.avg_pool2d(guesses * heat**2, 3, 1, 1) / functional.avg_pool2d(heat**2, 3, 1, 1)
        peaks = (heat == functional.max_pool2d(heat, 3, 1, 1))[0] & (heat[0] > FOUND)
        sightings = []
        for score, (x, y, length) in zip(heat[0, peaks].tolist(), guesses[:, peaks].T.tolist(), strict=True):
            chest, torso = transformed(np.array([x, y]), view.to_source), float(np.exp(length)) * PATCH / view.scale
            sightings.append((score, Whereabouts(chest, torso, chest + torso * np.array([[-1.4, -1.3], [1.4, 2.6]]))))
        return sorted(sightings, key=lambda sighting: -sighting[0] * sighting[1].torso_length)[:MOST_PEOPLE]

    @torch.inference_mode()
    def read(self, image: Pixels, near: Whereabouts, zoom: float = 1, before: Person | None = None) -> Person | None:
        """The person at about that place, if there is one. `before` is how they were a moment ago."""
        margin = 0.15 * near.torso_length
        box = bounds(np.vstack([near.box, bounds(near.chest[None], 0.85 * near.torso_length)]))
        box = np.clip(box, -margin, np.add(image.shape[1::-1], margin))
        if (box[1] - box[0]).min() < 3 * margin:
            return None
        scale = min(LONGEST_TORSO / near.torso_length, PATCH * np.sqrt(READ_PATCHES / np.prod(box[1] - box[0])))
        view = View.of(box, zoom * scale, PATCH)
        grid, pixels, features = self._look(image, view, _focus(before, image, view) if before else None)
        chest = torch.from_numpy(transformed(near.chest, view.from_source))[None].to(grid.device)
        reading = self._head.read(grid, pixels, chest)
        joints, confidence = read_joints(reading, 2 * grid.shape[2], 2 * grid.shape[3], near.torso_length * view.scale)
        cosine, sine = reading.facing[0].tolist()
        pose = untwisted(Pose(joints, confidence, float(np.arctan2(sine, cosine)))).moved(view.to_source)
        inside = ((pose.joints >= 0) & (pose.joints < image.shape[1::-1])).all(1)
        pose.confidence[~inside] *= 0.3
        torso, cells = pose.torso_length, view.coarser(PART_CELL)
        scores = [
            score for score, at in self._sightings(grid, view) if np.linalg.norm(at.chest - pose.chest) < 0.5 * torso
        ]
        chances = reading.parts[0].softmax(0).permute(1, 2, 0).contiguous().cpu().numpy()
        chances = _one_lower_garment(chances, int(joints[HIPS, 1].mean() / PART_CELL))
        chances = _whole_hands(chances, joints[PALMS] / PART_CELL, torso * cells.scale)
        colours, look = (
            cells.cut(image).astype(np.float32),
            _look_of_clothes(features[0, -self._head.dino.width :], reading),
        )
        person = Person(pose, chances, cells, colours, max(scores, default=0), look)
        seen = (person.body > 0.5).sum() / (torso * cells.scale + 1) ** 2
        sure = pose.confidence[: Joint.RIGHT_HIP + 1].max() > 0.6
        return person if person.score > PRESENT and seen > 0.12 and sure else None

    def scrutinised(self, image: Pixels, person: Person) -> Person:
        """The person with finer and surer parts, from more readings: worth it where there are no other frames."""
        near, cells = person.whereabouts, person.cells.coarser(1 / CLOSER_LOOKS[-1][0])
        readings = [person.chances_in(cells)]
        for zoom, mirrored in CLOSER_LOOKS:
            turn = np.array([[-1.0, 0, image.shape[1] - 1], [0, 1, 0]]) if mirrored else np.eye(2, 3)
            there = Whereabouts(transformed(near.chest, turn), near.torso_length, bounds(transformed(near.box, turn)))
            if again := self.read(cv2.flip(image, 1) if mirrored else image, there, zoom):
                back = chained(chained(again.cells.to_source, turn), cells.from_source)
                readings.append(warped(again.chances, back, cells.size))
        return replace(person, chances=np.mean(readings, 0), cells=cells, colours=cells.cut(image).astype(np.float32))

    @torch.inference_mode()
    def search(self, image: Pixels) -> list[Whereabouts]:
        """Where there may be someone."""
        size = (image.shape[1], image.shape[0])
        view = View.of(np.array([(0, 0), size]), PATCH * np.sqrt(SEARCH_PATCHES / np.prod(size)), PATCH)
        return [near for _, near in self._sightings(self._look(image, view)[0], view)]

    def people(self, image: Pixels, places: list[Whereabouts] | None = None) -> list[Person]:
        """Everyone in the picture, the most prominent first. `places` spares a search that was made already."""
        size = (image.shape[1], image.shape[0])
        people: list[Person] = []
        for near in self.search(image) if places is None else places:
            # The first reading finds the person's extent; the second is framed on it.
            person = (rough := self.read(image, near)) and self.read(image, rough.whereabouts)
            if person and not any(_same_place(person.pose, other.pose) for other in people):
                people.append(person)
        return sorted(people, key=lambda person: -prominence(person, size))


def _same_place(first: Pose, second: Pose) -> bool:
    return bool(np.linalg.norm(first.chest - second.chest) < 0.3 * max(first.torso_length, second.torso_length))
