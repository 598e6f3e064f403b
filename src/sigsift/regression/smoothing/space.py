"""The coordinates in which bandwidths are searched.

For a numeric or ordered column, p = ln(1 + precision) / 2, which is -ln(bandwidth) for narrow ones. Unlike
that logarithm, it reaches "smoothed away" at p = 0 and still has a gradient there. For an unordered column,
p is linear in the weight of the other categories as that nears 0, so it has a gradient at both ends.
"""

import numpy as np

from sigsift.regression.smoothing.criteria import Problem
from sigsift.regression.smoothing.points import FLAT
from sigsift.simd import Array

NARROWEST = 1e14  # the precision of a bandwidth of 1e-7 standard deviations
DISTINCT = 23.0  # that at which the next category weighs 1e-5, about the least that the search's sums notice
_SOFT = 0.03


class Space:
    """`owners` gives each column's coordinate, so that the numeric columns can share one."""

    def __init__(self, problem: Problem, shared: bool) -> None:
        x, numeric = problem.rows.x, problem.recipe.numeric
        self.owners = np.maximum(np.arange(x.shape[1]) - max(numeric - 1, 0) * shared, 0)
        firsts = np.unique(self.owners, return_index=True)[1]
        self.size, self.is_numeric = len(firsts), firsts < numeric
        self._is_unordered = ~self.is_numeric & (problem.recipe.caps[firsts] == 1)
        # Outliers inflate a standard deviation, and would hide the scale that matters.
        sample = np.sort(x[:: 1 + len(x) // 1000], axis=0)
        ranges = (sample[-1 - len(sample) // 10] - sample[len(sample) // 10]) / 2.5
        self.spreads = np.where(ranges > 0, np.minimum(ranges, 1.0), 1.0)
        self.bases = np.minimum.reduceat(self.spreads, firsts)
        self._steps = np.where(self.is_numeric | self._is_unordered, 1.0, np.maximum(ranges[firsts], 1.0))
        self.least = self._place(np.full(self.size, FLAT))
        self.most = self._place(np.where(self.is_numeric, NARROWEST, DISTINCT))

    def _place(self, precisions: Array) -> Array:
        unordered = np.log((1 + _SOFT) / (np.exp(-precisions / 2) + _SOFT)) / 2
        return np.where(self._is_unordered, unordered, np.log1p(precisions * self._steps) / 2)

    def unfold(self, p: Array) -> tuple[Array, Array]:
        """Each column's precision, and each coordinate's derivative of it."""
        precisions, rates = np.expm1(2 * p) / self._steps, 2 * np.exp(2 * p) / self._steps
        if self._is_unordered.any():
            shifted = (1 + _SOFT) * np.exp(-2 * p[self._is_unordered])
            precisions[self._is_unordered] = -2 * np.log(shifted - _SOFT)
            rates[self._is_unordered] = 4 * shifted / (shifted - _SOFT)
        return precisions[self.owners], rates

    def precisions(self, p: Array) -> Array:
        return self.unfold(p)[0]

    def clip(self, p: Array) -> Array:
        return np.clip(p, self.least, self.most)

    def at_scale(self, scale: float) -> Array:
        """Where each bandwidth is that multiple of its column's spread."""
        return self.clip(
            self._place(np.where(self.is_numeric, (scale * self.bases) ** -2.0, 1 / (scale * self._steps)))
        )

    def scaled(self, p: Array, factor: float) -> Array:
        """With every numeric bandwidth multiplied, unless its column is smoothed away."""
        return np.where(
            self.is_numeric & (p > 2 * self.least), self.clip(np.log1p(np.expm1(2 * p) / factor**2) / 2), p
        )
