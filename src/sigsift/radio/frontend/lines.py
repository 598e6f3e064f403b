"""Spectral lines: the steady tones that a power, a product or an envelope of a signal reveals."""

import numpy as np
import scipy.fft

from sigsift.jit import compiled

SCORE, SHARE, PLACE = range(3)  # how far it stands out, its part of the power, and cycles a sample
N_LINES = 3
_COARSE = 256  # bins in which lines that drift are looked for


@compiled
def _strongest(power: np.ndarray, half: int, flank: int, first: int, last: int, out: np.ndarray) -> None:
    """Compare 2·half + 1 bins with the higher of their flanks, so that no edge or slope is a line."""
    n, margin = len(power), 2 * half + 1 + flank
    sums = np.empty(n + 2 * margin + 1)
    sums[0] = 0
    for i in range(n + 2 * margin):
        sums[i + 1] = sums[i] + power[(i - margin) & (n - 1)]
    total, width = sums[n] + 1e-30, 2 * half + 1
    inner = sums[margin + half + 1 :][:n] - sums[margin - half :][:n]
    left = sums[flank:][:n] - sums[:n]
    right = sums[2 * margin + 1 :][:n] - sums[2 * margin + 1 - flank :][:n]
    floor = (np.maximum(left, right) / flank + 1e-3 * total / n) * width
    scores = inner / floor
    for line in out:
        best = first + scores[first:last].argmax()
        peak = best
        for i in range(best - half, best + half + 1):
            peak = i if power[i & (n - 1)] > power[peak & (n - 1)] else peak
        a, b, c = (
            power[(peak - 1) & (n - 1)] ** 0.5,
            power[peak & (n - 1)] ** 0.5,
            power[(peak + 1) & (n - 1)] ** 0.5,
        )
        between = (c if c > a else -a) / (b + max(a, c) + 1e-30)  # exact for a tone in a full window
        line[SCORE], line[SHARE] = scores[best], max(inner[best] - floor[best], 0) / total
        line[PLACE] = ((peak + between) / n + 0.5) % 1 - 0.5
        for i in range(best - 2 * width, best + 2 * width + 1):
            scores[i & (n - 1)] = 0


def power_spectra(rows: np.ndarray) -> np.ndarray:
    spectra = scipy.fft.fft(rows, max(1 << (rows.shape[-1] - 1).bit_length(), _COARSE))
    return spectra.real**2 + spectra.imag**2


def sharp_lines(power: np.ndarray, low: float = 0, high: float = 1, count: int = N_LINES) -> np.ndarray:
    """The lines that stand out most between two frequencies, as rows of SCORE, SHARE and PLACE."""
    n, out = len(power), np.empty((count, 3))
    _strongest(
        power, 1, int(np.clip(n // 48, 10, 48)), int(low * n), max(int(high * n), int(low * n) + 1), out
    )
    return out


def broad_lines(power: np.ndarray) -> np.ndarray:
    out, pooled = np.empty((2, 3)), power.reshape(_COARSE, -1).sum(1)
    _strongest(pooled, 1, 5, 0, _COARSE, out)
    return out


def described(lines: np.ndarray) -> list[float]:
    """Lines as inputs of a network. Places count as far as their lines stand out, and have no sign."""
    scores, shares, places = lines[:N_LINES].T
    trust = np.clip(np.log(scores + 1e-9) - 0.7, 0, 1)
    pair = (abs(places[0] - places[1]) * trust[1], abs(places[0] + places[1]) * trust[1])
    return [*np.log(scores + 0.5), *np.sqrt(shares), abs(places[0]) * trust[0], *pair]
