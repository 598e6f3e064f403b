"""A fast Gauss transform: predictions from many rows in one or two columns, in time rows + queries.

The rows are spread onto a grid by Lagrange interpolation of high order, the grid is convolved with each
moment's kernel, and the moments are interpolated at the queries. Each fit comes with a bound on its error.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from scipy import fft

from sigsift import simd
from sigsift.gram import TILE
from sigsift.gram.lanes import total
from sigsift.jit import compiled, inline
from sigsift.regression.smoothing.cholesky import RIDGE
from sigsift.regression.smoothing.points import LOOSE, Recipe, Rows, plain
from sigsift.simd import Array

NODES, DENSITY, REACH = 14, 6, 10  # of a stencil; nodes in a bandwidth; bandwidths in the kernel's reach
TOLERANCE = 5e-7
MOST_NUMBERS = 4e7  # in the convolved grids
_BATCH = 50_000

_OFFSETS = np.arange(NODES) - (NODES - 1) / 2
_BASIS = np.zeros((NODES, TILE))  # coefficients of the Lagrange polynomials, highest first
for _node in range(NODES):
    _others = np.delete(_OFFSETS, _node)
    _BASIS[:, _node] = polynomial.polyfromroots(_others)[::-1] / np.prod(_OFFSETS[_node] - _others)
# The remainder for u^k·exp(-u²/2), as a share of exp(-u²/4), by Cramér's bound on Hermite functions.
_ERRORS = np.array(
    [
        1.5 * np.prod(np.abs(_OFFSETS) / DENSITY) * math.factorial(NODES + k) ** 0.5 / math.factorial(NODES)
        for k in range(5)
    ]
)


@inline
def _stencil(place: float) -> tuple[int, Any]:
    """The first node and each node's weight, for a place counted from the middle of the first stencil."""
    cell, odd, even = int(place), simd.load(_BASIS, 0), simd.load(_BASIS, TILE)
    t = place - cell - 0.5
    for power in range(2, NODES, 2):  # two chains, since each step waits for the last
        odd = simd.add_scaled(simd.load(_BASIS, power * TILE), t * t, odd)
        even = simd.add_scaled(simd.load(_BASIS, (power + 1) * TILE), t * t, even)
    return cell, simd.add_scaled(even, t, odd)


@compiled
def _exchange(x: Array, y: Array, weights: Array, frame: Array, grid: Array, out: Array, down: Array) -> None:
    """Spread weight and weight·y onto a grid of (channels, rows, columns), or, given `out`, read it at x.

    x's last column runs along the rows. `frame` holds each column's low end, high end and nodes a unit.
    """
    channels, height, width = grid.shape
    top, depth, down[0], last = 0, 1, 1.0, x.shape[1] - 1
    for i in range(len(x)):
        if not (frame[0, 0] <= x[i, 0] <= frame[1, 0] and frame[0, last] <= x[i, last] <= frame[1, last]):
            continue
        left, across = _stencil((x[i, last] - frame[0, last]) * frame[2, last])
        if last:
            top, column = _stencil((x[i, 0] - frame[0, 0]) * frame[2, 0])
            simd.store(down, 0, column)
            depth = NODES
        for channel in range(channels):
            start = (channel * height + top) * width + left
            if len(out):
                column = simd.fill(0.0)
                for row in range(depth):
                    column = simd.add_scaled(column, down[row], simd.load(grid, start + row * width))
                out[i, channel] = total(column * across)
            else:
                value = weights[i] * y[i, channel - 1] if channel else weights[i]
                for row in range(depth):
                    at = start + row * width
                    simd.store(grid, at, simd.add_scaled(simd.load(grid, at), value * down[row], across))


def predict(recipe: Recipe, rows: Rows, precisions: Array, x: Array, budget: float) -> Array:
    """The fits at x, with NaN for each that could be off by the tolerance, or loose.

    All are NaN if the transform would cost more than `budget`, in pairs of points.
    """
    (n, d), targets = rows.x.shape, rows.y.shape[1]
    fits = np.full((len(x), targets), np.nan)
    widths = precisions**-0.5
    units = np.minimum(widths, 1.0)
    least, most = (np.array([f(column) for column in rows.x.T]) for f in (np.min, np.max))
    near = np.flatnonzero(((x > least - 3 * units) & (x < most + 3 * units)).all(axis=1))
    if not len(near):
        return fits
    first, last = x[near].min(axis=0), x[near].max(axis=0)
    low = np.minimum(np.maximum(first - REACH * widths, least), first)
    high = np.maximum(np.minimum(last + REACH * widths, most), last)
    sizes = (high - low) / units * DENSITY + NODES + TILE + 2
    powers = np.array(sorted(product(range(2 * recipe.degree + 1), repeat=d), key=sum))
    powers = powers[powers.sum(axis=1) <= 2 * recipe.degree]
    terms = powers[: recipe.terms]
    numbers = sizes.prod() * (len(powers) + targets * len(terms) + 1)
    if numbers > MOST_NUMBERS or 10 * numbers + 6 * d**2 * n + 2e5 > budget:
        return fits

    frame, down = np.array([low, high, DENSITY / units]), np.zeros(TILE)
    grid = np.zeros((1 + targets, *[1, *sizes.astype(int)][-2:]))
    _exchange(*map(plain, rows), frame, grid, np.zeros((0, 0)), down)

    grid = _convolved(grid, widths / units, powers, len(terms))
    beyond = 1e-5 * rows.weights.sum()  # stands for the FFT's rounding, and for all that is out of reach
    largest = max(rows.y.max(), -rows.y.min()), rows.weights.max()
    for start in range(0, len(near), _BATCH):
        batch = near[start : start + _BATCH]
        sums = np.empty((len(batch), len(grid)))
        _exchange(plain(x[batch]), np.zeros((0, 0)), np.zeros(0), frame, grid, sums, down)
        fits[batch] = _solved(sums[:, :-1], np.abs(sums[:, -1]) + beyond, powers, len(terms), *largest)
    return fits


