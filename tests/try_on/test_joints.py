"""Joints from heat maps that are torn between a front and a back view."""

import numpy as np
import pytest
import torch
from drawn import crop_of, mannequin

from wildvidfit.analysis.body import HIPS, MIRRORED_JOINTS, SHOULDERS, Pose
from wildvidfit.analysis.joints import LEGS, read_joints, untwisted
from wildvidfit.models.analyser import JOINT_CELL, Reading, cell_centres

CELLS = 90


def reading_of(joints, shares):
    """Each joint has that share of its belief in its own place, and the rest in its twin's."""
    centres = cell_centres(CELLS, CELLS, JOINT_CELL, torch.device("cpu"))
    own = (-(centres - torch.from_numpy(joints)[:, None]).square().sum(-1) / (2 * JOINT_CELL**2)).softmax(-1)
    shares = torch.tensor(shares).float()[:, None]
    heat = (shares * own + (1 - shares) * own[MIRRORED_JOINTS] + 1e-12).log()
    return Reading(None, heat[None], centres.expand(1, len(joints), -1, -1), None)


@pytest.mark.parametrize("seed", range(5))
def test_torn_heat_maps_give_one_whole_body(seed):
    pose = crop_of(mannequin(), reach=((0.6, 0.1, -0.7),) * 2, legs=((0, 0.15, 0),) * 2).pose
    shares = np.random.default_rng(seed).uniform(0.35, 0.65, len(pose.joints))
    joints, _ = read_joints(reading_of(pose.joints, shares), CELLS, CELLS, pose.torso_length)
    found = untwisted(Pose(joints, pose.confidence, 0))
    assert min(abs(found.joints - truth.joints).max() for truth in (pose, pose.side_swapped())) < JOINT_CELL


def test_crossed_arms_stay_crossed():
    pose = crop_of(mannequin(), reach=((-0.55, 0.38, -0.25),) * 2).pose
    joints, _ = read_joints(reading_of(pose.joints, [0.97] * len(pose.joints)), CELLS, CELLS, pose.torso_length)
    assert abs(joints - pose.joints).max() < JOINT_CELL


def test_legs_and_facing_follow_the_shoulders():
    back = crop_of(mannequin(), facing=np.pi).pose
    twisted = back.joints.copy()
    twisted[LEGS] = back.joints[np.take(MIRRORED_JOINTS, LEGS)]
    mended = untwisted(Pose(twisted, back.confidence, facing=1.4))
    assert np.array_equal(mended.joints[SHOULDERS + HIPS], back.joints[SHOULDERS + HIPS])
    assert np.cos(mended.facing) < -0.6 and np.sin(mended.facing) > 0
