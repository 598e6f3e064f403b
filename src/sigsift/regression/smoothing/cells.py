"""The criterion for many rows in one or two columns, from cells that are narrower than the bandwidth.

A cell stands at the mean of its rows. Their scatter about that mean, less what the fit's slope explains,
is added to its error. A row that is alone in its cell, as in a sparse tail, is treated exactly.
"""

import math
from functools import cached_property

import numpy as np

from sigsift import gram
from sigsift.jit import compiled
from sigsift.regression.smoothing import line, sums
from sigsift.regression.smoothing.criteria import PERFECT, Criterion, Problem, error_cap, score
from sigsift.regression.smoothing.points import Points, Recipe, Rows, plain
from sigsift.simd import Array

LEAST_ROWS = {1: 3000, 2: 12_000}
MOST_TARGETS = 4
ROWS_A_CELL = 16  # at most, in the cells from which the noise is judged
# The kernels that are smooth and short enough, each with the widest cell that it allows, in bandwidths.
_WIDTHS = {
    gram.GAUSSIAN: 1.0,
    gram.LAPLACIAN: 0.5,
    gram.EPANECHNIKOV: 0.2,
    gram.COSINE: 0.2,
    gram.TRIANGLE: 0.2,
}

Levels = tuple[int, ...]  # a cell is 2^level wide in each column


@compiled
def _add_rows(homes: Array, columns: tuple[Array, ...], weights: Array, out: Array) -> None:
    """Add up the count, weight², weight, weight·z and weight·z·zᵀ of each cell's rows z."""
    for i in range(len(homes)):
        home, weight, size = np.uintp(homes[i]), weights[i], len(columns)
        out[home, 0] += 1.0
        out[home, 1] += weight * weight
        out[home, 2] += weight
        for a in range(size):
            part = weight * columns[a][i]
            out[home, 3 + a] += part
            for b in range(size):
                out[home, 3 + size * (a + 1) + b] += part * columns[b][i]


@compiled
def _add_cells(homes: Array, totals: Array, out: Array) -> None:
    for i in range(len(homes)):
        for k in range(totals.shape[1]):
            out[np.uintp(homes[i]), k] += totals[i, k]


def _homes(columns: list[Array], levels: Levels) -> tuple[Array, int]:
    """Each point's cell, and the number of cells."""
    homes, count = np.zeros(0, np.intp), 1
    for column, level in zip(columns, levels, strict=True):
        steps = column * 2.0**-level
        steps -= math.floor(steps.min())
        steps, width = steps.astype(np.intp), int(steps.max()) + 1
        homes, count = homes * width + steps if count > 1 else steps, count * width
        if count > len(steps):  # mostly empty, as with outliers
            used, homes = np.unique(homes, return_inverse=True)
            count = len(used)
    return homes, count


class Cells:
    def __init__(self, recipe: Recipe, levels: Levels, totals: Array, size: int) -> None:
        self.recipe, self.levels, self._size = recipe, levels, size
        self.totals = totals if totals[:, 0].all() else totals.compress(totals[:, 0] > 0, axis=0)
        self.counts, self.squares, self.weights = self.totals[:, :3].T
        self.x = [self.totals[:, 3 + c] / self.weights for c in range(len(levels))]

    def merged(self, levels: Levels) -> "Cells":
        homes, count = _homes(self.x, levels)
        _add_cells(homes, self.totals, totals := np.zeros((count, self.totals.shape[1])))
        return Cells(self.recipe, levels, totals, self._size)

    @cached_property
    def y(self) -> Array:
        return self.totals[:, 3 + len(self.x) : 3 + self._size] / self.weights[:, None]

    @cached_property
    def scatter(self) -> Array:
        """Σ weight · (z - mean)(z - mean)ᵀ as (z, z, cells), where z is x and then y."""
        size, totals = self._size, self.totals.T[3:].copy()
        products = totals[size:].reshape(size, size, -1) - totals[:size, None] * (
            totals[:size] / self.weights
        )
        return products * (self.counts > 1)

    @cached_property
    def _points(self) -> Points:
        return Points(
            self.recipe, Rows(np.column_stack(self.x), self.y, self.weights), 4.0 ** -np.array(self.levels)
        )

    def fits(self, precisions: Array, leave_out: bool) -> tuple[Array, Array, Array]:
        """Each cell's fit, slopes and leverage. `leave_out` keeps a lone row out of its own fit."""
        alone = (self.counts == 1) & leave_out
        if self.recipe.is_gaussian and len(self.x) == 1:
            return line.fits(
                self.x[0],
                self.y,
                self.weights,
                alone,
                precisions[0],
                2.0 ** self.levels[0],
                self.recipe.degree,
            )
        x = self._points.rows.x
        fits, facts, slopes, *_ = self._points.smooth(
            precisions, x, np.arange(len(x)), wanted=sums.SLOPES, cutoff=14.0
        )
        leverages = facts[:, sums.LEVERAGE]
        if len(again := np.flatnonzero(alone & (leverages > 0.9))):  # the others follow from their leverage
            fits[again], leverages[again] = (
                self._points.smooth(precisions, x[again], again, True, cutoff=self.recipe.rough_cutoff).fits,
                0,
            )
        return fits, slopes, leverages


