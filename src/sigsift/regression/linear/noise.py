"""The kinds of noise, and making unequal or correlated noise white."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite
from sigsift.errors import InputError

NOISES = ("gaussian", "uniform", "laplace")


def noise_named(name: object) -> str:
    known = {"normal": "gaussian", "laplacian": "laplace"}.get(str(name).lower(), str(name).lower())
    if known not in NOISES:
        raise InputError(f"there is no noise {name!r}; choose from {', '.join(NOISES)}")
    return known


def draw(rng: np.random.Generator, noise: str, shape: tuple[int, ...]) -> np.ndarray:
    """Noise of mean 0 and variance 1."""
    if noise == "gaussian":
        return rng.standard_normal(shape)
    if noise == "laplace":
        return rng.laplace(0, 0.5**0.5, shape)
    values = rng.random(shape)  # twice as fast as rng.uniform
    values -= 0.5
    values *= 12**0.5
    return values


@dataclass(frozen=True, eq=False)
class Whitener:
    """Multiplies by W, where WᴴW is the inverse of the noise's covariance."""

    gains: np.ndarray | None = None  # of each row
    lower: np.ndarray | None = None  # the Cholesky factor of the correlations

    @classmethod
    def of(cls, n_rows: int, weights: ArrayLike | None, noise_cov: ArrayLike | None) -> "Whitener":
        if weights is not None and noise_cov is not None:
            raise InputError("give weights or a noise covariance, not both")
        if weights is None and noise_cov is None:
            return cls()
        given: Any
        name, given = ("weights", weights) if noise_cov is None else ("the noise covariance", noise_cov)
        given = given.toarray() if hasattr(given, "toarray") else given
        values = as_samples(np.full(n_rows, given) if np.isscalar(given) else given, name) * np.float64(1)
        require_finite(values, name)
        is_matrix = noise_cov is not None and values.shape == (n_rows, n_rows)
        if not is_matrix and values.shape not in ((n_rows,), (n_rows, 1)):
            raise InputError(f"{name}: the shape is {values.shape}, but A has {n_rows:,} rows")
        levels = values.diagonal() if is_matrix else values.reshape(-1)
        is_legal = (levels.real >= 0 if noise_cov is None else levels.real > 0) & (
            np.abs(levels.imag) <= 1e-6 * np.abs(levels)
        )
        if not is_legal.all():
            index = np.argmin(is_legal)
            raise InputError(f"{name} must be positive, but at index {index} there is {levels[index]:g}")
        gains = levels.real[:, None] ** (0.5 if noise_cov is None else -0.5)
        if not is_matrix:
            return cls(gains)
        correlations = values * gains * gains.T
        if not scipy.linalg.ishermitian(correlations, atol=1e-6):
            raise InputError(f"{name} is not symmetric")
        try:
            return cls(gains, scipy.linalg.cholesky(correlations, lower=True, check_finite=False))
        except np.linalg.LinAlgError:
            raise InputError(f"{name} is not positive definite") from None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = rows if self.gains is None else rows * self.gains
        if self.lower is None:
            return rows
        return scipy.linalg.solve_triangular(self.lower, rows, lower=True, check_finite=False)

    def adjoint(self, rows: np.ndarray) -> np.ndarray:
        if self.lower is not None:
            rows = scipy.linalg.solve_triangular(self.lower, rows, trans="C", lower=True, check_finite=False)
        return rows if self.gains is None else rows * self.gains
