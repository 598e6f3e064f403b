"""Affine projection."""

from dataclasses import dataclass

import numpy as np

from sigsift.checks import require_count
from sigsift.filters.base import AdaptiveFilter, setting
from sigsift.filters.driver import Settings, sample_rule
from sigsift.filters.levels import Level
from sigsift.jit import inline
from sigsift.simd import Array, Scalar, add_conjugate, copy, dot, inner, scale

MAX_ORDER = 64


@dataclass(eq=False)
class AffineProjection(AdaptiveFilter):
    """Affine projection (Ozeki and Umeda, 1984): w += μ·Uᴴ(UUᴴ + δI)⁻¹e for the last `order` regressors U.

    It converges faster than NLMS on coloured input, such as speech. Order 1 is NLMS.

    step_size: μ.
    order: how many regressors each step fits.
    regularization: δ, as a share of the largest energy among them.
    """

    step_size: float = setting("(0, 2)", 0.2)
    order: int = setting("[1, inf)", 4)
    regularization: float = setting("(0, inf)", 0.03)

    def __post_init__(self) -> None:
        require_count(self.order, "order", MAX_ORDER)
        super().__post_init__()

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        return np.zeros(self.order * (2 + 2 * self.order + size), dtype)

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        step, order, regularization = settings[0], int(settings[1]), settings[2]
        errors, gains, gram = work[:order], work[order : 2 * order], work[2 * order :]
        factor, rows = gram[order * order :], gram[2 * order * order :]
        size, newest = len(u), level.sample % order  # each regressor replaces the oldest
        y = dot(w, u)
        errors[newest] = d - y
        copy(rows[newest * size :], u)
        largest = 0.0
        for k in range(order):
            gram[newest * order + k] = product = inner(u, rows[k * size :][:size])
            gram[k * order + newest] = product.conjugate()
            largest = max(largest, gram[k * order + k].real)
        if level.norm < np.inf:
            solve(gram, regularization * largest + (level.norm - level.energy), errors, factor, gains)
            for k in range(order):
                gains[k] = scale(gains[k], step)
                add_conjugate(w, gains[k], rows[k * size :][:size])
            for k in range(order):  # the errors of the new weights, without another pass over them
                errors[k] -= dot(gram[k * order :], gains)
        return y


@inline
def solve(gram: Array, ridge: float, right: Array, factor: Array, solution: Array) -> None:
    """Solve (gram + ridge·I)·solution = right by LDLᴴ, in `factor`, whose diagonal holds 1/D."""
    n = len(right)
    for i in range(n):
        row, pivot, value = factor[i * n :], gram[i * n + i].real + ridge, right[i]
        for j in range(i):
            row[j] = gram[i * n + j] - inner(row, factor[j * n :][:j])
        for j in range(i):
            entry = scale(row[j], factor[j * n + j].real)
            pivot -= (entry * row[j].conjugate()).real
            value -= entry * solution[j]
            row[j] = entry
        row[i], solution[i] = 1 / max(pivot, ridge), value  # only rounding takes a pivot below the ridge
    for i in range(n - 1, -1, -1):
        value = scale(solution[i], factor[i * n + i].real)
        for j in range(i + 1, n):
            value -= factor[j * n + i].conjugate() * solution[j]
        solution[i] = value
