"""Finding the signals that are there nearly all the time."""

import numpy as np

from sigsift.radio.frontend.bands import Band, find_bands, with_sidebands
from sigsift.radio.frontend.boxes import Box, edges
from sigsift.radio.frontend.spectrogram import DEPTH, Spectrogram, blur_for, looks, runs, smooth

_ABSENT = 0.25  # a steady signal may be off for this share of the time; some are found as bursts too


def steady_boxes(view: Spectrogram) -> list[Box]:
    """The widest first."""
    totals, slow = view.totals, smooth(view.totals, view.group)
    rows = np.flatnonzero((totals > 0) & (slow <= 2.5 * np.quantile(slow[totals > 0], _ABSENT)))
    spectrum = np.bincount(rows, minlength=len(totals)).astype(np.float32) @ view.power / len(rows)
    blur = blur_for(len(rows))
    spectrum = smooth(np.maximum(spectrum, DEPTH * spectrum.mean()).astype(float), blur)
    boxes, bands = [], find_bands(spectrum, blur, view, rows)
    for band, ground in zip(bands, [_ground(band, bands, spectrum) for band in bands], strict=True):
        series, bins = view.series(band.low, band.high), slice(band.low, band.high)
        if view.floor[bins].sum() < band.power / 4 and np.mean(series < band.power / 4) > 0.02:
            continue  # it has gaps, so it is found as bursts
        floor = max(spectrum[bins].sum() - band.power, 0)
        excess = smooth(series, max(int(40 / looks(1, band.width)), view.group)) - floor
        level = np.quantile(excess[totals > 0], _ABSENT)
        on = np.flatnonzero(series - floor > 0.3 * level)
        stretches = runs((excess > 0.15 * level) & (excess < 3 * level))
        if level < 0.3 * band.power or not len(stretches) or not len(on):
            continue
        first, last = stretches[np.diff(stretches).argmax()]
        noise = min(ground, floor / band.width or np.inf) * view.size
        clean = edges(view, max(first, on[0]), min(last, on[-1] + 1), band)[:2]
        place = edges(view, on[0], on[-1] + 1, with_sidebands(band, spectrum, len(rows), bands))
        boxes.append(Box(*place, min(band.power, 3 * level), noise, True, band.inner, clean))
    return boxes


def _ground(band: Band, bands: list[Band], spectrum: np.ndarray) -> float:
    """The floor beside a whole row of channels, since the dips between them do not reach it."""
    is_taken = np.zeros(len(spectrum), bool)
    for other in bands:
        is_taken[other.low : other.high] |= other.width < 2 * band.width and other.power > band.power / 100
    low, high = next(run for run in runs(is_taken) if run[0] <= band.low < run[1])
    return min(band.floor, max(spectrum[low], spectrum[high - 1]))
