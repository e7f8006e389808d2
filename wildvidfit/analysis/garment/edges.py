"""From the head's coarse mask to an edge that follows the photo's own pixels."""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from scipy.spatial import KDTree

from wildvidfit.arrays import Floats, Mask, Pixels

BAND = 0.016  # how far the head's edge may be wrong, as a share of the picture's longer side
SURE = 3.0  # log odds past which the head is believed, away from its edge
SAMPLES = 6000


def largest_pieces(mask: Mask) -> Mask:
    """The mask without specks: pieces under a fifth of the largest."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return (areas > areas.max() / 5)[pieces]


def _depth(mask: Mask) -> Floats:
    """Pixels to the mask's edge: positive inside it, negative outside."""
    inside, outside = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5) for side in (mask, ~mask))
    return np.clip(inside - outside, -max(mask.shape), max(mask.shape))


def _unlikeness(places: Floats, known: Mask, asked: Mask) -> Floats:
    """For each asked pixel, the log distance in colour and place to the most alike known pixels."""
    samples = places[known]
    tree = KDTree(samples[:: len(samples) // SAMPLES + 1])
    return np.log(tree.query(places[asked], k=8, eps=1)[0].mean(1) + 0.5)


def refine(image: Pixels, odds: Floats) -> Mask:
    """The garment's mask, from the head's log odds and the colours on each side of its edge.

    Colours are compared by ratios of distances, so two levels of grey on a clean backdrop count as fully as
    black against white, and by nearest samples, so prints and rugs need no model.
    """
    size, mask = max(odds.shape), largest_pieces(odds > 0)
    colours = cv2.cvtColor(cv2.GaussianBlur(image.astype(np.float32) / 255, None, 0.6), cv2.COLOR_RGB2Lab)
    places = np.dstack([colours * np.array([2.5, 2, 2], np.float32), *np.indices(odds.shape, np.float32) * 30 / size])
    for _ in range(2):  # the second round's samples are cleaner
        depth = _depth(mask) / (BAND * size)
        cloth = (depth > 0.6) & (depth < 4) & (odds > SURE / 2)
        backdrop = (depth < -0.6) & (depth > -4) & (odds < -SURE / 2)
        if min(cloth.sum(), backdrop.sum()) < 20:
            break
        score = np.where(depth > -2, odds, -2 * SURE)
        asked = (abs(depth) < 1) | (abs(score) < SURE)
        evidence = _unlikeness(places, backdrop, asked) - _unlikeness(places, cloth, asked)
        score[asked] = 0.6 * score[asked].clip(-5, 5) + 2 * evidence.clip(-2, 2)
        mask = largest_pieces(cv2.GaussianBlur(score.clip(-2, 2), None, 0.7 + size / 600) > 0)
    return _without_pinholes(mask)


def _without_pinholes(mask: Mask) -> Mask:
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~mask).astype(np.uint8), connectivity=4)
    return mask | (stats[:, cv2.CC_STAT_AREA] < 0.001 * mask.sum())[holes]


def with_prints(mask: Mask) -> Mask:
    """The mask without holes deep inside it. Those are prints; a gap nears the edge, or lies off to the side."""
    whole = binary_fill_holes(mask)
    size, middle = np.sqrt(whole.sum()), np.average(np.arange(whole.shape[1]), weights=whole.sum(0) + 1e-6)
    _, holes, _, centres = cv2.connectedComponentsWithStats((whole & ~mask).astype(np.uint8))
    is_gap = abs(centres[:, 0] - middle) > 0.27 * size
    is_gap[holes[cv2.distanceTransform(whole.astype(np.uint8), cv2.DIST_L2, 3) < 0.11 * size]] = True
    return mask | (whole & ~is_gap[holes])


def without_fringe(image: Pixels, alpha: Floats) -> Pixels:
    """The cloth's colours carried out over its soft edge, where the photo mixes in the backdrop; white beyond."""
    solid = cv2.erode((alpha > 0.9).astype(np.uint8), np.ones((3, 3)))
    weight = cv2.GaussianBlur(solid.astype(np.float32), None, 1.5)[..., None]
    carried = cv2.GaussianBlur(image * solid[..., None].astype(np.float32), None, 1.5) / np.maximum(weight, 1e-6)
    cloth = np.where((solid[..., None] == 0) & (weight > 1e-3), carried.round(), image)
    return np.where(alpha[..., None] > 0, cloth, 255).astype(np.uint8)
