"""A stretch of a recording that fits in memory, and the boxes in it."""

from functools import cached_property, partial

import numpy as np
import scipy.fft

from sigsift.radio.frontend.boxes import Box
from sigsift.radio.frontend.bursts import burst_boxes
from sigsift.radio.frontend.cutout import Cutout, cut_out
from sigsift.radio.frontend.spectrogram import Spectrogram, smooth
from sigsift.radio.frontend.steady import steady_boxes

LENGTH = 1 << 21  # samples, at most
MIN_LENGTH = 64


class Piece:
    """It takes over `x`, and scales it to a peak of 1; `scale` is what a power must be multiplied by."""

    def __init__(self, x: np.ndarray, size: int | None = None) -> None:
        parts = x.view(np.float32)
        peak = float(max(parts.max(), -parts.min()))
        parts /= peak or 1
        if x.dtype.kind != "c":
            x -= x.mean()
        self.x, self.scale, self.view = x, peak**2, Spectrogram(x, size)
        self._last: tuple[tuple[complex, ...], np.ndarray] = (), x[:0]
        self.boxes = steady_boxes(self.view) + burst_boxes(self.view) if self.view.totals.any() else []

    @cached_property
    def dc(self) -> complex:
        """The receiver's offset, from the rows in which least happens around zero."""
        view = self.view
        if view.is_real:
            return 0
        near = smooth(view.series(view.size // 2 - 2, view.size // 2 + 3), view.group)
        rows = np.flatnonzero(near <= 1.5 * np.quantile(near, 0.1))
        return complex(
            self.x[: len(near) * view.size].reshape(len(near), -1)[rows[:: 1 + len(rows) // 256]].mean()
        )

    @cached_property
    def noise(self) -> float:
        """The power of the noise in the whole band."""
        return float(np.median(self.view.floor) * len(self.view.floor))

    def cut_out(self, box: Box) -> Cutout | None:
        """A steady signal keeps its DC, which may be its own carrier."""
        dc = self.dc if box.low <= 0 <= box.high and not box.is_steady else 0
        return cut_out(box, partial(self._transform, dc))

    def _transform(self, dc: complex, first: int, n: int, size: int) -> np.ndarray:
        """Steady signals ask for the same one, so the last is kept."""
        if self._last[0] != (key := (dc, first, n, size)):
            x = self.x[first : first + n]
            self._last = (
                key,
                scipy.fft.rfft(x, size) if self.view.is_real else scipy.fft.fft(x - dc if dc else x, size),
            )
        return self._last[1]
