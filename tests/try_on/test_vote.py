"""The vote between neighbouring frames, on a square of cloth whose motion is known."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.carry import Link
from wildvidfit.analysis.geometry import View
from wildvidfit.analysis.vote import Labelled, voted

VIEW = View((0, 0), 1, (96, 64))
CELLS = VIEW.coarser(2)
COLOURS = {Part.BACKGROUND: 220, Part.TOP: 30, Part.HANDS: 140}


def clip(step, length=5):
    truth = np.zeros((length, 64, 96), np.uint8)
    for index, labels in enumerate(truth):
        labels[12:52, 24 + index * step : 60 + index * step] = Part.TOP
    return truth


def frames(truth, guesses, step):
    """The whole picture moves, as in a pan."""
    colours = [np.dstack([np.vectorize(COLOURS.get)(each[::2, ::2])] * 3).astype(np.float32) for each in truth]
    way = np.full((32, 48, 2), (step / 2, 0), np.float32)
    links = [None, *(Link(CELLS, *pair, way, -way) for pair in pairwise(colours))]
    return [Labelled(None, VIEW, labels, link) for labels, link in zip(guesses, links, strict=True)]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sampled_from([-4, -2, 0, 2, 6]), st.integers(1, 3), st.integers(4, 44), st.integers(16, 66))
def test_a_slip_in_one_frame_is_outvoted(step, frame, row, column):
    truth = clip(step)
    guesses = truth.copy()
    guesses[frame, row : row + 12, column : column + 12] = Part.HANDS
    results = np.array([each.labels for each in voted(frames(truth, guesses, step))])
    assert (results != truth).sum() <= 4 * len(truth)  # the square's corners are rounded


def test_a_hand_that_shows_for_one_frame_is_kept():
    truth = clip(0)
    truth[2, 24:40, 32:48] = Part.HANDS
    results = [each.labels for each in voted(frames(truth, truth, 0))]
    assert (results[2][25:39, 33:47] == Part.HANDS).all()
    assert not any((results[index] == Part.HANDS).any() for index in (1, 3))


def test_no_vote_crosses_a_cut_or_a_gap():
    truth = clip(0)
    guesses = truth.copy()
    guesses[1, 24:40, 32:48] = Part.HANDS
    shot = frames(truth, guesses, 0)
    for following in ([None], [shot[0], shot[1]]):
        results = list(voted([*shot[:2], *following]))
        assert len(results) == 2 + len(following) and np.array_equal(results[1].labels, guesses[1])
