"""What the recogniser sees of a frame: statistics that ignore its level, its phase and a small detuning.

The model's weights belong to these exact measures. Changing one needs a new VERSION, and the old one kept.
"""

from typing import Any

import numpy as np
import scipy.fft

from sigsift.radio.frontend.cutout import Cutout
from sigsift.radio.frontend.lines import (
    PLACE,
    SCORE,
    broad_lines,
    described,
    power_spectra,
    sharp_lines,
)
from sigsift.radio.frontend.spectrogram import smooth
from sigsift.radio.frontend.symbols import constellation_measures, histogram, tone_measures

VERSION = 1
RATES = "linear", "tones", "pulses", "offset"  # the ways in which a symbol rate is estimated
_CLEAR = 6  # the score of a line that is seldom there by chance
_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256])
_QUANTILES = np.array([0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])


def measure(cutout: Cutout) -> tuple[np.ndarray, np.ndarray]:
    """For each frame, a row of measures and a row of symbols a sample: as in RATES, or NaN."""
    shared = [np.clip(cutout.snr_db, 0, 35) / 10, *_repetition(cutout.whole, cutout.core)]
    rows, rates = zip(*map(_measure_frame, cutout.frames), strict=True)
    table = np.array([np.concatenate([shared, row]) for row in rows], np.float32)
    return np.nan_to_num(table, posinf=0, neginf=0), np.array(rates) / cutout.step


