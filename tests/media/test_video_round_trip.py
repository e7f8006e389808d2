"""A clip that is read and written with no edit comes back as it was."""

from fractions import Fraction

import av
import numpy as np
import pytest
from media_files import COLOURS, card, copy, decoded, first_image, make_clip, quarters, sound_of, times
from PIL import Image

from wildvidfit.media.source import open_source


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_rotation_tag_is_applied_once(tmp_path, turns, mirrored):
    stored = np.rot90(card()[:, ::-1] if mirrored else card(), -turns).copy()

    def tag(output, video):
        video.set_display_rotation(90 * turns, hflip=mirrored)

    clip = make_clip(tmp_path / "in.mov", [stored] * 2, prepare=tag)
    source = open_source(clip)
    assert source.size == (64, 48)
    assert quarters(next(source.frames()).image) == pytest.approx(COLOURS, abs=4)
    copy(clip, tmp_path / "out.mp4")
    assert decoded(tmp_path / "out.mp4")[0].rotation == 0
    assert quarters(first_image(tmp_path / "out.mp4")) == pytest.approx(COLOURS, abs=4)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize("seed", range(4))
def test_each_frame_keeps_its_time(tmp_path, suffix, seed):
    random = np.random.default_rng(seed)
    stamps = np.cumsum(random.choice([1, 16, 33, 34, 500], random.integers(2, 30))).tolist()
    clip = make_clip(tmp_path / "in.mkv", stamps=stamps, base=Fraction(1, 1000))
    copy(clip, tmp_path / f"out{suffix}")
    assert times(tmp_path / f"out{suffix}") == pytest.approx(np.array(stamps) / 1000, abs=1e-6)


def test_a_fractional_rate_is_exact_and_the_sound_is_copied(tmp_path):
    clip = make_clip(tmp_path / "in.mp4", rate=Fraction(24000, 1001), sound="aac", sound_seconds=2)
    assert copy(clip, tmp_path / "out.mp4") == ""
    with av.open(str(tmp_path / "out.mp4")) as result:
        assert result.streams.video[0].average_rate == Fraction(24000, 1001)
    assert sound_of(tmp_path / "out.mp4") == sound_of(clip)


def test_timestamps_outrank_the_header(tmp_path):
    clip = make_clip(tmp_path / "in.mkv", rate=240, stamps=list(range(0, 48, 4)))
    copy(clip, tmp_path / "out.mp4")
    assert times(tmp_path / "out.mp4") == pytest.approx(np.arange(12) / 60, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "sound", "result", "expected"),
    [
        ("in.avi", "pcm_s16le", "out.mp4", "aac"),
        ("in.avi", "pcm_s16le", "out.mov", "pcm_s16le"),
        ("in.avi", "libmp3lame", "out.mp4", "mp3"),
        ("in.mp4", "aac", "out.webm", "opus"),
        ("in.mkv", "libopus", "out.webm", "opus"),
        ("in.ts", "aac", "out.mp4", "aac"),
        ("in.ts", "aac", "out.mkv", "aac"),
        ("in.ts", "mp2", "out.mp4", "aac"),
    ],
)
def test_sound_survives_a_change_of_container(tmp_path, name, sound, result, expected):
    clip = make_clip(tmp_path / name, sound=sound)
    notes = copy(clip, tmp_path / result)
    codec, _, seconds, loudness = sound_of(tmp_path / result)
    assert codec == expected
    assert ("converted" in notes) == (codec != sound_of(clip)[0])
    assert seconds == pytest.approx(sound_of(clip)[2], abs=0.05)
    assert loudness > 0.1
    assert np.diff(times(tmp_path / result)) == pytest.approx(np.diff(times(clip)), abs=1e-3)


def test_a_silent_clip_stays_silent(tmp_path):
    copy(make_clip(tmp_path / "in.mp4"), tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as result:
        assert [stream.type for stream in result.streams] == ["video"]


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
@pytest.mark.parametrize("size", [(1058, 793), (33, 201), (300, 48)])
def test_any_size_and_shape_is_kept(tmp_path, size, suffix):
    notes = copy(make_clip(tmp_path / "in.mp4", [card(*size)] * 2, layout="yuv444p"), tmp_path / f"out{suffix}")
    image = first_image(tmp_path / f"out{suffix}")
    assert image.shape[1::-1] == size
    assert quarters(image) == pytest.approx(COLOURS, abs=5)
    assert ("odd size" in notes) == (suffix == ".mp4" and size != (300, 48))


@pytest.mark.parametrize(
    ("matrix", "tags", "layout"),
    [
        ("itu601", {}, "yuv420p"),
        ("itu709", {"colorspace": 1, "color_range": 1}, "yuv420p"),
        ("itu709", {"colorspace": 1, "color_range": 2}, "yuv420p"),
        ("itu601", {"colorspace": 5, "color_range": 2}, "yuv422p"),
        ("bt2020", {"colorspace": 9, "color_range": 1}, "yuv420p10le"),
    ],
)
def test_colours_do_not_drift_over_six_passes(tmp_path, matrix, tags, layout):
    make_clip(tmp_path / "0.mp4", [card(256, 192)] * 2, matrix=matrix, tags=tags, layout=layout)
    for number in range(6):
        copy(tmp_path / f"{number}.mp4", tmp_path / f"{number + 1}.mp4")
    assert quarters(first_image(tmp_path / "6.mp4")) == pytest.approx(COLOURS, abs=4)
    last = decoded(tmp_path / "6.mp4")[0]
    assert (last.colorspace, last.color_range) == (tags.get("colorspace", 6), 1)


def hdr_signal(image, transfer):
    """SDR pixels as BT.2100 carries them, with white at 203 nits."""
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (image / 255) ** 2.4 @ to_2020.T
    if transfer == 16:
        power = (nits / 10000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000)[..., None] ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_tone_mapped_and_says_so(tmp_path, transfer):
    signal = np.rint(255 * hdr_signal(card(), transfer)).astype(np.uint8)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1}
    clip = make_clip(tmp_path / "in.mov", [signal] * 2, layout="yuv420p10le", matrix="bt2020", tags=tags)
    assert "tone-mapped" in copy(clip, tmp_path / "out.mp4")
    assert quarters(first_image(tmp_path / "out.mp4")) == pytest.approx(COLOURS, abs=9)
    result = decoded(tmp_path / "out.mp4")[0]
    assert (result.colorspace, result.color_primaries, result.color_trc) == (1, 1, 1)


