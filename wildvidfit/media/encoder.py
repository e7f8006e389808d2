"""Writing a video file."""

import math
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import ColorRange

from wildvidfit.arrays import Pixels
from wildvidfit.media.base import EDITED, Frame, Source
from wildvidfit.media.colour import ColourTags, Converter
from wildvidfit.media.sound import Sound
from wildvidfit.media.video import FINE_TIME_BASE, VideoSource, open_container


@dataclass(frozen=True)
class Container:
    muxer: str
    video_encoder: str
    sound_encoder: str
    sound_copied: frozenset[str]  # what players accept in it, which is less than FFmpeg would write


_COMMON = frozenset({"aac", "mp3", "ac3", "eac3", "alac"})
_PCM = frozenset({"pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le"})
_MP4 = Container("mp4", "libx264", "aac", _COMMON | {"opus", "flac"})
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", "libx264", "aac", _COMMON | _PCM),
    ".mkv": Container("matroska", "libx264", "aac", _COMMON | _PCM | {"opus", "vorbis", "flac", "mp2", "dts"}),
    ".webm": Container("webm", "libvpx-vp9", "libopus", frozenset({"opus", "vorbis"})),
}
_OPTIONS = {
    # With B-frames, MP4 gets the end of a clip of uneven timing wrong.
    "libx264": {"preset": "veryfast", "crf": "15", "bf": "0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "crf": "16", "b": "0"},
}


class VideoEncoder:
    """Construction opens every encoder and writes the header, so that it fails before any work is done."""

    def __init__(self, source: Source, path: Path, kind: Container, stack: ExitStack) -> None:
        video = source if isinstance(source, VideoSource) else None
        self._colour = video.colour if video else ColourTags()
        self._time_base = video.time_base if video else FINE_TIME_BASE
        self._converter = Converter()
        self._durations: dict[int | None, int] = {}
        self._last_stamp = -1
        self.notes: list[str] = []

        options = {"movflags": "+faststart", "movie_timescale": "90000"} if kind.muxer in ("mp4", "mov") else {}
        self._output = av.open(f"file:{path.absolute()}", "w", kind.muxer, container_options=options)
        stack.callback(self._abandon)
        self._output.metadata["comment"] = EDITED
        self._stream = self._add_video(source, kind.video_encoder)
        self._sound = None
        if video:
            self._stream.codec_context.sample_aspect_ratio = video.pixel_aspect
            container = stack.enter_context(open_container(video.path))
            self._sound = Sound(container, self._output, kind.sound_copied, kind.sound_encoder, video.origin)
            self.notes += self._sound.notes
        self._output.start_encoding()

    def _add_video(self, source: Source, encoder: str) -> Any:
        width, height = source.size
        rate = Fraction(source.frame_rate).limit_denominator(1001)
        stream: Any = self._output.add_stream(
            encoder, rate, _OPTIONS[encoder], width=width, height=height, time_base=self._time_base
        )
        if encoder == "libx264" and (width % 2 or height % 2):
            stream.pix_fmt = "yuv444p"
            self.notes.append(
                f"An odd size ({width}x{height}) needs H.264's 4:4:4 form, which some players lack. "
                "A .webm result plays in any browser."
            )
        context = stream.codec_context
        context.thread_type = "AUTO"
        context.colorspace, context.color_range = self._colour.matrix, ColorRange.MPEG
        context.color_primaries, context.color_trc = self._colour.primaries, self._colour.transfer
        return stream

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._output.mux(packet)

    def write(self, frame: Frame, image: Pixels) -> None:
        picture = self._converter.to_yuv(image, self._stream.pix_fmt, self._colour)
        self._last_stamp = max(round(frame.time / self._time_base), self._last_stamp + 1)
        picture.pts, picture.time_base = self._last_stamp, self._time_base
        self._durations[picture.pts] = round(frame.duration / self._time_base)
        self._encode(picture)
        if self._sound and not frame.is_last:
            self._sound.write_until(frame.time + frame.duration)
        elif self._sound:
            self._sound.write_until(math.inf)  # sound may outlast the picture

    def finish(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.finish()
        self._output.close()

    def _abandon(self) -> None:
        with suppress(av.FFmpegError):  # it must not hide the fault that brought us here
            self._output.close()
