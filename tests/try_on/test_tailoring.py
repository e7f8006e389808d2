"""The shapes and patterns of sleeves, necklines and trousers, on mannequins whose labels are exact."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_LOWER, OLD_TOP, WALL, core, crop_of, dress, dressed, lower, mannequin, shows, top

from wildvidfit.analysis.body import HIPS, KNEES, SHOULDERS, Part
from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import ARMS, Form
from wildvidfit.engines.drape.pattern import draft
from wildvidfit.engines.drape.survey import survey

YELLOW = (235, 200, 30)


def test_stripes_are_unbroken_over_the_whole_sleeve():
    garment = top("long")
    garment.image[(np.arange(640) // 8 % 2 == 0)[:, None] & (garment.alpha > 0)] = YELLOW
    for sleeve in draft(garment).sleeves:
        for part in np.array_split(shows(sleeve.image, YELLOW), 6):
            assert (abs(part.mean(0) - 0.5) < 0.25).all() and (np.diff(part, axis=0).sum(0) >= 4).all()


@pytest.mark.parametrize("reach", [(0.5, 0.1, -0.5), (0.05, 0.1, -0.72), (0.7, 0, 0.3)])
def test_a_sleeves_pattern_has_no_jump_and_no_smear_at_the_elbow(reach):
    crop = crop_of(mannequin(1.93), reach=(reach, reach))
    form = Form(crop.pose, crop.parts.shape[::-1])
    arm = form.arms[0]
    along, aside = form.round_the_bend(ARMS[0])
    elbow = core((arm.gap < 0) & (abs(arm.along - 1) < 0.25))
    steps = [np.hypot(*np.gradient(field))[elbow] for field in (along * 0.5 * form.unit, aside)]
    assert all(step.min() > 0.3 and step.max() < 3.5 for step in steps)


@pytest.mark.parametrize("facing", [0, 0.45, -0.45])
def test_a_collars_trim_borders_the_opening(facing):
    crop, garment = crop_of(mannequin(), facing=facing), top()
    garment.landmarks[Landmark.NECKLINE, :, 1] = 120
    vee = np.array([(214, 30), (256, 120), (298, 30)])
    cv2.fillPoly(garment.alpha, [vee], 0)
    cv2.polylines(garment.image, [vee], False, YELLOW, 22)
    after = dressed(crop, garment)
    row = after[round(crop.pose.joints[SHOULDERS, 1].mean() - 0.03 * crop.pose.torso_length)][None]
    trim, cloth = (np.flatnonzero(shows(row, dye)[0]) for dye in (YELLOW, MAGENTA))
    assert np.diff(trim).max() > 8 and not ((cloth > trim[0]) & (cloth < trim[-1])).any()


def test_a_high_collar_covers_more_of_the_neck_than_a_round_one():
    crop, high = crop_of(mannequin()), top()
    high.landmarks[Landmark.NECKLINE, :, 1] = 40
    covered = [shows(dressed(crop, garment), MAGENTA)[crop.parts == Part.NECK].mean() for garment in (top(), high)]
    assert covered[1] > covered[0] + 0.15


def test_trousers_for_a_skirt_taper_from_the_seat_without_a_step():
    crop = crop_of(mannequin(below="skirt"))
    hips, knees = (round(crop.pose.joints[pair, 1].mean()) for pair in (HIPS, KNEES))
    widths = shows(dressed(crop, lower(Kind.TROUSERS)), MAGENTA)[hips:knees].sum(1)
    assert abs(widths[5:] - widths[:-5]).max() < 0.07 * widths[0]


def test_the_pattern_of_trousers_runs_on_where_a_coat_hid_them():
    crop = crop_of(mannequin())
    hips, knees = (round(crop.pose.joints[pair, 1].mean()) for pair in (HIPS, KNEES))
    image, parts, rows = crop.image.copy(), crop.parts.copy(), np.arange(len(crop.parts))[:, None]
    image[(parts == Part.TROUSERS) & (rows // 6 % 2 == 0)] = YELLOW
    coat = (parts == Part.TROUSERS) & (rows < knees - 20)
    image[coat], parts[coat] = OLD_TOP, Part.TOP
    after, thighs = dressed(replace(crop, image=image, parts=parts), top()), core(coat & (rows > hips + 25))
    assert min(shows(after, dye)[thighs].mean() for dye in (YELLOW, OLD_LOWER)) > 0.2


def test_a_pale_print_that_was_taken_for_the_hand_beside_it_is_painted():
    crop = crop_of(mannequin(colour=(45, 45, 50)), reach=((-0.4, 0.45, -0.25), (0.6, 0.1, -0.7)))
    hand, old_top = crop.parts == Part.HANDS, crop.parts == Part.TOP
    image, scrap = crop.image.copy(), grown(hand, 8) & old_top & (abs(np.arange(360) - crop.pose.chest[0]) < 35)
    image[grown(hand, 22) & old_top] = 190
    after = dressed(replace(crop, image=image, parts=np.where(scrap, np.uint8(Part.HANDS), crop.parts)), top())
    assert shows(after, MAGENTA)[core(scrap)].mean() > 0.8 and not shows(after, MAGENTA)[core(hand)].any()


def test_a_hand_amid_a_bag_with_no_cloth_near_it_is_left_alone():
    crop = crop_of(mannequin(1.93), reach=((0.9, 0, 0),) * 2)
    x, y = crop.pose.chest.astype(int)
    hand, image, parts = np.s_[y - 6 : y + 6, x - 6 : x + 6], crop.image.copy(), crop.parts.copy()
    parts[(parts == Part.HANDS) | (parts == Part.ARMS)] = Part.BACKGROUND
    parts[y - 24 : y + 24, x - 24 : x + 24], parts[hand], image[hand] = Part.CARRIED, Part.HANDS, (200, 150, 125)
    assert (dressed(replace(crop, image=image, parts=parts), top())[y, x] == (200, 150, 125)).all()


def test_a_bag_stays_though_its_strap_is_unseen():
    crop = crop_of(mannequin())
    x, y = crop.pose.chest.astype(int)
    bag, image, parts = np.s_[y : y + 44, x - 22 : x + 22], crop.image.copy(), crop.parts.copy()
    image[bag], parts[bag] = YELLOW, Part.CARRIED
    assert shows(dressed(replace(crop, image=image, parts=parts), top()), YELLOW)[bag].mean() > 0.8


@pytest.mark.parametrize("length", [0.55, 1.0, 1.5])
def test_the_old_sleeves_length_is_measured(length):
    assert next(survey([crop_of(mannequin(length))])).sleeve == pytest.approx(length, abs=0.2)


def test_scenery_from_before_a_fade_is_forgotten():
    crop, backdrop = crop_of(mannequin()), Backdrop()
    backdrop.remember(replace(crop, image=np.full_like(crop.image, 255), parts=crop.parts * 0), move=True)
    backdrop.remember(crop, move=True)
    assert abs(backdrop.behind(crop)[crop.parts == Part.TOP] - WALL).max() < 3


def test_a_strong_old_dye_is_taken_out_of_a_hand_that_blurs_over_it():
    crop = crop_of(mannequin(), reach=((-0.4, 0.45, -0.25), (0.6, 0.1, -0.7)))
    hand, image = (crop.parts == Part.HANDS) & grown(crop.parts == Part.TOP, 9), crop.image.copy()
    image[hand] = 0.6 * image[hand] + np.multiply(0.4, OLD_TOP)
    inner, after = core(core(hand)), dressed(replace(crop, image=image), top())
    before, now = (picture[inner].astype(int) @ (-0.5, 1, -0.5) for picture in (image, after))
    assert before.mean() > 30 and now.mean() < 0


def test_a_patch_of_the_top_that_was_taken_for_trousers_stays_as_it_is():
    crop = crop_of(mannequin())
    x, y = crop.pose.chest.astype(int)
    patch, parts = np.s_[y : y + 20, x - 20 : x + 20], crop.parts.copy()
    parts[patch] = Part.TROUSERS
    assert np.array_equal(dressed(replace(crop, parts=parts), lower(Kind.TROUSERS))[patch], crop.image[patch])


def test_a_sleeveless_top_is_known_though_one_arm_is_hidden():
    crop = crop_of(mannequin(0))
    far = Form(crop.pose, crop.parts.shape[::-1]).arms[0].gap < 6
    parts = np.where(far & (crop.parts == Part.ARMS), np.uint8(Part.BACKGROUND), crop.parts)
    assert next(survey([replace(crop, parts=parts)])).sleeve < 0.25


def test_an_old_zip_does_not_show_as_a_fold():
    crop = crop_of(mannequin())
    form = Form(crop.pose, crop.parts.shape[::-1])
    zipper = (crop.parts == Part.TOP) & (abs(form.aside) < 0.015)
    image = cv2.GaussianBlur(np.where(zipper[..., None], crop.image * 0.8, crop.image).astype(np.uint8), (0, 0), 1)
    zipped, plain = (dressed(replace(crop, image=each), top()) for each in (image, crop.image))
    chest = zipper & (abs(form.down - 0.45) < 0.25)
    assert zipped[chest].mean() > 0.95 * plain[chest].mean()


def test_the_back_of_a_checked_shirt_has_no_placket():
    shirt = top()
    shirt.image[((np.indices(shirt.alpha.shape) // 10).sum(0) % 2 == 0) & (shirt.alpha > 0)] = 240
    shirt.image[70:340, 246:266] = 240
    pattern = draft(shirt)
    front, back = (shows(piece.image, MAGENTA).mean(0)[20:-20].min() for piece in (pattern.front, pattern.back))
    assert front < 0.05 and back > 0.2


@pytest.mark.parametrize("facing", [-0.7, 0.7, 2.5])
def test_a_bared_far_arm_stays_joined_to_the_body(facing):
    crop = crop_of(mannequin(1.93), facing=facing, reach=((0.7, 0.5, 0), (0.7, 0.5, 0)))
    after = dressed(crop, top("none"))
    for arm in Form(crop.pose, crop.parts.shape[::-1]).arms:
        upper = (arm.distance < 4) & (arm.along > 0.1) & (arm.along < 1)
        assert (abs(after[upper].astype(int) - WALL).max(1) < 8).mean() < 0.02


@pytest.mark.parametrize("sleeve", ["short", "long"])
def test_a_sleeve_covers_a_shoulder_that_the_old_top_left_bare(sleeve):
    crop = crop_of(mannequin(sleeve=1.5))
    arm = Form(crop.pose, crop.parts.shape[::-1]).arms[0]
    shoulder = (crop.parts == Part.TOP) & (abs(arm.along - 0.2) < 0.1) & (arm.aside > 0) & (arm.gap < 8)
    parts, image = crop.parts.copy(), crop.image.copy()
    parts[shoulder], image[shoulder] = Part.ARMS, np.median(image[parts == Part.ARMS], axis=0)
    assert shows(dressed(replace(crop, image=image, parts=parts), top(sleeve)), MAGENTA)[core(shoulder)].all()


def test_white_cloth_keeps_its_highlights_in_a_bright_scene():
    crop, white = crop_of(mannequin()), top()
    white.image[:] = 255
    crop.image[crop.parts == Part.BACKGROUND] = 255
    cloth = dressed(crop, white)[core(crop.parts == Part.TOP)]
    assert np.median(cloth) > 205 and (cloth == 255).mean() < 0.03


def test_dark_stripes_beside_long_hair_are_not_kept_as_its_teeth():
    crop = crop_of(mannequin())
    form = Form(crop.pose, crop.parts.shape[::-1])
    lock = (abs(form.aside - 0.2) < 0.05) & (form.down > -0.3) & (form.down < 0.5)
    teeth = (abs(form.aside - 0.2) < 0.12) & (abs(form.down - 0.3) < 0.015) & ~lock
    parts, image = crop.parts.copy(), crop.image.copy()
    parts[lock | teeth], image[lock | teeth] = Part.HAIR, 20
    after = dressed(replace(crop, image=image, parts=parts), top())
    assert shows(after, MAGENTA)[teeth & ~grown(lock, 4)].all() and (after[core(lock)] < 40).all()


def test_a_cuff_beside_a_slim_waist_leaves_no_ledge_on_a_dress():
    crop = crop_of(mannequin(sleeve=2), reach=((0.05, 0.1, -0.72),) * 2, elbow_lift=(0.9, 0.9))
    form, parts, image = Form(crop.pose, crop.parts.shape[::-1]), crop.parts.copy(), crop.image.copy()
    waist = (abs(form.down - 0.62) < 0.1) & (abs(form.aside) > 0.18) & (form.arm_gap > 0.03 * form.unit)
    parts[waist], image[waist] = Part.BACKGROUND, WALL
    after = dressed(replace(crop, image=image, parts=parts), dress())
    assert shows(after, MAGENTA)[waist & (abs(form.aside) > 0.3) & (form.down < 0.66)].sum() < 40
