"""Measures of a frame's symbols, which are recovered blindly at a rate that may be wrong."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigsift.radio.frontend.lines import PLACE, SCORE, SHARE, power_spectra, sharp_lines
from sigsift.radio.frontend.spectrogram import smooth
from sigsift.radio.pulses import STEPS, phasor, pulse, train

_TAPS = 13  # half a symbol apart
_TRIANGLE = np.triu_indices(6)


def histogram(
    values: np.ndarray, low: float, high: float, bins: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Square roots of the shares, which makes their noise alike."""
    places = np.clip((values - low) * (bins / (high - low)), 0, bins - 1).astype(np.intp)
    counts = np.bincount(places, weights, bins)
    return np.sqrt(counts / (counts.sum() + 1e-9))


def constellation_measures(z: np.ndarray, rate: float) -> np.ndarray:
    """Of the symbols after a matched filter, and again after a blind equaliser."""
    t, matched = np.arange(len(z)), pulse("rrc", 0.35)
    matched = matched[len(matched) // 2 + STEPS // 2 * (np.arange(_TAPS) - _TAPS // 2)]
    tone, power = phasor(-rate * t), abs(z) ** 2
    line = (power - power.mean()) @ tone
    first = (-np.angle(line) / (2 * np.pi) % 1) / rate
    halves = train(z, pulse("rc", 0.5), first + np.arange(-(_TAPS // 2), 2 * rate * len(z) + 4) / (2 * rate))
    rows = np.ascontiguousarray(sliding_window_view(halves, _TAPS)[::2])
    symbols = _unit(rows @ matched)
    return np.concatenate([_constellation(symbols), _constellation(_equalised(rows, matched))])


def _unit(symbols: np.ndarray) -> np.ndarray:
    return symbols * (np.vdot(symbols, symbols).real / len(symbols) + 1e-20) ** -0.5


def _equalised(rows: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Least squares towards a constant modulus, held near the matched filter when symbols are few."""
    adjoint = rows.conj().T
    gram = adjoint @ rows
    held = (gram[0, 0].real + 1e-9) * (0.003 + 4 / len(rows))
    inverse, symbols = np.linalg.inv(gram + held * np.eye(_TAPS)), rows @ start
    taps = start * (np.mean(abs(symbols) ** 2) + 1e-20) ** -0.5
    for _ in range(6):
        symbols = rows @ taps
        power = np.minimum(symbols.real**2 + symbols.imag**2, 4)
        excess = power - power @ power / (power.sum() + 1e-20)
        taps = taps - 0.8 * inverse @ (adjoint @ (excess * symbols))
        taps /= np.sqrt(np.vdot(taps, gram @ taps).real / len(rows)) + 1e-20
    return rows @ taps


def _constellation(symbols: np.ndarray) -> np.ndarray:
    symbols = symbols.astype(np.complex64)
    size = abs(symbols) + np.float32(1e-6)
    power, second = size * size, (symbols / size) ** 2
    fourth = second * second
    eighth, capped = fourth * fourth, np.minimum(power, 2.5)
    turned = np.array([second, fourth, fourth * capped, eighth, eighth * fourth]) * capped
    lines = np.array([sharp_lines(spectrum, count=1)[0] for spectrum in power_spectra(turned)])
    steps = np.array(
        [np.vdot(row[:-1], row[1:]) / (np.vdot(row, row).real + 1e-20) for row in (symbols, *turned)]
    )
    # The carrier's phase follows the fourth power. A quarter turn more or less changes nothing below.
    tone = phasor(lines[2, PLACE] * np.arange(len(symbols)))
    track = smooth(turned[2] * tone.conj(), 161) * tone
    upright = symbols * phasor((np.pi - np.angle(track)) / (8 * np.pi))
    across, up = abs(upright.real), abs(upright.imag)
    near, far = (
        np.minimum(part * (6 / 1.35), 5).astype(np.intp)
        for part in (np.minimum(across, up), np.maximum(across, up))
    )
    return np.concatenate(
        [
            histogram(size, 0, 1.9, 19),
            histogram(np.append(across, up), 0, 1.4, 18),
            np.sqrt(np.bincount(6 * near + far, minlength=36).reshape(6, 6)[_TRIANGLE] / len(size)),
            np.log(lines[:, SCORE] + 0.5),
            np.sqrt(lines[:, SHARE]),
            np.cos(2 * np.pi * lines[:2, PLACE]),
            steps.real,
            abs(steps),
            [np.log(np.mean(power * power) + 1e-9), np.mean(size), np.log(np.mean(power**3) + 1e-9)],
        ]
    )


def tone_measures(z: np.ndarray, rate: float) -> np.ndarray:
    """Of the turn in phase over the middle of each symbol, at the timing that makes it largest."""
    phase = np.cumsum(np.angle(z[1:] * z[:-1].conj()), dtype=float)
    rate = max(rate, 6 / len(z))
    ticks = np.interp(np.arange(0, len(phase), 1 / (8 * rate)), np.arange(len(phase)), phase)
    turns = (ticks[6:] - ticks[:-6])[: (len(ticks) - 6) // 8 * 8].reshape(-1, 8) / (0.75 * np.pi)
    turns -= turns.mean()
    spreads = turns.std(0) + 1e-6
    open_eye, shut = (turns[:, k % 8] / spreads[k % 8] for k in (spreads.argmax(), spreads.argmax() + 4))
    open_eye = np.clip(open_eye, -4, 4)
    facts = [
        np.log(spreads.max()),
        spreads.min() / spreads.max(),
        abs(np.mean(open_eye**3)),
        np.log(np.mean(open_eye**4) + 0.5),
    ]
    facts += [open_eye[lag:] @ open_eye[:-lag] / len(open_eye) for lag in (1, 2, 3)]
    return np.concatenate([histogram(open_eye, -2.2, 2.2, 28), histogram(abs(shut), 0, 2.2, 10), facts])
