"""What keeps least-squares filters finite when their input stops exciting them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigsift.filters.base import AdaptiveFilter, setting
from sigsift.filters.driver import Settings
from sigsift.filters.levels import Level
from sigsift.jit import inline, named_after, subroutine
from sigsift.simd import Array, Scalar, abs2, clear, dot, like

SHRINK = 16  # each ridge step divides one variance by this


@dataclass(eq=False)
class LeastSquaresFilter(AdaptiveFilter):
    """A filter that minimises Σ λ^age·|e|² at every sample.

    forgetting: λ. The filter remembers about 1 / (1 - λ) samples; 1 remembers all.
    initial_covariance: P starts as this times the identity, in 1 / the input's units squared.
        None takes a weak prior from the first sample of each input.
    """

    forgetting: float = setting("(0, 1]", 0.999)
    initial_covariance: float | None = setting("(0, inf)", None)

    _restarts = False


@inline
def inflation_limit(work: Array, squared: bool) -> float:
    """The largest Pᵢᵢ·Rᵢᵢ allowed. A form that stores P itself, not a root, loses twice the digits."""
    if np.finfo(work.dtype).bits == 32:
        return 2e5 if squared else 1e9
    return 1e12


@inline
def faintest(work: Array) -> float:
    """A sample with less power than this counts as zero: its variance would overflow."""
    return 100 * inflation_limit(work, False) * np.finfo(work.dtype).tiny


@inline
def weak_prior(work: Array, power: float) -> float:
    return (1e4 if np.finfo(work.dtype).bits == 32 else 1e6) / power


@inline
def forgetting_now(forgetting: float, level: Level, work: Array) -> float:
    """Forget only as fast as the input brings news. work[0] remembers how quiet it has been."""
    quietness = work[0].real + (1 - level.energy / level.norm - work[0].real) / 16
    work[0] = quietness if quietness > 1e-9 else 0
    return 1 - (1 - forgetting) * min(4 * (1 - quietness), 1.0) if level.norm < np.inf else 1.0


@inline
def guard_size(size: int) -> int:
    """The length of the state that `covariance_update` keeps at the start of `work`."""
    return -(-(1 + 3 * size) // 8) * 8  # rounded up, to keep the matrix after it aligned


def covariance_update(
    observe: Callable[..., bool],
    variance: Callable[..., float],
    set_variance: Callable[..., None],
    squared: bool,
) -> Callable[..., Scalar]:
    """Make the update, as `sample_rule` takes it, for one way of storing P = R⁻¹, and bound P.

    observe(w, u, d, forgetting, matrix) learns from a sample, and returns whether P is still positive;
    variance(matrix, size, i) is Pᵢᵢ, and set_variance(matrix, size, i, value) sets it for an unused input.

    In directions that the input does not excite, P grows by 1/λ a sample. When Pᵢᵢ·Rᵢᵢ passes
    its limit, the filter also observes that weight i is zero. That is a tiny ridge: it leaves
    the excited directions tracking, and does not depend on the units of any input.
    """

    @subroutine
    @named_after(observe)
    def restrain(w: Array, u: Array, covariance: float, work: Array) -> bool:
        size, matrix = len(u), work[guard_size(len(u)) :]
        powers, bounds, unit = work[1:], work[1 + size :], work[1 + 2 * size :][:size]
        for i in range(size):
            if bounds[i] == 0 and (covariance > 0 or powers[i] != 0):
                prior = covariance if covariance > 0 else weak_prior(work, powers[i].real)
                set_variance(matrix, size, i, prior)
                powers[i] += 1 / prior
        for i in range(size):
            if bounds[i] == 0 or bounds[i].real * powers[i].real > inflation_limit(work, squared):
                bounds[i] = variance(matrix, size, i) if powers[i] != 0 else 0
                while inflation_limit(work, squared) < np.float64(bounds[i].real) * powers[i].real < np.inf:
                    unit[i] = math.sqrt((SHRINK - 1) / bounds[i].real)
                    observe(w, unit, w.dtype.type(0), 1.0, matrix)
                    unit[i], bounds[i] = 0, min(variance(matrix, size, i), bounds[i].real / 2)
                if powers[i] != 0 and not bounds[i].real > 0:
                    return False
        return True

    @named_after(observe)
    def update(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        forgetting = forgetting_now(settings[0], level, work)
        if level.norm == np.inf:
            return w.dtype.type(0)
        # Rᵢᵢ, and an upper bound on Pᵢᵢ that is zero until input i is first heard.
        size, powers, bounds = len(u), work[1:], work[1 + len(u) :]
        decay, growth, faint = like(forgetting, work), like(1 / forgetting, work), faintest(work)
        limit, alarms = like(inflation_limit(work, squared), work), int(settings[1] > 0 and bounds[0] == 0)
        for i in range(size):
            news, power, bound = like(abs2(u[i]), work), powers[i].real, bounds[i].real * growth
            power = decay * power + news if news > faint else power
            powers[i], bounds[i] = power, bound
            alarms += (bound * power > limit) | ((bound == 0) & (power > 0))
        y = dot(w, u)
        positive = alarms == 0 or restrain(w, u, settings[1], work)
        if not (positive and observe(w, u, d, forgetting, work[guard_size(size) :])):
            clear(work)  # rounding has made P indefinite: keep the weights and learn P anew
        return y

    return inline(update)
