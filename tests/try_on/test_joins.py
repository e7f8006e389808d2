"""Where new cloth or drawn skin meets the person's own hands and head."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_LOWER, OLD_TOP, at_wrists, core, crop_of, dress, dressed, lower, mannequin, shows, top

from wildvidfit.analysis.body import KNEES, Part, where
from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.engines.drape.fields import depth, grown
from wildvidfit.engines.drape.flesh import taper
from wildvidfit.engines.drape.form import Form

HANDS_ON_CHEST = ((-0.25, 0.45, -0.3),) * 2
RIP = (225, 150, 90)


def test_a_new_cuff_is_not_as_ragged_as_the_hands_label():
    crop = crop_of(mannequin())
    teeth = grown(crop.parts == Part.HANDS, 6) & (crop.parts == Part.ARMS) & (np.arange(360) // 3 % 2 == 0)
    sleeve = shows(
        dressed(replace(crop, parts=np.where(teeth, np.uint8(Part.HANDS), crop.parts)), top("long")), MAGENTA
    )
    notches = cv2.morphologyEx(sleeve.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 5))).view(bool) & ~sleeve
    assert teeth.sum() > 40 and notches[at_wrists(crop)].sum() < 0.15 * teeth.sum()


@pytest.mark.parametrize("stance", [{}, {"reach": HANDS_ON_CHEST}])
def test_an_old_cuff_leaves_no_ring_on_a_bared_wrist(stance):
    crop = crop_of(mannequin(1.93), **stance)
    skin = where(crop.parts, Part.HANDS, Part.ARMS)
    ring = core(skin | (crop.parts == Part.TOP)) & skin & grown(crop.parts == Part.TOP, 2) & at_wrists(crop)
    tinged = np.where(ring[..., None], crop.image // 3 + np.uint8(OLD_TOP) // 3, crop.image)
    before = cv2.absdiff(tinged, crop.image)
    after = cv2.absdiff(dressed(replace(crop, image=tinged), top()), dressed(crop, top()))
    assert after[ring].mean() < 0.2 * before[ring].mean()


def test_a_drawn_neck_is_as_dim_as_the_jaw_that_it_meets():
    crop, garment = crop_of(mannequin()), top()
    garment.landmarks[Landmark.NECKLINE, :, 1] = 110
    neck, from_face = crop.parts == Part.NECK, depth(crop.parts != Part.FACE)
    jaw = (crop.parts == Part.FACE) & grown(neck, 5)
    collared = replace(crop, parts=np.where(neck, np.uint8(Part.TOP), crop.parts))
    shaded = replace(collared, image=np.where(jaw[..., None], crop.image // 2, crop.image))
    lit, dim = (dressed(each, garment)[core(neck) & (from_face < 5)].mean() for each in (collared, shaded))
    assert dim < 0.92 * lit


def test_an_old_hems_shadow_leaves_no_band_on_bared_legs():
    crop, shorts = crop_of(mannequin(below="skirt")), lower(Kind.SHORTS)
    band = (crop.parts == Part.LEGS) & grown(crop.parts == Part.SKIRT, 0.03 * crop.pose.torso_length)
    shadowed = replace(crop, image=np.where(band[..., None], crop.image // 2, crop.image))
    left = cv2.absdiff(dressed(shadowed, shorts), dressed(crop, shorts))
    assert left[band].mean() < 0.15 * cv2.absdiff(shadowed.image, crop.image)[band].mean()


def test_a_dress_does_not_bunch_where_the_old_top_ended():
    crop = crop_of(mannequin())
    above_hem = (crop.parts == Part.TOP) & grown(crop.parts == Part.TROUSERS, 0.2 * crop.pose.torso_length)
    folds = 1 + 0.15 * np.sin(np.arange(len(crop.image)) / 2)[:, None] * above_hem
    bunched = replace(crop, image=(crop.image * folds[..., None]).astype(np.uint8))
    on_top, on_dress = (
        cv2.absdiff(dressed(bunched, garment), dressed(crop, garment))[core(above_hem)].mean()
        for garment in (top(), dress())
    )
    assert on_dress < 0.5 * on_top


def test_a_drawn_arm_widens_steadily_to_meet_a_thicker_real_one():
    drawn, end = np.zeros((2, 100, 100), bool)
    drawn[:60, 40:60], end[60:63, 30:70] = True, True
    widths = (drawn | taper(drawn, end, 100)).sum(1)[:60]
    assert widths[0] == 20 and widths[-1] >= 38 and set(np.diff(widths)) <= {0, 1, 2}


def test_a_dress_falls_from_a_wide_old_hem_without_tucking_in_under_it():
    crop = crop_of(mannequin(), reach=((0.7, 0, 0),) * 2)
    down = Form(crop.pose, crop.parts.shape[::-1]).down
    parts = np.where((crop.parts == Part.TOP) & (down > 0.84), np.uint8(Part.TROUSERS), crop.parts)
    flare = grown(parts == Part.TOP, 7) & (parts == Part.BACKGROUND) & (down > 0.6) & (down < 0.84)
    image = np.where(flare[..., None], np.uint8(OLD_TOP), crop.image)
    after = dressed(replace(crop, image=image, parts=np.where(flare, np.uint8(Part.TOP), parts)), dress())
    widths = (shows(after, MAGENTA) & (down > 0.75) & (down < 1.3)).sum(1)
    widths = widths[widths > 0][4:-4]
    assert (np.maximum.accumulate(widths) - widths).max() <= 3


def test_a_rip_at_the_knee_is_not_repeated_where_a_coat_hid_the_trousers():
    crop = crop_of(mannequin())
    knees, rows = round(crop.pose.joints[KNEES, 1].mean()), np.arange(len(crop.parts))[:, None]
    image, parts, trousers = crop.image.copy(), crop.parts.copy(), crop.parts == Part.TROUSERS
    image[core(trousers) & (abs(rows - knees - 15) < 6)] = RIP
    coat = trousers & (rows < knees - 30)
    image[coat], parts[coat] = OLD_TOP, Part.TOP
    after = dressed(replace(crop, image=image, parts=parts), top())
    assert shows(after, OLD_LOWER)[coat].mean() > 0.4 and not shows(after, RIP)[coat].any()


def test_a_bared_wrist_stays_inside_the_users_mask():
    crop = crop_of(mannequin(1.93))
    spared = at_wrists(crop) & where(crop.parts, Part.HANDS, Part.ARMS)
    after = dressed(replace(crop, user_mask=~grown(spared, 3)), top())
    assert np.array_equal(after[spared], crop.image[spared])


def test_a_white_top_does_not_stay_between_the_ends_of_dark_hair():
    crop = crop_of(mannequin(colour=(240, 240, 240)))
    form = Form(crop.pose, crop.parts.shape[::-1])
    hair = (abs(form.aside) < 0.2) & (abs(form.down - 0.2) < 0.25) & where(crop.parts, Part.TOP)
    gaps = hair & (form.down > 0.36) & (np.arange(hair.shape[1]) // 2 % 2 == 0)
    image = np.where((hair & ~gaps)[..., None], (70, 40, 25), crop.image).astype(np.uint8)
    result = dressed(replace(crop, image=image, parts=np.where(hair, np.uint8(Part.HAIR), crop.parts)), top())
    assert shows(result, MAGENTA)[gaps].mean() > 0.8
    assert (result == image)[core(core(hair)) & (form.down < 0.3)].mean() > 0.95
