"""Finding the signals that come and go."""

import numpy as np
from scipy.special import gammainccinv

from sigsift.radio.frontend.bands import Band, find_bands, with_sidebands
from sigsift.radio.frontend.boxes import Box, edges
from sigsift.radio.frontend.spectrogram import Spectrogram, blur_for, looks, runs, smooth

MAX_BURSTS = 2000  # in one piece of a recording
_SCALES = (2, 2), (8, 2), (32, 2), (1, 16), (4, 16), (16, 16)  # rows and bins that are searched as one
_FALSE_ALARMS = 1e-9  # in each such block
_GAP = 26  # a burst's longest pause, times the width of the middle 60% of its power


def burst_boxes(view: Spectrogram) -> list[Box]:
    """The strongest first."""
    return sorted(_Bursts(view).find(), key=lambda box: -box.power)


class _Bursts:
    """From the strongest cell that is not yet claimed, a box grows in time and in frequency by turns."""

    def __init__(self, view: Spectrogram) -> None:
        self.view, self.claimed = view, np.zeros(view.power.shape, bool)
        beside = np.pad(view.floor, 5, mode="edge")
        self.spur_free = np.flatnonzero(view.floor <= 3 * np.maximum(beside[:-10], beside[10:]))
        self.plain_floor = self._past_spurs(view.floor)
        self.found: list[tuple[int, int, Band]] = []

    def find(self) -> list[Box]:
        view, seeds = self.view, self._seeds()
        boxes: list[Box] = []
        for _ in range(2 * MAX_BURSTS):
            if not len(seeds) or len(boxes) == MAX_BURSTS:
                break
            low, high = seeds[0, 2:]
            start, stop, band, excess = self._grow(*seeds[0].tolist())
            if band:
                floor = view.floor[band.low : band.high]
                if band.power > 0.5 * floor.sum() and not self._is_splatter(start, stop, band):
                    place, noise = edges(view, start, stop, band), np.median(floor) * view.size
                    boxes.append(
                        Box(*place, band.power, noise, is_like_floor=self._is_like_floor(excess, band))
                    )
                    self.found.append((start, stop, band))
                start, stop, (low, high) = max(start - 1, 0), stop + 1, self._with_skirts(excess, band)
                self.claimed[start:stop, low:high] = True
                self.claimed[start:stop, : band.beyond[1]] = True
                self.claimed[start:stop, len(excess) - band.beyond[0] :] = True
            first, last, bottom, top = (seeds := seeds[1:]).T
            seeds = seeds[(first >= stop) | (last <= start) | (bottom >= high) | (top <= low)]
        return boxes

    def _seeds(self) -> np.ndarray:
        """The blocks that stand out from the floor, the highest first: rows of first, last, low and high."""
        power, found, heights = self.view.power, [np.empty((0, 4), int)], [np.empty(0)]
        pooled = {2: power[:, ::2] + power[:, 1::2]}
        if power.shape[1] >= 16:
            pooled[16] = pooled[2].reshape(len(power), -1, 8) @ np.ones(8, np.float32)
        for rows, bins in _SCALES:
            if bins not in pooled or len(power) < 4 * rows:
                continue
            blocks = pooled[bins][: len(power) // rows * rows].reshape(-1, rows, pooled[bins].shape[1]).sum(1)
            floor, k = self.view.floor.reshape(-1, bins).sum(1) * rows, looks(rows, bins)
            row, column = np.nonzero(blocks > floor * max(1.2 * gammainccinv(k, _FALSE_ALARMS) / k, 2))
            found.append(np.column_stack([row * rows, (row + 1) * rows, column * bins, (column + 1) * bins]))
            heights.append((blocks[row, column] - floor[column]) / (rows * bins))
        return np.concatenate(found)[np.argsort(-np.concatenate(heights), kind="stable")]

    def _grow(self, start: int, stop: int, low: int, high: int) -> tuple[int, int, Band | None, np.ndarray]:
        """A seed's rows, its band if it has one, and the spectrum of those rows above the floor."""
        seed, centre, core = (start, stop), (low + high) // 2, high - low
        band, excess, tried = None, np.empty(0), set()
        for _ in range(8):
            span = self._span(seed, start, stop, low, high, core)
            if band and abs(span[0] - start) + abs(span[1] - stop) <= (stop - start) // 20:
                start, stop = span
                if (span := self._followed(start, stop, band)) == (start, stop):
                    break
            if span in tried:
                break
            tried.add(span)
            start, stop = span
            excess = self.view.power[start:stop].mean(0) - self.view.floor
            excess[self.claimed[start:stop].mean(0) > 0.5] = 0
            if not (band := self._band(excess, np.arange(start, stop), centre)):
                break
            shares = np.cumsum(np.maximum(excess[band.low : band.high], 0))
            marks = band.low + np.searchsorted(shares, shares[-1] * np.array([0.04, 0.2, 0.8, 0.96]))
            low, high, core = marks[0], marks[3] + 1, marks[2] + 1 - marks[1]
        return start, stop, band, excess

    def _followed(self, start: int, stop: int, band: Band) -> tuple[int, int]:
        """The rows in which the same power goes on nearby, as that of a sweep or a drifting carrier does."""
        low, high = max(band.low - 2 * band.width, 0), min(band.high + 2 * band.width, len(self.view.floor))
        floor = self.view.floor[low:high].sum()
        excess = self.view.series(low, high) - floor
        level = np.median(excess[start:stop])
        if level < 6 * floor / np.sqrt(looks(1, high - low)) or level > 2.5 * band.power:
            return start, stop
        is_on = (abs(excess / level - 1) < 0.5) & ~self.claimed[:, band.peak]
        is_on[start:stop] = True
        first, last = next(run for run in runs(is_on).tolist() if run[1] >= stop)
        return (first, last) if last - first > 1.25 * (stop - start) + 2 else (start, stop)

    def _span(
        self, seed: tuple[int, int], start: int, stop: int, low: int, high: int, core: int
    ) -> tuple[int, int]:
        """The rows around the seed in which the bins [low, high) are on, across short pauses."""
        floor = self.view.floor[low:high].sum()
        excess = self.view.series(low, high) - floor
        excess[self.claimed[:, (low + high) // 2]] = 0
        inside = np.maximum(excess[start:stop], 1e-3 * floor)
        level, deviation = inside @ inside / inside.sum(), floor / np.sqrt(looks(1, high - low))
        width = int(min((10 * deviation / level) ** 2, 64))
        threshold = max(0.08 * level, min(5 * deviation / np.sqrt(max(width, 1)), 0.5 * level))
        is_on = smooth(excess, width) > threshold
        strongest = seed[0] + excess[seed[0] : seed[1]].argmax()
        is_on[strongest] = True
        pulses = runs(is_on)
        own = np.searchsorted(pulses[:, 1], strongest, "right")
        longest = _GAP / core
        if core <= 3:  # its bandwidth is not resolved, so the pulses give the scale
            longest = max(longest, 8 * np.median(np.diff(pulses[max(own - 2, 0) : own + 3])))
        breaks = np.flatnonzero(pulses[1:, 0] - pulses[:-1, 1] > longest) + 1
        groups = np.concatenate([[0], breaks, [len(pulses)]])
        group = np.searchsorted(groups, own, "right")
        return pulses[groups[group - 1], 0], pulses[groups[group] - 1, 1]

    def _band(self, excess: np.ndarray, rows: np.ndarray, centre: int) -> Band | None:
        # Steady signals come and go by chance, so what they seem to add is not believed.
        chance, blur = 2 / np.sqrt(looks(len(rows), 1)), blur_for(len(rows))
        floor = self.plain_floor
        measured = smooth(
            np.maximum(excess - chance * (self.view.floor - floor), self._past_spurs(excess)), blur
        )
        excess = np.maximum(measured - 2 * smooth(floor, blur) / np.sqrt(looks(len(rows), blur)), 0)
        base = max(np.median(floor[max(centre - 8, 0) : centre + 8]), 1e-4 * excess[centre])

        def is_own(band: Band) -> bool:
            is_pedestal = band.inner or band.width == len(excess)
            is_filled = np.count_nonzero(excess[band.low : band.high] > base / 2) > 0.4 * band.width
            return band.low <= centre < band.high and bool(is_filled or not is_pedestal)

        bands = find_bands(excess + base, blur, self.view, rows)
        if not (band := next(filter(is_own, bands), None)):
            return None
        if (level := np.median(excess[band.low : band.high]) / 4) > base:  # a ripple must not cut a flat top
            for low, high in runs(smooth(excess, 7) > level).tolist():
                if low < band.high and high > band.low:
                    band.low, band.high = min(low + 3, band.low), max(high - 3, band.high)
        band.power = excess[band.low : band.high].sum()
        spectrum = np.maximum(measured + base, base / 2)
        return with_sidebands(band, spectrum, len(rows), bands) if band.power else None

    def _past_spurs(self, spectrum: np.ndarray) -> np.ndarray:
        """With a straight line across each steady tone, which would otherwise cut a burst's band in two."""
        return np.interp(np.arange(len(spectrum)), self.spur_free, spectrum[self.spur_free])

    def _with_skirts(self, excess: np.ndarray, band: Band) -> tuple[int, int]:
        """Beside a burst, its sidelobes go on for as long as they stay above the noise and do not rise."""
        levels, reaches = smooth(np.maximum(excess, 0) + self.view.floor, max(band.width // 2, 3)), []
        for step, edge in (-1, band.low), (1, band.high - 1):
            side = levels[edge::step]
            ends = (side < 1.3 * self.view.floor[edge::step]) | (side > 3 * np.minimum.accumulate(side))
            reaches.append(int(side[: ends.argmax() + 1].argmin()) if ends.any() else len(side) - 1)
        return band.low - reaches[0], band.high + reaches[1]

    def _is_splatter(self, start: int, stop: int, band: Band) -> bool:
        """Whether a stronger burst makes it: as a harmonic or an image, or as a click beside its band."""
        for first, last, strong in self.found:
            if start < first - 2 or stop > last + 2:
                continue
            ratio, slack = band.power / strong.power, 2 + (last - first) // 50
            is_beside = band.low < strong.high + strong.width and band.high > strong.low - strong.width
            is_as_long = start <= first + slack and stop >= last - slack
            if (
                ratio < 0.003
                or (ratio < 0.1 and is_as_long)
                or (ratio < 1 and stop - start <= 3 and is_beside)
            ):
                return True
        return False

    def _is_like_floor(self, excess: np.ndarray, band: Band) -> bool:
        floor = self.plain_floor
        if floor[band.low : band.high].sum() < 0.7 * floor.sum():
            return False
        is_passed = floor > 0.3 * (floor @ floor) / floor.sum()
        ratios = np.sort(smooth((excess / floor)[is_passed], is_passed.sum() // 8))
        return bool(ratios[len(ratios) * 9 // 10] < 3 * ratios[len(ratios) // 10])
