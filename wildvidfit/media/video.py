"""Reading a video file."""

import heapq
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial
from itertools import chain, dropwhile, pairwise
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.base import INSTANT, Frame, Source
from wildvidfit.media.colour import ColourTags, Converter
from wildvidfit.media.hdr import HDR_TRANSFERS
from wildvidfit.media.timeline import Timeline, fraction

MAX_SIDE = 8192
# Only formats that hold their own data: a playlist or concat script would make FFmpeg open what it names.
# Sound formats are here so that they get the right message.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,ivf,h264,hevc,m4v,yuv4mpegpipe,mp3,wav,flac,aac"
)
FINE_TIME_BASE = Fraction(1, 90000)
INDEXED = ("mov", "matroska")  # formats whose clock never jumps back, so that a time names one place


def open_container(path: Path) -> InputContainer:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
    try:
        return av.open(f"file:{path.absolute()}", container_options=options)
    except av.FFmpegError as error:
        cause = (
            f"{error.strerror}."
            if isinstance(error, PermissionError | FileNotFoundError)
            else ("it is cut short or damaged, or is not a video or a photo. Playlists are not followed.")
        )
        raise WildVidFitError(f"Cannot read {path}: {cause}") from error


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then to mirror left to right, and top to bottom."""
    matrix: Any = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = [1, 0, 0, 0, 1] if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _sorted_stamps(frames: Iterator[av.VideoFrame], depth: int) -> Iterator[tuple[av.VideoFrame, int | None]]:
    """AVI stores no display times, so reordered frames come out with each other's."""
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[int] = []
    for frame in chain(frames, [None]):
        if frame is not None:
            waiting.append(frame)
            if frame.pts is not None:
                heapq.heappush(stamps, frame.pts)
        while len(waiting) > (0 if frame is None else depth):
            yield waiting.popleft(), heapq.heappop(stamps) if stamps else None


class VideoSource(Source):
    path: Path

    def __init__(self, path: Path) -> None:
        self.name, self.path = path.name, path
        with open_container(path) as container:
            stream = self._stream(container)
            self._check(stream)
            self.frame_count = stream.frames or None
            rate = fraction(stream.average_rate or stream.guessed_rate)
            self.rate = rate.limit_denominator(1001) if 0.01 < rate <= 1000 else Fraction(30)
            self.frame_rate = float(self.rate)
            self._source_base = fraction(stream.time_base) or FINE_TIME_BASE
            # MP4 counts in 32 bits, which a finer clock soon overflows.
            self.time_base = self._source_base if self._source_base.denominator <= 10**6 else FINE_TIME_BASE
            with closing(self._decode(container)) as frames:
                first = next(frames)
            # A broadcast's or a camcorder's clock starts anywhere, and MP4 hides frames before 0.
            start = (container.start_time or 0) / av.time_base
            self.origin = start if start > 1 else min(0.0, float((first.pts or 0) * self._source_base))
            self.duration = container.duration / av.time_base if container.duration else None
            self.seeks = container.format.name.startswith(INDEXED)
            aspect = fraction(stream.sample_aspect_ratio) or Fraction(1)
        self._coded_size, self._turns = (first.width, first.height), _orientation(first)
        self.size = (first.height, first.width) if self._turns[0] else self._coded_size
        self.pixel_aspect = 1 / aspect if self._turns[0] else aspect
        self.colour = ColourTags.like(first)
        if first.color_trc in HDR_TRANSFERS:
            self.notes += (f"{self.name} is HDR ({HDR_TRANSFERS[first.color_trc]}); it is tone-mapped to SDR.",)
        if first.interlaced_frame:
            self.notes += (f"{self.name} is interlaced; deinterlace it first, or moving edges will show combing.",)

    def _stream(self, container: InputContainer) -> av.VideoStream:
        for stream in container.streams.video:
            if not stream.disposition & av.stream.Disposition.attached_pic:
                return stream
        raise WildVidFitError(f"{self.path} holds no video" + (", only sound." if container.streams.audio else "."))

    def _check(self, stream: av.VideoStream) -> None:
        if stream.cctx is None:
            raise WildVidFitError(f"The codec of {self.path} cannot be decoded. Convert it to H.264.")
        width, height = stream.cctx.width, stream.cctx.height
        if max(width, height) > MAX_SIDE:
            raise WildVidFitError(f"{self.path} is {width}x{height}; the limit is {MAX_SIDE} a side.")
        index = stream.index_entries
        if len(index) and index[-1].pos + index[-1].size > self.path.stat().st_size:
            raise WildVidFitError(f"{self.path} is cut short: its last frames are missing. Copy it again.")

    def _decode(self, container: InputContainer) -> Generator[av.VideoFrame, None, None]:
        stream, count = self._stream(container), 0
        stream.cctx.thread_type = "AUTO"
        try:
            for packet in container.demux(stream):
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:
                    if count:
                        raise
                    continue  # a recording may start before its first keyframe
                count += len(frames)
                yield from frames
        except av.FFmpegError as error:
            raise WildVidFitError(f"{self.path} is damaged after frame {count}: {error.strerror}.") from error
        if not count:
            raise WildVidFitError(f"{self.path} holds no frame that can be decoded.")

    def _timed(self, container: InputContainer) -> Iterator[tuple[av.VideoFrame, int]]:
        timeline = Timeline(self._source_base, self.origin)
        for frame, stamp in _sorted_stamps(self._decode(container), 16 if container.format.name == "avi" else 0):
            yield frame, timeline.place(stamp, self._ticks(frame))

    def _ticks(self, frame: av.VideoFrame) -> int:
        return frame.duration or round(1 / self.rate / self._source_base)

    def _upright(self, converter: Converter, frame: av.VideoFrame) -> Pixels:
        # A screen or browser recording may change size midway; it is scaled to its first.
        image = converter.to_rgb(frame, self._coded_size)
        transpose, across, down = self._turns
        image = cv2.transpose(image) if transpose else image
        return (
            cv2.flip(image, -1 if across and down else int(across)) if across or down else np.ascontiguousarray(image)
        )

    def _timed_since(self, time: float) -> Generator[tuple[av.VideoFrame, int], None, None]:
        """From some frame at or before `time`. A jump may land too late, and is then made further back."""
        back = 0.5
        while self.seeks and time > back:
            with open_container(self.path) as container, suppress(av.FFmpegError):
                container.seek(round((time - back + self.origin) / self._source_base), stream=self._stream(container))
                timed = self._timed(container)
                try:
                    first = next(timed)
                except WildVidFitError:  # nothing to decode there
                    first = None
                if first and first[0].key_frame and first[1] * self._source_base < time:
                    yield from chain([first], timed)
                    return
            back *= 8
        with open_container(self.path) as container:
            yield from self._timed(container)

    def frames(self) -> Iterator[Frame]:
        return self.frames_since(-math.inf)

    def frames_since(self, time: float) -> Iterator[Frame]:
        converter, base = Converter(), self._source_base
        with closing(self._timed_since(time)) as timed:
            wanted = dropwhile(lambda pair: pair[1] * base < time - INSTANT, timed)
            for this, following in pairwise(chain(wanted, [None])):
                assert this is not None
                frame, stamp = this
                ticks = following[1] - stamp if following else self._ticks(frame)
                timing = {"time": float(stamp * base), "duration": float(ticks * base), "is_last": following is None}
                yield Frame.deferring({"image": partial(self._upright, converter, frame)}, **timing)
