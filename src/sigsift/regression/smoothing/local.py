"""Bandwidths that vary from place to place: one for each stored point, or by the query's neighbours."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from sigsift import workers
from sigsift.regression.smoothing.criteria import Criterion, Problem
from sigsift.regression.smoothing.search import stand_in
from sigsift.simd import Array

MOST_BUMPS, MOST_NUMBERS = 48, 2e7
# Broad and fine bumps: their share of the count, and the standard deviation of a height in ln(bandwidth).
LAYERS = (0.25, 0.7), (1.0, 0.45)
MOST_NEIGHBORS = 3000  # that a search tries


def _bumps(x: Array, count: float, rng: np.random.Generator) -> Array:
    """Smooth functions that add up to 1 at each row: Gaussians on centres that cover the rows evenly."""
    sample = x[rng.permutation(len(x))[:2000]]
    centres, distances = [], cdist(sample, sample[:1])[:, 0]
    for _ in range(int(max(count, 2))):
        farthest = np.argsort(distances)[int(0.97 * len(sample))]  # but no outlier
        centres.append(sample[farthest])
        distances = np.minimum(distances, cdist(sample, centres[-1][None])[:, 0])
    spacing = np.median(np.sort(cdist(centres, centres), axis=1)[:, 1])
    exponents = cdist(x, centres, "sqeuclidean") / max(spacing**2, 1e-200)
    bumps = np.exp(np.maximum(exponents.min(axis=1, keepdims=True) - exponents, -100))
    return bumps / bumps.sum(axis=1, keepdims=True)


def point_factors(problem: Problem, precisions: Array) -> Array:
    """What to multiply each stored point's bandwidths by.

    Free factors would only learn the noise. Here their logarithm is a sum of a few smooth bumps, whose
    heights have a Gaussian prior.
    """
    recipe, ratio = stand_in(problem.recipe)
    precisions = np.concatenate([ratio**2 * precisions[: recipe.numeric], precisions[recipe.numeric :]])
    criterion = Criterion(problem._replace(recipe=recipe), precisions)
    x = (problem.rows.x * np.sqrt(precisions))[:, : recipe.numeric]
    count, rng = (
        min(math.sqrt(len(x)), MOST_BUMPS, MOST_NUMBERS / len(x)),
        np.random.default_rng(problem.seed),
    )
    bumps = np.hstack([prior * _bumps(x, share * count, rng) for share, prior in LAYERS])
    half = criterion.size / 2  # turns the criterion into a negative log likelihood

    def objective(heights: Array) -> tuple[float, Array]:
        criterion.points.widen(np.exp(bumps @ heights))
        value, _, by_point = criterion.gradient(precisions, by_point=True)
        return half * (value - level) + heights @ heights / 2, half * by_point @ bumps + heights

    level, start = criterion.value(precisions), np.zeros(bumps.shape[1])
    options = {"maxfun": 60, "ftol": 1e-4}
    best = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * len(start), options=options
    )
    return np.exp(bumps @ best.x)


class Neighbors:
    """Distances to the kth nearest stored row, in the numeric columns."""

    def __init__(self, x: Array, numeric: int, jobs: int | None) -> None:
        self._tree, self._jobs = KDTree(x[:, :numeric]), workers.count(jobs)

    def reach(self, x: Array, k: int) -> Array:
        tree = self._tree
        x, k = x[:, : tree.m], min(k, tree.n)
        if 50 * k < tree.n:
            distances = tree.query(x, [k], workers=self._jobs)[0][:, 0]
        else:  # selecting among all distances is then quicker than the tree's heap
            blocks = np.array_split(x, 1 + len(x) * tree.n // 200_000)
            distances = np.concatenate(
                [np.partition(cdist(block, tree.data), k - 1)[:, k - 1].copy() for block in blocks]
            )
        return np.maximum(distances, 1e-9)  # ties can put it at 0


def best_count(problem: Problem, precisions: Array) -> int:
    """The number of neighbours with the best criterion: a geometric scan, and a finer one around its best."""
    criterion = Criterion(problem, precisions)
    neighbors = Neighbors(problem.rows.x, problem.recipe.numeric, problem.recipe.jobs)
    most, values = int(np.clip(len(problem.rows.x) - 1, 1, MOST_NEIGHBORS)), dict[int, float]()

    def best_of(counts: Array) -> int:
        for k in sorted(set(np.clip(counts.round(), 1, most).astype(int).tolist()) - set(values)):
            criterion.reach = neighbors.reach(criterion.queries.x, k + (problem.method == "cv"))
            values[k] = criterion.value(precisions)
            if k == max(values) > 50 and values[k] > min(values.values()) + 0.1:
                break
        return min(values, key=lambda k: (values[k], -k))

    best = best_of(1.6 ** np.arange(math.log(most, 1.6) + 1))
    return best_of(best * np.geomspace(1 / 1.45, 1.45, 9))
