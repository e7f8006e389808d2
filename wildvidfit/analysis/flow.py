"""Optical flow, and what is measured with it."""

import cv2
import numpy as np

from wildvidfit.analysis.body import WRISTS, Pose
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.arrays import Floats, Mask, Pixels

TOO_FAST = 0.25  # torso lengths a frame; the flow loses an arm whose wrist moves further


def grey(image: Pixels) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def flow(first: np.ndarray, second: np.ndarray) -> Floats:
    """For each pixel of the first grey picture, the way to it in the second."""
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(1)
    solver.setVariationalRefinementIterations(2)
    return solver.calc(first, second, None)


def outruns_flow(first: Pose, last: Pose, frames: int = 1) -> bool:
    before, after = first.joints[WRISTS], last.joints[WRISTS]
    # Left and right may be swapped between the two.
    jump = min(np.linalg.norm(before - wrists, axis=1).max() for wrists in (after, after[::-1]))
    return bool(jump > TOO_FAST * frames * last.torso_length)


def pulled(field: np.ndarray, way: Floats) -> np.ndarray:
    """A field of the flow's second picture, laid on its first."""
    places = pixel_grid((way.shape[1], way.shape[0])) + way
    return cv2.remap(field, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rigid_motion(way: Floats, region: Mask) -> Floats:
    """The turn, zoom and shift that most of a region follows, as a 2x3 map."""
    rows, columns = np.nonzero(region)
    if len(rows) < 12:
        return np.eye(2, 3)
    points, moves = columns + 1j * rows, way[rows, columns] @ [1, 1j]
    misses = moves - np.median(moves.real) - 1j * np.median(moves.imag)
    for _ in range(3):
        weights = 1 / (abs(misses) ** 2 + np.median(abs(misses)) ** 2 + 1e-4)
        centre, shift = np.average(points, weights=weights), np.average(moves, weights=weights)
        spread = points - centre
        twist = (weights * spread.conj() * (moves - shift)).sum() / (weights * abs(spread) ** 2).sum()
        misses = moves - shift - twist * spread
    shift -= twist * centre
    return np.array([[1 + twist.real, -twist.imag, shift.real], [twist.imag, 1 + twist.real, shift.imag]])
