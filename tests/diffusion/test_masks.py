from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_models import draw_person, make_garment, standing_pose

from wildvidfit.analysis.body import CLOTHES, Joint, Part, Pose, where
from wildvidfit.analysis.garment.types import Category, Kind
from wildvidfit.analysis.geometry import View, bounds, shift, warped_labels
from wildvidfit.analysis.masks import ALWAYS_SPARED, Room, paste_alpha, steady_masks, try_on_mask
from wildvidfit.analysis.plan import plan_views, riding_views
from wildvidfit.analysis.track import Record

POSE = standing_pose()
UPPER, LOWER, DRESS = (Room(category) for category in Category)


def test_the_mask_does_not_tell_the_old_sleeves_or_hem():
    outfits = [draw_person(sleeves, hem=hem) for sleeves in ("short", "long") for hem in (110, 138)]
    masks = [try_on_mask(parts, POSE, UPPER) for parts in outfits]
    for parts, mask in zip(outfits, masks, strict=True):
        assert mask[where(parts, Part.TOP, Part.ARMS)].mean() > 0.95 and mask[parts == Part.TOP].all()
        # Bare wrists beside the hands are the one difference.
        assert (mask != masks[0])[~where(outfits[0], Part.ARMS)].sum() == 0


def test_the_mask_does_not_tell_trousers_from_shorts_or_a_skirt():
    trousers, shorts, skirt = (
        try_on_mask(draw_person(bottom=old), POSE, LOWER) for old in ("trousers", "shorts", "skirt")
    )
    assert np.array_equal(trousers, shorts) and np.array_equal(trousers, skirt)


def test_a_garment_that_sticks_out_is_covered_but_its_outline_is_not_traced():
    plain, frilled = draw_person(hem=170), draw_person(hem=170)
    frilled[150:170, 76:116][:, np.arange(40) % 20 < 14] = Part.TROUSERS
    mask = try_on_mask(plain, POSE, UPPER)
    assert mask[plain == Part.TOP].all() and not mask[185:].any()
    assert np.array_equal(try_on_mask(frilled, POSE, UPPER), mask)


def test_a_dress_takes_the_whole_old_outfit_and_room_for_its_flare():
    parts = draw_person()
    straight, flared = (
        try_on_mask(parts, POSE, Room.for_garment(make_garment(Kind.DRESS, length=280, hem_width=width)))
        for width in (100, 260)
    )
    assert straight[where(parts, *CLOTHES)].all() and flared[where(parts, *CLOTHES)].all()
    # The garment's 100 pixels of shoulder are 49.5 on this body, so the hem is 129 wide, 139 below the shoulders.
    assert flared[196, 96 - 64 : 96 + 64].all() and not straight[196, 96 - 64]


def test_a_long_top_gets_more_room_than_a_short_one():
    short, long = (try_on_mask(draw_person(), POSE, Room.for_garment(make_garment(length=n))) for n in (120, 220))
    assert long[165, 96] and not short[165, 96]


def test_a_garment_without_landmarks_gets_the_usual_room():
    garment = make_garment(Kind.SKIRT)
    garment.landmarks[:] = np.nan
    assert Room.for_garment(garment) == LOWER


@pytest.mark.parametrize("kind", [Kind.SHORTS, Kind.SKIRT])
def test_shorts_and_skirts_free_both_legs_in_one_piece_and_keep_the_top(kind):
    parts = draw_person()
    mask = try_on_mask(parts, POSE, Room.for_garment(make_garment(kind)))
    assert mask[parts == Part.TROUSERS].all() and mask[135:230, 80:112].all()
    assert not mask[where(parts, Part.TOP, Part.ARMS)].any()


@pytest.mark.parametrize("label", [Part.HANDS, Part.ARMS])
def test_a_hand_on_the_chest_is_kept_even_if_it_is_labelled_as_arm(label):
    parts, pose, hand = draw_person(), standing_pose(), np.zeros((256, 192), np.uint8)
    pose.joints[Joint.LEFT_PALM] = 100, 90
    hand = cv2.circle(hand, (100, 90), 7, 1, -1).view(bool)
    parts[hand] = label
    mask = try_on_mask(parts, pose, UPPER)
    assert not mask[hand].any() and mask[parts == Part.TOP].all()


