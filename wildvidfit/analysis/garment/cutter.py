"""A garment, cut out of any photo of it."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from wildvidfit.analysis.garment.edges import largest_pieces, refine, with_prints, without_fringe
from wildvidfit.analysis.garment.landmarks import landmarks_of, peaks
from wildvidfit.analysis.garment.sighting import CLOTH, Sighting
from wildvidfit.analysis.garment.types import Category, Garment, Kind
from wildvidfit.analysis.garment.window import TIGHT, Window, rim_colour, shrunk
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.hub import shipped
from wildvidfit.media.stills import Picture
from wildvidfit.models.backbone import SMALL, shared_backbone
from wildvidfit.models.garment_head import HEAT_STRIDE, VIEW, GarmentHead, Region
from wildvidfit.models.heads import load_head

LARGEST = 1024  # the cut-out's longer side, at most
SMALLEST = 32  # the garment's longer side in the photo, at least
SEARCH_SIZE = 896
MARGIN = 0.015


def _no_garment(picture: Picture, cause: str) -> WildVidFitError:
    return WildVidFitError(f"Found no garment in {picture.name}: {cause}. Give a photo that shows one whole garment.")


def _part(picture: Picture, rows: slice, columns: slice, longest: float) -> Picture:
    alpha = None if picture.alpha is None else shrunk(picture.alpha[rows, columns], longest)
    return Picture(shrunk(picture.image[rows, columns], longest), alpha, picture.name)


def _surroundings(picture: Picture, window: Window, scale: float) -> Picture:
    """What lies in and around a window that was placed on a copy `scale` times smaller."""
    corners = (np.array([window.y, window.x]) + np.array([[-0.56], [0.56]]) * window.side) * scale
    (top, left), (bottom, right) = corners.round().astype(int).clip(0, picture.image.shape[:2])
    longest = max(bottom - top, right - left) * LARGEST * TIGHT / (window.side * scale)
    return _part(picture, slice(top, bottom), slice(left, right), longest)


def _flattened(picture: Picture) -> Pixels:
    """On a pale sheet, as shops show garments; on a grey one if the garment is itself white."""
    if picture.alpha is None:
        return picture.image
    solid = picture.image[picture.alpha > 0.5]
    sheet = np.full_like(picture.image, 190 if len(solid) and np.median(solid.min(1)) > 215 else 245)
    return cv2.blendLinear(picture.image, sheet, picture.alpha, 1 - picture.alpha)


def _is_cut_out(alpha: Floats) -> bool:
    """False where transparency is only a border or round corners about an ordinary photo."""
    solid = (alpha > 0.5).astype(np.uint8)
    _, _, width, height = cv2.boundingRect(solid)
    return bool(solid.sum() < 0.95 * width * height)


def _alpha(picture: Picture, sighting: Sighting, subject: list[Region]) -> Floats:
    if picture.alpha is not None and _is_cut_out(picture.alpha) and not sighting.is_worn:
        return picture.alpha * cv2.dilate(largest_pieces(picture.alpha > 0.5).astype(np.uint8), np.ones((5, 5)))
    mask = refine(_flattened(picture), sighting.odds(subject, picture.image.shape))
    mask = mask if sighting.is_worn else with_prints(mask)
    # The edge pixel holds some backdrop, so the soft edge leans inwards.
    alpha = (cv2.GaussianBlur(mask.astype(np.float32), None, 0.8) * 1.6 - 0.55).clip(0, 1)
    return alpha if picture.alpha is None else np.minimum(alpha, picture.alpha)


def _cropped(picture: Picture, alpha: Floats, kind: Kind, landmarks: Floats) -> Garment:
    left, top, width, height = cv2.boundingRect((alpha > 0).astype(np.uint8))
    margin = round(MARGIN * max(width, height)) + 1
    box = np.s_[top : top + height + 2 * margin, left : left + width + 2 * margin]
    image = cv2.copyMakeBorder(picture.image, *[margin] * 4, cv2.BORDER_REPLICATE)[box]
    full = np.pad(alpha, margin)[box]
    alpha = shrunk(full, LARGEST).clip(0, 1)
    landmarks = (landmarks - (left, top) + margin + 0.5) * np.divide(alpha.shape, full.shape)[::-1] - 0.5
    return Garment(without_fringe(shrunk(image, LARGEST), alpha), alpha, kind, landmarks.astype(np.float32))


class GarmentCutter:
    def __init__(self, device: torch.device, weights: Path | None = None) -> None:
        self._device, self._backbone, self._head = device, shared_backbone(device, SMALL), GarmentHead()
        load_head(self._head, weights or shipped("garment.safetensors"))
        self._head.to(device)

    def cut(self, picture: Picture, category: Category | None = None) -> Garment:
        """The garment in the picture. `category` overrides the kind seen, and picks among someone's clothes."""
        overview = _part(picture, slice(None), slice(None), SEARCH_SIZE)
        window, subject = self._find(overview, category)
        scale = max(picture.image.shape[:2]) / max(overview.image.shape[:2])
        if window.side * scale < TIGHT * SMALLEST:
            raise _no_garment(picture, f"it shows nothing like one that is over {SMALLEST} pixels long")
        close = _surroundings(picture, window, scale)
        shown = _flattened(close)
        # Each look is framed on what the last one found, so the result forgets the photo's own framing.
        rough = self._mask(close, self._look(shown, Window.whole(shown)), subject)
        sighting = self._look(shown, Window.around(rough), twice=True)
        self._mask(close, sighting, subject)
        alpha = _alpha(close, sighting, subject)
        if not (mask := alpha > 0.5).any():
            raise _no_garment(picture, "it shows nothing like one")
        sighting = self._look(shown, Window.around(mask), twice=True)
        kind = sighting.kind(subject, category)
        landmarks = landmarks_of(kind, sighting.window.to_photo(peaks(sighting.heat)), mask)
        has_collar = kind.category is not Category.LOWER and sighting.collar > 0
        return replace(_cropped(close, alpha, kind, landmarks), has_collar=has_collar)

    def _find(self, picture: Picture, category: Category | None) -> tuple[Window, list[Region]]:
        shown = _flattened(picture)
        if picture.alpha is not None and not (picture.alpha > 0.5).any():
            raise _no_garment(picture, "it is transparent")
        window = Window.whole(shown) if picture.alpha is None else Window.around(picture.alpha > 0.5)
        while True:
            sighting = self._look(shown, window)
            closer = Window.around(self._mask(picture, sighting, CLOTH))
            if closer.side > window.side / 2 or closer.side < SMALLEST:
                subject = sighting.subject(category)
                return Window.around(self._mask(picture, sighting, subject)), subject
            window = replace(closer, side=closer.side * 1.5)

    @staticmethod
    def _mask(picture: Picture, sighting: Sighting, subject: list[Region]) -> Mask:
        if sighting.is_mostly_skin:
            raise _no_garment(picture, "it shows only skin, and clothes are changed here but never removed")
        if not (mask := largest_pieces(sighting.odds(subject, picture.image.shape) > 0)).any():
            raise _no_garment(picture, "it shows nothing like one" + ("" if subject == CLOTH else " of that category"))
        return mask

    @torch.no_grad()
    def _look(self, image: Pixels, window: Window, twice: bool = False) -> Sighting:
        """With `twice`, the mean of the view and its mirror image, which is steadier."""
        view = torch.from_numpy(window.view(image, rim_colour(image))).to(self._device)
        views = torch.stack([view, view.flip(1)][: 1 + twice])
        logits = self._head(self._head.compress(self._backbone(views)), views)
        regions, kinds, heat, collar = (each.cpu() for each in logits)
        regions[1:], kinds[1:] = regions[1:].flip(-1), kinds[1:].flip(-1)
        heat[1:] = heat[1:].unflatten(-1, (VIEW // HEAT_STRIDE, -1)).flip(2, -1).flatten(-2)
        chances = regions.mean(0).softmax(0).numpy()
        return Sighting(window, chances, kinds.mean(0).numpy(), heat.mean(0), float(collar.mean()))
