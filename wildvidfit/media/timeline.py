"""Mending timestamps that a muxer would refuse."""

from fractions import Fraction

from av.rational import AVRational


def fraction(ratio: AVRational) -> Fraction:
    """0 where FFmpeg leaves the ratio unset."""
    return Fraction(ratio.num, ratio.den) if ratio else Fraction(0)


class Timeline:
    """Passes rising stamps through. Missing and repeated ones, and jumps back at a splice, are made to rise."""

    def __init__(self, time_base: Fraction, origin: float) -> None:
        self._second = 1 / time_base
        self._shift = -round(origin / time_base)
        self._last: int | None = None
        self._next = 0

    def place(self, stamp: int | None, duration: int) -> int:
        placed = self._next if stamp is None else stamp + self._shift
        if self._last is not None and placed <= self._last:
            if self._last - placed > self._second / 4:
                self._shift += self._next - placed
                placed = self._next
            else:
                placed = self._last + 1
        self._last, self._next = placed, placed + max(duration, 1)
        return placed
