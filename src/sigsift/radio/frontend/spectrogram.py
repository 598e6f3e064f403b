"""Power by time and frequency, and its level when nothing is switched on."""

from functools import cached_property

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaincinv

from sigsift.jit import compiled

CELL = 1.9  # independent looks in one cell, and bins to one more look: both follow from the window
_QUIET = 0.1  # the share of the time that a bin must be empty for its floor to be seen
DEPTH = 1e-7  # nothing further below the mean power is trusted
_BATCH = 1 << 16  # samples, which stay in the cache


def hann(n: int) -> np.ndarray:
    return (np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2).astype(np.float32)


def smooth(values: np.ndarray, width: int) -> np.ndarray:
    """A centred moving average, over fewer values at the ends."""
    if (half := width // 2) < 1:
        return values
    out = np.empty(len(values), np.result_type(values, float))
    _smooth(values.astype(out.dtype), half, out)
    return out


@compiled
def _smooth(values: np.ndarray, half: int, out: np.ndarray) -> None:
    n, total = len(values), values[:half].sum()
    for i in range(n):
        total += values[i + half] if i + half < n else 0
        total -= values[i - half - 1] if i > half else 0
        out[i] = total * (1 / (min(i + half + 1, n) - max(i - half, 0)))


def runs(mask: np.ndarray) -> np.ndarray:
    """(start, stop) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def blur_for(n_rows: int) -> int:
    """Bins to average, so that chance makes no lobes."""
    return int(CELL * 24 / looks(n_rows, 1)) // 2 * 2 + 1


def looks(rows: float, bins: float) -> float:
    return CELL * rows * max(1, bins / CELL)


class Spectrogram:
    """Rows of `size` samples, about as many as bins. A row sums to the power of its samples."""

    def __init__(self, x: np.ndarray, size: int | None = None) -> None:
        self.n_samples, self.is_real = len(x), x.dtype.kind != "c"
        self.size = size = size or 1 << int(np.clip(np.log2(len(x)) // 2, 4, 10))
        window = hann(size) / np.float32(size * np.sqrt(0.75))
        windows = sliding_window_view(x, size)[:: size // 2]
        self.power = np.empty((len(windows) // 2, size // 2 if self.is_real else size), np.float32)
        self._sums = np.zeros((len(self.power), self.power.shape[1] + 1))
        if not self.is_real:
            window[1::2] *= -1  # puts zero in the middle
        for start in range(0, len(self.power), step := _BATCH // size):
            rows = self.power[start : start + step]
            pieces = windows[2 * start : 2 * (start + len(rows))] * window
            spectra = (
                scipy.fft.rfft(pieces)[:, :-1] if self.is_real else scipy.fft.fft(pieces, overwrite_x=True)
            )
            squares = np.abs(spectra) ** 2
            np.add(squares[::2], squares[1::2], out=rows)
            np.cumsum(rows, axis=1, dtype=float, out=self._sums[start : start + step, 1:])
        self.group = int(np.clip(len(self.power) // 24, 1, 16))  # rows over which something counts as steady

    def series(self, low: int, high: int) -> np.ndarray:
        """The power of bins [low, high) in each row."""
        return self._sums[:, high] - self._sums[:, low]

    @cached_property
    def totals(self) -> np.ndarray:
        return self.series(0, self.power.shape[1])

    @cached_property
    def floor(self) -> np.ndarray:
        """Each bin's noise, with whatever is always there. Digital silence does not count."""
        is_whole = smooth(self.totals == 0, 3) < 0.1  # a row beside silence is partly silent
        rows = self.power if is_whole.all() else self.power[is_whole if is_whole.any() else self.totals > 0]
        group = min(self.group, len(rows))
        blocks = rows[: len(rows) // group * group].reshape(-1, group, rows.shape[1]).mean(1)
        rank = int(_QUIET * len(blocks))
        low = np.partition(blocks, rank, axis=0)[rank].astype(float)
        low *= CELL * group / gammaincinv(CELL * group, (rank + 1) / (len(blocks) + 1))
        low = np.maximum(low, smooth(low, 5))
        # Busy traffic leaves only short gaps. One gap alone may be the receiver starting up.
        is_gap = (self.totals > 0) & (self.totals < 0.25 * low.sum())
        if len(runs(is_gap)) >= 4:
            seen = smooth(self.power[is_gap].mean(0), 1 + 2 * int(16 / is_gap.sum()))
            low = np.minimum(low, seen * (1 + 2 / np.sqrt(looks(is_gap.sum(), 1))))
        return np.maximum(low, DEPTH * blocks.mean())

    def sample(self, row: int) -> int:
        """Where a row starts."""
        return (
            0 if row == 0 else self.n_samples if row == len(self.power) else row * self.size + self.size // 4
        )

    def frequency(self, edge: int) -> float:
        """Where a bin starts, in cycles a sample."""
        return max(edge - 0.5, 0) / self.size if self.is_real else (edge - 0.5) / self.size - 0.5
