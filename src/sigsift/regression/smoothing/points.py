"""The stored points, arranged for the compiled sums."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sigsift import gram, workers
from sigsift.gram import TILE
from sigsift.kernels import Gaussian, Weighting
from sigsift.regression.smoothing import sums, weights
from sigsift.regression.smoothing.weights import COLUMNS, NEVER, PENALTY, SHARPNESS
from sigsift.simd import Array

FLAT = 1e-8  # the precision of a column that is smoothed away: weights vary by about this much
APART = 500.0  # the precision at which categories share nothing
LOOSE = 3.0  # a fit is loose if its variance is more than this many times that of one y
WORTH_THREADS = 1.5e7  # pairs of points, at the cost of degree 0
PIECES = 8  # fixed, so that no result depends on the number of threads


@dataclass(frozen=True, eq=False)
class Recipe:
    """What a search leaves as it is."""

    kernel: Weighting  # its width is left to the bandwidths
    degree: int
    numeric: int
    caps: Array  # for each column, 1 if its categories are unordered, or else infinity
    product: bool = False
    scaled: bool = True
    powers: tuple[float, ...] = ()
    jobs: int | None = None

    @property
    def code(self) -> int:
        return int(self.kernel.spec[0])

    @property
    def terms(self) -> int:
        return math.comb(self.numeric + self.degree, self.degree)

    @property
    def pair_cost(self) -> float:
        """Roughly, relative to degree 0 in a few columns."""
        kernel = 30 if self.code == gram.CUSTOM else 0.75
        return kernel + 0.04 * len(self.caps) + self.terms * (self.terms + 10) / 60

    @property
    def rough_cutoff(self) -> float:
        """Enough for a search. Above degree 0, very small weights can still decide a slope."""
        return 40.0 if self.degree else 14.0

    @property
    def is_gaussian(self) -> bool:
        """Whether the kernel is a plain Gaussian in every column, as the shortcuts need."""
        return self.code == gram.GAUSSIAN and not self.powers and self.numeric == len(self.caps)

    def work(self, precisions: Array, stored: int, queries: int) -> float:
        """Roughly, in pairs. A window spans about 16 bandwidths, and the data about 4 standard deviations."""
        share = np.prod(np.minimum(1.0, 4 / np.sqrt(precisions[: self.numeric] + FLAT)))
        share = 1.0 if self.code in (gram.CAUCHY, gram.CUSTOM) else max(share, 0.01)
        return queries * (stored * share + 300) * self.pair_cost


class Rows(NamedTuple):
    x: Array
    y: Array
    weights: Array

    def take(self, chosen: Array) -> "Rows":
        return Rows(self.x[chosen], self.y[chosen], self.weights[chosen])


class Gradient(NamedTuple):
    """Asks for the gradient of Σ shares · |fit - truth|² + per_leverage · Σ leverage."""

    truth: Array
    shares: Array
    cap: float = np.inf  # a larger error has no gradient
    per_leverage: float = 0.0
    by_point: bool = False


class Fits(NamedTuple):
    fits: Array
    facts: Array  # its columns are named in `sums`
    slopes: Array
    squares: Array
    by_precision: Array
    by_point: Array  # by ln of each stored point's own bandwidth


class Points:
    """Rows in the order of a k-d tree, whose cells are cubes if the bandwidths are near `precisions`."""

    def __init__(self, recipe: Recipe, rows: Rows, precisions: Array, factors: Array | None = None) -> None:
        self.recipe, self.rows, (n, d) = recipe, rows, rows.x.shape
        n_tiles = -(-n // TILE)
        # A custom kernel may rise with distance, so that no leaf can be ruled out.
        self.span = n_tiles if recipe.code == gram.CUSTOM else max(1, round(math.sqrt(n) / 60))
        if d == 1:
            self.order = np.argsort(rows.x[:, 0], kind="stable" if n < 10_000 else None)
        else:
            self.order = KDTree(rows.x * np.sqrt(precisions), TILE, compact_nodes=False).indices
        self.places = np.empty(n, np.intp)
        self.places[self.order] = np.arange(n)
        self._padded = np.pad(self.order, (0, n_tiles * TILE - n), "edge").reshape(n_tiles, TILE)
        self.table = aligned(n_tiles, COLUMNS + d + rows.y.shape[1], TILE)
        for row, column in enumerate([*rows.x.T, *rows.y.T], COLUMNS):
            self.table[:, row] = column[self._padded]
        self.widen(factors)

    def widen(self, factors: Array | None) -> None:
        """Multiply each point's bandwidths by a factor of its own."""
        weight = self.rows.weights
        if factors is not None and self.recipe.scaled:
            weight = weight / factors
        self.table[:, PENALTY] = -np.log(weight)[self._padded]
        self.table[-1, PENALTY, (len(weight) - 1) % TILE + 1 :] = NEVER
        self.table[:, SHARPNESS] = 1.0 if factors is None else (factors**-2.0)[self._padded]
        bounded = self.table[:, : COLUMNS + self.rows.x.shape[1]]
        starts = np.arange(0, len(bounded), self.span)
        members = np.minimum(starts + np.arange(self.span)[:, None], len(bounded) - 1)
        leaves = bounded[members].transpose(0, 3, 1, 2).reshape(-1, len(starts), bounded.shape[1])
        corners = np.zeros((3, -(-len(starts) // TILE) * TILE, bounded.shape[1]))
        corners[:, :, PENALTY] = NEVER
        corners[:, : len(starts)] = leaves.min(axis=0)
        corners[1, : len(starts)] = leaves.max(axis=0)
        self.boxes = corners.reshape(3, -1, TILE, bounded.shape[1]).transpose(0, 1, 3, 2).copy()

    @cached_property
    def exact_cutoff(self) -> float:
        """All that lies beyond it moves a fit by under 1e-8, even where only the ridge holds a slope."""
        largest = math.log(self.rows.y.size * max(np.abs(self.rows.y).max(), 1.0))
        return largest + (50 if self.recipe.degree else 20)

    def smooth(
        self,
        precisions: Array,
        x: Array,
        own: Array | None = None,
        leave_out: bool = False,
        reach: Array | None = None,
        wanted: int = 0,
        gradient: Gradient | None = None,
        cutoff: float | None = None,
    ) -> Fits:
        """The fits at x. `own` numbers the stored rows that x are, and `reach` widens each one's bandwidths.

        A search may give a lower `cutoff`. An empty window gives the nearest point's value.
        """
        recipe, (n, d), targets = self.recipe, x.shape, self.rows.y.shape[1]
        wanted |= sums.GRADIENT if gradient else 0
        shape = self._shape(precisions, cutoff or self.exact_cutoff, wanted)
        gradient = gradient or Gradient(np.zeros((0, targets)), np.zeros(0))
        places = np.full(n, -1) if own is None else self.places[own]
        each = [plain(a) for a in (x, np.ones(n) if reach is None else reach**-2.0)]
        each += [places, plain(gradient.truth), plain(gradient.shares)]
        settings = gradient.cap, gradient.per_leverage, leave_out, wanted
        slopes = np.zeros((n if wanted & sums.SLOPES else 0, targets, recipe.numeric))
        answers = np.zeros((n, targets)), np.zeros((n, 5)), slopes, np.zeros((n, targets))

        def piece(part: slice) -> tuple[Array, Array]:
            totals = np.zeros((1, d, TILE)), np.zeros((len(self.table) * gradient.by_point, 2, TILE))
            queries = sums.Queries._make([*(a[part] for a in each), *settings])
            out = sums.Answers._make([*(a[part] for a in answers), *totals])
            rows = self._row(len(self.table)), self._row(self.boxes.shape[1])
            work = np.zeros((4, size := recipe.terms + targets + 2, size))
            sums.smooth(shape, self._design(), self.table, self.boxes.copy(), queries, out, *rows, work)
            return totals

        if recipe.work(precisions, len(self.order), n) < WORTH_THREADS:
            totals = [piece(slice(None))]
        else:
            step = min(-(-n // PIECES), 20_000)
            totals = workers.run(piece, [slice(i, i + step) for i in range(0, n, step)], recipe.jobs)
        by_precision, by_point = (sum(parts[1:], parts[0]) for parts in zip(*totals, strict=True))
        if gradient.by_point:
            by_point = (by_point[:, 0] - recipe.scaled * by_point[:, 1]).ravel()[self.places]
        result = Fits(*answers, -0.5 * by_precision.sum(axis=(0, 2)), by_point)
        if recipe.code != gram.GAUSSIAN and (empty := result.facts[:, sums.LOOSENESS] == 0).any():
            mine = None if own is None else own[empty]
            nearest = self.using(kernel=Gaussian(), degree=0, powers=()).smooth(
                precisions, x[empty], mine, leave_out, np.full(empty.sum(), 1e-4), wanted & sums.SPREAD
            )
            for part in "fits", "facts", "squares":
                getattr(result, part)[empty] = getattr(nearest, part)
        return result

    def using(self, **changes: Any) -> "Points":
        twin = copy.copy(self)
        twin.recipe = replace(self.recipe, **changes)
        return twin

    def _shape(self, precisions: Array, cutoff: float, wanted: int) -> weights.Shape:
        recipe, spec = self.recipe, self.recipe.kernel.spec
        if recipe.code not in (gram.GAUSSIAN, gram.LAPLACIAN):
            cutoff = 280.0  # a height may be tiny, so that the exponent alone does not rank the weights
        if recipe.code == gram.CUSTOM:
            spec = *spec[:3], float(wanted > 0)
        group, powers = 1 if recipe.product else recipe.numeric, np.array(recipe.powers, float)
        return weights.Shape(
            spec, recipe.numeric, group, powers, plain(precisions), plain(recipe.caps), self.span, cutoff
        )

    def _row(self, tiles: int) -> weights.Row:
        numeric = self.recipe.numeric
        factors = numeric if self.recipe.product else min(numeric, 1)
        space = aligned(2 + factors, tiles * TILE)
        spaces = space[0], space[1], space[2:].reshape(tiles, factors, TILE), np.empty(tiles)
        return weights.Row(*spaces, np.arange(tiles), np.zeros((2, max(numeric, 1))))

    def _design(self) -> sums.Design:
        recipe, (d, targets) = self.recipe, (self.rows.x.shape[1], self.rows.y.shape[1])
        offsets = range(1, 1 + recipe.numeric * (recipe.degree > 0))
        products = np.array(
            [*combinations_with_replacement(offsets, 2)] if recipe.degree == 2 else [], np.intp
        )
        sources = [(COLUMNS + row - 1, row) for row in offsets]
        sources += [(COLUMNS + d + t, recipe.terms + t) for t in range(targets)]
        block = aligned(sums.BLOCK, recipe.terms + targets + 2, TILE)
        block[:] = 1.0
        centre, units = np.ones((2, len(sources)))
        return sums.Design(recipe.terms, products.reshape(-1, 2), np.array(sources), centre, units, block)


def aligned(*shape: int) -> Array:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    space = np.empty(math.prod(shape) + 8)
    start = -space.__array_interface__["data"][0] % 64 // 8
    return space[start : start + len(space) - 8].reshape(shape)


def plain(values: Array) -> Array:
    """Any other layout would be compiled anew."""
    is_plain = values.dtype == float and values.flags.carray  # a search asks thousands of times
    return values if is_plain else np.array(values, float, order="C")
