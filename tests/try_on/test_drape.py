"""Drape on mannequins whose labels are exact."""

import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest
from drawn import (
    MAGENTA,
    OLD_LOWER,
    OLD_TOP,
    WALL,
    at_wrists,
    core,
    crop_of,
    dress,
    dressed,
    lower,
    mannequin,
    markers,
    shows,
    top,
)

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.data.mannequin.posing import random_stance
from wildvidfit.engines.drape import engine
from wildvidfit.engines.drape.back import without_print
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.pattern import draft
from wildvidfit.engines.drape.workers import shared_out
from wildvidfit.errors import WildVidFitError

HAND_ON_CHEST = ((-0.4, 0.45, -0.25), (0.6, 0.1, -0.7))


def midway(crop, field, first, second):
    x, y = ((crop.pose.joints[first] + crop.pose.joints[second]) / 2).round().astype(int).T
    return field[y, x]


def is_skin(colours, crop):
    face = np.median(crop.image[crop.parts == Part.FACE], axis=0)
    return (abs(colours / colours.sum(-1, keepdims=True) - face / face.sum()) < 0.04).all()


def test_the_print_is_sharp_and_not_mirrored():
    assert markers(dressed(crop_of(mannequin()), top(marker=23))) == [23]


def test_the_back_has_no_print_unless_its_own_photo_has():
    crop = crop_of(mannequin(), facing=np.pi)
    plain_back = dressed(crop, top(marker=23))
    assert not markers(plain_back) and midway(crop, shows(plain_back, MAGENTA), SHOULDERS, HIPS).all()
    assert not (plain_back.min(-1) > 150)[core(crop.parts == Part.TOP) & (plain_back != WALL).any(-1)].sum() > 40
    assert markers(dressed(crop, replace(top(marker=23), back=top(marker=7)))) == [7]


def test_the_print_turns_with_the_chest():
    def ink(facing):
        crop = crop_of(mannequin(), facing=facing)
        columns = np.nonzero((dressed(crop, top(marker=23)).min(-1) > 150) & core(crop.parts == Part.TOP))[1]
        return columns.mean() - crop.pose.chest[0], columns.std()

    (square_on, full_width), (turned, narrowed) = ink(0), ink(0.9)
    assert abs(square_on) < 3 and turned > 10 and narrowed < 0.8 * full_width


@pytest.mark.parametrize("seed", range(6))
def test_in_any_stance_the_old_top_goes_and_hands_face_and_hair_stay(seed):
    """Reports 22 and 23."""
    crop = crop_of(mannequin(1.93), **vars(random_stance(np.random.default_rng(seed))))
    after = dressed(crop, top(["short", "long"][seed % 2]))
    assert shows(after, OLD_TOP).sum() < 0.01 * shows(crop.image, OLD_TOP).sum()
    spared = core(where(crop.parts, Part.HANDS, Part.FACE, Part.HAIR, Part.SHOES))
    spared &= ~((crop.parts == Part.HANDS) & grown(where(crop.parts, Part.ARMS, Part.TOP), 4) & at_wrists(crop))
    far = cv2.distanceTransform((crop.parts == 0).astype(np.uint8), cv2.DIST_L2, 3) > 14
    assert np.array_equal(after[spared | far], crop.image[spared | far])


def test_long_sleeves_cover_bare_arms():
    crop = crop_of(mannequin(), reach=HAND_ON_CHEST)
    assert midway(crop, shows(dressed(crop, top("long")), MAGENTA), ELBOWS, WRISTS).all()


def test_short_sleeves_over_long_ones_show_arms():
    """Report 19."""
    crop = crop_of(mannequin(1.93), reach=HAND_ON_CHEST)
    assert is_skin(midway(crop, dressed(crop, top()), ELBOWS, WRISTS), crop)


def test_a_dress_replaces_top_and_trousers_and_keeps_its_flare():
    """Report 20."""
    crop = crop_of(mannequin())
    thighs = round(0.4 * crop.pose.joints[HIPS, 1].mean() + 0.6 * crop.pose.joints[KNEES, 1].mean())
    straight, flared = dressed(crop, dress(hem_width=110)), dressed(crop, dress(hem_width=230))
    assert (shows(flared, OLD_TOP) | shows(flared, OLD_LOWER)).sum() < 60
    assert shows(flared, MAGENTA)[thighs].sum() > 1.15 * shows(straight, MAGENTA)[thighs].sum() > 0


