"""From heat maps to landmarks on the garment's outline."""

import cv2
import numpy as np
from scipy.special import softmax
from torch import Tensor

from wildvidfit.analysis.garment.types import Category, Kind, Landmark
from wildvidfit.arrays import Floats, Mask
from wildvidfit.models.garment_head import HEAT_STRIDE, LOWER_HEM, heat_cells

CUFFS, ARMHOLE = [Landmark.CUFF_OUTER, Landmark.CUFF_INNER], [Landmark.SHOULDER, Landmark.ARMPIT]
CORNERS = (*CUFFS, Landmark.HEM, Landmark.WAIST, Landmark.HEM_INNER, LOWER_HEM)
NOTCHES = (Landmark.ARMPIT, Landmark.CROTCH)
# Cloth may lie all round these: a sleeve against the body, legs together, the back behind the neck opening.
# The numbers say from how deep inside the outline still draws them.
MAY_LIE_INSIDE = {
    **dict.fromkeys((*NOTCHES, Landmark.NECK), 0.8),
    **dict.fromkeys((Landmark.CUFF_INNER, Landmark.HEM_INNER, Landmark.HEM), 1.5),
    Landmark.NECKLINE: 0.3,
}


def peaks(heat: Tensor) -> Floats:
    """Each map's peak in the view, by mean shift: finer than a cell, and deaf to a second, weaker peak."""
    cells, chances = heat_cells().numpy(), heat.softmax(-1).numpy()
    sharp = chances**4
    points = sharp @ cells / sharp.sum(-1, keepdims=True)
    for _ in range(4):
        distances = ((cells - points[..., None, :]) ** 2).sum(-1)
        points = softmax(heat.numpy() - distances / (2 * (2 * HEAT_STRIDE) ** 2), axis=-1) @ cells
    return points


def snap_to_outline(points: Floats, mask: Mask, reach: float = 0.022) -> Floats:
    """Points moved to the outline, and along it to a corner within about `reach` of the garment's size.

    Every choice is a weighted mean, so a slightly different photo gives slightly different points.
    """
    solid = mask.astype(np.uint8)
    outline = np.vstack(cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
    size = np.ptp(outline, axis=0).max() + 1
    span = int(0.05 * size) | 1
    around = cv2.blur(solid.astype(np.float32), (span, span), borderType=cv2.BORDER_CONSTANT)
    bulge = 1 - 2 * around[outline[:, 1], outline[:, 0]]  # 0.5 at a square corner, -1 in a slit
    snapped = points.astype(np.float32)
    for row, side in np.argwhere(np.isfinite(points[..., 0])):
        point = points[row, side]
        distances = np.linalg.norm(outline - point, axis=1) / (reach * size)
        liking = 14 * bulge if row in CORNERS else -7 * bulge if row in NOTCHES else 0
        target = softmax(2 * (liking - distances**2 / 2)) @ outline
        target = outline[np.linalg.norm(outline - target, axis=1).argmin()]
        x, y = np.clip(point.round().astype(int), 0, np.array(mask.shape[::-1]) - 1)
        depth = distances.min() / MAY_LIE_INSIDE[row] if row in MAY_LIE_INSIDE and mask[y, x] else 0
        snapped[row, side] = point + (target - point) * np.exp(-(max(depth - 0.5, 0) ** 2) / 2)
    return snapped


def landmarks_of(kind: Kind, points: Floats, mask: Mask) -> Floats:
    """The head's points as `Garment.landmarks`."""
    landmarks = np.full((len(Landmark), 2, 2), np.nan, np.float32)
    if kind.category is Category.LOWER:
        rows = [Landmark.WAIST] if kind is Kind.SKIRT else [Landmark.WAIST, Landmark.CROTCH, Landmark.HEM_INNER]
        landmarks[rows], landmarks[Landmark.HEM] = points[rows], points[LOWER_HEM]
    else:
        landmarks[: Landmark.WAIST] = points[: Landmark.WAIST]
    middle = [Landmark.NECKLINE, Landmark.CROTCH]
    landmarks[middle] = landmarks[middle].mean(1, keepdims=True)
    sleeve = np.linalg.norm(landmarks[Landmark.CUFF_OUTER] - landmarks[Landmark.SHOULDER], axis=1).mean()
    chest = np.linalg.norm(np.subtract(*landmarks[Landmark.ARMPIT]))
    landmarks = snap_to_outline(landmarks, mask)
    if sleeve < 0.15 * chest:
        landmarks[CUFFS] = landmarks[ARMHOLE]
    return landmarks
