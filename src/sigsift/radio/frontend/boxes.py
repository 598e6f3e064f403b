"""A place in time and frequency where a signal may be. Whether it is only noise is decided later."""

from dataclasses import dataclass

from sigsift.radio.frontend.bands import Band
from sigsift.radio.frontend.spectrogram import Spectrogram


@dataclass(frozen=True)
class Box:
    """Times are in samples, and frequencies in cycles a sample."""

    start: int
    stop: int
    low: float
    high: float
    power: float  # above the floor
    noise: float  # the floor's power, if it went on over a band of 1
    is_steady: bool = False  # always there, so it may be the receiver's own
    inner: float = 0.0  # the share of the power that is in other boxes too
    clean: tuple[int, int] | None = None  # the longest time in which no burst covers it
    is_like_floor: bool = False  # it has the floor's own spectrum, as a change of gain does


def edges(view: Spectrogram, start: int, stop: int, band: Band) -> tuple[int, int, float, float]:
    """A box's first four fields, from rows and bins."""
    low, high = view.frequency(band.low - band.beyond[0]), view.frequency(band.high + band.beyond[1])
    return view.sample(int(start)), view.sample(int(stop)), low, high
