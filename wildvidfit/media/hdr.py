"""Tone-mapping HDR (BT.2100) to SDR, with reference white at 203 nits (BT.2408)."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wildvidfit.arrays import Floats, Pixels

PQ, HLG = 16, 18
HDR_TRANSFERS = {PQ: "PQ", HLG: "HLG"}
WHITE_NITS, PEAK_NITS = 203, 1000
KNEE = 0.65  # of reference white; brighter light is compressed
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32)


@cache
def _light(transfer: int) -> Floats:
    """For each 16-bit signal: scene light for HLG, display light for PQ, with the peak at 1."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (1 / 0.1593017578125) * 10000 / PEAK_NITS
    return light.astype(np.float32)


@cache
def _levels() -> NDArray[Any]:
    """The SDR level for each 16-bit square root of display light. The root keeps the shadows' steps fine."""
    light = np.linspace(0, 1, 1 << 16) ** 2 * PEAK_NITS / WHITE_NITS
    over = np.maximum(light - KNEE, 0) / (1 - KNEE)
    rolled = np.minimum(light, KNEE) + (1 - KNEE) * over * (1 + over / over[-1] ** 2) / (1 + over)
    return np.rint(255 * rolled ** (1 / 2.4)).astype(np.uint8)


def tone_map(signal: NDArray[Any], transfer: int, wide_gamut: bool) -> Pixels:
    """From 16-bit RGB. The curve is fixed, so that brightness cannot flicker from frame to frame."""
    result = np.empty(signal.shape, np.uint8)
    for top in range(0, len(signal), 32):  # bands stay in the processor's cache
        light = _light(transfer).take(signal[top : top + 32])
        if transfer == HLG:
            light = cv2.multiply(light, cv2.cvtColor(cv2.transform(light, _LUMINANCE) ** 0.2, cv2.COLOR_GRAY2RGB))
        if wide_gamut:
            light = cv2.transform(light, _TO_BT709)
        result[top : top + 32] = _levels().take((np.sqrt(light.clip(0, 1)) * 65535).astype(np.uint16))
    return result