def _measure_frame(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n, z = len(z), z * np.float32((np.mean(abs(z) ** 2) + 1e-20) ** -0.5)
    size = abs(z) + np.float32(1e-6)
    power, square = size * size, z * z
    turn = np.append(z[2:] * z[:-2].conj(), z[:2] * 0)
    weight = np.minimum(abs(turn), 1)  # the frequency of a weak sample means little
    frequency = np.angle(turn) * np.float32(0.25 / np.pi)
    swing = np.clip(frequency - weight @ frequency / (weight.sum() + 1e-9), -0.2, 0.2) * weight
    later = np.roll(swing, 2) - swing
    slopes = abs(np.roll(z, 1) - np.roll(z, -1)) ** 2
    real = np.array([size, power, slopes, swing, swing * swing, later * later])
    real -= real.mean(1, keepdims=True)
    spectra = power_spectra(np.array([z, square, square * square / power, z * np.roll(z, 24).conj(), *real]))
    sharp = [sharp_lines(s) for s in spectra[:4]] + [sharp_lines(s, 0.004, 0.5, 7) for s in spectra[4:]]
    broad = [broad_lines(s) for s in spectra[:4]]

    envelope = np.add(*(spectrum / (spectrum.mean() + 1e-20) for spectrum in spectra[5:7]))
    linear, second = sharp_lines(envelope, 0.07, 0.3, 2)
    if abs(2 * second[PLACE] / linear[PLACE] - 1) < 0.01 and second[SCORE] > max(_CLEAR, linear[SCORE] / 2):
        linear = second  # square pulses have harmonics
    (tones, tone_score), (pulses, pulse_score) = _fundamental(*sharp[8:]), _fundamental(sharp[6])
    pair = _mirrored(sharp[1])
    apart = np.ptp(pair[:, PLACE])
    parts: list[Any] = [
        [np.log(n), np.log(linear[SCORE] + 0.5), linear[PLACE], np.log(tones), np.log(pulses)],
        [
            np.exp(-abs(np.log(apart / rate + 1e-9) * 20))
            for rate in (tones, linear[PLACE], 2 * linear[PLACE])
        ],
        *map(described, sharp + broad),
        _shape(spectra[0]),
        histogram(size, 0, 2.6, 20),
        histogram(size / np.sqrt(smooth(power, 301) + 1e-12), 0, 2, 16),
        histogram(frequency, -0.2, 0.2, 32, weight),
        histogram(smooth(frequency * weight, 9) / (smooth(weight, 9) + 1e-6), -0.15, 0.15, 24, weight),
        histogram(later, -0.1, 0.1, 13),
        _autocorrelations(spectra[[4, 7]]),
        _changes(power, swing),
        [np.log(np.mean(power * power)), np.log(np.mean(power**3)), np.mean(real[0] * swing) * 20],
        constellation_measures(z, linear[PLACE]),
        tone_measures(z, tones),
    ]
    scores = linear[SCORE], tone_score, pulse_score, pair[:, SCORE].min()
    return np.concatenate(parts), np.where(
        np.array(scores) > _CLEAR, [linear[PLACE], tones, pulses, apart], np.nan
    )


def _mirrored(lines: np.ndarray) -> np.ndarray:
    """The two clear lines that lie most evenly about zero, or else the two strongest."""
    pairs = [lines[[i, j]] for i, j in ((0, 1), (0, 2), (1, 2)) if j == 1 or lines[j, SCORE] > _CLEAR]
    return min(pairs, key=lambda pair: abs(pair[:, PLACE].sum()) - np.ptp(pair[:, PLACE]) / 4)


def _fundamental(*found: np.ndarray) -> tuple[float, float]:
    """The lowest of the strong lines that the strongest is a multiple of, and the score of the strongest."""
    lines = np.concatenate(found)
    best = lines[lines[:, SCORE].argmax()]
    rate = max(abs(best[PLACE]), 0.003)
    strong = abs(lines[lines[:, SCORE] > max(1.5 * _CLEAR, best[SCORE] / 3), PLACE])
    # Sharp edges have so many harmonics that the first may be missing here; their spacing shows it.
    steps = np.diff(np.sort(strong))
    spacings = [step for step in steps[steps > 0.004] if np.count_nonzero(_is_whole(strong / step, 0.06)) > 4]
    fits = np.append(strong[_is_whole(rate / strong, 0.02)], spacings)
    return float(fits.min(initial=rate)), best[SCORE]


def _is_whole(ratios: np.ndarray, tolerance: float) -> np.ndarray:
    return (abs(ratios - np.rint(ratios)) < tolerance) & (ratios > 0.9)


def _shape(power: np.ndarray) -> np.ndarray:
    """The spectrum in decades below its mean, and how uneven it is within each band."""
    bands = np.fft.fftshift(power).reshape(64, -1)[14:50] / (power.mean() + 1e-20)
    means = bands.mean(1) + 1e-3
    uneven = np.log((bands**2).mean(1) / means**2 + 0.5)
    return np.append(
        np.log10(means), [uneven[10:26].mean(), uneven[10:26].min(), uneven.max(), uneven[17:19].max()]
    )


def _autocorrelations(power: np.ndarray) -> np.ndarray:
    lags = scipy.fft.irfft(power[:, : power.shape[1] // 2 + 1])
    return (lags[:, _LAGS % lags.shape[1]] / (lags[:, :1] + 1e-20)).ravel()


def _changes(power: np.ndarray, swing: np.ndarray) -> np.ndarray:
    """How the level, the frequency and the modulation's depth vary from one stretch to the next."""
    blocks = np.array([power, swing, swing * swing, power * power])
    count = len(power) // (size := int(np.clip(len(power) // 8, 8, 128)))
    level, mean, spread, fourth = blocks[:, : count * size].reshape(4, count, size).mean(2)
    rows = [
        np.log(level + 1e-2),
        20 * mean,
        np.log(abs(spread - mean**2) + 1e-6),
        np.log(fourth / (level**2 + 1e-9) + 0.5),
    ]
    return np.sort(rows)[:, (_QUANTILES * count).astype(int)].ravel()


def _repetition(y: np.ndarray, core: float) -> list[float]:
    """The strongest echo at a long lag, and whether it comes and goes as a cyclic prefix does."""
    n, least = len(y), int(6 / core) + 2
    if n < 4 * least:
        return [0.0] * 8
    y = y * np.float32((np.mean(abs(y) ** 2) + 1e-30) ** -0.5)
    spectrum = abs(scipy.fft.fft(y, scipy.fft.next_fast_len(n + n // 3))) ** 2
    echoes = abs(scipy.fft.rfft(np.minimum(spectrum, 8 * spectrum.mean() / core)))[: n // 3]
    echoes /= echoes[0] + 1e-30
    lag = least + int(echoes[least:].argmax())
    typical, best, beside = np.sqrt(np.mean(echoes[least:] ** 2)) + 1e-9, echoes[lag], int(2 / core) + 1
    products = y[lag:] * y[:-lag].conj()
    step = max(lag // 8, 1)
    rhythm = power_spectra(products[: len(products) // step * step].reshape(-1, step).sum(1))
    low, high = (int(len(rhythm) * step / lag * k) for k in (0.72, 0.99))
    gated = (rhythm + rhythm[::-1])[low : high + 1].max() / (2 * np.median(rhythm) + 1e-20)
    twice = echoes[2 * lag - 1 : 2 * lag + 2].max(initial=0)
    echoes[lag - beside : lag + beside + 1] = 0
    chance = typical * np.sqrt(n * core)
    second = echoes[least:].max() / typical
    ratio = rhythm[low : high + 1].max() / (rhythm[0] + 1e-20)
    return [
        best,
        np.log(best / typical + 0.1),
        np.log(second + 0.1),
        np.log(chance + 0.1),
        twice,
        np.log(lag * core),
        np.log(gated + 0.1),
        min(ratio, 2),
    ]
