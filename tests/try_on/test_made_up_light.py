"""Light on cloth and skin where the old garment shows none of the scene's."""

from dataclasses import replace

import cv2
import numpy as np
from drawn import MAGENTA, core, crop_of, dressed, mannequin, shows, top
from test_lower_body import form_of, is_skin, wearing

from wildvidfit.analysis.body import Part, where
from wildvidfit.engines.drape.fields import grown

SKIN = (210, 160, 130)


def in_checks(crop):
    checks = np.where((np.indices(crop.parts.shape) // 5).sum(0)[..., None] % 2, (240, 240, 60), (20, 60, 120))
    return wearing(crop, cloth := where(crop.parts, Part.TOP), Part.TOP, checks[cloth])


def test_the_trunk_is_lit_from_the_side_that_the_face_shows():
    crop = in_checks(crop_of(mannequin(), reach=((0.8, 0, 0),) * 2))
    form, face = form_of(crop), where(crop.parts, Part.FACE)
    from_left, from_right = (
        dressed(wearing(crop, face, Part.FACE, np.outer(np.where(side * form.aside[face] > 0, 1, 0.7), SKIN)), top())
        for side in (-1, 1)
    )
    left, right = ((abs(form.down - 0.55) < 0.2) & (abs(side * form.aside - 0.17) < 0.05) for side in (-1, 1))
    assert from_left[left, 0].mean() > 1.05 * from_right[left, 0].mean()
    assert from_right[right, 0].mean() > 1.05 * from_left[right, 0].mean()


def test_a_bag_casts_a_shadow_below_it():
    plain = in_checks(crop_of(mannequin(), reach=((0.8, 0, 0),) * 2))
    form = form_of(plain)
    middle = abs(form.aside) < 0.16
    crop = wearing(plain, middle & (abs(form.down - 0.4) < 0.17), Part.CARRIED, (90, 50, 20))
    below = middle & (abs(form.down - 0.62) < 0.015)
    assert dressed(crop, top())[below, 0].mean() < 0.93 * dressed(plain, top())[below, 0].mean()


def test_a_drawn_arm_is_darker_towards_the_body():
    crop = crop_of(mannequin(sleeve=2), reach=((0.4, 0, -0.9),) * 2)
    after, form = dressed(crop, top("none")), form_of(crop)
    inner, outer = (
        [
            after[core(is_skin(after)) & (abs(arm.along - 1) < 0.4) & (arm.gap < 0) & (way * arm.aside > 2), 1].mean()
            for arm, way in zip(form.arms, (sign, -sign), strict=True)
        ]
        for sign in (-1, 1)
    )
    assert np.mean(inner) < 0.92 * np.mean(outer)


def test_a_black_top_leaves_no_dark_line_round_a_bare_arm_on_a_white_one():
    crop = crop_of(mannequin(colour=(12, 12, 14)), facing=np.pi / 2, reach=((0.1, 0, -1),) * 2)
    crop = wearing(crop, arm := where(crop.parts, Part.ARMS), Part.ARMS, SKIN)
    crop, white = replace(crop, image=cv2.GaussianBlur(crop.image, (0, 0), 1.3)), top()
    white.image[shows(white.image, MAGENTA)] = 245
    edge = grown(arm, 1) & grown(where(crop.parts, Part.TOP), 2) & (abs(form_of(crop).down - 0.6) < 0.15)
    assert np.percentile(dressed(crop, white)[edge, 0], 20) > 0.9 * SKIN[0]
