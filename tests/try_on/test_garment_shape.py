"""The new garment is worn with its own collar, hood, sleeves, waist and length."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import MAGENTA, OLD_LOWER, OLD_TOP, WALL, core, crop_of, dress, dressed, lower, mannequin, shows, top

from wildvidfit.analysis.body import GARMENT_GROUPS, Part, where
from wildvidfit.analysis.garment.types import Kind, Landmark
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import grown
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.pattern import draft
from wildvidfit.engines.drape.survey import survey
from wildvidfit.engines.drape.upper import put_on_upper


def form_of(crop):
    return Form(crop.pose, crop.parts.shape[::-1])


def with_cloth(garment, *corners):
    alpha = cv2.fillPoly(garment.alpha.copy(), [np.array(corners)], 1)
    return replace(garment, alpha=alpha, image=np.where(alpha[..., None] > 0, MAGENTA, 255).astype(np.uint8))


def shirt(rise=22):
    """A top with that many pixels of cloth above its shoulders."""
    plain = top("long")
    plain = replace(plain, alpha=np.roll(plain.alpha, 80, 0), landmarks=plain.landmarks + np.float32([0, 80]))
    return with_cloth(plain, (214, 155), (220, 110 - rise), (292, 110 - rise), (298, 155))


def worn(crop, garment):
    return shows(dressed(crop, garment), MAGENTA)


@pytest.mark.parametrize(("rise", "collar", "hood"), [(0, False, False), (22, True, False), (70, True, True)])
def test_cloth_above_the_shoulders_is_a_collar_or_a_hood(rise, collar, hood):
    pattern = draft(shirt(rise))
    assert (pattern.has_collar, pattern.has_hood) == (collar, hood)


@pytest.mark.parametrize("garment", [shirt(), replace(shirt(0), has_collar=True)])
def test_a_collar_stands_round_the_neck_and_spares_the_face(garment):
    crop = crop_of(mannequin())
    collared, plain = worn(crop, garment), worn(crop, top("long"))
    assert (collared & where(crop.parts, Part.NECK)).sum() > (plain & where(crop.parts, Part.NECK)).sum() + 40
    assert not collared[core(where(crop.parts, Part.FACE))].any()


def test_an_open_nape_has_no_collar_whatever_the_cutter_saw():
    assert not draft(replace(top(), has_collar=True)).has_collar


def test_a_forearm_stays_in_front_of_a_collar():
    crop = crop_of(mannequin(), reach=((-0.55, 0.3, 0.3), (0.2, 0.1, -0.95)))
    form, polo = form_of(crop), replace(with_cloth(top(), (214, 30), (298, 30), (256, 75)), has_collar=True)
    forearm = core(where(crop.parts, Part.ARMS)) & (abs(form.aside) < 0.2) & (form.down < -0.08)
    assert forearm.sum() > 30 and not worn(crop, polo)[forearm].any()


@pytest.mark.parametrize("turn", [1.5, -1.5])
def test_in_profile_a_hood_hangs_behind_and_a_collar_has_no_wings(turn):
    crop = crop_of(mannequin(), facing=turn)
    form, outside = form_of(crop), ~grown(crop.parts > 0, 0.035 * crop.pose.torso_length)
    by_neck, behind = outside & (form.down < 0.25), form.aside * np.sin(crop.pose.facing) < 0
    hooded = worn(crop, shirt(70))
    assert (hooded & by_neck & behind).sum() > 30 + 3 * (hooded & by_neck & ~behind).sum()
    assert (worn(crop, shirt()) & by_neck).sum() < 15


def test_a_sleeve_that_hangs_edge_on_is_not_smeared_into_rings():
    garment = top("none")
    garment.landmarks[Landmark.CUFF_OUTER, :, 1] = garment.landmarks[Landmark.CUFF_INNER, :, 1] = 335
    garment.landmarks[Landmark.CUFF_INNER, :, 0] = garment.landmarks[Landmark.CUFF_OUTER, :, 0] + (4, -4)
    garment.image[:, (np.arange(512) // 4) % 2 == 0] = (40, 40, 40)
    for sleeve in draft(garment).sleeves:
        assert sleeve.image[len(sleeve.image) // 2 :, :, 0].std(1).min() > 40


def test_embroidery_beside_a_closed_zip_is_no_opening():
    jacket = top("long", kind=Kind.JACKET)
    jacket.image[55:190, 272:312] = (240, 200, 30)
    assert draft(jacket).opening is None


@pytest.mark.parametrize(("stretch", "lowest", "highest"), [(1, 1.45, 1.7), (1.75, 2.3, 2.6)])
def test_a_dress_is_as_long_as_its_photo_on_any_figure(stretch, lowest, highest):
    mini = top(kind=Kind.DRESS, hem=(150, 440))
    image, alpha = (cv2.resize(each, None, fx=1, fy=stretch) for each in (mini.image, mini.alpha))
    garment = replace(mini, image=image, alpha=alpha, landmarks=mini.landmarks * np.float32([1, stretch]))
    for seed in (3, 5):
        crop = crop_of(mannequin(seed=seed))
        hem = form_of(crop).down[core(worn(crop, garment))].max()
        assert lowest < hem < highest


def test_a_flared_dress_widens_from_the_waist():
    crop = crop_of(mannequin(), reach=((0.9, 0.1, -0.2),) * 2)
    form, cloth = form_of(crop), worn(crop, dress(hem_width=250))
    waist, hips = (cloth[abs(form.down - height) < 0.03].sum() for height in (0.62, 0.95))
    assert hips > 1.25 * waist


def test_slim_trousers_have_no_ledge_where_wide_shorts_ended():
    crop = crop_of(mannequin(below="skirt"))
    form, parts = form_of(crop), crop.parts.copy()
    gap = np.minimum(*(leg.gap for leg in form.legs)) / form.unit
    parts[parts == Part.SKIRT] = Part.BACKGROUND
    parts[(gap < 0.1) & (form.down < 1.6) & (form.down > 0.9) & where(parts, Part.BACKGROUND, Part.LEGS)] = (
        Part.TROUSERS
    )
    image = np.where(where(crop.parts, Part.SKIRT)[..., None], WALL, crop.image).astype(np.uint8)
    image[parts == Part.TROUSERS] = OLD_LOWER
    slim = lower(Kind.TROUSERS)
    slim = replace(
        slim, alpha=slim.alpha * (abs(abs(np.arange(512) - 256) - 55) < 25 + 40 * (np.arange(640) < 190)[:, None])
    )
    ledge = (gap > 0.06) & (gap < 0.09) & (abs(form.down - 1.53) < 0.05) & (abs(form.aside) > 0.3)
    assert worn(replace(crop, parts=parts, image=image), slim)[ledge].mean() < 0.2


def test_a_fold_in_cloth_of_a_plain_walls_colour_is_not_scenery():
    crop = crop_of(mannequin())
    backdrop, cloth = Backdrop(), where(crop.parts, Part.TOP)
    backdrop.remember(replace(crop, image=np.full_like(crop.image, WALL), parts=np.zeros_like(crop.parts)), move=False)
    image = np.where(cloth[..., None], WALL, crop.image).astype(np.uint8)
    image[::9, ::9][cloth[::9, ::9]] -= 70
    assert not backdrop.recognised(replace(crop, image=image), cloth).any()


def test_the_slit_beside_a_sleeve_that_comes_off_leaves_no_hole():
    crop = crop_of(mannequin(sleeve=1.9), reach=((0.05, 0.2, -0.95),) * 2)
    form = form_of(crop)
    slit = (np.square((form.aside - 0.24) / 0.025) + np.square((form.down - 0.55) / 0.08)) < 1
    image = np.where(slit[..., None], WALL, crop.image).astype(np.uint8)
    assert worn(replace(crop, image=image, parts=crop.parts * ~slit), top("short"))[slit].mean() > 0.9


def test_a_wide_cuff_beside_the_hip_does_not_become_a_tail_of_the_new_top():
    crop = crop_of(mannequin(sleeve=1.9), reach=((-0.08, 0.3, -0.94),) * 2)
    form, image = form_of(crop), crop.image.copy()
    hem = form.down[where(crop.parts, Part.TOP) & (abs(form.aside) < 0.15)].max()
    cuff = (form.arm_gap < 0.09 * form.unit) & where(crop.parts, Part.TROUSERS) & (form.down < hem + 0.22)
    image[cuff] = OLD_TOP
    crop = replace(crop, image=image, parts=np.where(cuff, np.uint8(Part.TOP), crop.parts))
    tail = cuff & (form.down > hem + 0.1) & (form.arm_gap > 0.06 * form.unit)
    wearer = replace(next(survey([crop])), seat=0.5, hem=float(hem), is_open=False)
    canvas = Canvas(crop, wearer, Backdrop(), np.zeros(2, np.float32), GARMENT_GROUPS)
    put_on_upper(canvas, draft(top("short", hem=(108, 300))))
    assert tail.sum() > 20 and canvas.has(Part.TOP)[tail].mean() < 0.1
