"""How a skirt hangs, and what it hides."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_TOP, WALL, core, crop_of, dress, dressed, lower, mannequin, shows
from test_lower_body import form_of, is_skin, wearing

from wildvidfit.analysis.body import HIPS, PALMS, SHOULDERS, Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.swing import swing

ARMS_OUT, HANGING = ((0.8, 0, 0),) * 2, ((0.06, 0, -1),) * 2


def above_the_hem(crop, after, torsos=0.2):
    """A row of the picture, and where it shows the skirt."""
    cloth = shows(after, MAGENTA)
    row = np.flatnonzero(cloth.any(1))[-1] - round(torsos * crop.pose.torso_length)
    return after[row], cloth[row]


def test_a_full_skirt_falls_in_deeper_flutes_than_a_close_one():
    crop, depths = crop_of(mannequin(), reach=ARMS_OUT), []
    for width in (108, 250):
        row, cloth = above_the_hem(crop, dressed(crop, dress(hem_width=width)))
        light = np.log(row[cloth, 0].astype(np.float32))[None, 8:-8]
        depths.append((light - cv2.blur(light, (15, 1))).std())
    assert depths[1] > 0.04 and depths[1] > 1.4 * depths[0]


def test_a_skirt_cut_as_a_circle_does_not_stand_out_like_a_cone():
    crop = crop_of(mannequin(), reach=ARMS_OUT)
    close, full = (above_the_hem(crop, dressed(crop, dress(hem_width=width)))[1].sum() for width in (108, 255))
    assert 0.1 < (full - close) / crop.pose.torso_length < 0.4


@pytest.mark.parametrize("lean", [-0.35, 0.35])
def test_a_skirt_hangs_plumb_from_someone_who_leans(lean):
    crop = crop_of(mannequin(), reach=ARMS_OUT)
    joints = crop.pose.joints.copy()
    joints[SHOULDERS, 0] += lean * crop.pose.torso_length
    _, cloth = above_the_hem(crop, dressed(replace(crop, pose=replace(crop.pose, joints=joints)), dress(hem_width=250)))
    assert abs(np.flatnonzero(cloth).mean() - joints[HIPS, 0].mean()) < 0.07 * crop.pose.torso_length


def test_a_skirt_shades_the_legs_under_it():
    crop = crop_of(mannequin(below="skirt"))
    crop = wearing(crop, legs := where(crop.parts, Part.LEGS), Part.LEGS, (210, 160, 130))
    after = dressed(crop, dress())
    cloth, unit = shows(after, MAGENTA), crop.pose.torso_length
    under = core(is_skin(after)) & (form_of(crop).down > 1.5) & grown(cloth, 0.09 * unit) & ~grown(cloth, 0.05 * unit)
    assert np.median(after[under, 0]) < 0.88 * np.median(after[legs & ~grown(cloth, 0.3 * unit), 0])


def test_cloth_trails_hips_that_set_off_and_hangs_straight_in_a_steady_walk():
    places = np.cumsum(np.interp(np.arange(150), [20, 28], [0, 5]))
    angles = swing(np.c_[places, np.full(150, 100)])
    assert angles[24:34].min() < -0.03 and abs(angles[90:]).max() < 0.003 and not angles[:12].any()


@pytest.mark.parametrize("frames", [1, 2, 7, 9, 40])
def test_a_swing_starts_and_ends_at_rest_so_that_spans_join(frames):
    angles = swing(np.c_[60 * np.sin(np.arange(frames) / 4), np.full(frames, 100)])
    assert len(angles) == frames and angles[0] == angles[-1] == 0 and abs(angles).max() < 0.15


def with_bag(crop, centre):
    bag = (abs(pixel_grid(crop.parts.shape[::-1]) - centre) < 0.14 * crop.pose.torso_length).all(-1)
    bag &= where(crop.parts, Part.BACKGROUND)
    return wearing(crop, bag, Part.CARRIED, (250, 200, 20)), core(bag)


@pytest.mark.parametrize("facing", [-0.7, 0.7])
@pytest.mark.parametrize("is_far", [False, True])
@pytest.mark.parametrize("garment", [dress(hem_width=250), lower(Kind.SKIRT, (250, 480))], ids=["dress", "skirt"])
def test_a_skirt_hides_a_bag_in_the_far_hand_and_not_one_in_the_near(facing, is_far, garment):
    bare = crop_of(mannequin(), facing=facing, reach=HANGING)
    palm = bare.pose.joints[PALMS[int((facing < 0) == is_far)]]
    crop, bag = with_bag(bare, palm + np.array([0, 0.35 * bare.pose.torso_length]))
    overlap = bag & core(shows(dressed(bare, garment), MAGENTA))
    hidden = shows(dressed(crop, garment), MAGENTA)[overlap].mean()
    assert overlap.sum() > 5 and (hidden > 0.9 if is_far else hidden < 0.1)


def test_a_cuff_on_the_hip_makes_no_ledge_in_a_skirt():
    plain = crop_of(mannequin(), reach=((0.1, 0, -0.65),) * 2)
    form = form_of(plain)
    cuffs = (abs(form.down - 0.68) < 0.1) & (abs(form.aside) < 0.5) & where(plain.parts, Part.BACKGROUND)
    wide, usual = (
        shows(dressed(crop, dress(hem_width=108)), MAGENTA)[abs(form.down - 1.5) < 0.05].sum()
        for crop in (wearing(plain, cuffs, Part.TOP, OLD_TOP), plain)
    )
    assert cuffs.any() and wide < 1.05 * usual


def test_a_studios_backdrop_between_fingers_does_not_stay_on_a_skirt_behind_them():
    crop = crop_of(mannequin(), reach=HANGING)
    hands = where(crop.parts, Part.HANDS)
    slack = grown(hands, 3) & where(crop.parts, Part.BACKGROUND)
    true, after = (dressed(each, dress(hem_width=250)) for each in (crop, wearing(crop, slack, Part.HANDS, WALL)))
    behind = slack & shows(true, MAGENTA)
    assert behind.sum() > 40 and shows(after, MAGENTA)[behind].mean() > 0.9
    assert is_skin(after)[core(hands)].mean() > 0.95
