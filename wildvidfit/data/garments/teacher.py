"""Exact outlines from rough ones, by SAM 2.1. It labels the cutter's training photos, and is too slow to ship."""

import cv2
import numpy as np
import torch
from transformers import Sam2Model

from wildvidfit.analysis.garment.edges import largest_pieces, with_prints
from wildvidfit.analysis.geometry import mask_bounds
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.devices import fast_dtype
from wildvidfit.hub import fetch
from wildvidfit.models.backbone import normalise

POINTS = 5
AGREEMENT = 0.62  # the least IoU between an outline and the rough mask that asked for it


def _inner_points(mask: Mask) -> Floats:
    """Each lies as deep in the mask as it can while well away from those before it."""
    room = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1].copy()
    points: list[cv2.typing.Point] = []
    deepest = room.max()
    while len(points) < POINTS and room.max() > 0.35 * deepest:
        *_, point = cv2.minMaxLoc(room)
        points.append(point)
        cv2.circle(room, point, round(0.9 * deepest), 0, -1)
    return np.array(points, np.float32)


class Teacher:
    def __init__(self, name: str, device: torch.device) -> None:
        self._model = fetch(Sam2Model.from_pretrained, name).to(device).eval()

    @torch.inference_mode()
    def outline(self, image: Pixels, rough: Mask) -> Mask | None:
        """The thing that `rough` points at; None if no outline agrees with it."""
        if not rough.any():
            return None
        device, side, size = self._model.device, self._model.config.prompt_encoder_config.image_size, rough.shape[::-1]
        points, box = (
            torch.tensor(each * side / np.array(size), device=device).float()
            for each in (_inner_points(rough), mask_bounds(rough))
        )
        with torch.autocast(device.type, fast_dtype(device), enabled=fast_dtype(device) != torch.float32):
            answer = self._model(
                normalise(torch.from_numpy(cv2.resize(image, (side, side)))[None].to(device)),
                input_points=points[None, None],
                input_labels=torch.ones(1, 1, len(points), dtype=torch.long, device=device),
                input_boxes=box.view(1, 1, 4),
            )
        masks = [largest_pieces(cv2.resize(odds, size) > 0) for odds in answer.pred_masks[0, 0].float().cpu().numpy()]
        overlaps = np.array([(mask & rough).sum() / (mask | rough).sum() for mask in masks])
        best = (overlaps + answer.iou_scores[0, 0].float().cpu().numpy()).argmax()
        return with_prints(masks[best]) if overlaps[best] > AGREEMENT else None
