"""Dividing a spectrum among signals. Lobes whose powers rise and fall together, or in turn, are one."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sigsift.radio.frontend.lobes import lobes
from sigsift.radio.frontend.spectrogram import Spectrogram, looks

MAX_BANDS = 64
_FEW_ROWS = 16  # too few to measure a correlation


@dataclass(eq=False)
class Band:
    low: int
    high: int
    power: float  # above the floor
    floor: float  # a bin
    peak: int
    is_line: bool  # no wider than a steady tone would be
    inner: float = 0.0  # the share of the power that lies in lobes on top of it
    beyond: tuple[int, int] = (0, 0)  # bins by which it wraps round the low or the high end of the spectrum

    @property
    def width(self) -> int:
        return self.high - self.low

    def holds(self, other: "Band") -> bool:
        return self.low <= other.peak < self.high and self.width > other.width


def find_bands(spectrum: np.ndarray, blur: int, view: Spectrogram, rows: np.ndarray) -> list[Band]:
    """The bands that may each be one signal, widest first. One may hold others.

    `spectrum` is that of the `rows` of the view, and has been smoothed over `blur` bins.
    """
    kept: list[Band] = []
    for low, high, peak, floor in lobes(spectrum, blur):
        part = spectrum[low:high]
        floor = floor or part.min()
        power = np.maximum(part - floor, 0).sum() if high - low < len(spectrum) else part.sum()
        is_line = (
            np.count_nonzero(part > max(part.max() / 8, 2 * floor)) <= blur + 2 and part.max() > 2 * floor
        )
        band = Band(low, high, power + 1e-30, floor, peak, bool(is_line))
        if not (above := [other for other in kept if low <= other.peak < high]):
            kept.append(band)
        elif _is_skirt(spectrum, band, top := _outermost(above)):
            top[0].low, top[0].high, top[0].floor = min(low, top[0].low), max(high, top[0].high), floor
            top[0].power = max(band.power, top[0].power)
        elif _is_body(band, top, view, rows):
            kept.append(band)
    return sorted(_joined(kept, spectrum, view, rows), key=lambda band: -band.width)


def _outermost(bands: list[Band]) -> list[Band]:
    return [band for band in bands if not any(other.holds(band) for other in bands)]


def _is_skirt(spectrum: np.ndarray, band: Band, above: list[Band]) -> bool:
    """Whether a pedestal is the rest of a slope, on which a ripple stopped the walk."""
    top = above[0]
    if len(above) > 1 or top.is_line or not top.width < band.width < 2 * top.width:
        return False
    beside = np.append(spectrum[band.low : top.low], spectrum[top.high : band.high])
    return band.power > 1.005 * top.power and (beside.mean() < 0.5 * top.floor or len(beside) < top.width / 2)


def _is_body(band: Band, above: list[Band], view: Spectrogram, rows: np.ndarray) -> bool:
    """Whether a pedestal may be one signal with what stands on it, and not just its floor."""
    top = max(above, key=lambda other: other.power)
    band.low, band.high = min(band.low, *(b.low for b in above)), max(band.high, *(b.high for b in above))
    band.peak, band.is_line, band.inner = top.peak, False, min(sum(b.power for b in above) / band.power, 1)
    covered = sum(other.width for other in above if other.power > top.power / 30)
    breadth = (1 - band.inner) * band.power / max(other.floor for other in above)  # were it flat
    towers = not top.is_line and top.power > 4 * top.floor * top.width
    if band.inner < 0.25 or (band.inner < 0.75 and covered > (0.8 if towers else 0.4) * breadth):
        return True
    reach = min(top.low - band.low, band.high - top.high)
    if reach < 1 or not top.is_line or len(rows) < _FEW_ROWS:
        return False
    flanks = view.series(top.low - reach, top.low), view.series(top.high, top.high + reach)
    return bool(abs(_correlations(np.array(flanks)[:, rows], 0.5)[0, 1]) > 0.25)


def with_sidebands(band: Band, spectrum: np.ndarray, n_rows: int, bands: list[Band]) -> Band:
    """Widen a carrier's band for as long as there is more than noise on both sides, and about as much."""
    if spectrum[max(band.peak - 2, 0) : band.peak + 3].sum() < 0.8 * band.power:
        return band
    reach = max(band.peak - band.low, band.high - 1 - band.peak, 2)
    neighbours = [b.peak for b in bands if b.power > band.power / 30 and not band.low <= b.peak < band.high]
    room = min(abs(peak - band.peak) for peak in [-1, len(spectrum), *neighbours])
    while (outer := reach * 7 // 4 + 1) < room:
        rings = (
            spectrum[band.peak - outer : band.peak - reach],
            spectrum[band.peak + reach + 1 : band.peak + outer + 1],
        )
        noise = np.median(spectrum[max(band.peak - 6 * outer, 0) : band.peak + 6 * outer])
        less, more = sorted(ring.mean() / noise - 1 for ring in rings)
        if less < 0.1 + 2 / np.sqrt(looks(n_rows, outer - reach)) or more > 3 * less:
            break
        band.low, band.high, reach = band.peak - outer, band.peak + outer + 1, outer
    return band


def _correlations(series: np.ndarray, kept: float = 0.99) -> np.ndarray:
    """Of changes from row to row, which slow fading and gain control leave alone. Chance ones become 0.

    Changes beyond the quantile `kept` are clipped.
    """
    steps = np.diff(np.sqrt(abs(series[:, 1:-1])))
    limit = np.sort(abs(steps))[:, [int(kept * steps.shape[1])]]
    steps = np.clip(steps, -limit, limit)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True) + 1e-30
    matrix = steps @ steps.T
    return matrix * (abs(matrix) > min(4.5 / np.sqrt(steps.shape[1]), 0.7))


