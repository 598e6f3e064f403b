"""Compiled: leave-one-out sums for degree 0 and a Gaussian, which visit each pair of rows once.

They serve the search alone, so single precision is enough. Arrays are padded to whole vectors with
rows of no weight, and `columns` is x / (√2 · bandwidth), in tiles of shape (columns, LANES).
"""

from typing import Any

import numpy as np

from sigsift import simd
from sigsift.gram.lanes import exp, total
from sigsift.jit import compiled, inline
from sigsift.simd import Array

LANES = simd.VECTOR_BYTES // 4
_AFTER = np.repeat(np.array([0, 1], np.float32), LANES)


@inline
def _kernel(columns: Array, point: Array, i: int, j: int) -> Any:
    """Between row i and the vector of rows from j, or 0 for those that do not follow i."""
    exponent = simd.zeros(point)
    for c in range(len(point)):
        gap = simd.load(columns, j * len(point) + c * LANES) - point[c]
        exponent = simd.add_product(exponent, gap, gap)
    k = exp(0.0 - exponent) - exp(simd.zeros(point) - 100.0)  # exactly 0 at the floor
    return k * simd.load(_AFTER, LANES - 1 - (i - j)) if j <= i else k


@compiled
def add_sums(columns: Array, x: Array, values: Array, first: int, step: int, out: Array) -> None:
    """out[r, i] += Σ k(i, j) · values[r, j] for r = 0 and 1, over the pairs led by every `step`th row."""
    n = values.shape[1]
    for i in range(first, len(x), step):
        point, own_mass, own_moment = x[i], values[0, i], values[1, i]
        mass = moment = simd.zeros(x)
        for j in range(i - i % LANES, n, LANES):
            k = _kernel(columns, point, i, j)
            mass = simd.add_product(mass, k, simd.load(values, j))
            moment = simd.add_product(moment, k, simd.load(values, n + j))
            simd.store(out, j, simd.add_scaled(simd.load(out, j), own_mass, k))
            simd.store(out, n + j, simd.add_scaled(simd.load(out, n + j), own_moment, k))
        out[0, i] += total(mass)
        out[1, i] += total(moment)


@compiled
def add_pulls(columns: Array, x: Array, values: Array, first: int, step: int, out: Array) -> None:
    """out[c] += Σ k(i, j) · gap_c² · gain_i · weight_j · (y_j - fit_i), both ways round, lane by lane.

    The rows of `values` are weight, y, gain and fit.
    """
    n = values.shape[1]
    for i in range(first, len(x), step):
        point, weight, y, gain, fit = x[i], values[0, i], values[1, i], values[2, i], values[3, i]
        for j in range(i - i % LANES, n, LANES):
            forward = gain * simd.load(values, j) * (simd.load(values, n + j) - fit)
            both = simd.add_product(
                forward, weight * simd.load(values, 2 * n + j), y - simd.load(values, 3 * n + j)
            )
            pull = _kernel(columns, point, i, j) * both
            for c in range(len(point)):
                gap = simd.load(columns, j * len(point) + c * LANES) - point[c]
                simd.store(out, c * LANES, simd.add_product(simd.load(out, c * LANES), pull * gap, gap))
