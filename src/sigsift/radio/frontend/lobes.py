"""Peeling lobes off a spectrum, from the top down.

A later lobe may be the pedestal of earlier ones: the body of a signal under its spectral lines, or a
receiver's passband under a signal.
"""

import numpy as np

from sigsift.jit import compiled, subroutine

MAX_LOBES = 256
_DROP = 0.4  # a lobe ends no higher than this share of its peak
_FLAT = 0.8


def lobes(spectrum: np.ndarray, blur: int) -> list[tuple[int, int, int, float]]:
    """The edges, peak and floor of each. The floor is that on its higher side, or 0 if it has none."""
    table = np.empty((MAX_LOBES, 4))
    rows = table[: _peel(spectrum.copy(), blur, table)].tolist()
    return [(int(low), int(high), int(peak), floor) for low, high, peak, floor in rows]


@subroutine
def _edge(spectrum: np.ndarray, peak: int, step: int, blur: int) -> tuple[int, float]:
    """Walk down until the spectrum stops falling, on the scale of the way walked. An end has level 0."""
    at = peak
    while 0 <= at + step < len(spectrum):
        at += step
        if spectrum[at] < _DROP * spectrum[peak]:
            reach = max(blur + 1, abs(at - peak) // 3)
            ahead = spectrum[at : at + reach + 1] if step > 0 else spectrum[max(at - reach, 0) : at + 1]
            n_lower = 0
            for value in ahead:
                n_lower += value < _FLAT * spectrum[at]
            if 3 * n_lower < len(ahead) and len(ahead) > 1:
                return at, spectrum[at]
    return at, 0.0


@compiled
def _peel(spectrum: np.ndarray, blur: int, out: np.ndarray) -> int:
    """Fill rows of `out`, and level each lobe in `spectrum`."""
    for count in range(len(out)):
        peak = 0
        for index in range(len(spectrum)):
            peak = index if spectrum[index] > spectrum[peak] else peak
        (low, left), (high, right) = _edge(spectrum, peak, -1, blur), _edge(spectrum, peak, 1, blur)
        floor = max(left, right)
        out[count, 0], out[count, 1], out[count, 2], out[count, 3] = low, high + 1, peak, floor
        if floor == 0:
            return count + 1
        for index in range(low, high + 1):
            spectrum[index] = min(spectrum[index], floor)
    return len(out)
