"""No limb ends in a stump, whatever the old clothes hid."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_LOWER, OLD_TOP, WALL, core, crop_of, dress, dressed, lower, mannequin, shows, top
from test_lower_body import form_of, is_skin, wearing, with_joints_moved

from wildvidfit.analysis.body import ANKLES, PALMS, WRISTS, Part, where
from wildvidfit.analysis.feet import moves_to_feet
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.analysis.geometry import pixel_grid
from wildvidfit.engines.drape.engine import Drape
from wildvidfit.engines.drape.fields import grown


def near(crop, point, torsos):
    return np.linalg.norm(pixel_grid(crop.parts.shape[::-1]) - point, axis=-1) < torsos * crop.pose.torso_length


def in_long_skirt(past_ankles):
    crop = crop_of(mannequin(below="skirt"))
    form, rows = form_of(crop), np.arange(len(crop.parts))[:, None]
    hem = crop.pose.joints[ANKLES, 1].mean() + past_ankles * form.unit
    skirt = (form.down > 1.3) & (abs(form.aside) < 0.75) & (rows < hem)
    return wearing(crop, skirt, Part.SKIRT, OLD_LOWER)


@pytest.mark.parametrize("garment", [lower(Kind.TROUSERS), lower(Kind.SHORTS), dress()], ids=lambda each: each.kind)
def test_feet_that_a_skirt_hid_get_shoes_on_the_ends_of_the_legs(garment):
    crop = in_long_skirt(0.4)
    after, unit = dressed(crop, garment), crop.pose.torso_length
    assert not where(crop.parts, Part.SHOES).any()
    for x, y in crop.pose.joints[ANKLES].round().astype(int):
        assert after[y + round(0.13 * unit), x].max() < 90
        assert (abs(after[y - round(0.1 * unit) : y + round(0.13 * unit), x].astype(int) - WALL).max(1) > 30).all()
    assert not shows(after, MAGENTA)[y + round(0.15 * unit) :].any()


def test_shoes_that_show_are_not_drawn_again():
    crop = in_long_skirt(0)
    toes = ~grown(crop.parts != Part.SHOES, 3)
    assert toes.sum() > 50 and (dressed(crop, lower(Kind.SHORTS))[toes] == crop.image[toes]).all()


@pytest.mark.parametrize("error", [(0.3, 0.3), (0.3, -0.3), (-0.35, -0.1)])
def test_hidden_ankles_go_to_the_feet_that_show(error):
    crop = in_long_skirt(0.04)
    guessed = with_joints_moved(crop, ANKLES, error).pose
    found = guessed.joints + moves_to_feet(guessed, crop.parts)
    assert abs(found - crop.pose.joints)[ANKLES].max() < 0.13 * crop.pose.torso_length


def test_ankles_that_show_stay_where_they_were_seen():
    crop = crop_of(mannequin())
    assert not moves_to_feet(crop.pose, crop.parts).any()


def test_a_turn_up_that_was_taken_for_a_shoe_comes_off_with_the_trousers():
    crop = crop_of(mannequin())
    turn_up = (crop.parts == Part.TROUSERS) & (abs(form_of(crop).legs[0].along - 1.6) < 0.02)
    turn_up &= form_of(crop).legs[0].gap < 0
    after = dressed(replace(crop, parts=np.where(turn_up, np.uint8(Part.SHOES), crop.parts)), lower(Kind.SHORTS))
    assert turn_up.sum() > 20 and not shows(after, OLD_LOWER)[turn_up].any()


def test_a_bared_arm_gets_a_hand_if_its_own_was_hidden():
    crop = crop_of(mannequin(sleeve=2))
    hidden = wearing(crop, grown(crop.parts == Part.HANDS, 1) & (crop.parts != Part.TOP), Part.BACKGROUND, WALL)
    skin = is_skin(dressed(hidden, top()))
    for wrist, palm in zip(crop.pose.joints[WRISTS], crop.pose.joints[PALMS], strict=True):
        reach = 0.2 * crop.pose.torso_length * (palm - wrist) / np.linalg.norm(palm - wrist)
        assert skin[near(crop, wrist + reach, 0.06)].mean() > 0.6


def test_a_bared_arm_reaches_a_hand_beyond_a_long_cuff():
    crop = crop_of(mannequin(sleeve=2))
    joints, unit = crop.pose.joints.copy(), crop.pose.torso_length
    joints[WRISTS + PALMS, 1] -= 0.3 * unit
    after = dressed(replace(crop, pose=replace(crop.pose, joints=joints)), top())
    assert not shows(after, OLD_TOP)[near(crop, crop.pose.joints[WRISTS[0]], 0.15)].any()
    pieces = cv2.connectedComponents((is_skin(after) | (crop.parts == Part.HANDS)).view(np.uint8))[1]
    on_arm, on_hand = (pieces[y, x] for x, y in (joints[WRISTS[0]].astype(int), crop.pose.joints[PALMS[0]].astype(int)))
    assert on_arm == on_hand > 0


def test_a_shoe_that_one_frame_takes_for_trousers_is_not_replaced_for_that_frame():
    crop = crop_of(mannequin())
    feet = where(crop.parts, Part.SHOES, Part.LEGS)
    misread = replace(crop, parts=np.where(feet, np.uint8(Part.TROUSERS), crop.parts))
    patch = list(Drape().render([crop] * 4 + [misread] + [crop] * 4, [lower(Kind.TROUSERS)]))[4]
    assert shows(patch.image, MAGENTA)[core(feet)].mean() > 0.9
