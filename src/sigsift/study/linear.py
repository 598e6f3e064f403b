"""The bias and variance of a linear model's estimates, by simulation and in theory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite, require_within
from sigsift.errors import InputError
from sigsift.regression.linear import norms
from sigsift.regression.linear.noise import draw, noise_named
from sigsift.study.engine import Study, monte_carlo

ESTIMATORS = ("least-squares", "mle")
_BATCH_VALUES = 1 << 17  # of noise in a task, which then stays in the cache


class Figure(NamedTuple):
    value: float
    error: float  # the Monte Carlo standard error


@dataclass(frozen=True, eq=False)
class BiasVariance:
    """Each array has a value for each unknown, and each `..._error` is its Monte Carlo standard error."""

    bias: np.ndarray
    bias_error: np.ndarray
    variance: np.ndarray
    variance_error: np.ndarray
    mse: np.ndarray
    mse_error: np.ndarray
    mean_variance: Figure  # over the unknowns
    mean_mse: Figure
    coverage: Figure | None  # the share of least-squares intervals that held the truth
    theory_bias: np.ndarray  # both of least squares, with any ridge
    theory_variance: np.ndarray
    study: Study  # its history of "error" shows how the figures settle


def bias_variance(
    A: ArrayLike,
    x: ArrayLike,
    noise: str = "gaussian",
    noise_std: float = 1.0,
    n_trials: int = 10_000,
    seed: int = 0,
    *,
    estimator: str = "least-squares",
    ridge: float = 0.0,
    level: float = 0.95,
    **options: Any,
) -> BiasVariance:
    """Estimate x from Ax + n again and again, with fresh noise of this kind and standard deviation.

    estimator: "least-squares", with any `ridge`; or "mle", which differs for Laplace and uniform noise.
    level: of the intervals whose coverage is counted.
    options: `jobs`, `cluster`, `checkpoint` and `progress`, as for `monte_carlo`.
    """
    trials = LinearTrials(A, x, noise, noise_std, estimator, ridge, level)
    study = monte_carlo(
        trials, n_trials, seed=seed, batch=trials.batch, vectorised=True, history=True, **options
    )
    error, n = study["error"], n_trials
    mse = error.m2 / n + error.mean**2
    mse_variance = (error.m4 + 4 * error.mean * (error.m3 + error.mean * error.m2) - error.m2**2 / n) / (
        n - 1
    )

    def figure(name: str) -> Figure:
        return Figure(float(study[name].mean), float(study[name].mean_error))

    return BiasVariance(
        error.mean,
        error.mean_error,
        error.variance,
        error.variance_error,
        mse,
        np.sqrt(mse_variance.clip(0) / n),
        Figure(float(error.variance.mean()), figure("scatter").error),
        figure("squared error"),
        figure("covered") if "covered" in study.results[0] else None,
        trials.bias,
        trials.variance,
        study,
    )


class LinearTrials:
    """Trials for `monte_carlo`, many at a time. A is factorised once, so each costs one product."""

    def __init__(
        self,
        A: ArrayLike,
        x: ArrayLike,
        noise: str,
        noise_std: float,
        estimator: str = "least-squares",
        ridge: float = 0.0,
        level: float = 0.95,
    ) -> None:
        from scipy.special import stdtrit

        from sigsift.regression import estimate

        require_within(noise_std, "noise_std", "[1e-60, 1e60]")
        require_within(level, "level", "(0, 1)")
        if estimator not in ESTIMATORS:
            raise InputError(f"there is no estimator {estimator!r}; choose from {', '.join(ESTIMATORS)}")
        self.noise, matrix, truth = noise_named(noise), as_samples(A, "A"), as_samples(x, "x").reshape(-1)
        matrix = matrix.reshape(len(matrix), -1) * np.float64(1)
        require_finite(truth, "x")
        m, n = matrix.shape
        if len(truth) != n or "c" in (matrix.dtype.kind, truth.dtype.kind):
            raise InputError(f"A and x must be real, with a value in x for each of the {n:,} columns of A")
        self.is_linear = estimator == "least-squares" or self.noise == "gaussian"
        if ridge and not self.is_linear:
            raise InputError("only least squares goes with a ridge")
        if (spread := estimate(matrix, np.zeros(m), ridge=ridge).spread) is None:
            raise InputError(f"{n:,} unknowns are too many to study on only {m:,} rows")
        root = spread.root
        self.Q, self.root = matrix @ root, noise_std * root
        self.gain = self.Q @ self.root.T  # from noise of variance 1 to the estimate's error
        self.bias = -ridge * root @ (root.T @ truth)
        self.variance = np.einsum("ij,ij->j", self.gain, self.gain)
        self.batch = max(_BATCH_VALUES // m, min(64, 1 + (1 << 22) // m))

        self.limits = None
        if self.is_linear and m > n and not ridge:
            self.limits = self.variance * stdtrit(m - n, (1 + level) / 2) ** 2 / (m - n)
            # The residuals lie in the complement of Q's columns; use whichever basis is the smaller.
            self.rest = np.linalg.qr(self.Q, "complete")[0][:, n:].copy() if m < 2 * n else None

    def __call__(self, rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
        noise = draw(rng, self.noise, (count, len(self.Q)))
        error = noise @ self.gain if self.is_linear else norms.fit(self.Q, noise, self.noise) @ self.root.T
        squares = error * error
        scatter = squares.mean(axis=1)
        figures = {"error": error, "scatter": scatter, "squared error": scatter}
        if self.bias.any():
            error += self.bias
            figures["squared error"] = _power(error) / len(self.bias)
        if self.limits is not None:
            residual = (
                _power(noise) - _power(noise @ self.Q) if self.rest is None else _power(noise @ self.rest)
            )
            squares /= self.limits
            figures["covered"] = np.count_nonzero(squares <= residual[:, None], axis=1) / len(self.bias)
        return figures


def _power(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
