"""The statistics of a window of packets, as in Alipour-Fanid and others, IEEE TIFS 15, 2020."""

import numpy as np

from sigsift.jit import compiled, inline, summation

STATISTICS = ("mean", "std", "median", "mad", "skewness", "kurtosis", "max", "min", "rms")
DIRECTIONS = ("forward", "back", "both")
_NORMAL_MAD = 1.4826  # makes the median absolute deviation of Gaussian values their standard deviation


def feature_names(one_way: bool = False) -> list[str]:
    block = [f"{quantity}_{statistic}" for quantity in ("gap", "size") for statistic in STATISTICS]
    return block if one_way else [f"{direction}_{name}" for direction in DIRECTIONS for name in block]


def window_statistics(
    times: np.ndarray, sizes: np.ndarray, one_way: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The 18 or 54 statistics of each row of `Windows`, and whether its second station sent more bytes.

    "Forward" is the direction with more bytes, which depends neither on addresses nor on who spoke first.
    """
    times, sizes = np.ascontiguousarray(times), np.ascontiguousarray(sizes, "i4")
    if (disordered := (times[:, 1:] < times[:, :-1]).any(axis=1)).any():
        order = np.argsort(times[disordered], axis=1, kind="stable")
        times, sizes = times.copy(), sizes.copy()
        for values in times, sizes:
            values[disordered] = np.take_along_axis(values[disordered], order, axis=1)
    is_reversed = sizes.sum(axis=1) < 0
    series = np.empty((len(times), 2 if one_way else 6, times.shape[1]))
    counts, values = np.empty(series.shape[:2], "i8"), np.empty((*series.shape[:2], len(STATISTICS)))
    _split(times, sizes, is_reversed, series, counts)
    series.sort()  # numpy's vectorised sort is quicker than selecting two medians
    _describe(series, counts, values)
    return values.reshape(len(times), series.shape[1] * len(STATISTICS)), is_reversed


@compiled
def _split(
    times: np.ndarray, sizes: np.ndarray, is_reversed: np.ndarray, series: np.ndarray, counts: np.ndarray
) -> None:
    """Each direction's gaps and sizes, padded with infinity. Gaps are whole ns, free of rounding."""
    window, n_directions = times.shape[1], series.shape[1] // 2
    for w in range(len(times)):
        for direction in range(n_directions):
            gaps, lengths = series[w, 2 * direction], series[w, 2 * direction + 1]
            takes_all, is_negative = direction == n_directions - 1, is_reversed[w] != (direction == 1)
            n = 0
            for i in range(window):  # without branches, since directions alternate at random
                gaps[np.uint64(n)], lengths[np.uint64(n)] = times[w, i] - times[w, 0], abs(sizes[w, i])
                n += takes_all | ((sizes[w, i] < 0) == is_negative)
            for i in range(n - 1):
                gaps[i] = gaps[i + 1] - gaps[i]
            gaps[max(n - 1, 0) :], lengths[n:] = np.inf, np.inf
            counts[w, 2 * direction], counts[w, 2 * direction + 1] = max(n - 1, 0), n


@summation
def _moments(values: np.ndarray) -> tuple[float, float, float, float]:
    """The mean, and the sums of the second to fourth powers about it."""
    total = second = third = fourth = 0.0
    for i in range(len(values)):
        total += values[i] - values[0]
    mean = values[0] + total / len(values)
    for i in range(len(values)):
        d = values[i] - mean
        second, third, fourth = second + d * d, third + d * d * d, fourth + d * d * d * d
    return mean, second, third, fourth


@inline
def _deviation(ordered: np.ndarray, centre: float, rank: int) -> float:
    """The rank-th smallest distance from the centre. The nearest `rank` values are neighbours."""
    low, high = 0, len(ordered) - rank
    while low < high:
        middle = (low + high) // 2
        is_left = centre - ordered[middle] > ordered[middle + rank] - centre
        low, high = middle + 1 if is_left else low, high if is_left else middle
    return max(abs(centre - ordered[low]), abs(ordered[low + rank - 1] - centre))


@compiled
def _describe(series: np.ndarray, counts: np.ndarray, values: np.ndarray) -> None:
    for w in range(len(series)):
        for s in range(series.shape[1]):
            n, out, unit = counts[w, s], values[w, s], 1.0 if s % 2 else 1e-9
            for i in range(len(out)):
                out[i] = 0
            if not n:
                continue
            ordered = series[w, s, :n]
            mean, second, third, fourth = _moments(ordered)
            median = (ordered[(n - 1) // 2] + ordered[n // 2]) / 2
            out[0], out[2], out[8] = mean * unit, median * unit, np.sqrt(mean * mean + second / n) * unit
            out[6], out[7] = ordered[n - 1] * unit, ordered[0] * unit
            if second > 0:
                std = np.sqrt(second / (n - 1))
                mad = (
                    _deviation(ordered, median, (n + 1) // 2) + _deviation(ordered, median, n // 2 + 1)
                ) / 2
                out[1], out[3] = std * unit, _NORMAL_MAD * mad * unit
                out[4], out[5] = third / n / (std * std * std), fourth / n / (std * std * std * std) - 3