@pytest.mark.parametrize("kind", [Kind.SHORTS, Kind.SKIRT])
def test_legs_show_below_shorts_and_a_skirt_is_unbroken(kind):
    """Report 21."""
    crop = crop_of(mannequin(), legs=((0, 0.15, 0), (0, 0.15, 0)))
    after = dressed(crop, lower(kind))
    assert is_skin(midway(crop, after, KNEES, ANKLES), crop)
    x, y = (0.55 * crop.pose.joints[HIPS].mean(0) + 0.45 * crop.pose.joints[KNEES].mean(0)).astype(int)
    assert shows(after, MAGENTA)[y, x] == (kind is Kind.SKIRT)
    assert shows(after, OLD_TOP)[core(crop.parts == Part.TOP)].mean() > 0.99


def test_trousers_for_a_skirt_bring_the_background_back():
    crop = crop_of(mannequin(below="skirt"), legs=((0, 0.1, 0), (0, 0.1, 0)))
    after = dressed(crop, lower(Kind.TROUSERS))
    freed = core((crop.parts == Part.SKIRT) & ~shows(after, MAGENTA))
    assert freed.sum() > 300 and abs(after[freed] - np.array(WALL)).mean() < 4


@pytest.mark.parametrize("facing", [0, 1.2, np.pi])
def test_however_little_the_garment_covers_the_bust_and_hips_are_not_bared(facing):
    crop, skimpy, tiny = crop_of(mannequin(), facing=facing), top("none", hem=(108, 200)), lower(Kind.SKIRT)
    skimpy.landmarks[1, :, 1], tiny.landmarks[6, :, 1] = 190, 60
    after = dressed(crop, skimpy, tiny)
    top_joint, hips = crop.pose.joints[1:3].mean(0), crop.pose.joints[HIPS].mean(0)
    for share in np.linspace(0.2, 1.25, 12):
        x, y = (top_joint + share * (hips - top_joint) + (18 * np.sin(facing) * (share < 0.7), 0)).astype(int)
        assert shows(after, MAGENTA)[y, x - 25 : x + 25].mean() > 0.35


def test_folds_carry_over_and_an_old_print_does_not():
    crop = crop_of(mannequin(colour=(130, 130, 130)))
    x, y = crop.pose.chest.astype(int)
    printed, creased = crop.image.copy(), crop.image.copy()
    spot = np.s_[y - 12 : y + 12, x - 12 : x + 12]
    printed[spot] = 250
    creased[y - 2 : y + 2, x - 30 : x + 30] = creased[y - 2 : y + 2, x - 30 : x + 30] * 0.8
    plain, over_print, over_crease = (
        dressed(replace(crop, image=image), top()) for image in (crop.image, printed, creased)
    )
    assert over_print[spot].mean() == pytest.approx(plain[spot].mean(), rel=0.05)
    assert over_crease[y, x - 20 : x + 20].mean() < 0.92 * plain[y, x - 20 : x + 20].mean()


