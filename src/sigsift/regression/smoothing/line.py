"""Compiled: the fits at the cells of one column, for a Gaussian kernel.

Cells are in order and evenly wide, so a fixed number of them on each side holds the window. That makes a
fit ten times as cheap as in `sums`, which has to search for it.
"""

import numpy as np

from sigsift import simd
from sigsift.gram import TILE
from sigsift.gram.lanes import exp, minimum, total
from sigsift.jit import compiled
from sigsift.regression.smoothing.cholesky import decompose, solve
from sigsift.simd import Array

REACH = 6.0  # bandwidths
_FAR = 1e12


@compiled
def _fit(
    x: Array,
    y: Array,
    weights: Array,
    omitted: Array,
    precision: float,
    side: int,
    terms: int,
    work: Array,
    out: Array,
) -> None:
    moments, factor, phi, levers, beta = (
        work[0],
        work[1],
        work[2, 0, :terms],
        work[2, 1, :terms],
        work[2, 2, :terms],
    )
    unit = max(precision, 1.0) ** 0.5 if precision or terms == 1 else 0.0  # as in `sums`
    for cell in range(out.shape[1]):
        i = nearest = cell + side
        own = weights[i]
        if omitted[cell]:
            weights[i], nearest = 0.0, i - 1 if x[i] - x[i - 1] < x[i + 1] - x[i] else i + 1
        offset = x[i] - x[nearest]
        m0 = m1 = m2 = m3 = m4 = y0 = y1 = y2 = simd.fill(0.0)
        for j in range(cell, i + side, TILE):
            gap = simd.load(x, j) - x[nearest]
            k = simd.load(weights, j) * exp(minimum(gap * (precision * offset - 0.5 * precision * gap), 0.0))
            u, ky = gap * unit, k * (simd.load(y, j) - y[nearest])
            square = u * u
            m0, m1, m2, y0, y1 = m0 + k, m1 + k * u, m2 + k * square, y0 + ky, y1 + ky * u
            if terms == 3:
                m3, m4, y2 = m3 + k * u * square, m4 + k * square * square, y2 + ky * square
        moments[0, 0], moments[0, 1], moments[1, 1] = total(m0), total(m1), total(m2)
        work[2, 2, 0], work[2, 2, 1] = total(y0), total(y1)
        if terms == 3:
            moments[0, 2], moments[1, 2], moments[2, 2], beta[2] = (
                moments[1, 1],
                total(m3),
                total(m4),
                total(y2),
            )
        power = 1.0
        for a in range(terms):
            phi[a] = levers[a] = power
            power *= offset * unit
        decompose(moments, terms, factor)
        solve(factor, beta)
        solve(factor, levers)
        out[0, cell], out[2, cell] = y[nearest] + simd.dot(beta, phi), weights[i] * levers[0]
        if terms == 1:
            out[1, cell] = (work[2, 2, 1] - beta[0] * moments[0, 1]) / moments[0, 0] * precision / unit
        else:
            out[1, cell] = beta[1] * unit
        weights[i] = own


def fits(
    x: Array, y: Array, weights: Array, omitted: Array, precision: float, width: float, degree: int
) -> tuple[Array, Array, Array]:
    """The fit, slope and leverage at each cell. An omitted cell is left out of its own fit."""
    side = TILE // 2 * int(min(REACH / (width * precision**0.5 + 1e-300), len(x)) // (TILE // 2) + 1)
    padded = np.zeros((2 + y.shape[1], len(x) + 2 * side))
    padded[0, :side], padded[0, -side:] = -_FAR, _FAR
    padded[0, side:-side], padded[1, side:-side], padded[2:, side:-side] = x, weights, y.T
    out = np.empty((y.shape[1], 3, len(x)))
    for values, answers in zip(padded[2:], out, strict=True):
        _fit(padded[0], values, padded[1], omitted, precision, side, degree + 1, np.zeros((3, 3, 3)), answers)
    return out[:, 0].T, out[:, 1].T[:, :, None], out[0, 2]
