import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from small_models import draw_person, standing_pose
from small_wan import TURN

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import Joint, Part
from wildvidfit.analysis.follow import Follower
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.keyframes import KeyframeSampler, KeyframeSettings, reader, split_settings
from wildvidfit.analysis.keyframes.anchors import Target as T
from wildvidfit.analysis.keyframes.instruction import parse_instruction
from wildvidfit.analysis.keyframes.scores import background_integrity
from wildvidfit.analysis.track import Track
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import open_source

REAL = Path(__file__).parents[3] / "shared" / "data" / "clips" / "turn_tee_shorts.mp4"
PARTS = draw_person()


@pytest.mark.parametrize(
    ("text", "targets", "unread"),
    [
        ("show the front and back, raise a hand", [T.FRONT, T.BACK, T.RAISED_HAND], []),
        ("Show front/back of clothes, raise hand to display sleeves", [T.FRONT, T.BACK, T.RAISED_HAND], []),
        ("RAISE your\xa0left arm; then turn around", [T.RAISED_LEFT, T.FRONT, T.SIDE, T.BACK], []),
        ("left side, hands on hips, arms out to the sides", [T.LEFT_SIDE, T.HANDS_ON_HIPS, T.ARMS_OUT], []),
        ("raise both hands and do a cartwheel", [T.RAISED_BOTH], ["do a cartwheel"]),
        ("hands behind your back", [], ["hands behind your back"]),
        ("the front but not the back", [T.FRONT], ["not the back"]),
        ("正面", [], ["正面"]),
        (", ".join(T), list(T), []),
    ],
)
def test_instructions_are_read_and_the_rest_is_reported(text, targets, unread):
    parsed = parse_instruction(text)
    assert (list(parsed.targets), list(parsed.unread)) == (targets, unread)


def chosen(poses, instruction=None, seconds=4, labels=lambda number: PARTS, **changes):
    poses = {number: pose for number, pose in enumerate(poses) if pose}
    sampler = KeyframeSampler(instruction, KeyframeSettings(**changes))
    return sampler.among(poses, labels, lambda numbers: numbers, [Category.UPPER], seconds)


def turning(facings):
    return [None if facing is None else replace(standing_pose(), facing=facing) for facing in facings]


def test_each_target_gets_a_frame_even_when_they_are_neighbours():
    poses = turning([0] * 50 + [np.pi, 0] + [0] * 48)
    joints = poses[51].joints.copy()
    joints[[Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST]] = (50, 35), (45, 5)
    poses[51] = replace(poses[51], joints=joints)
    keyframes = chosen(poses, "front and back, raise a hand")
    assert (keyframes.frames[50], keyframes.frames[51], keyframes.notes) == ("back view", "raised hand", ())
    assert "raised left hand" in chosen(poses, "raise the left hand").notes[0]


def test_a_missing_view_and_an_unknown_part_are_warnings_but_only_when_asked_for():
    poses = turning([0] * 30)
    unknown, missing = chosen(poses, "front and back, juggle").notes
    assert "'juggle'" in unknown
    assert "'back view'" in missing
    assert not chosen(poses).notes


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.floats(-4, 4), min_size=1, max_size=70), st.sampled_from([4, 30]))
def test_three_keyframes_or_six_from_the_frames_that_show_someone(facings, seconds):
    facings = [*facings, 0.0]
    frames = list(chosen(turning(facings), "front and back", seconds).frames)
    present = [number for number, facing in enumerate(facings) if facing is not None]
    assert frames == sorted(set(frames) & set(present))
    assert len(frames) == min(len(present), 3 if seconds == 4 else 6)


def test_keyframes_are_spread_and_shun_a_hidden_garment_at_a_bounded_cost():
    hidden, read = PARTS.copy(), []
    hidden[65:115, 78:114] = Part.CARRIED

    def labels(number):
        read.append(number)
        return hidden if number < 1500 else PARTS

    frames = list(chosen(turning([0] * 5000), labels=labels).frames)
    assert min(frames) >= 1500
    assert np.diff(frames).min() >= 1000
    assert len(read) < 50


