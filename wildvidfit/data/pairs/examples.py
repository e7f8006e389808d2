"""From a stored sample to what a network trains on. The mask and the pose map are inference's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from wildvidfit.analysis.body import MIRRORED_JOINTS, Part, Pose, where
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import View, mask_bounds, pixel_grid, transformed, warped_labels
from wildvidfit.analysis.masks import try_on_mask
from wildvidfit.arrays import Floats, Labels, Mask, Pixels
from wildvidfit.data.pairs.framing import window
from wildvidfit.data.pairs.prepared import Sample
from wildvidfit.data.pairs.worn import CLOTH
from wildvidfit.data.recolour import dyed, random_dye
from wildvidfit.media.sheet import sheet
from wildvidfit.media.stills import open_image
from wildvidfit.models.tryon.conditions import fit_on_white, pose_map

SHEET_SAMPLES = 48
WHITE = (255, 255, 255)


@dataclass
class Augmentation:
    """The first three are chances, from 0 to 1."""

    flip: float = 0.5  # the person and the garment together
    zoom: float = 0.8  # in towards the garment, as the tracked crop of a video is
    recolour: float = 0.0  # the garment alike in its photo and on the person; never where there is a draft
    bend: float = 1.0  # how strongly a garment that was cut from its wearer is bent and relit


NO_AUGMENTATION = Augmentation(0, 0, 0, 0)


@dataclass(frozen=True)
class Example:
    image: Pixels
    mask: Mask
    pose: Pixels
    garment: Pixels
    drafts: tuple[Pixels, ...] = ()  # a draft and its goal, if the sample has them

    def agnostic_view(self) -> Pixels:
        """The agnostic image under the pose map, for people to look at."""
        return np.where(self.pose.any(2, keepdims=True), self.pose, np.where(self.mask[..., None], 128, self.image))


def _read(path: Path, mode: str | None) -> Pixels:
    with open_image(path) as image:
        return np.asarray(image.convert(mode) if mode and image.mode != mode else image)


def _view(parts: Labels, sample: Sample, size: tuple[int, int], zoom: float, random: np.random.Generator) -> View:
    whole, aspect = (parts.shape[1], parts.shape[0]), size[0] / size[1]
    box = window(np.array([(0, 0), whole]), aspect, whole, may_overhang=False)
    beside = (Part.LEGS,) if sample.room.category is Category.LOWER else (Part.FACE, Part.HAIR, Part.ARMS)
    if random.random() < zoom and (shown := where(parts, *CLOTH[sample.room.category], *beside)).any():
        margins = sample.pose.torso_length * random.uniform(0.05, 0.35, (2, 2)) * [[-1], [1]]
        tight = window(mask_bounds(shown) + margins, aspect, whole, may_overhang=False)
        box = tight + (box - tight) * random.random() ** 2
    return View((box[0, 0], box[0, 1]), size[1] / (box[1, 1] - box[0, 1]), size)


def bent(garment: Pixels, strength: float, random: np.random.Generator) -> Pixels:
    """Turned, stretched, rippled and relit, so that no pixel lies or looks as it does on the person."""
    margin = round(0.12 * strength * max(garment.shape))
    height, width = (side + 2 * margin for side in garment.shape[:2])
    exposure = (255 * np.linspace(0, 1, 256) ** np.exp(strength * random.uniform(-0.15, 0.15))).round().astype(np.uint8)
    centre = np.array([width, height], np.float32) / 2
    linear = (np.eye(2) + strength * random.uniform(-0.08, 0.08, (2, 2))).astype(np.float32)
    ripple = (0.012 * strength * max(garment.shape) * random.normal(size=(5, 5, 2))).astype(np.float32)
    places: Floats = cv2.transform(pixel_grid((width, height)) - centre, linear) + centre - margin
    places += cv2.resize(ripple, (width, height), interpolation=cv2.INTER_CUBIC)
    garment = cv2.remap(cv2.LUT(garment, exposure), places, None, cv2.INTER_LINEAR, borderValue=WHITE)
    (left, top), (right, bottom) = mask_bounds(cv2.cvtColor(garment, cv2.COLOR_RGB2GRAY) < 254).astype(int)
    edge = margin // 4
    return garment[max(0, top - edge) : bottom + edge, max(0, left - edge) : right + edge] if right else garment


def example(
    sample: Sample,
    size: tuple[int, int],
    garment_size: tuple[int, int],
    augmentation: Augmentation,
    random: np.random.Generator,
) -> Example:
    parts, garment = _read(sample.parts, None), _read(sample.garment, "RGB")
    view = _view(parts, sample, size, augmentation.zoom, random)
    image, pose = view.cut(_read(sample.person, "RGB")), sample.pose.moved(view.from_source)
    files = (sample.draft, sample.goal or sample.person) if sample.draft else ()
    drafts = tuple(view.cut(_read(file, "RGB")) for file in files)
    if random.random() < augmentation.recolour and not drafts:
        dye = random_dye(random)
        image = dyed(image, dye, view.cut(where(parts, *CLOTH[sample.room.category]).astype(np.float32)))
        garment = dyed(garment, dye, _read(sample.garment_mask, "L") / np.float32(255))
    parts = warped_labels(parts, view.from_source, size)
    if sample.is_worn and augmentation.bend:
        garment = bent(garment, augmentation.bend, random)
    if random.random() < augmentation.flip:
        image, parts, garment = (cv2.flip(layer, 1) for layer in (image, parts, garment))
        drafts = tuple(cv2.flip(layer, 1) for layer in drafts)
        joints = transformed(pose.joints[MIRRORED_JOINTS], np.array([[-1, 0, size[0] - 1], [0, 1, 0]]))
        pose = Pose(joints, pose.confidence[MIRRORED_JOINTS], -pose.facing)
    mask = try_on_mask(parts, pose, sample.room)
    return Example(image, mask, pose_map(pose, size), fit_on_white(garment, garment_size), drafts)


def contact_sheet(samples: Sequence[Sample]) -> Pixels:
    """Samples from all through a set: each as its person, what the network sees of them, and the garment."""
    size, tiles = (144, 192), []
    for index in np.unique(np.linspace(0, len(samples) - 1, SHEET_SAMPLES).round().astype(int)):
        shown = example(samples[index], size, size, NO_AUGMENTATION, np.random.default_rng(0))
        tiles += [shown.image, shown.agnostic_view(), shown.garment]
    return sheet(tiles, min(12, len(tiles)))
