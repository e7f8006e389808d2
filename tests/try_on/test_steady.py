from dataclasses import replace

import cv2
import numpy as np
import pytest

from wildvidfit.analysis.analyser import Person
from wildvidfit.analysis.body import ANKLES, CROSSED_LEGS, KNEES, LEGS, Joint, Part, Pose
from wildvidfit.analysis.carry import Motion, carried
from wildvidfit.analysis.cuts import CutFinder
from wildvidfit.analysis.flow import rigid_motion
from wildvidfit.analysis.geometry import View, pixel_grid, transformed
from wildvidfit.analysis.legs import on_their_labels
from wildvidfit.analysis.steady import TORSO, Observation, steady_poses
from wildvidfit.engines.base import Patch
from wildvidfit.engines.crops import composite

PAIRS = [(35, 0), (45, 55), (50, 105), (20, 100), (22, 180), (22, 260), (52, 120)]
STANDING = np.array([(0, -40), *((side * x, y) for x, y in PAIRS for side in (1, -1))], np.float32)


def walk(seed, swapped=()):
    random, step = np.random.default_rng(seed), np.array([3.0, 0.5])
    truth = STANDING + step * np.arange(60)[:, None, None]
    motion = Motion(np.c_[np.eye(2), step], np.tile(step, (len(Joint), 1)))
    poses = [Pose(joints + random.normal(0, 3, joints.shape), np.ones(len(Joint)), 0) for joints in truth]
    poses = [pose.side_swapped() if index in swapped else pose for index, pose in enumerate(poses)]
    steadied = steady_poses([Observation(pose, n % 3 == 0, motion if n else None) for n, pose in enumerate(poses)])
    return np.array([pose.joints for pose in steadied]) - truth, steadied


@pytest.mark.parametrize("seed", range(3))
def test_noisy_keyframes_give_a_torso_that_neither_jitters_nor_lags(seed):
    error, _ = walk(seed)
    assert np.diff(error[:, TORSO], axis=0).std() < 0.5 and abs(error.mean()) < 0.5


def test_a_brief_mix_up_of_left_and_right_is_undone():
    error, poses = walk(0, swapped=range(30, 36))
    assert abs(error).max() < 12 and all(abs(pose.facing) < 0.1 for pose in poses)


@pytest.mark.parametrize(("seen_from_behind", "expected"), [(0, 1), (30, -1)])
def test_hair_on_the_spine_keeps_a_back_view_but_never_makes_one(seen_from_behind, expected):
    front, still = Pose(STANDING, np.ones(len(Joint)), 0), Motion(np.eye(2, 3), np.zeros((len(Joint), 2)))
    poses = [front.side_swapped()] * seen_from_behind + [front] * 60
    steadied = steady_poses([Observation(pose, True, still, hair_on_spine=0.4) for pose in poses])
    assert all(np.cos(pose.facing) == pytest.approx(expected) for pose in steadied)


def test_torso_motion_ignores_an_arm_that_crosses_it():
    truth, grid = cv2.getRotationMatrix2D((20, 20), 4, 1.03), pixel_grid((40, 40))
    way = transformed(grid, truth) - grid
    way[:8] += 9
    assert rigid_motion(way, np.ones((40, 40), bool)) == pytest.approx(truth, abs=0.02)


def test_cuts_are_found_and_pans_and_fades_are_not():
    random = np.random.default_rng(0)
    first, second = (cv2.resize(random.integers(0, 255, (9, 12, 3), np.uint8), (400, 240)) for _ in range(2))
    pan = [first[:, 5 * step : 5 * step + 300] for step in range(8)]
    fade = [(pan[-1] * level).astype(np.uint8) for level in (0.85, 0.7, 0.55)]
    finder = CutFinder()
    frames = [*pan, *fade, second[:, :300], second[:, 4:304]]
    assert [index for index, image in enumerate(frames) if finder.starts_shot(image)] == [0, 11]


@pytest.mark.parametrize("scale", [0.21, 0.5, 1, 2.3])
def test_a_crop_goes_back_where_it_came_from(scale):
    image = np.dstack([*np.moveaxis(pixel_grid((250, 200)), -1, 0), np.zeros((200, 250))]).astype(np.uint8)
    view = View.of(np.array([[31, -20], [200, 150]]), scale)
    alpha = np.ones(view.size[::-1], np.float32)
    result = composite(np.zeros_like(image), Patch(view.cut(image), alpha), view)
    assert cv2.absdiff(result, image)[8:140, 40:190].max() <= 1 and not result[160:].any()


def test_legs_that_change_names_in_profile_do_not_meet_in_the_middle():
    striding = STANDING.copy()
    striding[[*KNEES, *ANKLES], 0] = 40, -40, 80, -80
    pose, still = Pose(striding, np.ones(len(Joint)), np.pi / 2), Motion(np.eye(2, 3), np.zeros((len(Joint), 2)))
    poses = [pose.renamed(CROSSED_LEGS) if index // 3 % 2 else pose for index in range(30)]
    steadied = steady_poses([Observation(pose, True, still) for pose in poses])
    assert all(np.ptp(pose.joints[ANKLES, 0]) > 150 for pose in steadied)


def test_a_leg_that_landed_on_the_other_is_put_back_on_its_own():
    truth = STANDING + np.float32([150, 50])
    truth[[*KNEES, *ANKLES], 0] = 185, 115, 230, 70
    labels = cv2.polylines(np.zeros((340, 300), np.uint8), truth[LEGS].astype(np.int32), False, Part.TROUSERS, 28)
    right = Pose(truth, np.ones(len(Joint)), 0)
    wrong = replace(right, joints=truth.copy())
    wrong.joints[[KNEES[1], ANKLES[1]]] = truth[[KNEES[0], ANKLES[0]]]
    assert on_their_labels(right, labels) is right
    assert abs(on_their_labels(wrong, labels).joints - truth).max() < 15


def test_a_hem_between_two_dark_garments_outlasts_a_few_wrong_readings_but_not_many():
    image, cells = np.full((120, 90, 3), 30, np.uint8), View((0, 0), 1 / 3, (30, 40))

    def reading(hem):
        chances = np.zeros((40, 30, len(Part)), np.float32)
        chances[5:hem, 8:22, Part.TOP] = chances[hem:35, 8:22, Part.TROUSERS] = 1
        chances[..., Part.BACKGROUND] = 1 - chances.sum(-1)
        pose = Pose(0.25 * STANDING + np.float32([45, 30]), np.ones(len(Joint)), 0)
        return Person(pose, chances, cells, cells.cut(image).astype(np.float32), 1, np.ones(1))

    person, shown = reading(24), []
    for _ in range(30):
        [(person, *_)] = carried(person, reading(16), [image] * 2)
        shown.append(person.parts_in((90, 120))[60, 45])
    assert shown[7] == Part.TOP and shown[-1] == Part.TROUSERS
