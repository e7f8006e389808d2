"""Carrying a source's sound into a result."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from wildvidfit.media.timeline import Timeline, fraction

TRACK_SKEW = 10  # seconds by which one track may lie ahead of another in a file


@dataclass(frozen=True)
class Clock:
    """Which of the source's sound is carried. Times are in seconds."""

    origin: float  # on the source's own clock, where the result's reads 0
    start: float = -math.inf  # on the result's clock
    end: float = math.inf


class _Track:
    """One track: copied if the container takes its codec, encoded again if not."""

    def __init__(self, source: av.AudioStream, output: OutputContainer, encoder: str | None, clock: Clock) -> None:
        self.output, self.copies, self.clock = output, encoder is None, clock
        self.timeline = Timeline(fraction(source.time_base) or Fraction(1, source.cctx.rate), clock.origin)
        self.stream: Any
        if encoder is None:
            self.stream = output.add_stream_from_template(source)
        else:
            layout = {1: "mono", 6: "5.1", 8: "7.1"}.get(source.cctx.channels, "stereo")
            self.stream = output.add_stream(encoder, 48000, layout=layout, time_base=Fraction(1, 48000))
            self.stream.cctx.bit_rate = 96000 * self.stream.cctx.channels
            self.resampler = av.AudioResampler(self.stream.cctx.format, layout, 48000)
            self.encoded = Timeline(Fraction(1, 48000), 0)
        self.stream.disposition = source.disposition
        if language := source.metadata.get("language"):
            self.stream.metadata["language"] = language

    def carry(self, packet: av.Packet) -> float:
        """Returns the packet's time."""
        packet.dts = packet.pts = stamp = self.timeline.place(packet.pts, packet.duration or 0)
        time = float(stamp * packet.time_base)
        if not self.clock.start <= time < self.clock.end:
            return time
        if self.copies:
            packet.stream = self.stream
            self.output.mux(packet)
            return time
        try:
            frames: Any = packet.decode()
        except av.InvalidDataError:
            return time  # a damaged packet is a moment's silence, as it is in a player
        for frame in frames:
            self._encode(frame)
        return time

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for part in self.resampler.resample(frame):
            self._mux(self.stream.encode(part))

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.dts = packet.pts = self.encoded.place(packet.pts, packet.duration or 0)
            self.output.mux(packet)

    def finish(self) -> None:
        if not self.copies:
            self._encode(None)
            self._mux(self.stream.encode(None))


class Sound:
    """Every sound track, written in step with the frames so that the muxer holds nothing back."""

    def __init__(
        self, source: InputContainer, output: OutputContainer, copied: Collection[str], encoder: str, clock: Clock
    ) -> None:
        self._tracks: dict[int, _Track] = {}
        self.notes: list[str] = []
        for number, stream in enumerate(source.streams.audio, 1):
            if stream.cctx is None or not stream.cctx.rate or not stream.cctx.channels:
                self.notes.append(f"Sound track {number} cannot be decoded, and is left out.")
                continue
            codec = stream.cctx.codec.canonical_name
            self._tracks[stream.index] = _Track(stream, output, None if codec in copied else encoder, clock)
            if codec not in copied:
                self.notes.append(f"The {codec} sound is converted to {encoder.removeprefix('lib')} to suit the file.")
        self._packets = source.demux(tuple(self._tracks)) if self._tracks else iter(())
        self._time, self._end = -math.inf, clock.end + TRACK_SKEW

    def write_until(self, time: float) -> None:
        while self._time < min(time, self._end) and (packet := next(self._packets, None)) is not None:
            if packet.size:
                self._time = self._tracks[packet.stream_index].carry(packet)

    def finish(self) -> None:
        for track in self._tracks.values():
            track.finish()
