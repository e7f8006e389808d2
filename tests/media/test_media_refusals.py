"""Bad input is named, and no failure costs a file."""

import wave

import numpy as np
import pytest
from media_files import card, copy, make_clip

from wildvidfit.errors import WildVidFitError
from wildvidfit.media import video
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source


@pytest.fixture
def clip(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (12, 48, 64, 3), np.uint8))
    return make_clip(tmp_path / "in.mp4", noise, muxer={"movflags": "+faststart"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.mp4", lambda good: b"", "is empty"),
        ("bad.mp4", lambda good: good[:200], "cut short|no video"),
        ("bad.mp4", lambda good: good[: len(good) * 3 // 4], "cut short"),
        ("bad.mp4", lambda good: b"<html>Not found</html>", "not a video"),
        ("bad.txt", lambda good: b"some words\n" * 500, "not a video"),
        ("bad.mp4", lambda good: b"ffconcat version 1.0\nfile in.mp4\n", "Playlists"),
        ("bad.m3u8", lambda good: b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nin.mp4\n#EXT-X-ENDLIST\n", "Playl"),
    ],
)
def test_a_bad_file_is_refused_on_opening(clip, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content(clip.read_bytes()))
    with pytest.raises(WildVidFitError, match=f"{name}.*({cause})"):
        open_source(tmp_path / name)


def test_other_things_than_videos_are_refused(tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    cases = [(tmp_path / "sound.wav", "only sound"), (tmp_path / "none.mp4", "no file"), (tmp_path, "a folder")]
    for item, cause in [*cases, ([], "empty"), (None, "must be a path")]:
        with pytest.raises(WildVidFitError, match=cause):
            open_source(item)
    with pytest.raises(WildVidFitError, match="Frame 1 is 32x48"):
        list(open_source([card(), card(32)]).frames())


def test_the_size_limit_is_stated(clip, monkeypatch):
    monkeypatch.setattr(video, "MAX_SIDE", 60)
    with pytest.raises(WildVidFitError, match="64x48; the limit is 60"):
        open_source(clip)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("in.mp4", "one of the inputs"),
        ("link.mp4", "one of the inputs"),
        ("mask.mp4", "one of the inputs"),
        ("out.xyz", r"must end in \.mp4"),
        ("out.png", "gives a video"),
        ("in.mp4/out.mp4", "Cannot write"),
        (".", "is a folder"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(clip, tmp_path, name, cause):
    (tmp_path / "link.mp4").hardlink_to(clip)
    (mask := tmp_path / "mask.mp4").write_bytes(b"a mask")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(WildVidFitError, match=cause), open_sink(open_source(clip), tmp_path / name, [mask]):
        pytest.fail("the work started")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_encoder_that_cannot_start_fails_before_any_work(tmp_path):
    too_wide = open_source([card(20000, 2)] * 2)
    with pytest.raises(WildVidFitError, match="Cannot write"), open_sink(too_wide, tmp_path / "out.mp4"):
        pytest.fail("the work started")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("name", ["out.mp4", "out.png"])
def test_an_earlier_result_survives_a_failure_and_yields_to_a_success(clip, tmp_path, name, fault):
    item = clip if name == "out.mp4" else card()
    (output := tmp_path / name).write_bytes(b"earlier")
    source = open_source(item)
    with pytest.raises(fault), open_sink(source, output) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)
        raise fault
    assert output.read_bytes() == b"earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"in.mp4", name}
    copy(item, output)
    assert open_source(output).size == (64, 48)
