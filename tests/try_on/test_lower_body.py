"""Trousers, skirts and legs, and what an old coat or jacket does to them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_LOWER, OLD_TOP, WALL, core, crop_of, dress, dressed, lower, mannequin, shows, top

from wildvidfit.analysis.body import ANKLES, HIPS, KNEES, SHOULDERS, Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.pattern import draft


def form_of(crop):
    return Form(crop.pose, crop.parts.shape[::-1])


def wearing(crop, region, part, colour):
    parts, image = crop.parts.copy(), crop.image.copy()
    parts[region], image[region] = part, colour
    return replace(crop, image=image, parts=parts)


def is_skin(image):
    red, green, blue = cv2.split(image.astype(int))
    return (red > green + 12) & (green > blue + 4)


def with_joints_moved(crop, joints, torsos):
    moved = crop.pose.joints.copy()
    moved[joints, 0] += np.multiply(torsos, crop.pose.torso_length)
    return replace(crop, pose=replace(crop.pose, joints=moved))


@pytest.mark.parametrize("error", [(0, 0), (0.15, 0.15), (-0.15, 0.15)])
@pytest.mark.parametrize("garment", [lower(Kind.TROUSERS), dress(hem_width=120)], ids=["trousers", "dress"])
def test_no_skin_shows_beside_cloth_that_covers_the_legs(garment, error):
    crop = crop_of(mannequin(below="skirt"))
    after, form = dressed(with_joints_moved(crop, KNEES + ANKLES, error * 2), garment), form_of(crop)
    hem = form.down[shows(after, MAGENTA)].max()
    beside = (form.down > 1.25) & (form.down < hem - 0.15) & ~grown(where(crop.parts, Part.HANDS), 4)
    assert hem > 1.6 and is_skin(after)[beside].sum() < 10


def test_wide_trouser_legs_are_told_apart_where_they_touch():
    crop, wide = crop_of(mannequin()), lower(Kind.TROUSERS)
    after, form = dressed(crop, wide), form_of(crop)
    light = after.astype(int).sum(2)
    thighs = (abs(form.down - 1.35) < 0.05) & shows(after, MAGENTA)
    between, on_legs = (np.median(light[thighs & (abs(abs(form.aside) - at) < 0.015)]) for at in (0, 0.15))
    assert between < 0.8 * on_legs


def test_the_back_of_trousers_has_no_button_and_no_front_pockets():
    jeans = lower(Kind.TROUSERS)
    jeans.image[34:48, 249:263] = jeans.image[70:100, 185:215] = 255, 255, 0
    pattern = draft(jeans)
    assert shows(pattern.front.image, (255, 255, 0)).sum() > 300
    assert not shows(pattern.back.image, (255, 255, 0)).any()


@pytest.mark.parametrize("kind", [Kind.TROUSERS, Kind.SHORTS])
def test_a_thumbnail_of_trousers_has_a_back(kind):
    whole = lower(kind)
    image, alpha = (cv2.resize(each, None, fx=0.02, fy=0.02) for each in (whole.image, whole.alpha))
    pattern = draft(replace(whole, image=image, alpha=alpha, landmarks=whole.landmarks * 0.02))
    assert pattern.back.image.shape == pattern.front.image.shape


@pytest.mark.parametrize("facing", [0, 0.8, 1.57, np.pi])
@pytest.mark.parametrize("garment", [lower(Kind.SKIRT), lower(Kind.SHORTS), dress()], ids=["skirt", "shorts", "dress"])
def test_the_hips_keep_their_width(garment, facing):
    crop = crop_of(mannequin(), facing=facing)
    hips = core(crop.parts == Part.TROUSERS) & (form_of(crop).down < 1.2)
    assert shows(dressed(crop, garment), MAGENTA)[hips].mean() > 0.97


def test_a_high_waist_shows_one_waistband():
    crop, jeans = crop_of(mannequin()), lower(Kind.TROUSERS)
    form = form_of(crop)
    crop = wearing(crop, (crop.parts == Part.TOP) & (form.down > 0.55), Part.TROUSERS, OLD_LOWER)
    jeans.image[30:48][jeans.alpha[30:48] > 0] = 255, 255, 0
    band = form.down[shows(dressed(crop, jeans), (255, 255, 0))]
    assert len(band) and band.max() < 0.63


def test_black_tights_colour_new_knees_and_not_new_arms():
    crop = crop_of(mannequin(1.93, below="skirt"))
    crop, form = wearing(crop, crop.parts == Part.LEGS, Part.LEGS, (20, 20, 22)), form_of(crop)
    after = dressed(crop, top("short"), lower(Kind.SHORTS))
    forearms, knees = (
        np.logical_or(*((limb.distance < 3) & (abs(limb.along - at) < 0.05) for limb in limbs))
        for limbs, at in ((form.arms, 1.3), (form.legs, 1.1))
    )
    knees &= (crop.parts == Part.SKIRT) & ~grown(shows(after, MAGENTA), 3)
    assert is_skin(after)[forearms].mean() > 0.9 and after[knees].max() < 50


def test_an_outfit_leaves_nothing_of_an_open_coat():
    crop = crop_of(mannequin(1.93))
    form = form_of(crop)
    tails = (abs(abs(form.aside) - 0.4) < 0.13) & (form.down > 0.8) & (form.down < 1.9)
    crop = wearing(crop, tails & ~where(crop.parts, Part.HANDS, Part.ARMS), Part.TOP, OLD_TOP)
    after = dressed(crop, top("long"), lower(Kind.SHORTS))
    assert shows(after, OLD_TOP).sum() < 20
    is_wall = abs(after.astype(int) - WALL).max(2) < 12
    assert is_wall[tails & (form.down > 1.7) & (abs(form.aside) > 0.45)].mean() > 0.9


def test_a_top_does_not_take_the_notch_of_an_open_jacket():
    crop = crop_of(mannequin())
    form = form_of(crop)
    notch = (crop.parts == Part.TOP) & (abs(form.aside) < 0.15) & (form.down > 0.65)
    after = dressed(wearing(crop, notch, Part.TROUSERS, OLD_LOWER), top(hem=(108, 250)))
    assert shows(after, MAGENTA)[core(notch)].mean() > 0.9


def test_a_pocket_that_was_taken_for_the_top_is_not_painted():
    crop = crop_of(mannequin())
    x, y = (0.7 * crop.pose.joints[HIPS[0]] + 0.3 * crop.pose.joints[KNEES[0]]).astype(int)
    parts = crop.parts.copy()
    parts[pocket := np.s_[y - 8 : y + 8, x - 6 : x + 6]] = Part.TOP
    assert (dressed(replace(crop, parts=parts), top())[pocket] == crop.image[pocket]).all()


@pytest.mark.parametrize("shaft", [1.2, 1.7])
def test_long_trousers_hang_over_boots_and_leave_the_feet(shaft):
    crop, boot = crop_of(mannequin(below="skirt")), (200, 200, 20)
    along = np.minimum(*(leg.along for leg in form_of(crop).legs))
    boots = where(crop.parts, Part.LEGS, Part.SHOES) & (along > shaft)
    after = dressed(wearing(crop, boots, Part.SHOES, boot), lower(Kind.TROUSERS))
    assert shows(after, MAGENTA)[boots & (along < 1.85)].mean() > 0.99
    assert shows(after, boot)[core(boots & (along > 2.05))].mean() > 0.95


def test_trousers_spare_shoes_when_the_ankles_are_guessed_too_low():
    crop = crop_of(mannequin())
    joints = crop.pose.joints.copy()
    joints[ANKLES, 1] += 0.25 * crop.pose.torso_length
    after = dressed(replace(crop, pose=replace(crop.pose, joints=joints)), lower(Kind.TROUSERS))
    assert shows(after, MAGENTA)[core(crop.parts == Part.SHOES)].mean() < 0.25


def test_trousers_end_on_shoes_where_the_old_ones_hid_the_feet():
    crop = crop_of(mannequin())
    feet = where(crop.parts, Part.SHOES, Part.LEGS)
    after = dressed(wearing(crop, feet, Part.TROUSERS, OLD_LOWER), lower(Kind.TROUSERS))
    is_shoe = after.max(2) < 90
    assert (shows(after, MAGENTA) | is_shoe)[core(feet)].mean() > 0.7 and is_shoe[core(feet)].mean() > 0.4


def test_slim_trousers_have_no_step_at_the_knee():
    crop, slim = crop_of(mannequin(sleeve=2, below="skirt")), lower(Kind.TROUSERS)
    slim.alpha[230:, :216] = slim.alpha[230:, 296:] = 0
    joints = crop.pose.joints.copy()
    joints[SHOULDERS] += 0.15 * (joints[SHOULDERS[::-1]] - joints[SHOULDERS])  # a slight build
    crop = replace(crop, pose=replace(crop.pose, joints=joints))
    crop = wearing(crop, crop.parts == Part.LEGS, Part.SKIRT, OLD_LOWER)
    knee, reach = round(crop.pose.joints[KNEES, 1].mean()), round(0.2 * crop.pose.torso_length)
    widths = shows(dressed(crop, slim), MAGENTA)[knee - reach : knee + reach].sum(1)
    assert abs(widths[3:] - widths[:-3]).max() <= 5


def test_wrong_labels_at_the_waist_leave_no_tongue_of_top_and_no_island_of_trousers():
    crop = crop_of(mannequin())
    form, parts = form_of(crop), crop.parts.copy()
    tongue = (parts == Part.TROUSERS) & (form.down < 1.35) & (abs(form.aside - 0.2) < 0.04)
    island = np.hypot(form.aside, form.down - 0.76) < 0.05
    assert (parts[grown(island, 2)] == Part.TOP).all()
    parts[tongue], parts[island] = Part.TOP, Part.TROUSERS
    after = dressed(wearing(replace(crop, parts=parts), tongue, Part.TOP, OLD_TOP), lower(Kind.TROUSERS))
    assert shows(after, MAGENTA)[core(tongue)].mean() > 0.85 and not shows(after, MAGENTA)[island].any()


def test_a_patch_of_skirt_that_is_taken_for_the_top_does_not_make_it_a_coat():
    crop = crop_of(mannequin(sleeve=2, below="skirt"))
    form, skirt = form_of(crop), crop.parts == Part.SKIRT
    patch = skirt & (form.down > 1.45) & (form.aside > 0)
    after = dressed(replace(crop, parts=np.where(patch, np.uint8(Part.TOP), crop.parts)), top())
    assert patch.sum() > 0.1 * form.unit**2 and (after == crop.image)[skirt & (form.down > 1.45)].all()


def test_trousers_do_not_take_their_width_from_a_bulky_top_that_hides_the_hips():
    crop = crop_of(mannequin(sleeve=2))
    form = form_of(crop)
    fur = (form.down > 0.3) & (form.down < 1.28) & (abs(form.aside) < 0.58) & (crop.parts != Part.HANDS)
    plain, under_fur = (
        shows(dressed(each, lower(Kind.TROUSERS)), MAGENTA)[abs(form.down - 1.4) < 0.05].sum()
        for each in (crop, wearing(crop, fur, Part.TOP, OLD_TOP))
    )
    assert under_fur < 1.08 * plain


def test_a_hip_pocket_under_a_short_top_is_not_left_on_new_trousers():
    crop = crop_of(mannequin())
    form = form_of(crop)
    crop = wearing(crop, (crop.parts == Part.TOP) & (form.down > 0.75) & (form.arm_gap > 0), Part.TROUSERS, OLD_LOWER)
    pocket = (abs(form.down - 1.03) < 0.08) & (abs(form.aside - 0.12) < 0.09)
    after = dressed(replace(crop, parts=np.where(pocket, np.uint8(Part.TOP), crop.parts)), lower(Kind.TROUSERS))
    assert shows(after, MAGENTA)[pocket].all()


def test_crossed_legs_have_no_dark_band_where_they_cross():
    crop = crop_of(mannequin(below="skirt"), legs=((0.15, -0.22, 0), (-0.1, -0.22, 0)))
    after, form = dressed(crop, lower(Kind.TROUSERS)), form_of(crop)
    cloth, light = core(shows(after, MAGENTA)), after.astype(int).sum(2)
    rows = [np.median(light[cloth & (abs(form.down - down) < 0.02)]) for down in np.arange(1.7, 2.3, 0.04)]
    assert form.place(ANKLES)[0][0] < form.place(ANKLES)[0][1] and min(rows) > 0.85 * np.median(rows)


def test_a_striped_skirt_runs_on_where_an_open_coat_hid_it():
    crop = crop_of(mannequin(sleeve=2, below="skirt"))
    form, yellow = form_of(crop), (220, 200, 20)
    stripes = np.broadcast_to(np.arange(len(crop.parts))[:, None] // 8 % 2 > 0, crop.parts.shape)
    crop = wearing(crop, (crop.parts == Part.SKIRT) & stripes, Part.SKIRT, yellow)
    fronts = (crop.parts == Part.SKIRT) & (abs(form.aside) > 0.09) & (form.down < 1.65)
    after = dressed(wearing(crop, fronts, Part.TOP, OLD_TOP), top())
    bared = fronts & (form.down > 1.3) & (form.down < 1.55) & (abs(form.aside) < 0.25)
    assert np.mean(shows(after, yellow)[bared] == stripes[bared]) > 0.8


def test_dark_tights_that_were_partly_taken_for_skin_come_off_whole():
    crop, tights = crop_of(mannequin()), (10, 10, 40)
    crop = wearing(crop, crop.parts == Part.TROUSERS, Part.TROUSERS, tights)
    leg = form_of(crop).legs[0]
    band = (crop.parts == Part.TROUSERS) & (abs(leg.along - 1.5) < 0.1) & (leg.gap < 6)
    after = dressed(wearing(crop, band, Part.LEGS, tights), lower(Kind.SHORTS))
    assert after[band].max(1).min() > 55


def test_a_bell_sleeve_leaves_no_scrap_of_the_new_trousers_in_the_air():
    crop = crop_of(mannequin(sleeve=1.4, below="skirt"), facing=1.3)
    form = form_of(crop)
    bell = (abs(form.down - 0.72) < 0.12) & (form.aside < 0) & (form.aside > -0.5) & (crop.parts != Part.ARMS)
    crop = wearing(crop, bell | where(crop.parts, Part.TOP, Part.SKIRT), Part.DRESS, OLD_TOP)
    trousers = lower(Kind.TROUSERS)
    trousers.image[trousers.alpha > 0] = OLD_LOWER
    assert not shows(dressed(crop, top("none"), trousers), OLD_LOWER)[bell & (form.aside < -0.36)].any()


def test_the_wrinkles_of_a_short_stretch_of_trousers_are_not_repeated_where_a_coat_was():
    crop = crop_of(mannequin(sleeve=2))
    form, trousers = form_of(crop), crop.parts == Part.TROUSERS
    crop = wearing(crop, trousers & (abs(form.down - 2.07) < 0.03), Part.TROUSERS, np.multiply(OLD_LOWER, 0.3))
    crop = wearing(wearing(crop, trousers & (form.down < 2), Part.TOP, OLD_TOP), form.down > 2.2, Part.BACKGROUND, WALL)
    thigh = (form.legs[0].distance < 3) & (abs(form.down - 1.55) < 0.25)
    assert np.ptp(dressed(crop, top())[thigh, 2]) < 0.25 * OLD_LOWER[2]