def test_the_cloth_is_darker_in_a_dim_scene():
    crop = crop_of(mannequin())
    bright, dim = dressed(crop, top()), dressed(replace(crop, image=crop.image // 2), top())
    shirt = core(shows(bright, MAGENTA))
    assert 0.5 < dim[shirt].mean() / bright[shirt].mean() < 0.8 and shows(dim, MAGENTA)[shirt].all()


def test_one_shot_has_no_effect_on_the_next():
    first, second = crop_of(mannequin(1.93, seed=5), facing=1), replace(crop_of(mannequin()), shot=1)
    together, alone = list(Drape().render([first, second], [top()]))[1], next(Drape().render([second], [top()]))
    assert np.array_equal(together.image, alone.image)


def test_stripes_go_round_the_back_and_a_logo_does_not():
    striped = np.where((np.arange(256) // 16 % 2)[:, None, None], (200, 40, 40), (240, 240, 240)).repeat(192, 1)
    with_logo = cv2.circle(striped.astype(np.uint8), (96, 100), 25, (20, 20, 200), -1)
    back = without_print(Piece(with_logo)).image
    assert not shows(back, (20, 20, 200)).any() and np.array_equal(back[200:], striped[200:])


def test_an_open_jacket_shows_the_old_top_and_not_its_lining():
    crop, jacket = crop_of(mannequin()), replace(top("long"), kind=Kind.JACKET)
    middle = jacket.image.shape[1] // 2
    jacket.image[:, middle - 22 : middle + 22] = 245
    jacket.image[215:235, middle - 22 : middle + 22] = MAGENTA  # a shadow hides the lining here
    after, (x, y) = dressed(crop, jacket), crop.pose.chest.astype(int)
    assert shows(after, OLD_TOP)[y : y + 60, x - 4 : x + 4].all() and shows(after, MAGENTA)[y, [x - 30, x + 30]].all()
    assert not shows(dressed(crop, replace(top("long"), kind=Kind.JACKET)), OLD_TOP)[y, x]


def test_a_blurred_hand_keeps_no_halo_of_the_old_top():
    crop = crop_of(mannequin(), reach=HAND_ON_CHEST)
    crop = replace(crop, image=cv2.GaussianBlur(crop.image, (0, 0), 2))
    hand = crop.parts == Part.HANDS
    edge = hand & ~core(hand) & (cv2.dilate((crop.parts == Part.TOP).astype(np.uint8), np.ones((5, 5))) > 0)
    towards_new = np.subtract(MAGENTA, OLD_TOP) / np.linalg.norm(np.subtract(MAGENTA, OLD_TOP)) ** 2
    assert ((dressed(crop, top())[edge].astype(int) - crop.image[edge]) @ towards_new).mean() > 0.04


def test_a_top_of_nearly_the_old_length_ends_where_the_old_one_did():
    crop = crop_of(mannequin())
    trousers = core(core(crop.parts == Part.TROUSERS))
    assert shows(dressed(crop, top()), MAGENTA)[trousers].mean() < 0.01


def test_worker_processes_do_not_change_the_picture(monkeypatch):
    crops = [crop_of(mannequin(1.93), facing=0.1 * step) for step in range(8)]

    monkeypatch.setattr(engine, "LONG_JOB", len(crops))

    def images(cores):
        monkeypatch.setattr(cv2, "getNumThreads", lambda: cores)
        return [patch.image for patch in Drape().render(crops, [top()])]

    assert np.array_equal(images(1), images(2))


def test_in_profile_the_far_arm_is_not_drawn_across_the_belly():
    crop = crop_of(mannequin(1.93), facing=1.45, reach=((0.1, 0.1, -0.95),) * 2)
    trunk = core(crop.parts == Part.TOP) & (np.arange(len(crop.parts)) > crop.pose.joints[ELBOWS, 1].max())[:, None]
    assert (~shows(dressed(crop, top()), MAGENTA) & trunk).sum() < 1.3 * (
        trunk & (crop_of(mannequin(), facing=1.45, reach=((0.1, 0.1, -0.95),) * 2).parts == Part.ARMS)
    ).sum()


def test_a_badge_stays_only_on_its_lanyard():
    crop = crop_of(mannequin())
    x, y = crop.pose.chest.astype(int)
    badge = np.s_[y : y + 16, x - 8 : x + 8]
    alone = crop.parts.copy()
    alone[badge] = Part.CARRIED
    hanging = alone.copy()
    hanging[int(crop.pose.joints[SHOULDERS, 1].mean()) - 30 : y, x - 4 : x + 4] = Part.CARRIED
    image = crop.image.copy()
    image[hanging == Part.CARRIED] = 250
    painted = [shows(dressed(replace(crop, image=image, parts=parts), top()), MAGENTA) for parts in (alone, hanging)]
    assert painted[0][badge].all() and not painted[1][y + 8, x]


def test_a_lanyard_stays_though_its_cord_is_lost_on_the_collar():
    crop = crop_of(mannequin())
    (x, y), shoulders = crop.pose.chest.astype(int), int(crop.pose.joints[SHOULDERS, 1].mean())
    cord, image, parts = np.s_[shoulders - 2 : y + 20, x - 5 : x + 5], crop.image.copy(), crop.parts.copy()
    parts[: shoulders + 5][parts[: shoulders + 5] == Part.NECK] = Part.TOP
    image[cord], parts[cord] = 250, Part.CARRIED
    assert dressed(replace(crop, image=image, parts=parts), top())[y, x].min() > 240


def test_blocks_of_colour_go_round_the_back_and_a_print_at_one_side_does_not():
    blocks = np.repeat(np.uint8([(200, 30, 40), (240, 240, 240), (30, 40, 90)]), [70, 70, 116], 0)[:, None].repeat(
        192, 1
    )
    front = cv2.putText(blocks.copy(), "AB", (40, 128), 0, 2.4, (30, 40, 90), 9)
    front[170:220, 150:] = (230, 200, 40)
    assert (abs(without_print(Piece(front)).image.astype(int) - blocks).max(2) > 25).mean() < 0.03


def test_the_bodys_print_stays_off_the_sleeves():
    garment = top()
    garment.image[90:170, 256 - 104 : 256 + 104] = (30, 40, 220)
    assert not any(shows(sleeve.image, (30, 40, 220)).any() for sleeve in draft(garment).sleeves)


def test_a_sleeveless_dress_keeps_both_legs_of_a_wide_stance():
    crop = crop_of(mannequin(), legs=((0, 0.3, 0), (0, 0.3, 0)))
    after = dressed(crop, top("none", kind=Kind.DRESS, hem=(130, 420)))
    assert is_skin(midway(crop, after, KNEES, ANKLES), crop)


def test_drawn_legs_follow_the_trousers_where_the_joints_are_off():
    crop = crop_of(mannequin(), legs=((0, 0.15, 0), (0, 0.15, 0)))
    joints = crop.pose.joints.copy()
    joints[[*KNEES, *ANKLES]] += np.tile([[16, 0], [-16, 0]], (2, 1))
    after = dressed(replace(crop, pose=replace(crop.pose, joints=joints)), lower(Kind.SHORTS))
    assert is_skin(midway(crop, after, KNEES, ANKLES), crop)


def test_a_thing_in_the_hand_that_was_taken_for_the_top_is_not_painted():
    crop = crop_of(mannequin(), reach=((0.9, -0.3, 0), (-0.9, -0.3, 0)))
    wrist = crop.pose.joints[WRISTS[0]].astype(int).tolist()
    thing = cv2.circle(np.zeros(crop.parts.shape, np.uint8), wrist, 12, 1, -1) > 0
    image, parts = (
        np.where(thing[..., None], np.uint8(OLD_TOP), crop.image),
        np.where(thing, np.uint8(Part.TOP), crop.parts),
    )
    assert not shows(dressed(replace(crop, image=image, parts=parts), top()), MAGENTA)[thing].any()


def test_the_old_dye_does_not_show_through_hair():
    crop = crop_of(mannequin())
    x, y = crop.pose.chest.astype(int)
    lock, image, parts = np.s_[y - 60 : y, x + 14 : x + 21], crop.image.copy(), crop.parts.copy()
    parts[lock] = Part.HAIR
    image[lock] = (30, 25, 20)
    image[lock][:, 2::3] = np.multiply(OLD_TOP, 0.45) + 14
    after = dressed(replace(crop, image=image, parts=parts), top())[lock]
    assert not shows(after, OLD_TOP)[30:].any() and after[30:, 3].max() < 60


def test_a_killed_worker_is_a_plain_error():
    with pytest.raises(WildVidFitError, match="worker process was killed"):
        list(shared_out(os._exit, [(1,)], 2))


def test_backdrop_that_was_taken_for_the_top_beside_a_bare_arm_is_not_painted():
    crop = crop_of(mannequin(), reach=((0.16, -0.95, 0), (-0.16, -0.95, 0)))
    near_top, near_arm = (grown(crop.parts == part, 9) for part in (Part.TOP, Part.ARMS))
    slit = near_top & near_arm & (crop.parts == Part.BACKGROUND)
    right, wrong = (dressed(replace(crop, parts=crop.parts + slit * np.uint8(part)), top()) for part in (0, Part.TOP))
    assert slit.sum() > 100 and shows(wrong, MAGENTA)[slit].sum() < shows(right, MAGENTA)[slit].sum() + 0.2 * slit.sum()


def test_workers_do_not_outlive_a_parent_that_is_killed():
    code = """import itertools
from wildvidfit.engines.drape.workers import shared_out
for result in shared_out(bytes, itertools.repeat((10**6,)), 2):
    print(flush=True)"""
    with psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = parent.children()
        parent.kill()
        parent.communicate(timeout=60)  # the pipes close when the last worker has gone
    assert len(children) >= 2
