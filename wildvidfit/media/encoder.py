"""Writing a video file."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from wildvidfit.arrays import Pixels
from wildvidfit.media.base import EDITED, Frame, Source
from wildvidfit.media.colour import ColourTags, Converter
from wildvidfit.media.sound import Clock, Sound
from wildvidfit.media.trim import Trimmed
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
    # With B-frames, MP4 gets the end of a clip of uneven timing wrong. A job may resume on another kind of CPU.
    "libx264": {"preset": "veryfast", "crf": "15", "bf": "0", "x264-params": "cpu-independent=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "crf": "16", "b": "0"},
}
# Before each packet of a piece: its stamp, duration and length, whether it is a keyframe, and whether the last.
_HEAD = struct.Struct("<qqI??")


def _sound_clock(source: Source, video: VideoSource) -> Clock:
    if isinstance(source, Trimmed):
        return Clock(video.origin + source.offset, 0, source.end - source.offset)
    return Clock(video.origin)


class VideoEncoder:
    """Construction opens every encoder and writes the header, so that it fails before any work is done."""

    def __init__(self, source: Source, path: Path, kind: Container, stack: ExitStack) -> None:
        whole = source.whole if isinstance(source, Trimmed) else source
        video = whole if isinstance(whole, VideoSource) else None
        self._source, self._kind = source, kind
        self._aspect = video.pixel_aspect if video else None
        self._colour = video.colour if video else ColourTags()
        self._time_base = video.time_base if video else FINE_TIME_BASE
        self._converter = Converter()
        self._durations: dict[int | None, tuple[int, bool]] = {}  # of frames in the coder, and which is last
        self._piece: BinaryIO | None = None
        self._last_stamp = -1
        self.notes: list[str] = []

        options = {"movflags": "+faststart", "movie_timescale": "90000"} if kind.muxer in ("mp4", "mov") else {}
        self._output = av.open(f"file:{path.absolute()}", "w", kind.muxer, container_options=options)
        stack.callback(self._abandon)
        self._output.metadata["comment"] = EDITED
        self._coder = self._stream = self._add_video(self._output)
        if self._stream.cctx.pix_fmt == "yuv444p":
            self.notes.append(
                f"An odd size ({source.size[0]}x{source.size[1]}) needs H.264's 4:4:4 form, which some players lack. "
                "A .webm result plays in any browser."
            )
        self._sound = None
        if video:
            container = stack.enter_context(open_container(video.path))
            self._sound = Sound(
                container, self._output, kind.sound_copied, kind.sound_encoder, _sound_clock(source, video)
            )
            self.notes += self._sound.notes
        self._output.start_encoding()

    def _add_video(self, output: OutputContainer) -> Any:
        (width, height), encoder = self._source.size, self._kind.video_encoder
        rate = Fraction(self._source.frame_rate).limit_denominator(1001)
        stream: Any = output.add_stream(
            encoder, rate, _OPTIONS[encoder], width=width, height=height, time_base=self._time_base
        )
        context = stream.cctx
        if encoder == "libx264" and (width % 2 or height % 2):
            context.pix_fmt = "yuv444p"
        context.thread_type = "AUTO"
        if self._aspect:
            context.sample_aspect_ratio = self._aspect
        context.colorspace, context.color_range = self._colour.matrix, ColorRange.MPEG
        context.color_primaries, context.color_trc = self._colour.primaries, self._colour.transfer
        return stream

    def _mux(self, packet: av.Packet, stamp: int, duration: int, is_last: bool) -> None:
        packet.stream, packet.time_base = self._stream, self._time_base
        packet.pts, packet.dts, packet.duration = stamp, stamp, duration
        self._output.mux(packet)
        if self._sound:  # it may outlast the picture
            self._sound.write_until(math.inf if is_last else float((stamp + duration) * self._time_base))

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._coder.encode(frame):
            duration, is_last = self._durations.pop(packet.pts)
            if self._piece:
                self._piece.write(_HEAD.pack(packet.pts, duration, packet.size, packet.is_keyframe, is_last))
                self._piece.write(packet)
            self._mux(packet, packet.pts, duration, is_last)

    def write(self, frame: Frame, image: Pixels) -> None:
        picture = self._converter.to_yuv(image, self._stream.cctx.pix_fmt, self._colour)
        self._last_stamp = max(round(frame.time / self._time_base), self._last_stamp + 1)
        picture.pts, picture.time_base = self._last_stamp, self._time_base
        self._durations[picture.pts] = round(frame.duration / self._time_base), frame.is_last
        self._encode(picture)

    @contextmanager
    def piece(self, file: BinaryIO) -> Iterator[None]:
        """The frames written meanwhile lean on no others, and a copy of their packets goes to `file`."""
        with av.open(io.BytesIO(), "w", self._kind.muxer) as twin:  # only lends a coder with the result's settings
            self._coder, self._piece = self._add_video(twin), file
            yield
            self._encode(None)
            self._coder, self._piece = self._stream, None

    def replay(self, file: BinaryIO) -> int:
        """Write a piece again, without encoding it anew. Returns its number of frames."""
        count = 0
        while head := file.read(_HEAD.size):
            self._last_stamp, duration, size, is_keyframe, is_last = _HEAD.unpack(head)
            packet = av.Packet(file.read(size))
            packet.is_keyframe = is_keyframe
            self._mux(packet, self._last_stamp, duration, is_last)
            count += 1
        return count

    def finish(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.finish()
        self._output.close()

    def _abandon(self) -> None:
        with suppress(av.FFmpegError):  # it must not hide the fault that brought us here
            self._output.close()
