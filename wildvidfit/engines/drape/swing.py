"""Hanging cloth trails the hips when they start to move, and swings on when they stop."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wildvidfit.arrays import Floats

PERIOD, DAMPING = 30, 0.35  # frames, and a share of the damping that would stop it at once
LENGTH = 1.6  # torso lengths; more than a skirt's, since the legs hold it back
WIDEST = 0.14  # radians
SETTLING = 8  # frames


def swing(hips: Floats) -> Floats:
    """The cloth's angle in each frame, from each frame's place of the hips across it, and torso length."""
    places, units = gaussian_filter1d(hips.T, 1.5, mode="nearest")
    speeds = np.diff(places) / units[1:]
    pushes, steady = np.zeros(len(places)), np.diff(speeds[3:-3])  # the smoothing bends the ends
    pushes[4 : 4 + len(steady)] = steady
    rate, angle, turning, angles = 2 * np.pi / PERIOD, 0.0, 0.0, np.zeros(len(places))
    for frame, push in enumerate(pushes):
        turning -= push / LENGTH + rate**2 * angle + 2 * DAMPING * rate * turning
        angles[frame] = angle = angle + turning
    # A long shot is dressed in spans, and the next one starts at rest.
    return WIDEST * np.tanh(angles / WIDEST) * np.minimum(np.arange(len(angles))[::-1] / SETTLING, 1)
