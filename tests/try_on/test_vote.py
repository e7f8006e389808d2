"""The vote between neighbouring frames, on a square of cloth whose motion is known."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wildvidfit.analysis.body import HIPS, WRISTS, Joint, Part, Pose
from wildvidfit.analysis.carry import Link
from wildvidfit.analysis.follow import Follower
from wildvidfit.analysis.geometry import View
from wildvidfit.analysis.steady import Observation
from wildvidfit.analysis.vote import Labelled, voted

VIEW = View((0, 0), 1, (96, 64))
CELLS = VIEW.coarser(2)
COLOURS = {Part.BACKGROUND: 220, Part.TOP: 30, Part.HANDS: 140}


def clip(step, length=5):
    truth = np.zeros((length, 64, 96), np.uint8)
    for index, labels in enumerate(truth):
        labels[12:52, 24 + index * step : 60 + index * step] = Part.TOP
    return truth


def with_wrists_at(column):
    joints = np.zeros((len(Joint), 2), np.float32)
    joints[HIPS, 1], joints[WRISTS, 0] = 40, column
    return Pose(joints, np.ones(len(Joint)), 0)


def frames(truth, guesses, step, wrist_step=0):
    """The whole picture moves, as in a pan."""
    colours = [np.dstack([np.vectorize(COLOURS.get)(each[::2, ::2])] * 3).astype(np.float32) for each in truth]
    way = np.full((32, 48, 2), (step / 2, 0), np.float32)
    links = [None, *(Link(CELLS, *pair, way, -way) for pair in pairwise(colours))]
    seen = [Observation(with_wrists_at(index * wrist_step), True, None) for index in range(len(truth))]
    return [Labelled(each, VIEW, labels, link) for each, labels, link in zip(seen, guesses, links, strict=True)]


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


@pytest.mark.parametrize(("wrist_step", "is_kept"), [(2, False), (15, True)])
def test_a_flung_arm_in_the_scenerys_colour_is_not_outvoted(wrist_step, is_kept):
    truth = clip(0)
    guesses = truth.copy()
    guesses[2, 20:30, 60:90] = Part.TOP
    labels = list(voted(frames(truth, guesses, 0, wrist_step)))[2].labels
    assert (labels[22:28, 64:88] == Part.TOP).all() == is_kept


@pytest.mark.parametrize(("wrist_step", "lengths"), [(2, [5]), (15, [1] * 5)])
def test_every_frame_of_a_flung_arm_is_read(wrist_step, lengths):
    def seen(image, *_):
        return SimpleNamespace(pose=with_wrists_at(image * wrist_step))

    follower = Follower(None, None)
    follower._near = seen
    stretches = list(follower._between(seen(0), [1, 2, 3, 4, 5], seen(5)))
    assert [len(stretch.images) for stretch in stretches] == lengths
    assert all(stretch.person.pose.joints[WRISTS[0], 0] == stretch.images[-1] * wrist_step for stretch in stretches)
