"""Choosing the number of taps on held-out samples."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from sigsift.filters.normal import normal_equations, transforms
from sigsift.metrics import energy, nmse_db

STRETCHES = 16  # every fourth is held out, so a system that changes is seen by both parts alike


@dataclass(frozen=True, eq=False)
class FixedFit:
    """A least-squares filter with a constant: d ≈ offset + weights * x."""

    weights: np.ndarray  # (taps, channels)
    offset: complex
    nmse_db: float  # on the held-out samples


class NestedFits:
    """Least-squares filters of every length up to `longest`, from one Cholesky factor."""

    def __init__(self, x: np.ndarray, d: np.ndarray, longest: int) -> None:
        n, self._channels = x.shape
        position = np.arange(n) - (longest - 1)  # earlier samples have no full regressor
        self._held_out = (position >= 0) & (position * STRETCHES // (n - longest + 1) % 4 == 3)
        used = (position >= 0) & ~self._held_out
        self._x_mean, self._d_mean = x.mean(axis=0), d[used].mean()
        x, self._d = x - self._x_mean, d - self._d_mean
        covariance, cross, self._u_mean = normal_equations(x, self._d, longest, used)
        for row, mean in zip(covariance, self._u_mean.conj(), strict=True):
            row -= mean * self._u_mean
        # A trace of ridge, for inputs that are tones, constants or copies of each other.
        powers = np.mean(np.abs(x) ** 2, axis=0)
        covariance[np.diag_indices(len(cross))] += np.tile(np.where(powers, 1e-11 * powers, 1), longest)
        # The transpose is in LAPACK's order, so it is factored in place.
        upper = scipy.linalg.cholesky(covariance.T, overwrite_a=True, check_finite=False)
        self._lower = upper.T
        self._whitened = scipy.linalg.solve_triangular(self._lower, cross, lower=True, check_finite=False)
        self._forward, self._inverse = transforms(n, x, d)  # wrapping round only spoils unused samples
        self._spectrum = self._forward(x)
        self._longest = longest

    def _solve(self, lengths: np.ndarray) -> np.ndarray:
        """One row of weights for each length."""
        kept = np.arange(len(self._whitened))[:, None] < lengths * self._channels
        right = self._whitened[:, None] * kept
        return scipy.linalg.solve_triangular(self._lower, right, trans="C", lower=True, check_finite=False).T

    def _residual(self, weights: np.ndarray) -> np.ndarray:
        response = self._forward(weights.reshape(-1, self._channels))
        output = self._inverse((self._spectrum * response).sum(axis=1))[: len(self._d)]
        return (self._d - output)[self._held_out] + weights @ self._u_mean

    def fit(self, n_taps: int) -> FixedFit:
        (flat,) = self._solve(np.array([n_taps]))
        weights = flat.reshape(-1, self._channels)[:n_taps]
        offset = self._d_mean - flat @ self._u_mean - weights.sum(axis=0) @ self._x_mean
        return FixedFit(weights, offset, nmse_db(self._residual(flat), self._d[self._held_out]))

    def best_length(self, online: int = 0) -> int:
        """The shortest filter whose held-out error is within chance of the smallest.

        A filter that is used while it learns, over `online` samples, also pays for its early
        mistakes: about the noise's energy in log(online / weights) samples for each weight.
        """
        errors: dict[int, float] = {}
        chance, rounding = 1 + 4 / self._held_out.sum(), 1e-18 * energy(self._d[self._held_out])
        lengths = np.geomspace(1, self._longest, 32)
        while new := sorted(set(lengths.round().astype(int).tolist()) - set(errors)):
            for length, weights in zip(new, self._solve(np.array(new)), strict=True):
                share = length * self._channels / online if online else 1
                learning = share * (2 - np.log(share)) if online else 0
                errors[length] = energy(self._residual(weights)) * (1 + learning)
            good = chance * min(errors.values()) + rounding
            best = min(length for length, error in errors.items() if error <= good)
            below = max((length for length in errors if length < best), default=best)
            above = min((length for length in errors if length > best), default=best)
            lengths = np.linspace(below, above, 9)
        return best
