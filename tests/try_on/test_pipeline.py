"""The whole flow with the real analyser and cutter, on the demo clip and scenes made from it."""

import subprocess
import sys
import weakref
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from drawn import MAGENTA, shows, top
from PIL import Image

from wildvidfit import WildVidFit, WildVidFitError, demo
from wildvidfit.analysis.carry import carried
from wildvidfit.analysis.follow import LONGEST_GAP
from wildvidfit.analysis.identity import SCOUT_STRIDE, choose
from wildvidfit.media.source import SequenceSource, open_source

SHIRT = top().image


@pytest.fixture(scope="module")
def tool():
    return WildVidFit.from_pretrained("auto", device="cpu")


@pytest.fixture(scope="module")
def frames():
    return [
        cv2.resize(frame.image, (216, 288), interpolation=cv2.INTER_AREA) for frame in open_source(demo.CLIP).frames()
    ]


def in_dark_red(frame):
    """Someone else: the grey top is dark red and the trousers are pale."""
    other, body = frame.copy(), np.ptp(frame, axis=-1) < 12
    other[body] = frame[body] * (0.6, 0.12, 0.1)
    trousers = frame[..., 2] > frame[..., 0] + 15.0
    other[trousers] = np.minimum(frame[trousers] * (3.4, 2.6, 1.3), 255)
    return other


def worn(image):
    return shows(image, MAGENTA).sum() > 2500


def command(*arguments, folder):
    code = "from wildvidfit.cli.try_on import main; main()"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("count", [1, 2, 7])
def test_every_frame_comes_back_dressed_and_the_rest_of_it_untouched(tool, frames, count):
    """Reports 16, 23 and 24."""
    result = tool.generate(frames[:count], SHIRT)
    assert (result.frame_count, result.dressed_count, result.garments, result.path) == (count, count, ["top"], None)
    for before, after in zip(frames, result.frames, strict=False):
        assert after.shape == before.shape and worn(after)
        assert np.array_equal(after[:55], before[:55]) and np.array_equal(after[205:], before[205:])


def test_frames_with_nobody_pass_through(tool, frames):
    """Report 13."""
    empty = np.tile(frames[0][:, :1], (1, 216, 1))
    result = tool.generate([empty, *frames[:4], empty, empty, *frames[4:7]], SHIRT)
    assert [worn(image) for image in result.frames] == [False, *[True] * 4, False, False, *[True] * 3]
    assert all(np.array_equal(result.frames[index], empty) for index in (0, 5, 6))


def test_a_clip_of_nobody_is_an_error_that_loses_nothing(tool, frames, tmp_path):
    Image.fromarray(np.tile(frames[0][:, :1], (1, 216, 1))).save(wall := tmp_path / "wall.png")
    (output := tmp_path / "out.png").write_bytes(b"earlier")
    with pytest.raises(WildVidFitError, match=r"Nobody was found in wall\.png"):
        tool.generate(wall, SHIRT, output)
    assert output.read_bytes() == b"earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("person", [1, 2])
def test_one_person_is_followed_across_a_cut_that_swaps_their_places(tool, frames, person):
    """Report 14."""
    pairs = [(frame, in_dark_red(frame)) for frame in frames[:4]]
    alone = [np.hstack([pairs[0][2 - person], np.tile(frames[0][:, :1], (1, 216, 1))])] * 2
    clip = [*(np.hstack(pair) for pair in pairs), *(np.hstack(pair[::-1]) for pair in pairs), *alone]
    sides = [(worn(image[:, :216]), worn(image[:, 216:])) for image in tool.generate(clip, SHIRT, person=person).frames]
    first = (person == 1, person == 2)
    assert sides == [first] * 4 + [first[::-1]] * 4 + [(False, False)] * 2


def test_the_chosen_person_is_kept_while_another_walks_past(tool, frames):
    wall, clip = np.tile(frames[0][:, :1], (1, 560, 1)), []
    other = in_dark_red(frames[0])
    figure = cv2.absdiff(frames[0], wall[:, :216]).max(-1) > 14
    for left in range(340, -1, -20):
        scene = wall.copy()
        scene[:, 170:386] = frames[0]
        scene[:, left : left + 216][figure] = other[figure]
        clip.append(scene)
    result = tool.generate(clip, SHIRT, person=1).frames
    assert worn(result[0]) and worn(result[-1])
    # A jump to the other person would paint thousands of pixels there.
    assert max(shows(image, MAGENTA)[:, np.r_[:190, 330:560]].sum() for image in result) < 30


def test_the_larger_person_is_the_default_and_a_missing_one_is_named(tool, frames):
    small = np.pad(cv2.resize(in_dark_red(frames[0]), (130, 173)), ((115, 0), (0, 0), (0, 0)), "edge")
    [image] = tool.generate(scene := np.hstack([small, frames[0]]), Image.fromarray(SHIRT)).frames
    assert worn(image[:, 130:]) and np.array_equal(image[:, :120], small[:, :120])
    with pytest.raises(WildVidFitError, match="no person 3"):
        tool.generate(scene, SHIRT, person=3)


