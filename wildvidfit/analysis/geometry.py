"""Small pieces of plane geometry."""

from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.arrays import Floats, Mask


def segment_distance(points: Floats, start: Floats, end: Floats) -> Floats:
    line = end - start
    along = np.clip((points - start) @ line / max(line @ line, 1e-6), 0, 1)
    return np.linalg.norm(points - start - along[..., None] * line, axis=-1)


def transformed(points: Floats, matrix: Floats) -> Floats:
    """Points under a 2x3 affine map."""
    return (points @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)


def warped(image: np.ndarray, matrix: Floats, size: tuple[int, int], fill: int | None = None) -> np.ndarray:
    """The image under an affine map, without aliasing. Past its edge lies `fill`, or more of the edge."""
    scale = float(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]) ** 0.5)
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


def sampled(field: Floats, columns: Floats, rows: Floats) -> Floats:
    """Bilinear samples at a list of places."""
    x, y = (np.resize(places, (len(places) // 256 + 1, 256)) for places in (columns, rows))  # OpenCV wants short sides
    samples = cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples.reshape(-1, *field.shape[2:])[: len(rows)]


@dataclass(frozen=True)
class View:
    """A window on a frame, resampled: `size` pixels that start at the frame's `corner`, `scale` to each of its own."""

    corner: tuple[float, float]
    scale: float
    size: tuple[int, int]

    @classmethod
    def of(cls, box: Floats, scale: float, multiple: int = 1) -> "View":
        """Centred on a box (left, top; right, bottom), with sides rounded up to a multiple."""
        size = np.maximum(np.ceil((box[1] - box[0]) * scale / multiple - 1e-6), 1).astype(int) * multiple
        left, top = box.mean(0) - size / scale / 2
        return cls((float(left), float(top)), float(scale), (int(size[0]), int(size[1])))

    @property
    def box(self) -> Floats:
        return np.array([self.corner, np.add(self.corner, np.divide(self.size, self.scale))])

    @property
    def from_source(self) -> Floats:
        x, y = ((0.5 - edge) * self.scale - 0.5 for edge in self.corner)
        return np.array([[self.scale, 0, x], [0, self.scale, y]])

    @property
    def to_source(self) -> Floats:
        return cv2.invertAffineTransform(self.from_source)

    def to(self, other: "View") -> Floats:
        """The map from this view's pixels to another's."""
        return chained(self.to_source, other.from_source)

    def coarser(self, factor: float) -> "View":
        return View(self.corner, self.scale / factor, (round(self.size[0] / factor), round(self.size[1] / factor)))

    def cut(self, frame: np.ndarray, fill: int | None = None) -> np.ndarray:
        return warped(frame, self.from_source, self.size, fill)


def shift(x: float, y: float) -> Floats:
    return np.array([[1.0, 0, x], [0, 1, y]])


def chained(first: Floats, second: Floats) -> Floats:
    """One affine map, then another."""
    return second @ np.concatenate([first, [[0, 0, 1]]])


def bounds(points: Floats, margin: float = 0) -> Floats:
    return np.array([points.min(0) - margin, points.max(0) + margin])


def mask_bounds(mask: Mask) -> Floats:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([[left, top], [left + width, top + height]], np.float32)


def convex_hull(mask: Mask) -> Mask:
    hull = mask.astype(np.uint8)
    if outlines := cv2.findContours(hull, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(hull, cv2.convexHull(np.vstack(outlines)), 1)
    return hull.view(bool)


def pixel_grid(size: tuple[int, int]) -> Floats:
    """Each pixel's own (x, y)."""
    grid = np.empty((size[1], size[0], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    return grid
