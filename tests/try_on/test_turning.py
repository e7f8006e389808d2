"""A person who turns: their joints keep up, the far arm goes behind them, and their legs stay on their own sides."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import MAGENTA, OLD_TOP, WALL, L, core, crop_of, dress, dressed, lower, mannequin, shows, top
from test_lower_body import form_of, wearing, with_joints_moved
from test_steady import STANDING

from wildvidfit.analysis.analyser import Person, _focus
from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, PALMS, SHOULDERS, WRISTS, Joint, Part, Pose, where
from wildvidfit.analysis.carry import Motion, carried
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.analysis.geometry import View
from wildvidfit.analysis.joints import untwisted
from wildvidfit.analysis.steady import Observation, steady_poses
from wildvidfit.engines.drape.survey import survey

SURE = np.ones(len(Joint))


@pytest.mark.parametrize("frames", [20, 45])
def test_shoulders_keep_up_with_a_turn_though_the_flow_follows_the_chest(frames):
    facings = np.interp(np.arange(frames + 30), [15, 15 + frames], [0, 2.6])
    poses = [Pose(STANDING * (np.cos(facing), 1), SURE, facing) for facing in facings]
    slides = np.diff(22 * np.sin(facings), prepend=0)
    shot = [
        Observation(pose, n % 3 == 0, Motion(np.c_[np.eye(2), (slide, 0)], np.zeros((len(Joint), 2))) if n else None)
        for n, (pose, slide) in enumerate(zip(poses, slides, strict=True))
    ]
    errors = [abs(found.joints - true.joints)[SHOULDERS] for found, true in zip(steady_poses(shot), poses, strict=True)]
    assert np.max(errors) < 0.08 * poses[0].torso_length


def in_white(right_edge):
    """A picture of a white top on a wall that is nearly as white, and a true reading of it."""
    image, cells = np.full((168, 168, 3), 240, np.uint8), View((0, 0), 1 / 3, (56, 56))
    chances = np.zeros((56, 56, len(Part)), np.float32)
    chances[8:48, 8:right_edge, Part.TOP], image[24:144, 24 : 3 * right_edge] = 1, 248
    chances[..., Part.BACKGROUND] = 1 - chances.sum(-1)
    pose = Pose(0.5 * STANDING + np.float32([60, 40]), SURE, 0)
    return image, Person(pose, chances, cells, cells.cut(image).astype(np.float32), 1, np.ones(1))


def test_the_network_looks_closely_where_a_white_sleeve_moves_over_a_white_wall():
    (still, before), (moved, _), view = in_white(30), in_white(35), View((0, 0), 1, (168, 168))
    assert _focus(before, moved, view)[0, 3:9, 7].all() and not _focus(before, still, view)[0, :, 7:].any()


@pytest.mark.parametrize(("edges", "shown"), [((27, 35), Part.TOP), ((35, 27), Part.BACKGROUND)])
def test_a_sure_reading_moves_an_outline_that_the_flow_cannot_see(edges, shown):
    (image, first), (_, last) = map(in_white, edges)
    [(person, *_)] = carried(first, last, [image] * 2)
    assert person.parts_in((168, 168))[80, 93] == shown


@pytest.mark.parametrize("joints", [KNEES, ANKLES, KNEES + ANKLES])
@pytest.mark.parametrize("facing", [0, np.pi])
def test_legs_that_stand_apart_get_their_own_names_back(joints, facing):
    true = Pose(STANDING * (np.cos(facing), 1), SURE, facing)
    mixed = true.joints.copy()
    mixed[joints, 0] *= -1
    assert np.array_equal(untwisted(replace(true, joints=mixed)).joints, true.joints)


def test_crossed_ankles_stay_crossed():
    crossed = STANDING.copy()
    crossed[ANKLES, 0] *= -0.5
    assert np.array_equal(untwisted(Pose(crossed, SURE, 0)).joints, crossed)


@pytest.mark.parametrize("facing", [-0.75, -0.5, 0.5, 0.75])
def test_a_far_arm_that_is_bared_stays_behind_the_trunk(facing):
    crop = crop_of(mannequin(sleeve=2), facing=facing)
    form, far = form_of(crop), int(facing < 0)
    inward = 0.17 * np.sign(facing) - form.place(ELBOWS)[0][far]
    trunk = (abs(form.aside - 0.1 * np.sign(facing)) < 0.1) & (abs(form.down - 0.6) < 0.2)
    after = dressed(with_joints_moved(crop, [ELBOWS[far]], inward), top())
    assert shows(after, MAGENTA)[trunk].all()


def test_a_sleeve_that_a_hand_on_the_hip_joins_to_the_waist_does_not_move_the_chest():
    crop = crop_of(mannequin())
    form = form_of(crop)
    sleeve = (abs(form.down - 0.65) < 0.05) & (form.aside > 0) & (form.aside < 1)
    [plain], [joined] = survey([crop]), survey([wearing(crop, sleeve, Part.TOP, OLD_TOP)])
    assert joined.centre == pytest.approx(plain.centre, abs=0.02)


@pytest.mark.parametrize("facing", [0, 2.7, np.pi])
def test_trousers_over_a_skirt_have_a_whole_seat(facing):
    crop = crop_of(mannequin(below="skirt"), facing=facing)
    outward = np.sign(np.cos(facing)) * np.array([1, -1])
    crop = with_joints_moved(with_joints_moved(crop, KNEES, 0.25 * outward), HIPS, 0.04 * outward)
    seat = (abs(form_of(crop).aside) < 0.08) & (abs(form_of(crop).down - 1.12) < 0.06)
    assert shows(dressed(crop, lower(Kind.TROUSERS)), MAGENTA)[seat].all()


def test_a_pattern_is_not_mirrored_at_a_side_seam_in_full_view():
    garment = dress("none", hem_width=108)
    garment.image[..., 1] = np.where(garment.alpha > 0, np.arange(512) % 54 * 4, 255)  # each stripe rises to the right
    crop = crop_of(mannequin(), facing=np.pi / 2, reach=((0.1, 0.9, 0),) * 2)
    after, form = dressed(crop, garment).astype(float), form_of(crop)
    row = round(form.pixels(np.zeros(1), np.full(1, 1.35))[0, 1])
    cloth = core(abs(after - WALL).max(-1) > 40)[row]
    steps = np.diff((after[row, :, 1] / after[row, :, 0])[cloth])
    assert cloth.sum() > 40 and ((steps < -0.01) & (steps > -0.15)).mean() < 0.12


@pytest.mark.parametrize("facing", [-1.1, -0.6, 0.6, 1.1])
def test_a_low_necked_tank_top_keeps_its_strap_in_a_turn(facing):
    tank, crop = top("none"), crop_of(mannequin(), facing=facing)
    tank.landmarks[L.NECK, :, 0], tank.landmarks[L.NECKLINE, :, 1] = (171, 341), 150
    form = form_of(crop)
    straps = shows(dressed(crop, tank), MAGENTA) & (np.sign(facing) * form.aside < 0.1)
    before_the_arm = np.sign(facing) * (form.aside - form.place(SHOULDERS)[0][int(facing > 0)]) > 0
    assert all((straps & before_the_arm)[abs(form.down - height) < 0.01].any() for height in (-0.08, -0.03, 0.03))


@pytest.mark.parametrize("facing", [-2.25, 2.25])
def test_a_far_sleeve_whose_arm_is_guessed_behind_the_trunk_leaves_no_bulge(facing):
    plain = crop_of(mannequin(sleeve=1.2), facing=facing, reach=((0.02, 0, -1),) * 2)
    form, far = form_of(plain), int(facing < 0)
    outward, waist = form.aside * form.outward(far), abs(form.down - 0.62) < 0.03
    edge = outward[waist & (plain.parts == Part.TOP)].max()
    sleeve = (outward > 0) & (outward < edge + 0.13) & (form.down > 0.1) & (form.down < 0.55)
    crop = with_joints_moved(wearing(plain, sleeve, Part.TOP, OLD_TOP), [ELBOWS[far]], -0.1 * form.outward(far))
    bulge = sleeve & (outward > edge + 0.06) & (form.down > 0.4)
    assert shows(dressed(crop, top("none")), MAGENTA)[bulge].mean() < 0.3


def test_a_forearm_that_is_ahead_of_someone_seen_from_behind_is_not_drawn_on_their_clothes():
    crop = crop_of(mannequin(sleeve=2), facing=np.pi, reach=((0.12, 0, -1),) * 2)
    form = form_of(crop)
    tails = (abs(form.aside) < 0.55) & (form.down > 0.75) & (form.down < 1.25)
    crop = wearing(crop, tails | where(crop.parts, Part.HANDS), Part.TOP, OLD_TOP)
    crop = with_joints_moved(crop, WRISTS + PALMS, np.tile([0.12, -0.12], 2))
    after = dressed(crop, top())
    assert shows(after, MAGENTA)[tails & (abs(form.down - 0.9) < 0.1) & (abs(form.aside) < 0.5)].all()
