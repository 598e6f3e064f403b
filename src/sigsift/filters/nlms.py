"""Normalised rules, whose step does not depend on the level of the input."""

from dataclasses import dataclass

import numpy as np

from sigsift.filters.base import AdaptiveFilter, setting
from sigsift.filters.driver import Settings, sample_rule
from sigsift.filters.levels import SHORT, Level
from sigsift.filters.lookahead import gain_rule
from sigsift.jit import summation
from sigsift.simd import Array, Scalar, add_conjugate, copy, dot, inner, like, magnitude, scale


@dataclass(eq=False)
class NLMS(AdaptiveFilter):
    """Normalised LMS (Nagumo and Noda, 1967): w += μ·e·conj(u) / (|u|² + ε).

    step_size: μ. 1 converges fastest; smaller steps leave less noise in the weights.
    regularization: ε, in the input's units squared. The guard makes it unnecessary.

    >>> x = np.random.default_rng(0).standard_normal(500)
    >>> f = NLMS(n_taps=3)
    >>> result = f.process(x, np.convolve(x, [0.5, -0.3, 0.1])[:500])
    >>> f.weights.round(6)
    array([ 0.5, -0.3,  0.1])
    """

    step_size: float = setting("(0, 2)", 0.5)
    regularization: float = setting("[0, inf)", 0.0)

    @staticmethod
    @gain_rule
    def rule(error: Scalar, level: Level, settings: Settings) -> Scalar:
        step, regularization = settings
        return scale(error, step / (level.norm + regularization))


@dataclass(eq=False)
class GNGD(AdaptiveFilter):
    """Generalised normalised gradient descent (Mandic, 2004): NLMS whose ε follows the error's gradient.

    It starts fast and slows down where it only fits noise. ε adapts as if both signals had
    unit power, so their units do not matter. The gradient is clipped to ±1: one large
    error could otherwise raise ε so far that the filter never moved again.

    step_size: μ, the largest step.
    adaptation: ρ, how quickly ε moves.
    """

    step_size: float = setting("(0, 2)", 1.0)
    adaptation: float = setting("[0, inf)", 0.1)

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        return np.zeros(4 + size, dtype)

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        step, adaptation = settings
        y = dot(w, u)
        if level.norm < np.inf:
            epsilon, usual, last_gain, last_divisor = work[0].real, work[1].real, work[2], work[3].real
            last_u = work[4:]
            usual += (level.norm - usual) / min(level.sample + 1, SHORT)
            if last_divisor > 0:
                slope = ((d - y).conjugate() * (last_gain * inner(u, last_u))).real / last_divisor
                slope = min(max(slope / level.power * usual / len(u), -1.0), 1.0)
                epsilon = max(0.0, epsilon - adaptation * slope)
            divisor = level.norm + epsilon * usual / len(u)
            gain = scale(d - y, step / divisor)
            add_conjugate(w, gain, u)
            work[0], work[1], work[2], work[3] = epsilon, usual, gain, divisor
            copy(last_u, u)
        return y


@dataclass(eq=False)
class IPNLMS(AdaptiveFilter):
    """Improved proportionate NLMS (Benesty and Gay, 2002): large taps take larger steps.

    It converges faster than NLMS on sparse responses, such as a line echo.

    step_size: μ, as in NLMS.
    proportionality: α. -1 is NLMS; towards 1 the steps follow the taps' sizes alone.
    """

    step_size: float = setting("(0, 2)", 0.5)
    proportionality: float = setting("[-1, 1)", -0.5)

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        step, alpha = settings
        y = dot(w, u)
        total, weighted_energy = _magnitudes(w, u)
        even = (1 - alpha) / (2 * len(u))
        proportion = (1 + alpha) / (2 * total) if total > np.finfo(w.dtype).tiny else 0.0
        shortfall = (level.norm - level.energy) / len(u)
        gain = scale(d - y, step / (even * level.energy + proportion * weighted_energy + shortfall))
        base, slope = like(even, w), like(proportion, w)
        for k in range(len(u)):
            w[k] += scale(gain, base + slope * magnitude(w[k])) * u[k].conjugate()
        return y


@summation
def _magnitudes(w: Array, u: Array) -> tuple[float, float]:
    """Σ|w| and Σ|w||u|²."""
    total = weighted = like(0.0, w)
    for k in range(len(u)):
        total += magnitude(w[k])
        weighted += magnitude(w[k]) * (u[k] * u[k].conjugate()).real
    return total, weighted
