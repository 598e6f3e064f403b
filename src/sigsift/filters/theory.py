"""What theory expects of an adaptive filter on given signals.

The regressor is u = [x[n], x[n-1], ...] and the output is wᵀu, so R = E[conj(u)·uᵀ] and p = E[conj(u)·d].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from sigsift.checks import as_pair, as_samples, require_count, require_finite
from sigsift.errors import InputError
from sigsift.filters.normal import MAX_WEIGHTS, columns, correlate, normal_equations


@dataclass(frozen=True, eq=False)
class Wiener:
    """The best fixed filter, and the statistics that define it."""

    weights: np.ndarray  # as a filter's: newest tap first
    min_mse: float
    covariance: np.ndarray  # R
    cross_correlation: np.ndarray  # p
    desired_power: float

    def error_surface(self, weights: ArrayLike) -> np.ndarray:
        """The MSE, σ_d² - 2·Re(wᴴp) + wᴴRw, of each set of weights along the last axis."""
        offsets = np.asarray(weights) - self.weights.ravel()
        return self.min_mse + np.einsum("...i,ij,...j", offsets.conj(), self.covariance, offsets).real


class StepBounds(NamedTuple):
    """Upper bounds on the step of LMS."""

    mean: float  # 2 / λ_max: the mean of the weights converges
    mean_square: float  # 2 / (N·power): the usual bound for their variance, close for long filters
    gaussian: float  # 2 / (3·N·power): enough for their variance on any Gaussian input


def autocorrelation(x: ArrayLike, n_lags: int) -> np.ndarray:
    """r[k] = Σ x[n]·conj(x[n-k]) / len(x): the biased estimate, whose matrix is never indefinite."""
    samples = columns(as_samples(x, "x"))
    require_finite(samples, "x")
    if samples.shape[1] > 1:
        raise InputError(f"x must be one channel, not {samples.shape[1]}")
    require_count(n_lags, "n_lags", len(samples))
    if n_lags <= 128:  # an FFT takes longer
        return np.array([np.vdot(samples[: len(samples) - k], samples[k:]) for k in range(n_lags)]) / len(
            samples
        )
    return correlate(samples, samples, n_lags)[0, :, 0].conj() / len(samples)


def wiener(x: ArrayLike, d: ArrayLike, n_taps: int) -> Wiener:
    """Solve Rw = p, averaging over the samples that have a full regressor. A singular R gives least norm.

    >>> x = np.random.default_rng(0).standard_normal(100)
    >>> wiener(x, np.convolve(x, [0.5, -0.3])[:100], n_taps=2).weights.round(9)
    array([ 0.5, -0.3])
    """
    x, d = as_pair(x, d)
    require_finite(x, "x")
    require_finite(d, "d")
    inputs, desired = columns(x), columns(d)[:, 0]
    require_count(n_taps, "n_taps", min(len(d), MAX_WEIGHTS // inputs.shape[1]))
    used = np.arange(len(d)) >= n_taps - 1
    covariance, cross, _ = normal_equations(inputs, desired, n_taps, used)
    scales = np.sqrt(covariance.diagonal().real.clip(0)) + np.finfo(float).tiny  # of each input's units
    scaled = covariance / scales[:, None] / scales
    weights = scipy.linalg.lstsq(scaled, cross / scales, cond=1e-13, lapack_driver="gelsy")[0] / scales
    power = float(np.mean(np.abs(desired[used]) ** 2))
    min_mse = max(power - float(np.vdot(weights, cross).real), 0.0)
    return Wiener(weights.reshape(n_taps, *x.shape[1:]), min_mse, covariance, cross, power)


def eigenvalues(x: ArrayLike, n_taps: int) -> np.ndarray:
    """Those of the autocorrelation matrix, in rising order."""
    require_count(n_taps, "n_taps", MAX_WEIGHTS)
    lags = autocorrelation(x, n_taps)
    if not lags[0]:
        raise InputError("x is all zeros")
    return np.linalg.eigvalsh(scipy.linalg.toeplitz(lags))


def eigenvalue_spread(x: ArrayLike, n_taps: int) -> float:
    """λ_max / λ_min: 1 for white input. LMS needs about this many times longer to converge."""
    values = eigenvalues(x, n_taps)
    return float(values[-1] / values[0]) if values[0] > 0 else np.inf


def step_bounds(x: ArrayLike, n_taps: int) -> StepBounds:
    values = eigenvalues(x, n_taps)
    return StepBounds(float(2 / values[-1]), float(2 / values.sum()), float(2 / (3 * values.sum())))


def misadjustment(x: ArrayLike, n_taps: int, step_size: float) -> float:
    """The steady excess MSE of LMS over the minimum MSE, for a small step: μ·N·power / 2."""
    return step_size * n_taps * float(autocorrelation(x, 1)[0].real) / 2