def test_a_newcomer_who_is_more_prominent_is_chosen_over_someone_who_was_alone(tool, frames):
    small = np.pad(cv2.resize(in_dark_red(frames[0]), (130, 173)), ((115, 0), (0, 0), (0, 0)), "edge")
    alone, both = (np.hstack([small, other]) for other in (np.tile(frames[0][:, :1], (1, 216, 1)), frames[0]))
    clip = open_source([alone] * (SCOUT_STRIDE + 1) + [both] * 2 * SCOUT_STRIDE)
    assert choose(tool._analyser, clip, None).chest[0] > 130


def test_a_sideways_phone_photo_is_dressed_upright(tool, frames, tmp_path, monkeypatch):
    """Reports 10 and 11. The default name replaces nothing."""
    monkeypatch.chdir(tmp_path)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(frames[0])).save("试穿.jpg", exif=exif, quality=95)
    first, second = (tool.generate("试穿.jpg", SHIRT).path for _ in range(2))
    assert (first.name, second.name) == ("试穿_dressed.jpg", "试穿_dressed_2.jpg")
    assert Image.open(first).size == (216, 288) and worn(np.array(Image.open(first)))


def test_only_a_few_frames_are_held_however_long_the_clip(tool, frames, monkeypatch):
    """Report 17."""
    alive, counts, read = [], [], SequenceSource.frames

    def watched(source):
        for frame in read(source):
            alive.append(weakref.ref(frame.image))
            counts.append(sum(ref() is not None for ref in alive))
            yield frame

    monkeypatch.setattr(SequenceSource, "frames", watched)
    assert tool.generate(frames + frames[::-1], SHIRT).dressed_count == 96
    assert max(counts) <= 4 * LONGEST_GAP  # being decoded, read, waiting and carried


def test_the_working_window_does_not_grow_along_a_shot(tool, frames):
    """Report 17."""
    first = person = tool._analyser.people(frames[0])[0]
    nudged = replace(first, cells=replace(first.cells, scale=first.cells.scale * 1.013))
    areas = []
    for step in range(40):
        [(person, *_)] = carried(person, nudged if step % 2 else first, [frames[0]] * 2)
        areas.append(np.prod(person.cells.size))
    assert areas[-1] < 1.1 * areas[1]


def test_compare_preview_and_a_mask_of_your_own(tool, frames, tmp_path):
    [both] = tool.generate(frames[0], SHIRT, compare=True).frames
    assert np.array_equal(both[:, :216], frames[0]) and worn(both[:, 216:])
    sheet = np.array(Image.open(tool.generate(frames, SHIRT, tmp_path / "sheet.png", preview=True).path))
    assert sheet.shape == (1200, 1500, 3) and not worn(sheet[:400]) and all(map(worn, np.split(sheet[800:], 5, axis=1)))
    left_only = np.zeros((288, 216), np.uint8)
    left_only[:, :86] = 255
    [half] = tool.generate(frames[0], SHIRT, mask=left_only).frames
    assert shows(half, MAGENTA).sum() > 1000 and np.array_equal(half[:, 90:], frames[0][:, 90:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sede": 1}, "Did you mean 'seed'"),
        ({"person": 0}, "numbered from 1"),
        ({"category": "hat"}, "upper, lower, dress"),
        ({"cloth": [SHIRT, SHIRT]}, "both of the category 'upper'"),
        ({"cloth": []}, "at least one garment"),
    ],
)
def test_bad_arguments_are_explained(tool, frames, arguments, message):
    with pytest.raises(WildVidFitError, match=message):
        tool.generate(**{"video": frames[0], "cloth": SHIRT} | arguments)


def test_an_absent_device_is_an_error_that_lists_the_present_ones():
    """Report 28."""
    with pytest.raises(WildVidFitError, match=r"no device 'cuda:99'.*cpu"):
        WildVidFit.from_pretrained(device="cuda:99")


def test_the_demo_runs_offline_once_its_model_is_cached(tool, frames, tmp_path, monkeypatch):
    tool.generate(frames[0], SHIRT)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run = command("--demo", "--device", "cpu", folder=tmp_path)
    assert run.returncode == 0 and run.stderr.startswith("Model: drape. Device: cpu."), run.stderr
    with av.open(str(tmp_path / run.stdout.strip())) as clip:
        images = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    assert len(images) == 48 and all(shows(image, (22, 110, 120)).mean() > 0.05 for image in images)


def test_the_command_refuses_to_overwrite_an_input_in_plain_words(tmp_path):
    (clip := tmp_path / "[bold]me.mp4").write_bytes(demo.CLIP.read_bytes())
    run = command("--video", clip.name, "--cloth", demo.GARMENT, "--output", clip, folder=tmp_path)
    assert run.returncode == 1 and "[bold]me.mp4 is one of the inputs" in run.stderr and "Traceback" not in run.stderr
    assert clip.read_bytes() == demo.CLIP.read_bytes()


def test_help_answers_without_torch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from wildvidfit.cli.try_on import main; main()"
    run = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert run.returncode == 0 and "--cloth" in run.stdout
