"""Which frames of a clip are fit to train on, by the rules of KeyTailor's ViT-HD."""

from collections.abc import Iterable

import numpy as np

from wildvidfit.analysis.light import levels
from wildvidfit.arrays import Floats, Mask, Pixels

HAZE = 0.025  # how far towards white a frame's black may lie from the clip's
CUT_EDGE = 0.35  # torso lengths of the garment's outline that may lie on the picture's edge
CUT_FRAMES = 0.25  # the share of frames with more than that, beyond which a clip is dropped


def overexposed_opening(images: Iterable[Pixels]) -> int:
    """How many frames to trim. A fade lifts the blacks and the mean alike; dark hair turning into view does not."""
    tones = np.array([(levels(image)[0], image[::4, ::4].mean()) for image in images])
    usual = np.median(tones, 0)
    black, mean = ((tones - usual) / np.maximum(255 - usual, 1)).T  # the share of the way to white
    return int(np.argmin((black > HAZE) & (mean > black / 2)))


def is_cut_off(garment: Mask, box: Floats, size: tuple[int, int], torso: float) -> bool:
    """Whether a garment, whose mask spans that box of a frame of that size, runs out of the frame."""
    (left, top), (right, bottom) = np.abs(box - [(0, 0), size]) <= 2
    rim, scale = 3, garment.shape[0] / (box[1, 1] - box[0, 1])
    sides = ((left, garment.T[:rim]), (right, garment.T[-rim:]), (top, garment[:rim]), (bottom, garment[-rim:]))
    return bool(sum(strip.any(0).sum() for at_edge, strip in sides if at_edge) > CUT_EDGE * torso * scale)
