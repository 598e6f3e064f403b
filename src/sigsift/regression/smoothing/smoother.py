"""A fitted kernel regression, in standardised units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from sigsift.regression.smoothing import sums, transform
from sigsift.regression.smoothing.cells import CellCriterion
from sigsift.regression.smoothing.cholesky import RIDGE
from sigsift.regression.smoothing.criteria import MOST_FOR_ALL, Criterion, Problem
from sigsift.regression.smoothing.local import Neighbors
from sigsift.regression.smoothing.points import LOOSE, Fits, Points, Recipe, Rows
from sigsift.regression.smoothing.space import Space
from sigsift.simd import Array

WILD = 0.4  # a fit is guarded if its standard error is above this share of y's standard deviation, and loose


@dataclass(eq=False)
class Smoother:
    recipe: Recipe
    rows: Rows
    precisions: Array
    factors: Array | None = None  # of each stored point's bandwidths
    count: int | None = None  # of neighbours, whose distance multiplies each query's bandwidths
    guard: bool = False
    known_noise: Array | None = (
        None  # the leave-one-out errors, if the search left them or a reduction would change them
    )

    def __getstate__(self) -> dict[str, Any]:
        """Without the trees, which are large, and might come back read-only."""
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    @cached_property
    def _points(self) -> Points:
        return Points(self.recipe, self.rows, self.precisions, self.factors)

    @cached_property
    def _neighbors(self) -> Neighbors:
        return Neighbors(self.rows.x, self.recipe.numeric, self.recipe.jobs)

    def reach(self, x: Array, extra: int = 0) -> Array | None:
        return self._neighbors.reach(x, self.count + extra) if self.count else None

    @property
    def has_transform(self) -> bool:
        return (
            self.recipe.is_gaussian and self.recipe.numeric <= 2 and self.factors is None and not self.count
        )

    def exact(self, x: Array, wanted: int = 0) -> Fits:
        if len(x) < 1000 or len(self.rows.x) < 20_000:
            return self._guarded(self._points, x, wanted)
        # In a tree's order, one query leaves the next one's points in the cache.
        order = KDTree(x * np.sqrt(self.precisions), compact_nodes=False).indices
        result, back = self._guarded(self._points, x[order], wanted), np.argsort(order)
        return Fits._make([*(part[back] if len(part) else part for part in result[:4]), *result[4:]])

    def _guarded(self, points: Points, x: Array, wanted: int) -> Fits:
        """Where the rows hardly determine a polynomial, move its value towards that of the degree below."""
        result = points.smooth(self.precisions, x, reach=self.reach(x), wanted=wanted)
        loose = np.flatnonzero(result.facts[:, sums.LOOSENESS] > LOOSE)
        if self.guard and points.recipe.degree and len(loose):
            x, below = x[loose], points.using(degree=points.recipe.degree - 1)
            facts = points.smooth(self.precisions, x, reach=self.reach(x), wanted=sums.SPREAD).facts
            allowed = np.maximum(LOOSE, WILD**2 / (self.noise + 1e-30))
            doubt = 1 - allowed / np.maximum(facts[:, [sums.GAIN]], allowed)
            doubt = np.maximum(
                doubt, 1 - 1e-3 / (RIDGE * facts[:, [sums.LOOSENESS]])
            )  # where the ridge decides
            lower = self._guarded(below, x, wanted & sums.SLOPES)
            result.fits[loose] += doubt * (lower.fits - result.fits[loose])
            if wanted & sums.SLOPES:
                result.slopes[loose] += doubt[:, :, None] * (lower.slopes - result.slopes[loose])
        return result

    def predict(self, x: Array) -> Array:
        if not self.has_transform:
            return self.exact(x).fits
        budget = self.recipe.work(self.precisions, len(self.rows.x), len(x)) + 20 * len(self.rows.x)
        fits = transform.predict(self.recipe, self.rows, self.precisions, x, budget)
        if len(unsure := np.flatnonzero(np.isnan(fits[:, 0]))):
            if x.shape[1] == 1 and len(self.rows.x) > 20_000 and len(unsure) < len(x):
                rows = transform.within_reach(self.rows, self.precisions[0], x[unsure], 75.0)
                fits[unsure] = self._guarded(Points(self.recipe, rows, self.precisions), x[unsure], 0).fits
            else:
                fits[unsure] = self.exact(x[unsure]).fits
        return fits

    def spread(self, x: Array) -> tuple[Array, Array, Array]:
        """The fits, their standard errors, and the degrees of freedom of those.

        The variance of y is that of the residuals in the query's window. Where these have under two degrees
        of freedom, the leave-one-out error makes up the rest.
        """
        result = self.exact(x, sums.SPREAD)
        gain, kept, freedom = result.facts.T[[sums.GAIN, sums.KEPT, sums.FREEDOM], :, None].clip(0)
        trust = np.minimum(freedom / 2, 1.0) * (kept > 1e-6)
        variance = trust * result.squares / np.maximum(kept, 1e-6) + (1 - trust) * self.noise
        freedom = np.where(trust < 1, 2 / np.maximum(trust, 1e-3) ** 2, freedom)
        return result.fits, np.sqrt(gain * variance), freedom

    @cached_property
    def noise(self) -> Array:
        """Each target's mean squared leave-one-out error; on a large table, from cells or a subsample."""
        n, targets = self.rows.y.shape
        problem = Problem(self.recipe, self.rows, "cv", None, 0)
        if self.known_noise is not None:
            return self.known_noise
        if n < 2:
            return np.ones(targets)
        if self.factors is None and not self.count and CellCriterion.suits(problem) and n > MOST_FOR_ALL:
            cells = CellCriterion(problem, Space(problem, False).spreads)
            cells.levels = cells.levels_for(self.precisions, 2.0 / self.recipe.numeric)
            return cells.errors(self.precisions)
        criterion = Criterion(problem, self.precisions, self._points)
        x, y, _ = criterion.queries
        fits = self._points.smooth(self.precisions, x, criterion.own, True, self.reach(x, 1)).fits
        squares = np.minimum((fits - y) ** 2, criterion.cap**2 if self.guard else np.inf)
        return targets * criterion.shares @ squares
