"""The open front of a jacket. In the photo it shows the lining or the backdrop; worn, it shows what is under it."""

import cv2
import numpy as np

from wildvidfit.arrays import Mask
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import blurred, bridged_down, filled_across, rounded, touching

SIZE = 64
BRIDGED = 8  # rows; where the panels come closest, their shadow hides the lining
SHORTEST = 0.25  # of the garment's length; anything less is a neckline
NARROWEST = 0.07  # of its width; anything less is a zip


def _small(piece: Piece) -> np.ndarray:
    return cv2.resize(piece.image, (SIZE, SIZE), interpolation=cv2.INTER_AREA)


def _lining(front: Piece) -> Mask:
    """The middle of the front, where it has colours that the panels to each side lack."""
    colours = cv2.cvtColor(_small(front), cv2.COLOR_RGB2LAB) * np.array([0.5, 1, 1], np.float32)
    panels = np.c_[colours[:, 3:14], colours[:, -14:-3]][12:-10:2, ::2].reshape(-1, 3)
    foreign = (np.linalg.norm(colours[:, :, None] - panels, axis=-1) < 14).mean(-1) < 0.05
    foreign[:, : SIZE // 5] = foreign[:, -SIZE // 5 :] = False
    # Where the middle is of the panels' own cloth, what lies beside it is a print.
    return foreign & (foreign[:, SIZE * 7 // 16 : SIZE * 9 // 16].mean(1, keepdims=True) > 0.3)


def front_opening(front: Piece, gaps: Piece, lined: bool) -> Piece | None:
    """255 where the front is open. `gaps` is 255 where the photo shows no cloth, or the inside of the neck."""
    gap = _small(gaps) > 127
    gap[:, : SIZE // 4] = gap[:, -SIZE // 4 :] = False
    at_neck = np.zeros_like(gap)
    at_neck[: SIZE // 8, SIZE * 3 // 8 : SIZE * 5 // 8] = True
    pieces = rounded(gap | (lined and _lining(front)), 1.5)
    gap = touching(bridged_down(pieces, BRIDGED), at_neck)
    if (gap.mean(1) > NARROWEST).mean() < SHORTEST:
        return None
    return Piece(cv2.convertScaleAbs(blurred(filled_across(gap), 1.5), alpha=340))
