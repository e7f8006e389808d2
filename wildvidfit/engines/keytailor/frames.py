"""Crops as the video model is shown them. Training and inference both make them here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np
import torch
from torch import Tensor

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.analysis.geometry import View, chained, warped_labels
from wildvidfit.analysis.masks import Room, steady_masks
from wildvidfit.arrays import Mask, Pixels
from wildvidfit.engines.base import Crop
from wildvidfit.models.tryon.conditions import agnostic_image, pose_map

LEAST_HEIGHT = 256  # of the crops that masks and stills are made from, however small the model


def working_size(size: tuple[int, int]) -> tuple[int, int]:
    zoom = -(-LEAST_HEIGHT // size[1])
    return zoom * size[0], zoom * size[1]


def whole(image: Pixels, size: tuple[int, int]) -> View:
    """The view of this size that just holds a picture."""
    own = np.array(image.shape[1::-1])
    scale = float(min(size / own))
    left, top = (own - np.divide(size, scale)) / 2
    return View((left, top), scale, size)


def touched(mask: Mask, view: View) -> Mask:
    """Every pixel that holds any of the mask, so that no rim of the old garment stays."""
    return view.cut(mask.astype(np.float32), fill=0) > 0.01


def resized(crop: Crop, size: tuple[int, int] | None) -> Crop:
    if size in (None, crop.image.shape[1::-1]):
        return crop
    assert size
    view = whole(crop.image, size)
    return replace(
        crop,
        image=view.cut(crop.image),
        parts=warped_labels(crop.parts, view.from_source, size),
        pose=crop.pose.moved(view.from_source),
        to_source=chained(view.to_source, crop.to_source),
        user_mask=None if crop.user_mask is None else touched(crop.user_mask, view),
    )


def masked(shot: Iterable[Crop], outfit: Sequence[Garment]) -> Iterator[tuple[Crop, Mask]]:
    """Each crop of a shot, with where the whole outfit may be painted."""
    crops, *copies = tee(shot, 1 + len(outfit))
    pieces = [
        steady_masks(((crop.parts, crop.pose) for crop in copy), Room.for_garment(garment))
        for copy, garment in zip(copies, outfit, strict=True)
    ]
    for crop, *masks in zip(crops, *pieces, strict=True):
        yield crop, np.any(masks, 0) if crop.user_mask is None else crop.user_mask


@dataclass(frozen=True)
class Shown:
    image: Pixels
    mask: Mask
    pose: Pixels

    @classmethod
    def of(cls, crop: Crop, mask: Mask, size: tuple[int, int]) -> "Shown":
        view = whole(crop.image, size)
        return cls(view.cut(crop.image), touched(mask, view), pose_map(crop.pose.moved(view.from_source), size))


def packed(frames: Sequence[Shown]) -> Tensor:
    """7 x time x height x width, in bytes: the pictures, the pose maps and the masks."""
    layers = np.stack([np.dstack([frame.image, frame.pose, frame.mask]) for frame in frames])
    return torch.from_numpy(layers).permute(3, 0, 1, 2)


def video(pack: Tensor) -> Tensor:
    """The pictures of a batch of packs, in [-1, 1]."""
    return pack[:, :3] / 127.5 - 1


def guide_inputs(pack: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pose video, the agnostic video and the masks, of a batch of packs."""
    masks = pack[:, 6:].float()
    return pack[:, 3:6] / 255, agnostic_image(video(pack), masks), masks
