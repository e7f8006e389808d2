"""Where the new garment ends: against scenery, at its seams, and where the analyser's labels are wrong."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_TOP, WALL, core, crop_of, dressed, mannequin, shows, top

from wildvidfit.analysis.body import HIPS, SHOULDERS, Part, where
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import Form


def greenness(image):
    red, green, blue = cv2.split(image.astype(np.float32))
    return green - np.maximum(red, blue)


@pytest.mark.parametrize("blur", [0.6, 1.2])
def test_the_old_outline_leaves_no_fringe_and_is_not_fattened(blur):
    crop = crop_of(mannequin(1.93))
    crop = replace(crop, image=cv2.GaussianBlur(crop.image, (0, 0), blur))
    after, old = dressed(crop, top("long")), crop.parts == Part.TOP
    beside = (crop.parts == Part.BACKGROUND) & grown(old, 3) & ~grown(~old & (crop.parts != Part.BACKGROUND), 8)
    assert (greenness(crop.image)[beside] > 8).mean() > 0.2 and (greenness(after)[beside] > 8).mean() < 0.02
    assert shows(after, MAGENTA)[beside & ~grown(old, 1)].mean() < 0.1


def test_a_jacket_stands_further_off_the_body_than_a_top():
    crop, garments = crop_of(mannequin(1.93)), (top("long"), top("long", kind=Kind.JACKET))
    close, loose = (shows(dressed(crop, garment), MAGENTA).sum() for garment in garments)
    assert 1.05 < loose / close < 1.25


def test_no_old_cloth_shows_through_a_seam_or_round_the_neck():
    crop = crop_of(mannequin())
    pale = top()
    pale.image[:] = 235
    rows = np.arange(len(crop.parts))[:, None] < crop.pose.joints[SHOULDERS, 1].mean() + 0.1 * crop.pose.torso_length
    assert greenness(dressed(crop, pale))[core(core(crop.parts == Part.TOP)) & rows].max() < 6


def test_old_cloth_that_was_taken_for_a_gap_is_covered():
    crop = crop_of(mannequin())
    x, y = crop.pose.chest.astype(int)
    parts = crop.parts.copy()
    parts[slit := np.s_[y : y + 50, x + 20 : x + 29]] = Part.BACKGROUND
    assert greenness(dressed(replace(crop, parts=parts), top()))[slit].max() < 0


def test_a_corner_of_the_top_that_is_cut_off_from_the_rest_is_still_dressed():
    crop = crop_of(mannequin(), reach=((0.7, 0.5, 0), (0.7, 0.5, 0)))
    row = round(crop.pose.joints[HIPS, 1].mean() - 0.25 * crop.pose.torso_length)
    edge = np.flatnonzero(crop.parts[row] == Part.TOP)[-1]
    parts, image = crop.parts.copy(), crop.image.copy()
    for picture, arm, cloth in ((parts, Part.ARMS, Part.TOP), (image, (200, 150, 120), OLD_TOP)):
        picture[row - 40 : row, edge : edge + 8], picture[row - 35 : row - 5, edge + 8 : edge + 20] = arm, cloth
    after = dressed(replace(crop, image=image, parts=parts), top())
    assert shows(after, OLD_TOP)[core(parts == Part.TOP)].sum() == 0


def test_a_remembered_detail_of_the_scenery_is_told_from_cloth_of_its_colour():
    crop = crop_of(mannequin())
    poster = np.full_like(crop.image, WALL)
    poster[(np.indices(crop.parts.shape) // 6).sum(0) % 2 == 0] = np.median(crop.image[crop.parts == Part.TOP], 0)
    backdrop = Backdrop()
    backdrop.remember(replace(crop, image=poster, parts=np.zeros_like(crop.parts)), move=False)
    scenery, cloth = where(crop.parts, Part.BACKGROUND), where(crop.parts, Part.TOP)
    seen, stray = replace(crop, image=np.where(scenery[..., None], poster, crop.image)), scenery & grown(cloth, 12)
    found = backdrop.recognised(seen, cloth | stray)
    assert found[stray].mean() > 0.8 and found[cloth].mean() < 0.02
    assert not Backdrop().recognised(seen, cloth | stray).any()


def test_a_puffers_padding_does_not_pass_to_the_new_top():
    crop = crop_of(mannequin(1.93), reach=((0.8, 0, 0),) * 2)
    down = Form(crop.pose, crop.parts.shape[::-1]).down
    trunk = (down > 0.45) & (down < 1.05)
    padding = grown(trunk & (crop.parts > 0), 0.2 * crop.pose.torso_length) & trunk & (crop.parts == Part.BACKGROUND)
    image, parts = crop.image.copy(), crop.parts.copy()
    image[padding], parts[padding] = OLD_TOP, Part.TOP
    after = dressed(replace(crop, image=image, parts=parts), top("long"))
    assert not shows(after, OLD_TOP).any() and shows(after, MAGENTA)[padding].mean() < 0.6


def test_a_fur_hat_that_was_taken_for_the_top_keeps_its_shape():
    crop = crop_of(mannequin())
    form = Form(crop.pose, crop.parts.shape[::-1])
    hat = (abs(form.down + 0.5) < 0.17) & (abs(form.aside - 0.27) < 0.13)
    parts, image = crop.parts.copy(), crop.image.copy()
    parts[hat], image[hat] = Part.HAIR, (120, 80, 40)
    parts[scrap := ~grown(~hat, 6)] = Part.TOP
    assert (dressed(replace(crop, image=image, parts=parts), top())[scrap] == image[scrap]).all()


def test_a_cuff_that_was_taken_for_someone_else_comes_off_with_its_sleeve():
    crop = crop_of(mannequin(sleeve=2))
    arm = Form(crop.pose, crop.parts.shape[::-1]).arms[0]
    cuff = (crop.parts == Part.TOP) & (abs(arm.along - 1.6) < 0.12) & (arm.gap < 3)
    parts, image = crop.parts.copy(), crop.image.copy()
    parts[cuff], image[cuff] = Part.OTHER_PERSON, (30, 60, 200)
    assert not shows(dressed(replace(crop, image=image, parts=parts), top()), (30, 60, 200))[cuff].any()


def test_a_blurred_scarf_keeps_no_rim_of_the_pale_top_behind_it():
    crop = crop_of(mannequin(colour=(240, 235, 230)))
    form = Form(crop.pose, crop.parts.shape[::-1])
    scarf = (abs(form.aside) < 0.12) & (form.down > -0.25) & (form.down < 0.5)
    share = cv2.GaussianBlur(scarf.astype(np.float32), (0, 0), 1.6)[..., None]
    image = (crop.image * (1 - share) + 60 * share).astype(np.uint8)
    garment = top()
    garment.image[garment.alpha > 0] = 25
    after = dressed(replace(crop, image=image, parts=np.where(scarf, np.uint8(Part.CARRIED), crop.parts)), garment)
    assert after[grown(scarf, 3) & (form.down > 0.15)].max() < 75
