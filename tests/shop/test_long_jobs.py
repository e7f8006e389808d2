"""Report 18. Spans are made a few frames long, so that a short clip is a long job."""

import errno
import os
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from media_files import make_clip
from scenes import RED, demo_frames, dyed, packets

from wildvidfit import WildVidFit, WildVidFitError, demo, footage, resume
from wildvidfit.choice import ModelChoice
from wildvidfit.engines.base import Patch
from wildvidfit.files import locked
from wildvidfit.media.base import EDITED
from wildvidfit.media.colour import Converter

COUNT = 26


class Killed(BaseException):
    pass


class Paint:
    """Paints the whole crop a grey that differs with each call: the worst that an engine can do to a join."""

    description, crop_size, calls = "paint", None, 0

    def configured(self, overrides):
        return self

    def render(self, crops, outfit, worked):
        self.calls += 1
        for crop in crops:
            yield Patch(np.full_like(crop.image, 40 + 100 * (self.calls % 2)), np.ones(crop.parts.shape, np.float32))


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    for name, value in {"SPAN": 6, "LONGEST_SPAN": 9, "RUN_IN": 2, "DISSOLVE": 3}.items():
        monkeypatch.setattr(footage, name, value)
    monkeypatch.setattr(resume, "DISSOLVE", 3)


@pytest.fixture
def clip():
    place = lambda output, _: output.metadata.update(location="+48.8+002.2/")  # noqa: E731
    return make_clip(Path("in.mp4"), demo_frames()[:COUNT], sound="aac", prepare=place)


@pytest.fixture
def painter():
    return WildVidFit(Paint(), torch.device("cpu"), ModelChoice())


def killed_at(stage, frame):
    def progress(now, done, total):
        if now == stage and done >= frame:
            raise Killed

    return progress


def test_a_run_killed_three_times_equals_the_unbroken_one(tool, clip):
    tool.generate(clip, demo.GARMENT, "whole.mp4")
    for stage, frame in [("Dressing", 10), ("Analysing", 18), ("Dressing", 24)]:
        with pytest.raises(Killed):
            tool.generate(clip, demo.GARMENT, "out.mp4", progress=killed_at(stage, frame))
    seen = []
    result = tool.generate(clip, demo.GARMENT, "out.mp4", progress=lambda stage, done, total: seen.append(done))
    assert packets("out.mp4") == packets("whole.mp4")
    assert (result.frame_count, result.dressed_count, min(seen), max(seen)) == (COUNT, COUNT, 16, COUNT)
    assert "Resumed after 18 frames" in result.notes[0]
    assert sorted(path.name for path in Path().iterdir()) == ["in.mp4", "out.mp4", "whole.mp4"]
    with av.open("out.mp4") as output:
        assert output.metadata["comment"] == EDITED and b"002.2" not in Path("out.mp4").read_bytes()


def test_a_join_is_a_dissolve_that_leaves_the_rest_of_the_frame_alone(painter):
    frames = demo_frames()[:COUNT]
    result = painter.generate(frames, demo.GARMENT).frames
    assert [image[80, 60, 0] for image in result[4:17]] == [140, 140, 115, 90, 65, 40, 40, 40, 65, 90, 115, 140, 140]
    assert all(np.array_equal(after[-20:], before[-20:]) for before, after in zip(frames, result, strict=True))


def test_a_mask_stays_in_step_along_the_spans(painter, monkeypatch):
    seen, render = [], painter.engine.render

    def watched(crops, outfit, worked):
        seen.append([crop.user_mask.any() for crop in crops])
        return render(crops, outfit, worked)

    monkeypatch.setattr(painter.engine, "render", watched)
    masks = [np.full((8, 8), 255 * (number == 13), np.uint8) for number in range(COUNT)]
    painter.generate(demo_frames()[:COUNT], demo.GARMENT, mask=masks)
    assert [np.flatnonzero(span).tolist() for span in seen] == [[], [13 - 4], [13 - 10], []]


@pytest.mark.parametrize(("writes", "kept"), [(5, 6), (13, COUNT)], ids=["midway", "at the last step"])
def test_a_full_disk_is_named_and_costs_no_finished_work(painter, clip, monkeypatch, writes, kept):
    Path("out.mp4").write_bytes(b"earlier")
    room = iter(range(writes - 1))

    def fsync(file):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(WildVidFitError, match=r"out\.mp4: No space left.*kept in .*out\.mp4\.unfinished"):
            painter.generate(clip, demo.GARMENT, "out.mp4")
    assert Path("out.mp4").read_bytes() == b"earlier"
    assert f"Resumed after {kept} frames" in painter.generate(clip, demo.GARMENT, "out.mp4").notes[0]
    assert [each for each in packets("out.mp4") if each[0]] == [each for each in packets(clip) if each[0]]
    assert sum(not each[0] for each in packets("out.mp4")) == COUNT


@pytest.mark.parametrize("change", ["garment", "setting", "damage"])
def test_work_that_no_longer_fits_is_not_used(painter, clip, change):
    shirt = Path("shirt.png")
    shirt.write_bytes(demo.GARMENT.read_bytes())
    with pytest.raises(Killed):
        painter.generate(clip, shirt, "out.mp4", progress=killed_at("Dressing", 12))
    if change == "garment":
        dyed(shirt, RED)
    if change == "damage":
        next(Path("out.mp4.unfinished").glob("*.frames")).write_bytes(b"cut")
    result = painter.generate(clip, shirt, "out.mp4", **({"seed": 1} if change == "setting" else {}))
    assert "not used" in result.notes[0] and not Path("out.mp4.unfinished").exists()


def test_two_runs_do_not_share_an_output(painter, clip):
    with locked(Path("out.mp4.unfinished")), pytest.raises(WildVidFitError, match="Another process"):
        painter.generate(clip, demo.GARMENT, "out.mp4")


def test_start_and_end_choose_a_stretch(painter, clip):
    result = painter.generate(clip, demo.GARMENT, "out.mp4", start=0.2, end="0:00.3")
    assert result.frame_count == sum(not each[0] for each in packets("out.mp4")) == 3


def test_a_preview_with_an_instruction_shows_its_keyframes(painter, monkeypatch):
    monkeypatch.setattr(footage, "LONGEST_SPAN", 900)
    result = painter.generate(demo_frames()[:1] * 16, demo.GARMENT, preview=True, instruction="show the front and back")
    assert result.frames[0].shape == (1200, 1500, 3) and result.dressed_count == 5
    assert "asks for 'back view', but no frame shows that" in result.notes[0]


def test_a_frame_is_converted_once_to_analyse_it_and_once_to_dress_it(painter, clip, monkeypatch):
    monkeypatch.setattr(footage, "LONGEST_SPAN", 900)
    count, to_rgb, render = [], Converter.to_rgb, painter.engine.render
    monkeypatch.setattr(Converter, "to_rgb", lambda *given: count.append(1) or to_rgb(*given))
    monkeypatch.setattr(painter.engine, "render", lambda crops, *rest: [*crops] and render(crops, *rest))
    painter.generate(clip, demo.GARMENT, "out.mp4")
    assert len(count) == 2 * COUNT + 2  # and two are scouted