def test_the_ablations_of_sampling():
    poses, larger = turning(np.linspace(0, 0.3, 20)), PARTS.copy()
    larger[54:200, 40:150] = Part.TOP
    options = {"labels": lambda number: larger if number == 15 else PARTS, "count": 1, "seconds": 200}
    assert list(chosen(poses, "front", **options).frames) == [15]
    assert list(chosen(poses, "front", garment_weight=0, **options).frames) == [0]
    assert list(chosen([None, *poses], method="first").frames) == [1]
    assert len({tuple(chosen(poses, method="random", seed=seed).frames) for seed in (0, 0, 1)}) == 2


def test_a_vision_language_model_reads_the_unknown_parts_and_scores_frames(monkeypatch):
    class Reader:
        def __init__(self, name, device):
            pass

        def reworded(self, request):
            return "Back view." if request == "von hinten" else "Juggling needs no side view."

        def score(self, picture, instruction):
            return float(picture == 17)

    monkeypatch.setattr(reader, "Reader", Reader)
    keyframes = chosen(turning([0] * 10 + [np.pi] * 10), "von hinten, juggle", model="any")
    assert keyframes.frames[17] == "back view"
    assert ["read as: back view" in keyframes.notes[0], "not understood" in keyframes.notes[1]] == [True, True]


def test_bad_settings_and_instructions_are_refused(tmp_path):
    assert split_settings({"keyframes.count": "2"}, {"steps": 3}) == (KeyframeSettings(count=2), {"steps": 3})
    for layer, message in [({"keyframes.cuont": 2}, "keyframes.count"), ({"keyframes": {"method": "x"}}, "guided")]:
        with pytest.raises(WildVidFitError, match=message):
            split_settings(layer)
    with pytest.raises(WildVidFitError, match="limit"):
        KeyframeSampler("front " * 500)
    (tmp_path / "config.json").write_text('{"model_type": "dinov2"}')
    with pytest.raises(WildVidFitError, match="no vision-language"):
        KeyframeSampler("front", KeyframeSettings(model=str(tmp_path)))


def test_background_integrity_counts_the_backgrounds_edges_and_not_the_persons():
    plain = np.where(PARTS[..., None] > 0, np.uint8([0, 0, 0]), np.uint8(200))
    striped = plain.copy()
    striped[:, :20] = 180  # one step of 20 levels: two columns of Sobel strength 80
    assert background_integrity(plain, PARTS) == 0
    assert background_integrity(striped, PARTS) == pytest.approx(2 / 192 * 80 / 255)


def test_choosing_keyframes_imports_no_network_library():
    code = "import sys, wildvidfit.analysis.keyframes; sys.exit(bool({'diffusers', 'transformers'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("clip", "instruction", "truth"),
    [
        (
            TURN,
            "front and back, raise a hand",
            {"front view": [*range(4), *range(29, 48)], "back view": range(13, 20), "raised hand": range(37, 44)},
        ),
        pytest.param(
            REAL,
            "front and back",
            {"front view": range(90), "back view": range(97, 136)},
            marks=pytest.mark.skipif(not REAL.is_file(), reason="needs the shared clips"),
        ),
    ],
)
def test_the_analysed_clip_gives_a_true_frame_for_each_target(clip, instruction, truth):
    source = open_source(clip)
    with closing(Track()) as track:
        stretches = Follower(Analyser(torch.device("cpu")), None).stretches(frame.image for frame in source.frames())
        track.extend(stretches, lambda done: None)
        keyframes = KeyframeSampler(instruction).choose(source, track, [Category.UPPER])
    for target, frames in truth.items():
        assert next(number for number, reason in keyframes.frames.items() if target in reason) in frames
