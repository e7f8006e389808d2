"""A clip and the person to follow in it, analysed one span at a time.

A long clip is worked as a row of short ones that overlap. Little passes from one to the next, so memory is flat, and
a run can resume at any of them with the result of an unbroken run.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from math import prod

from wildvidfit.ahead import ahead
from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.follow import LONGEST_GAP, Follower
from wildvidfit.analysis.identity import Identity, choose
from wildvidfit.analysis.track import Track
from wildvidfit.arrays import Pixels
from wildvidfit.devices import one_core_spared, release_freed_memory
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.reel import READ_AHEAD, Excerpt, Reel
from wildvidfit.media.source import Source, SourceLike, open_source
from wildvidfit.media.trim import TimeLike, check_length, trimmed
from wildvidfit.progress import Meter

SPAN, LONGEST_SPAN = 600, 900  # frames; the last span, which may be the only one, takes the remainder
RUN_IN = 16  # frames before a span's own, in which analysis and engine settle
DISSOLVE = 16  # frames after them, in which its picture gives way to the next span's
AHEAD_PIXELS = 12_000_000
REMEMBERED_SPANS = 100  # each holds a file open


@dataclass(frozen=True)
class Clip:
    """As the user gave it."""

    video: SourceLike
    person: int | Identity | None = None
    start: TimeLike = None
    end: TimeLike = None


@dataclass(frozen=True)
class Bookmark:
    """All that a span needs of those before it."""

    done: int = 0  # frames
    dressed: int = 0
    is_end: bool = False
    time: float | None = None  # of the first frame of its run-in
    identity: Identity | None = None


@dataclass(frozen=True)
class Span:
    source: Source  # its own frames, with the run-in and the dissolve
    track: Track
    first: int  # where `source` starts in the clip
    own: range  # of `source`
    following: Bookmark


class Footage:
    """With `reused`, analysed spans are remembered until the end of a `with` block."""

    def __init__(self, clip: Clip, analyser: Callable[[], Analyser], reused: bool = False) -> None:
        if isinstance(clip.person, int) and clip.person < 1:
            raise WildVidFitError(
                f"People are numbered from 1, starting at the left; there is no person {clip.person}."
            )
        self.clip, self._analyser, self._room = clip, analyser, REMEMBERED_SPANS * reused
        self.source = trimmed(open_source(clip.video), clip.start, clip.end)
        self._reel = Reel(self.source)
        self._spans: dict[int, Span] = {}

    def __enter__(self) -> "Footage":
        return self

    def __exit__(self, *_: object) -> None:
        self._reel.close()
        while self._spans:
            self._spans.popitem()[1].track.close()

    @cached_property
    def _identity(self) -> Identity | None:
        if isinstance(person := self.clip.person, Identity):
            return person
        # A photo needs no scouting: its most prominent person is the first found.
        return None if self.source.is_still and not person else choose(self._analyser(), self.source, person)

    def _analysed(self, reel: Reel, mark: Bookmark, meter: Meter, consecutive: bool) -> Span:
        is_rest_short = 0 < (reel.source.likely_count or 0) - mark.done <= LONGEST_SPAN
        lead = min(mark.done, RUN_IN)
        first, own = mark.done - lead, range(lead, lead + (LONGEST_SPAN if is_rest_short else SPAN))
        times, is_end = [], False

        def images() -> Iterator[Pixels]:
            nonlocal is_end
            for frame in reel.frames(first, own.stop + DISSOLVE, mark.time):
                check_length(self.source.name, frame.time)  # for a clip whose header does not tell
                times.append(frame.time)
                is_end = frame.is_last
                yield frame.image

        track, follower = Track(), Follower(self._analyser(), mark.identity if mark.done else self._identity)
        # Where frames are small, all those up to the next keyframe are decoded while the network reads this one.
        depth = min(max(AHEAD_PIXELS // prod(reel.source.size), READ_AHEAD), LONGEST_GAP)
        stretches = (follower.stretches if consecutive else follower.photos)(ahead(images(), depth))
        with one_core_spared() if consecutive else nullcontext():  # for the flow between keyframes
            track.extend(stretches, lambda done: meter.analysed(first + done))
        if is_end := is_end or len(times) < own.stop + DISSOLVE:
            own = range(lead, len(times))
            meter.analysed(first + own.stop, is_end)
        dressed = mark.dressed + sum(bool(track.records[index]) for index in own)
        if is_end and not dressed:
            track.close()
            name = self.source.name
            raise WildVidFitError(f"Nobody was found in {name}. It must show a person from shoulders to waist.")
        time = None if is_end else times[own.stop - RUN_IN]
        following = Bookmark(first + own.stop, dressed, is_end, time, follower.identity)
        return Span(Excerpt(reel, first, len(times), mark.time), track, first, own, following)

    @contextmanager
    def span(self, mark: Bookmark, meter: Meter) -> Iterator[Span]:
        """The span that starts at `mark`."""
        release_freed_memory()
        span = self._spans.get(mark.done) or self._analysed(self._reel, mark, meter, not self.source.is_still)
        if len(self._spans) < self._room:
            self._spans[mark.done] = span
        try:
            yield span
        finally:
            if mark.done not in self._spans:
                span.track.close()

    @contextmanager
    def samples(self, samples: Source, meter: Meter) -> Iterator[Span]:
        """The same person, in a few frames of this clip that do not follow one another."""
        span = self._analysed(Reel(samples), Bookmark(), meter, consecutive=False)
        with closing(span.track):
            yield span
