"""Residuals to about 28 digits, from ordinary matrix products.

Numbers cut into slices of about 20 bits have products and sums without any rounding (the splitting of
Ozaki, Ogita, Oishi and Rump). Unlike long double, that is the same on every processor, and runs in BLAS.
"""

import math
from typing import Any

import numpy as np

Pair = tuple[np.ndarray, Any]  # a number as the sum of a leading and a trailing part
_BLOCK = 1 << 15  # elements of the matrix at a time, so that its slices stay in the cache


def power_of_two(sizes: Any) -> np.ndarray:
    """The next one above each size, and 1 for 0. Dividing by it is exact."""
    return np.ldexp(1.0, np.minimum(np.maximum(np.frexp(sizes)[1], -1000), 1023))


def add(total: Pair, term: np.ndarray) -> Pair:
    """Knuth's sum, which keeps what rounding would lose."""
    high = total[0] + term
    share = high - total[0]
    return high, total[1] + ((total[0] - (high - share)) + (term - share))


def residual_and_gradient(B: np.ndarray, scale: Any, x: Pair, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """r = y - Cx and Cᴴr, where C is B with its columns times `scale`, which holds powers of two."""
    rows = max(_BLOCK // B.shape[1], 32)
    bits = (52 - math.ceil(math.log2(max(min(rows, len(B)), B.shape[1])))) // 2
    minus_x = _slices((-x[0], -x[1]), bits)
    residual, gradient = np.empty(y.shape, np.result_type(B, x[0], y)), (np.zeros_like(x[0]), 0.0)
    for start in range(0, len(B), rows):
        block = slice(start, start + rows)
        matrix = _slices((B[block] * scale, None), bits, axis=None)
        high, low = _add_product((y[block], 0.0), matrix, minus_x)
        residual[block], low = add((high, 0.0), low)
        adjoint = [part.conj().T for part in matrix]
        gradient = _add_product(gradient, adjoint, _slices((residual[block], low), bits))
    return residual, gradient[0] + gradient[1]


def _slices(value: Pair, bits: int, axis: int | None = 0) -> list[np.ndarray]:
    """Two slices on fixed grids, and the rest. Adding a large number and taking it away rounds to a grid."""
    high, low = value
    large = power_of_two(np.abs(high).max(axis)) * (1.5 * 2.0 ** (52 - bits))
    large = large * (1 + 1j) if high.dtype.kind == "c" else large
    parts = []
    for offset in large, large * 2.0**-bits:
        part = high + offset
        part -= offset
        high = high - part
        parts.append(part)
    return [*parts, high if low is None else high + low]


def _add_product(total: Pair, left: list[np.ndarray], right: list[np.ndarray]) -> Pair:
    tail = right[1] + right[2]
    small = left[0] @ right[2] + left[1] @ tail + left[2] @ (right[0] + tail)
    for term in left[0] @ right[0], left[0] @ right[1] + left[1] @ right[0], small:  # the sum is exact too
        total = add(total, term)
    return total