def _convolved(grid: Array, widths: Array, powers: Array, terms: int) -> Array:
    """The moments of the weight, those of weight·y, and last the envelope of their errors."""
    shape = grid.shape[-len(widths) :]
    halves = np.minimum(REACH * DENSITY * widths, shape).astype(int)
    padded = [fft.next_fast_len(int(size + half + 1), True) for size, half in zip(shape, halves, strict=True)]
    spectra = fft.rfftn(grid.reshape(-1, *shape), padded)
    jobs = [(0, power, 0.5) for power in powers]
    jobs += [(channel, term, 0.5) for term in powers[:terms] for channel in range(1, len(grid))]
    out = np.empty((len(jobs) + 1, *grid.shape[1:]))
    for result, (channel, power, fall) in zip(out, [*jobs, (0, powers[0], 0.25)], strict=True):
        spectrum = spectra[channel]
        for c, size in enumerate(padded):
            u = ((size // 2 - np.arange(size)) % size - size // 2) / DENSITY
            kernel = u ** power[c] * np.exp(-fall * (u / widths[c]) ** 2) * (np.abs(u) * DENSITY <= halves[c])
            spectrum = spectrum * (fft.rfft(kernel) if c == len(padded) - 1 else fft.fft(kernel)[:, None])
        result[:] = fft.irfftn(spectrum, padded)[tuple(map(slice, shape))]
    return out


def _solved(
    sums: Array, envelope: Array, powers: Array, terms: int, highest: float, heaviest: float
) -> Array:
    pairs = (powers[:terms, None, None] + powers[:terms, None] == powers).all(axis=3).argmax(axis=2)
    matrices = sums[:, pairs] + RIDGE * envelope[:, None, None] * np.eye(terms)
    inverses = np.linalg.inv(matrices) if terms > 1 else 1 / matrices
    betas = inverses @ sums[:, len(powers) :].reshape(len(sums), terms, -1)
    errors = 2 * powers.shape[1] * _ERRORS[powers.sum(axis=1)]  # from spreading and reading, along each axis
    slips = highest * errors[:terms] + np.abs(betas).max(axis=2) @ errors[pairs]
    bounds = envelope * np.einsum("qa,qa->q", np.abs(inverses[:, 0]), slips)
    # The bound is of first order, so the errors must also be small against the matrix itself.
    is_firm = envelope * errors.max() * np.abs(np.einsum("qaa->q", inverses)) < 0.01
    is_firm &= (terms == 1) | (heaviest * inverses[:, 0, 0] < LOOSE)
    return np.where((is_firm & (bounds < TOLERANCE))[:, None], betas[:, 0], np.nan)


def within_reach(rows: Rows, precision: float, x: Array, cutoff: float) -> Rows:
    """The rows of one column that can weigh more than e^-cutoff of the heaviest at some x, with no sort."""
    column, scale = rows.x[:, 0], math.sqrt(precision)
    low = column.min()
    if (count := int((column.max() - low) * scale) + 2) > len(column):
        return rows
    homes = ((column - low) * scale).astype(np.intp)
    filled, places = np.flatnonzero(np.bincount(homes)), (x[:, 0] - low) * scale
    after = np.searchsorted(filled, places)
    nearest = np.abs(filled.take([after - 1, after], mode="clip") - places).min(axis=0) + 1
    radii = np.sqrt(nearest**2 + 2 * (cutoff + math.log(rows.weights.max() / rows.weights.min()))) + 1
    starts, ends = (
        np.bincount(np.clip(places + side, 0, count).astype(np.intp), minlength=count + 1)
        for side in (-radii, radii)
    )
    return rows.take(np.flatnonzero((np.cumsum(starts - ends) > 0)[homes]))
