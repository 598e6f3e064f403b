"""A signal that is read in blocks, wherever it is stored."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite
from sigsift.errors import InputError

BLOCK = 1 << 16
RATE_TOLERANCE = 1e-3  # a rate from a time column is only as exact as its printed digits


@dataclass(frozen=True)
class Signal:
    name: str
    n_samples: int
    n_channels: int
    fetch: Callable[[int, int], np.ndarray]  # samples [start, stop) within the signal, as (n, channels)
    rate: float | None = None
    is_complex: bool = False
    is_audio: bool = False  # its rate is certain, so it may be resampled
    paths: tuple[Path, ...] = ()
    channel_names: tuple[str, ...] = ()  # for the header of a CSV file
    notes: tuple[str, ...] = ()  # for the user
    doubts: tuple[tuple[int, str], ...] = ()  # other lengths that the file could be read to have, and why

    def __post_init__(self) -> None:
        if not self.n_samples:
            raise InputError(f"{self.name}: has no samples")

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Samples [start, stop) as a new (n, channels) array in double precision; zeros beyond the ends."""
        stop = self.n_samples if stop is None else stop
        block = np.zeros((stop - start, self.n_channels), complex if self.is_complex else float)
        first, last = max(start, 0), min(stop, self.n_samples)
        if first < last:
            inside = block[first - start : last - start]
            inside[:] = self.fetch(first, last)
            require_finite(inside, self.name, first)
        return block

    def spans(self, size: int = BLOCK) -> Iterator[tuple[int, int]]:
        """(start, stop) of each block."""
        return ((start, min(start + size, self.n_samples)) for start in range(0, self.n_samples, size))

    def at_rate_of(self, name: str, rate: float | None) -> "Signal":
        """This signal at the rate of another, called `name`. Audio is resampled; others must agree."""
        if rate is None or self.rate is None or rate == self.rate:
            return self
        ratio = Fraction(rate) / Fraction(self.rate)
        if self.is_audio and max(ratio.numerator, ratio.denominator) <= 10_000 and ratio <= 100:
            return self._resampled(ratio.numerator, ratio.denominator, rate)
        if math.isclose(rate, self.rate, rel_tol=RATE_TOLERANCE) and not (self.is_audio and rate % 1 == 0):
            return self
        raise InputError(
            f"{self.name} is sampled at {self.rate:g} Hz but {name} at {rate:g} Hz; resample one of them"
        )

    def _resampled(self, up: int, down: int, rate: float) -> "Signal":
        from scipy.signal import firwin, resample_poly

        # Longer and quieter than the default, whose aliases would limit cancelling to about 50 dB.
        half = 48 * max(up, down)
        lowpass = firwin(2 * half + 1, 1 / max(up, down), window=("kaiser", 10))
        margin = half // (up * down) + 1  # in periods of `down` samples in and `up` samples out

        def fetch(start: int, stop: int) -> np.ndarray:
            first, last = start // up - margin, stop // up + 1 + margin
            block = resample_poly(self.read(first * down, last * down), up, down, window=lowpass)
            return block[start - first * up : stop - first * up]

        notes = (*self.notes, f"{self.name} was resampled from {self.rate:g} to {rate:g} Hz.")
        return replace(self, fetch=fetch, rate=rate, n_samples=-(-self.n_samples * up // down), notes=notes)


def as_signal(values: Signal | ArrayLike, name: str = "signal", rate: float | None = None) -> Signal:
    """Wrap an array of shape (n,) or (n, channels). A Signal passes through."""
    if isinstance(values, Signal):
        return values
    array = as_samples(values, name, convert=False)
    array = array[:, None] if array.ndim == 1 else array
    is_complex = array.dtype.kind == "c"
    return Signal(name, len(array), array.shape[1], lambda start, stop: array[start:stop], rate, is_complex)


def require_in_step(first: Signal, second: Signal) -> None:
    """Refuse two signals whose lengths show that a doubtful row of one of them was misjudged."""
    for signal, other in (first, second), (second, first):
        for length, cause in signal.doubts:
            if length == other.n_samples != signal.n_samples:
                lengths = f"{signal.name} has {signal.n_samples:,} samples, but {other.name} has {length:,}"
                raise InputError(f"{cause}: {lengths}")


def join_channels(signals: Sequence[Signal], name: str, rate: float | None) -> Signal:
    """The signals side by side, as long as the shortest, at the rate of `name` or else of the first."""
    if rate is None:
        name, rate = next(((s.name, s.rate) for s in signals if s.rate), (name, None))
    parts = [signal.at_rate_of(name, rate) for signal in signals]
    if len(parts) == 1:
        return parts[0]
    for part in parts[1:]:
        require_in_step(parts[0], part)
    return Signal(
        name=", ".join(part.name for part in parts),
        n_samples=min(part.n_samples for part in parts),
        n_channels=sum(part.n_channels for part in parts),
        fetch=lambda start, stop: np.hstack([part.read(start, stop) for part in parts]),
        rate=rate,
        is_complex=any(part.is_complex for part in parts),
        paths=tuple(path for part in parts for path in part.paths),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        doubts=tuple(doubt for part in parts for doubt in part.doubts),
    )