@pytest.mark.parametrize("name", ["live.webm", "raw.h264"])
def test_a_clip_with_no_frame_count_is_read_to_its_end(tmp_path, name):
    options = {"codec": "libvpx-vp9", "muxer": {"live": "1"}} if name.endswith("webm") else {}
    clip = make_clip(tmp_path / name, **options)
    assert open_source(clip).frame_count is None
    copy(clip, tmp_path / "out.mp4")
    assert np.diff(times(tmp_path / "out.mp4")) == pytest.approx([1 / 30] * 11, abs=1e-3)


@pytest.mark.parametrize("name", ["in.mp4", "in.avi"])
@pytest.mark.parametrize("count", [1, 2, 100])
def test_n_frames_in_n_frames_out_in_order(tmp_path, name, count):
    images = [np.full((32, 32, 3), 20 + 2 * index, np.uint8) for index in range(count)]
    copy(make_clip(tmp_path / name, images, options={"qp": "4"}), tmp_path / "out.mp4")
    levels = [frame.image.mean() for frame in open_source(tmp_path / "out.mp4").frames()]
    assert levels == pytest.approx(20 + 2 * np.arange(count), abs=2)
    assert np.diff(times(tmp_path / "out.mp4")) == pytest.approx([1 / 30] * (count - 1))


def test_spliced_recordings_play_on_at_the_first_size(tmp_path):
    parts = [make_clip(tmp_path / f"{w}.ts", [card(w, 48)] * 20, sound="aac").read_bytes() for w in (64, 96)]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    copy(tmp_path / "in.ts", tmp_path / "out.mp4")
    assert np.diff(times(tmp_path / "out.mp4")) == pytest.approx([1 / 30] * 39, abs=1e-3)
    assert sound_of(tmp_path / "out.mp4")[2] == pytest.approx(40 / 30, abs=0.1)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_the_shape_of_pixels_is_kept(tmp_path, suffix):
    copy(make_clip(tmp_path / "in.mp4", tags={"sample_aspect_ratio": Fraction(4, 3)}), tmp_path / f"out{suffix}")
    with av.open(str(tmp_path / f"out{suffix}")) as result:
        assert result.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_a_result_says_that_it_is_edited_and_not_where_it_was_shot(tmp_path):
    clip = make_clip(tmp_path / "in.mov", prepare=lambda output, _: output.metadata.update(location="+48.8+002.2/"))
    assert b"+48.8" in clip.read_bytes()
    copy(clip, tmp_path / "out.mov")
    with av.open(str(tmp_path / "out.mov")) as result:
        assert "Edited" in result.metadata["comment"]
        assert not any("location" in key for key in result.metadata)


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_an_animation_becomes_a_video(tmp_path, suffix):
    first, *rest = (Image.fromarray(np.rot90(card(48, 48), turn)) for turn in range(3))
    first.save(tmp_path / f"in{suffix}", save_all=True, append_images=rest, duration=[40, 120, 40], lossless=True)
    copy(tmp_path / f"in{suffix}", tmp_path / "out.mp4")
    assert times(tmp_path / "out.mp4") == pytest.approx([0, 0.04, 0.16])
    assert quarters(first_image(tmp_path / "out.mp4")) == pytest.approx(COLOURS, abs=4)


@pytest.mark.parametrize("frames", [np.stack([card()] * 3), [Image.fromarray(card()), card(), card() / 255]])
def test_frames_in_memory_become_a_video(tmp_path, frames):
    copy(frames, tmp_path / "out.mp4")
    assert times(tmp_path / "out.mp4") == pytest.approx(np.arange(3) / 30)
    assert quarters(first_image(tmp_path / "out.mp4")) == pytest.approx(COLOURS, abs=4)


def test_passes_may_overlap(tmp_path):
    source = open_source(make_clip(tmp_path / "in.mp4"))
    ahead, behind = source.frames(), source.frames()
    next(ahead)
    assert [a.time - b.time for a, b in zip(ahead, behind, strict=False)] == pytest.approx([1 / 30] * 11)


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mov"])
def test_tags_in_an_old_code_page_do_no_harm(tmp_path, suffix):
    def tag(output, video):
        output.metadata["title"] = video.metadata["title"] = "Caf? cr?me"

    clip = make_clip(tmp_path / f"in{suffix}", sound="aac", prepare=tag)
    assert b"Caf? cr?me" in clip.read_bytes()
    clip.write_bytes(clip.read_bytes().replace(b"Caf? cr?me", "Café crème".encode("cp1252")))
    copy(clip, tmp_path / "out.mp4")
    assert len(decoded(tmp_path / "out.mp4")) == 12
