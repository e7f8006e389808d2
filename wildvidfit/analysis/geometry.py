"""Small pieces of plane geometry."""

import cv2
import numpy as np

from wildvidfit.arrays import Floats


def segment_distance(points: Floats, start: Floats, end: Floats) -> Floats:
    line = end - start
    along = np.clip((points - start) @ line / max(line @ line, 1e-6), 0, 1)
    return np.linalg.norm(points - start - along[..., None] * line, axis=-1)


def transformed(points: Floats, matrix: Floats) -> Floats:
    """Points under a 2x3 affine map."""
    return (points @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)


def warped(image: np.ndarray, matrix: Floats, size: tuple[int, int], fill: int | None = None) -> np.ndarray:
    """The image under an affine map, without aliasing. Past its edge lies `fill`, or more of the edge."""
    scale = float(np.sqrt(abs(np.linalg.det(matrix[:, :2]))))
    if scale < 0.7:
        corners = transformed(np.array([[0, 0], [size[0], 0], [0, size[1]], size]), cv2.invertAffineTransform(matrix))
        step, limit = round(1 / scale), np.array(image.shape[1::-1])
        low = np.clip(corners.min(0) - 2 * step, 0, np.maximum(limit - step, 0)).astype(int)
        cells = np.maximum((np.minimum(corners.max(0) + 2 * step, limit) - low) // step, 1).astype(int)
        image = cv2.resize(
            image[low[1] :, low[0] :][: cells[1] * step, : cells[0] * step], cells, interpolation=cv2.INTER_AREA
        )
        matrix = np.c_[matrix[:, :2] * step, transformed(low + (step - 1) / 2, matrix)]
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, matrix, size, borderMode=border, borderValue=(fill or 0,) * 4)


def warped_labels(labels: np.ndarray, matrix: Floats, size: tuple[int, int]) -> np.ndarray:
    return cv2.warpAffine(labels, matrix, size, flags=cv2.INTER_NEAREST)
