"""Dropping the stored points that add least."""

import numpy as np
from scipy.spatial import KDTree

from sigsift import workers
from sigsift.regression.smoothing.points import Recipe, Rows
from sigsift.simd import Array

ROUND = 0.15  # the share of the points that is considered at a time


def reduced(recipe: Recipe, rows: Rows, precisions: Array, noise: Array, keep: int) -> tuple[Array, Array]:
    """The rows to keep, and their new weights.

    A point adds little if another lies close by, measured in bandwidths and in the noise of y. That one
    inherits its weight, which leaves every sum much as it was.
    """
    scales = np.sqrt(np.minimum(precisions, 100 * np.median(precisions) + 100))
    if recipe.degree:  # a slope tells points apart that the kernel does not
        scales = np.maximum(scales, 1.0)
    places = np.hstack([rows.x * scales, rows.y / np.maximum(noise, 1e-3)])
    kept, weights = np.arange(len(places)), rows.weights.copy()
    while len(kept) > keep:
        distances, nearest = KDTree(places[kept]).query(
            places[kept], 2, eps=0.5 * (len(kept) > 10_000), workers=workers.count(recipe.jobs)
        )
        everyone = np.arange(len(kept))
        heirs = np.where(nearest[:, 1] == everyone, nearest[:, 0], nearest[:, 1])
        ranks = np.argsort(np.argsort(weights[kept] * distances[:, 1] ** 2, kind="stable"))
        drops = (ranks < max(ROUND * len(kept), 1)) & (ranks < ranks[heirs])
        drops = np.flatnonzero(drops & ~drops[heirs])
        drops = drops[np.argsort(ranks[drops])][: len(kept) - keep]
        np.add.at(weights, kept[heirs[drops]], weights[kept[drops]])
        kept = np.delete(kept, drops)
    return kept, weights[kept]