def test_a_dress_under_a_new_top_stays_as_a_skirt():
    parts = draw_person(bottom="skirt")
    parts[where(parts, Part.TOP, Part.SKIRT)] = Part.DRESS
    mask = try_on_mask(parts, POSE, UPPER)
    assert mask[:130][parts[:130] == Part.DRESS].all() and not mask[160:].any()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 20, 500]))
def test_whatever_the_pose_the_old_clothes_are_covered_and_the_rest_is_spared(seed, spread):
    random = np.random.default_rng(seed)
    parts = random.integers(len(Part), size=(8, 6), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    joints = random.normal(30, spread, (len(Joint), 2)).astype(np.float32)
    pose = Pose(joints, random.random(len(Joint), np.float32), 0.0)
    for room, old in [(UPPER, [Part.TOP]), (LOWER, [Part.SKIRT, Part.TROUSERS]), (DRESS, CLOTHES)]:
        mask = try_on_mask(parts, pose, room)
        assert mask[where(parts, *old)].all() and not mask[where(parts, *ALWAYS_SPARED)].any()
        alpha = paste_alpha(mask, parts, pose, room.category)
        assert np.array_equal(alpha > 0, mask) and (alpha[where(parts, *old)] == 1).all()


@pytest.mark.parametrize("length", [0, 1, 2, 5, 24])
def test_over_a_shot_the_mask_is_steadier_and_still_holds_each_frames_own(length):
    random = np.random.default_rng(0)
    shot = [(draw_person(), replace(POSE, joints=POSE.joints + random.normal(0, 2, (15, 2)))) for _ in range(length)]
    alone, steady = np.array([try_on_mask(*frame, UPPER) for frame in shot]), np.array(list(steady_masks(shot, UPPER)))
    assert len(steady) == length and (steady >= alone).all()
    if length > 2:
        assert np.diff(steady, axis=0).sum() < np.diff(alone, axis=0).sum() / 3


def test_a_frame_where_the_parser_misses_the_garment_is_still_covered():
    shot = [(draw_person(hem=hem), POSE) for hem in (175, 175, 120, 175, 175)]
    masks = list(steady_masks(shot, UPPER))
    assert np.array_equal(masks[2], masks[0])


@pytest.mark.parametrize("room", [UPPER, LOWER, Room(Category.UPPER, 0.9, 0.7), Room(Category.DRESS, 1.9, 1.1)])
def test_the_mask_stays_clear_of_a_planned_crops_edge(room):
    parts, placed = draw_person(), View((300, 300), 1, (192, 256))
    pose = POSE.moved(placed.to_source)
    track = SimpleNamespace(records=[Record(pose, 0, placed, (0, 0))], labels=lambda record: parts)
    (view,) = plan_views(track, {room.category}, (900, 900), (192, 256), [room])
    mask = try_on_mask(warped_labels(parts, placed.to(view), view.size), pose.moved(view.from_source), room)
    assert mask.any() and mask[1:-1, 1:-1].sum() == mask.sum()


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(1, 150))
def test_a_crop_holds_every_box_while_the_chest_keeps_its_place(seed, length):
    random = np.random.default_rng(seed)
    poses = [POSE.moved(shift(*step)) for step in random.normal(0, 6, (length, 2)).cumsum(0)]
    boxes = np.array([bounds(pose.joints) + random.uniform(0, 20, (2, 2)) * [[-1], [1]] for pose in poses])
    views = riding_views(boxes, poses, (192, 256))
    for view, box in zip(views, boxes, strict=True):
        assert (view.box[0] <= box[0] + 1e-2).all() and (view.box[1] >= box[1] - 1e-2).all()
    chests = [pose.moved(view.from_source).chest for pose, view in zip(poses, views, strict=True)]
    assert (abs(np.diff(chests, axis=0)) < 0.1).all()


def test_a_bow_does_not_shrink_the_person_in_the_frames_round_it():
    bowed = POSE.moved(np.array([[1, 0, 0], [0, 0.2, 0.8 * POSE.chest[1]]]))
    boxes = np.array([bounds(POSE.joints, 10)] * 60)
    views = riding_views(boxes, [POSE] * 25 + [bowed] * 10 + [POSE] * 25, (192, 256))
    assert min(view.scale for view in views) > 0.7 * riding_views(boxes, [POSE] * 60, (192, 256))[0].scale