def _is_notch(spectrum: np.ndarray, a: Band, b: Band) -> bool:
    """Whether two lobes are parted by no more than an empty subcarrier."""
    left, right = sorted((a, b), key=lambda band: band.low)
    if right.low - left.high > 1 or (width := min(a.width, b.width)) < 12:
        return False
    level = min(np.median(spectrum[band.low : band.high]) for band in (a, b))
    around = spectrum[left.high - width // 2 : left.high + width // 2]
    return bool(np.count_nonzero(around < level / 2) < 0.1 * width + 1)


def _are_simultaneous(view: Spectrogram, rows: np.ndarray, a: Band, b: Band) -> bool:
    around = np.arange(max(rows[0] - len(rows), 0), min(rows[-1] + len(rows) + 1, len(view.power)))
    powers = [view.series(band.low, band.high)[around] for band in (a, b)]
    first, second = (np.average(around, weights=p * (p > p.max() / 4) + 1e-30) for p in powers)
    return abs(first - second) < 0.3 + 0.15 * len(rows)


def _joined(bands: list[Band], spectrum: np.ndarray, view: Spectrogram, rows: np.ndarray) -> list[Band]:
    """Join the tones of FSK and the sidebands of AM. Drop weak copies: images, harmonics and sidelobes."""
    bands = sorted(bands, key=lambda band: -band.power)[:MAX_BANDS]
    if len(bands) < 2:
        return bands
    is_short = len(rows) < _FEW_ROWS
    related = np.zeros((len(bands),) * 2)
    if not is_short:
        related = _correlations(np.array([view.series(band.low, band.high)[rows] for band in bands]))
    groups, ghosts = [{index} for index in range(len(bands))], set()
    lines = [index for index, band in enumerate(bands) if band.is_line]
    for i, j in combinations(range(len(bands)), 2):
        a, b = bands[i], bands[j]
        if a.holds(b) or b.holds(a):
            continue
        ratio, gap = b.power / a.power, max(a.low - b.high, b.low - a.high)
        middle = (k for k in lines if abs(2 * bands[k].peak - a.peak - b.peak) <= 1 and k not in (i, j))
        are_mirrored = ratio > 0.6 and any(1e-3 < a.power / bands[k].power < 30 for k in middle)
        is_split = min(a.low, b.low) == 0 and max(a.high, b.high) == len(spectrum) and gap > 0
        if is_split and not view.is_real and min(spectrum[0], spectrum[-1]) > 4 * min(a.floor, b.floor):
            a.beyond = (b.width, 0) if a.low == 0 else (0, b.width)
            ghosts.add(j)
        elif (
            (are_mirrored and ((a.is_line and b.is_line) or related[i, j] > 0.3))
            or (related[i, j] < -0.15 and ratio > 0.02)
            or (related[i, j] > 0.3 and (ratio > 0.4 or (ratio > 0.03 and gap < a.width)))
            or (is_short and ratio > 0.15 and (gap < 2 * a.width or _are_simultaneous(view, rows, a, b)))
            or (ratio > 0.2 and _is_notch(spectrum, a, b))
        ):
            for k in (union := groups[i] | groups[j]):
                groups[k] = union
        elif abs(related[i, j]) > 0.4 and ratio < 0.1:
            ghosts.add(j)
    found = []
    for index, group in enumerate(groups):
        if index == min(group) and index not in ghosts:
            found.append(bands[index] if len(group) == 1 else _hull([bands[k] for k in group], bands))
    return found


def _hull(members: list[Band], bands: list[Band]) -> Band:
    low, high = min(band.low for band in members), max(band.high for band in members)
    inside = _outermost([band for band in bands if low <= band.low and band.high <= high])
    peak = max(inside, key=lambda band: band.power).peak
    return Band(low, high, sum(band.power for band in inside), min(b.floor for b in members), peak, False)
