"""What a search minimises: ln of the leave-one-out or validation error, or the corrected AIC."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sigsift import workers
from sigsift.regression.smoothing import pairs, sums
from sigsift.regression.smoothing.points import PIECES, Fits, Gradient, Points, Recipe, Rows
from sigsift.simd import Array

PERFECT = 1e-15  # errors below this share of y's variance count as equal
SUBSAMPLE = 6000
MOST_FOR_ALL = 12_000  # a table with more rows is scored at a subsample of them


class Problem(NamedTuple):
    recipe: Recipe
    rows: Rows
    method: str  # "cv", "aic" or "validation"
    held_out: Rows | None
    seed: int


def score(method: str, error: float, leverage: float, n: int) -> tuple[float, float]:
    """The criterion, and its derivative by the mean leverage. The AIC is Hurvich, Simonoff and Tsai's."""
    value = math.log(error + PERFECT)
    if method != "aic":
        return value, 0.0
    room = 1 - leverage - 2 / n
    if room < 0.01:  # no freedom is left: go on uphill, and not through the pole
        return value + 200 + 2e4 * (0.01 - room), 2e4
    return value + (1 + leverage) / room, (2 - 2 / n) / room**2


def error_cap(y: Array) -> float:
    """No error counts for more. One far outlier, to which a polynomial extrapolates, would decide alone."""
    return 1.5 * float(np.ptp(y))


class Criterion:
    """The criterion from the full sums, at every row or at a fixed subsample of them."""

    def __init__(self, problem: Problem, precisions: Array, points: Points | None = None) -> None:
        self.problem = problem
        queries = problem.held_out or problem.rows
        self.chosen = np.arange(len(queries.x))
        if len(self.chosen) > MOST_FOR_ALL:
            self.chosen = np.random.default_rng(problem.seed).choice(len(queries.x), SUBSAMPLE, replace=False)
        self.points = points or Points(problem.recipe, problem.rows, precisions)
        if problem.held_out is None:
            order = np.argsort(self.points.places[self.chosen])  # neighbours share the cache
            self.chosen = self.chosen[order]
        self.size = len(self.chosen)
        self.own = self.chosen if problem.held_out is None else None
        self.queries = queries.take(self.chosen)
        self.shares = self.queries.weights / (self.queries.weights.sum() * queries.y.shape[1])
        self.reach: Array | None = None
        self.cap, self.cutoff = error_cap(problem.rows.y), problem.recipe.rough_cutoff

    def cost(self) -> float:
        """Of one gradient, in pairs of points at degree 0."""
        return len(self.chosen) * len(self.problem.rows.x) * self.problem.recipe.pair_cost

    def is_hopeless(self, best: float) -> bool:
        """Whether no bandwidth narrower than the last one tried can beat `best`."""
        return False

    def _fits(self, precisions: Array, gradient: Gradient | None = None) -> Fits:
        leave_out = self.problem.method == "cv"
        return self.points.smooth(
            precisions, self.queries.x, self.own, leave_out, self.reach, 0, gradient, self.cutoff
        )

    def _score(self, fits: Array, leverage: float = 0.0) -> tuple[float, float, float]:
        error = float((self.shares @ np.minimum((fits - self.queries.y) ** 2, self.cap**2)).sum())
        return error + PERFECT, *score(self.problem.method, error, leverage, len(self.problem.rows.x))

    def measure(self, precisions: Array) -> tuple[float, float, float]:
        """The mean squared error, the criterion, and its derivative by the mean leverage."""
        result = self._fits(precisions)
        return self._score(result.fits, float(result.facts[:, sums.LEVERAGE].mean()))

    def value(self, precisions: Array) -> float:
        return self.measure(precisions)[1]

    def gradient(self, precisions: Array, by_point: bool = False) -> tuple[float, Array, Array]:
        """The criterion, and its derivatives by the precisions and by ln of each point's own bandwidth."""
        error, _, rate = self.measure(precisions) if self.problem.method == "aic" else (0.0, 0.0, 0.0)
        request = Gradient(self.queries.y, self.shares, self.cap, error * rate / self.size, by_point)
        result = self._fits(precisions, request)
        error, value, _ = self._score(result.fits, float(result.facts[:, sums.LEVERAGE].mean()))
        return value, result.by_precision / error, result.by_point / error


class PairCriterion(Criterion):
    """The same for the default model, four times as fast: see `pairs`."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        (n, targets), recipe = problem.rows.y.shape, problem.recipe
        is_plain = recipe.is_gaussian and not recipe.degree and problem.method == "cv" and targets == 1
        return is_plain and 400 <= n <= MOST_FOR_ALL and np.ptp(np.log(problem.rows.weights)) < 12

    def cost(self) -> float:
        return super().cost() / 4

    def value(self, precisions: Array) -> float:
        return self._by_pairs(precisions, False)[0]

    def gradient(self, precisions: Array, by_point: bool = False) -> tuple[float, Array, Array]:
        return *self._by_pairs(precisions, True), np.zeros(0)

    def _by_pairs(self, precisions: Array, with_gradient: bool) -> tuple[float, Array]:
        (x, y, weights), (n, d) = self.queries, self.queries.x.shape
        padded = np.zeros((-(-n // pairs.LANES) * pairs.LANES, d), np.float32)
        padded[:n] = x * np.sqrt(precisions / 2)
        if np.abs(padded).max() > 5000:  # single precision would blur the gaps
            return super().gradient(precisions)[:2]
        columns = padded.reshape(-1, pairs.LANES, d).transpose(0, 2, 1).copy()

        def added(function: Callable[..., None], values: list[Array], shape: tuple[int, int]) -> Array:
            table = np.zeros((len(values), len(padded)), np.float32)
            table[:, :n] = values
            parts = np.zeros((PIECES if n > 7000 else 1, *shape), np.float32)

            def piece(k: int) -> None:
                function(columns, padded[:n], table, k, len(parts), parts[k])

            if len(parts) > 1:
                workers.run(piece, range(PIECES), self.problem.recipe.jobs)
            else:
                piece(0)
            return parts.sum(axis=0, dtype=float)

        mass, moment = added(pairs.add_sums, [weights, weights * y[:, 0]], (2, len(padded)))[:, :n]
        lonely = mass < 1e-14  # their weights are near the floor of single precision
        mass[lonely] = np.inf
        fits, by_precision = moment / mass, np.zeros(d)
        if with_gradient:
            gains = 2 * self.shares * (fits - y[:, 0]) / mass
            pulls = added(pairs.add_pulls, [weights, y[:, 0], gains, fits], (d, pairs.LANES))
            by_precision -= pulls.sum(axis=1) / np.maximum(precisions, 1e-300)
        if lonely.any():
            request = Gradient(y[lonely], self.shares[lonely]) if with_gradient else None
            rest = self.points.smooth(
                precisions, x[lonely], self.chosen[lonely], True, gradient=request, cutoff=self.cutoff
            )
            fits[lonely] = rest.fits[:, 0]
            by_precision += rest.by_precision
        error, value, _ = self._score(fits[:, None])
        return value, by_precision / error