class CellCriterion(Criterion):
    @staticmethod
    def suits(problem: Problem) -> bool:
        recipe, (n, d) = problem.recipe, problem.rows.x.shape
        is_plain = recipe.code in _WIDTHS and not recipe.powers and recipe.numeric == d
        is_long = n > LEAST_ROWS.get(d, np.inf) and problem.rows.y.shape[1] <= MOST_TARGETS
        return is_plain and is_long and problem.method != "validation"

    def __init__(self, problem: Problem, spreads: Array) -> None:
        self.problem, (n, d), targets = problem, problem.rows.x.shape, problem.rows.y.shape[1]
        self.size = n
        self.levels: Levels | None = None  # held fixed while nearby bandwidths are compared
        fine, homes = self._binned(_levels(3.5 * spreads * (n / ROWS_A_CELL) ** (-1 / d)))
        self._known, self._leverage = {fine.levels: fine}, 0.0
        squares = np.einsum("i,it,it", problem.rows.weights, problem.rows.y, problem.rows.y)
        within = (squares - np.einsum("i,it,it", fine.weights, fine.y, fine.y)) / targets
        self._noise = max(within, 0.0) / max((fine.weights - fine.squares / fine.weights).sum(), 1e-300)
        if d == 1:
            self._noise *= _unexplained(problem.rows, homes)
        self.cap = error_cap(problem.rows.y)
        self._doubt = 3 * math.sqrt(2 * len(fine.counts)) / n  # of the noise against a fit's error

    def _binned(self, levels: Levels) -> tuple[Cells, Array]:
        x, y, weights = self.problem.rows
        columns = [plain(column) for column in [*x.T, *y.T]]
        homes, count = _homes(columns[: len(levels)], levels)
        totals = np.zeros((count, 3 + len(columns) * (len(columns) + 1)))
        _add_rows(homes, tuple(columns), plain(weights), totals)
        return Cells(self.problem.recipe, levels, totals, len(columns)), homes

    def _cells(self, levels: Levels) -> Cells:
        if levels not in self._known:
            finer = [cells for key, cells in self._known.items() if all(map(int.__le__, key, levels))]
            source = min(finer, key=lambda cells: len(cells.counts), default=None)
            if source and len(levels) == 1 and levels[0] > source.levels[0] + 3:
                source = self._cells((source.levels[0] + 3,))  # a stop on the way, for the levels in between
            self._known[levels] = source.merged(levels) if source else self._binned(levels)[0]
        return self._known[levels]

    def levels_for(self, precisions: Array, per_bandwidth: float) -> Levels:
        widths = (precisions + 1e-8) ** -0.5 * _WIDTHS[self.problem.recipe.code]
        return _levels(np.minimum(widths, 0.25) / per_bandwidth)

    def is_hopeless(self, best: float) -> bool:
        """True once the best leaves no more than the noise, and what a narrower bandwidth adds to that."""
        floor = self._noise * (1 + self._leverage + self._doubt)
        return math.log(floor + PERFECT) + (self.problem.method == "aic") > best

    def errors(self, precisions: Array) -> Array:
        """Each target's mean squared error."""
        cells, d = (
            self._cells(self.levels or self.levels_for(precisions, 0.7 ** (len(precisions) - 1))),
            len(precisions),
        )
        is_cv = self.problem.method == "cv"
        fits, slopes, leverages = cells.fits(precisions, is_cv)
        self._leverage = leverages.sum() / len(self.problem.rows.x)
        errors, scatter = cells.weights * ((fits - cells.y) ** 2).T, cells.scatter
        for t, slope in enumerate(slopes.transpose(1, 2, 0)):
            explained = (slope * (2 * scatter[d + t, :d] - (scatter[:d, :d] * slope).sum(axis=1))).sum(axis=0)
            errors[t] += np.maximum(scatter[d + t, d + t] - explained, 0.0)
        if is_cv:
            errors /= np.maximum(1 - leverages * cells.squares / cells.weights**2, 1e-3) ** 2
        return np.minimum(errors, self.cap**2 * cells.weights).sum(axis=1) / cells.weights.sum()

    def measure(self, precisions: Array) -> tuple[float, float, float]:
        error = float(self.errors(precisions).mean())
        return error + PERFECT, *score(self.problem.method, error, self._leverage, len(self.problem.rows.x))


def _unexplained(rows: Rows, homes: Array) -> float:
    """Below 1 if next neighbours are more alike than the rest of a cell: its scatter is not all noise."""
    chosen = np.flatnonzero(homes & (1 << (len(homes) // 3000).bit_length()) - 1 == 0)
    chosen = chosen[np.argsort(rows.x[chosen, 0])]
    cells, y = homes[chosen], rows.y[chosen]
    near, far = (((y[k:] - y[:-k]) ** 2)[cells[k:] == cells[:-k]] for k in (1, 3))
    return (near.mean() / far.mean()) ** 2 if far.size and near.mean() < 0.8 * far.mean() else 1.0


def _levels(widths: Array) -> Levels:
    return tuple(max(math.floor(math.log2(width)), -26) for width in widths)
