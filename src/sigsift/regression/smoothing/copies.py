"""Telling rows that were copied from rows that are equal by chance.

A copy predicts its original perfectly, so that leave-one-out would choose a bandwidth of nothing.
"""

import numpy as np

from sigsift.simd import Array

LEAST_SHARE = 0.05  # fewer repeated rows than this hardly move a bandwidth


def _pairs(counts: Array) -> float:
    return float(counts @ (counts - 1.0))


def _collision(column: Array, scatter: float, quantile: float) -> float:
    """How often two values with that scatter are equal, if rounded to that quantile of the steps."""
    steps = np.diff(np.unique(column))
    return min(float(np.quantile(steps, quantile)) / (3.5 * scatter), 1.0) if len(steps) and scatter else 1.0


def _are_by_chance(groups: Array, x: Array, y: Array, counts: Array) -> bool:
    """For distinct rows with these counts, whose x is equal within each group."""
    if 1 - len(counts) / counts.sum() < LEAST_SHARE:
        return True
    sizes = np.bincount(groups)
    if len(sizes) == len(counts):  # x never repeats unless y does
        return False
    share = _pairs(counts) / _pairs(np.bincount(groups, counts))  # of the ties in x, those that are whole
    x, y = (part / (np.abs(part).max(axis=0) + 1e-300) for part in (x, y))
    if (
        share > 0.9
        and len(x) * np.prod([_collision(column, column.std(), 0) for column in x.T]) < LEAST_SHARE
    ):
        return False
    chance = 1.0
    for column in y.T:
        squares = np.sum((column - (np.bincount(groups, column) / sizes)[groups]) ** 2)
        chance = min(chance, _collision(column, np.sqrt(squares / (len(counts) - len(sizes))), 0.5))
    return share < 5 * chance


def _may_repeat(columns: list[Array]) -> bool:
    """A quick look at the rows' hashes; of a large table, at the sixteenth with the lowest."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= column.view(np.uint64)
        hashes *= 0x9E3779B97F4A7C15
        hashes ^= hashes >> 32
    sample = hashes[hashes < 1 << 60]
    sample = np.sort(sample if len(sample) > 2000 else hashes)
    return int(np.count_nonzero(sample[1:] == sample[:-1])) >= 0.7 * LEAST_SHARE * len(sample)


def originals(x: Array, y: Array) -> Array | None:
    """For each row, the number of the observation that it is or copies. None if no row is a copy.

    If each row stands a multiple of m times, the table was repeated m times. Other repeats are copies if
    there are more of them than chance explains.
    """
    if not _may_repeat([*x.T, *y.T]):
        return None
    order = np.lexsort([*y.T, *x.T])
    is_new_x, is_new_y = (
        np.append(True, (part[order[1:]] != part[order[:-1]]).any(axis=1)) for part in (x, y)
    )
    starts = np.flatnonzero(is_new_x | is_new_y)
    counts = np.diff(starts, append=len(x))
    repeats = int(np.gcd.reduce(counts))
    numbers = np.empty(len(x), np.intp)
    groups, firsts = np.cumsum(is_new_x[starts]) - 1, order[starts]
    if not _are_by_chance(groups, x[firsts], y[firsts], counts // repeats):
        numbers[order] = np.cumsum(is_new_x | is_new_y) - 1
    elif repeats > 1:
        numbers[order] = np.arange(len(x)) // repeats
    else:
        return None
    return numbers
