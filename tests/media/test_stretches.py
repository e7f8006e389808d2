"""Parts of a clip: chosen by time, read by number, and written in pieces."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from media_files import decoded, make_clip, sound_of, times

from wildvidfit.errors import WildVidFitError
from wildvidfit.media import trim
from wildvidfit.media.reel import Excerpt, Reel
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source
from wildvidfit.media.trim import seconds, trimmed

RAMP = [np.full((48, 64, 3), 4 * number, np.uint8) for number in range(60)]


def numbers(frames):
    return [round(frame.image.mean() / 4) for frame in frames]


def ramp(path, **more):
    return make_clip(path, RAMP, rate=10, options={"qp": "4", "g": "12", "x264-params": "open-gop=1"}, **more)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.avi"])
def test_any_excerpt_holds_the_frames_that_reading_through_gives(tmp_path, name):
    source = open_source(ramp(tmp_path / name))
    whole, reel = list(source.frames()), Reel(source)
    for first, count in np.random.default_rng(0).integers(0, 60, (20, 2)).tolist():
        part = list(Excerpt(reel, first, count, whole[first].time).frames())
        assert numbers(part) == list(range(60))[first : first + count]
        timing = [[(frame.time, frame.duration, frame.is_last) for frame in each] for each in (part, whole[first:])]
        assert timing[0] == timing[1][:count]


@pytest.mark.parametrize("name", ["in.mp4", "in.ts"])
def test_overlapping_excerpts_cost_no_more_as_the_clip_goes_on(tmp_path, name, monkeypatch):
    source, count = open_source(ramp(tmp_path / name)), 0
    stamps, decode = [frame.time for frame in source.frames()], source._decode

    def counted(container):
        nonlocal count
        for frame in decode(container):
            count += 1
            yield frame

    monkeypatch.setattr(source, "_decode", counted)
    reel, costs = Reel(source), []
    for first in range(0, 56, 4):
        count = 0
        list(Excerpt(reel, first, 6, stamps[first]).frames())
        costs.append(count)
    assert max(costs) <= 26  # a keyframe's distance, the jump's margin and the excerpt; from the start, 58


@pytest.mark.parametrize(("name", "result"), [("in.mp4", "out.mp4"), ("in.ts", "out.mkv"), ("in.mp4", "out.webm")])
def test_a_stretch_starts_at_zero_with_its_own_sound(tmp_path, name, result):
    whole = open_source(ramp(tmp_path / name, sound="aac"))
    zero = next(whole.frames()).time
    source = trimmed(whole, zero + 2, zero + 3.5)
    with open_sink(source, output := tmp_path / result) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)
    assert numbers(open_source(output).frames()) == list(range(20, 35))
    assert times(output) == pytest.approx(np.arange(15) / 10, abs=0.01)
    assert sound_of(output)[2] == pytest.approx(1.5, abs=0.05)
    if result == "out.mp4":
        with av.open(str(tmp_path / name)) as clip:
            wanted = [bytes(each) for each in clip.demux(audio=0) if each.size and 2 <= each.pts * each.time_base < 3.5]
        assert sound_of(output)[1] == wanted


@pytest.mark.parametrize(("text", "value"), [("75.5", 75.5), ("1:15.5", 75.5), ("1:00:05", 3605), (".5", 0.5), (3, 3)])
def test_times_are_read_as_players_show_them(text, value):
    assert seconds(text, 0) == value


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [("1:75", None, "not a time"), (-1, None, "not a time"), (3, 2, "after the start"), (9, None, "6.0 s long")],
)
def test_a_bad_stretch_is_explained(tmp_path, start, end, cause):
    with pytest.raises(WildVidFitError, match=cause):
        trimmed(open_source(ramp(tmp_path / "in.mp4")), start, end)


def test_a_clip_past_the_limit_is_refused_by_its_header_but_a_part_of_it_is_not(tmp_path):
    source = open_source(make_clip(tmp_path / "day.mkv", stamps=range(0, 14 * 3600, 3600), base=Fraction(1)))
    with pytest.raises(WildVidFitError, match=f"day.mkv is over {trim.MAX_HOURS} hours"):
        trimmed(source, None, None)
    assert len(list(trimmed(source, "2:00:00", "5:00:00").frames())) == 3


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm"])
def test_pieces_replayed_make_the_file_that_they_first_made(tmp_path, name):
    stamps = np.cumsum(np.random.default_rng(1).integers(20, 60, 60)).tolist()
    source = open_source(make_clip(tmp_path / "in.mp4", RAMP, stamps=stamps, base=Fraction(1, 1000), sound="aac"))
    frames, results = list(source.frames()), [tmp_path / f"{kept}{name}" for kept in range(4)]
    for kept, result in enumerate(results):
        with open_sink(source, result) as sink:
            for number in range(3):
                if number < kept:
                    sink.replay(Path(tmp_path, str(number)))
                    continue
                with sink.piece(Path(tmp_path, str(number))):
                    for frame in frames[20 * number :][:20]:
                        sink.write(frame, frame.image)
    assert numbers(open_source(results[0]).frames()) == list(range(60))
    assert np.diff(times(results[0])) == pytest.approx(np.diff(times(source.path)), abs=0.001)
    for result in results[1:]:
        assert sound_of(result)[1] == sound_of(results[0])[1]
        assert [(each.pts, bytes(each.to_ndarray())) for each in decoded(result)] == [
            (each.pts, bytes(each.to_ndarray())) for each in decoded(results[0])
        ]
