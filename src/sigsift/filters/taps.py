"""Choosing the number of taps on held-out samples."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from sigsift.filters.normal import correlate, normal_equations, transforms
from sigsift.metrics import energy, nmse_db

FEW_EVENTS = 6
FIRST_WEIGHTS = 96  # that a search tries
STRETCHES = 16  # every fourth is held out, so a system that changes is seen by both parts alike
_ROUNDING = 1e-18  # of the desired signal's energy


@dataclass(frozen=True, eq=False)
class FixedFit:
    """A least-squares filter with a constant: d ≈ offset + weights * x."""

    weights: np.ndarray  # (taps, channels)
    offset: complex
    held_out: np.ndarray  # which samples it did not learn from
    residual: np.ndarray  # its error on those
    nmse_db: float  # of that error
    rest: (
        np.ndarray | None
    )  # if the input is a step or an impulse, its level before; nothing is held out then

    def gain_over(self, error: np.ndarray) -> float:
        """By how many dB it beats another filter's error on the held-out samples."""
        return nmse_db(error[self.held_out], self.residual)

    def output(self, x: np.ndarray) -> np.ndarray:
        """From rest, without the offset."""
        forward, inverse = transforms(len(x) + len(self.weights), x, self.weights)
        return inverse((forward(x) * forward(self.weights)).sum(axis=1))[: len(x)]


def rest_before_event(x: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, complex] | None:
    """The levels of x and d at rest, if x changes at only a few samples, as a step or an impulse does."""
    changes = np.abs(np.diff(x, axis=0)).sum(axis=1)
    changes = (changes / (changes.max() or 1)) ** 2
    if changes.sum() > min(FEW_EVENTS, len(x) / 50):
        return None
    is_under_way = not changes.any() or changes[0] > 0.25
    return (0 * x[0], 0) if is_under_way else (x[0], d[0])


def _split(activity: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Which samples to learn from and which to hold out. Neither includes those without a full regressor.

    The stretches hold about equal amounts of input, so that a burst amid silence falls into both parts.
    """
    total = np.cumsum(np.append(0, activity))
    windows = total[longest:] - total[:-longest]
    amounts = np.minimum(windows, np.quantile(windows, 0.99)) + 0.1 * windows.mean() + 1e-300
    position = np.cumsum(amounts) - amounts
    held_out = (STRETCHES * position / amounts.sum()).astype(int) % 4 == 3
    held_out[[0, -1]] = False, True
    return np.pad(~held_out, (longest - 1, 0)), np.pad(held_out, (longest - 1, 0))


def long_enough_fits(x: np.ndarray, d: np.ndarray, most: int) -> "NestedFits":
    """Fits of up to `most` taps, or of fewer if more could not help: their cost grows as the cube."""
    longest = max(FIRST_WEIGHTS // x.shape[1], 1)
    while 2 * longest < most:
        if (wanted := (fits := NestedFits(x, d, longest)).worth_trying(most)) == longest:
            return fits
        longest = 2 * wanted
    return NestedFits(x, d, most)


class NestedFits:
    """Least-squares filters of every length up to `longest`, from one Cholesky factor."""

    def __init__(self, x: np.ndarray, d: np.ndarray, longest: int) -> None:
        self._rest = None
        if rest := rest_before_event(x, d):
            self._rest = rest[0]
            x, d = np.vstack([np.tile(rest[0], (longest, 1)), x]), np.append(np.full(longest, rest[1]), d)
        n, self._channels = x.shape
        self._x_mean = x.mean(axis=0)
        x = x - self._x_mean
        powers = np.mean(np.abs(x) ** 2, axis=0)
        used, self._held_out = _split(np.abs(x) @ np.where(powers, powers, 1) ** -0.5, longest)
        if rest:
            used = self._held_out = used | self._held_out
        self._d_mean = d[used].mean()
        self._d = d - self._d_mean
        covariance, cross, self._u_mean = normal_equations(x, self._d, longest, used)
        for row, mean in zip(covariance, self._u_mean.conj(), strict=True):
            row -= mean * self._u_mean
        # A trace of ridge, for inputs that are tones, constants or copies of each other.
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

    def _output(self, weights: np.ndarray) -> np.ndarray:
        response = self._forward(weights.reshape(-1, self._channels))
        return self._inverse((self._spectrum * response).sum(axis=1))[: len(self._d)] - weights @ self._u_mean

    def _residual(self, weights: np.ndarray) -> np.ndarray:
        return (self._d - self._output(weights))[self._held_out]

    def worth_trying(self, most: int) -> int:
        """The length, up to `most`, at which further taps promise the most beyond chance.

        The last rows of the inverse factor give what is new in the oldest tap. Delayed, that stands for what
        is new in each later one, so its squared correlation with the residual is that tap's gain. Chance
        gives each weight 1, and held-out samples bear out only those that get over 2.
        """
        last = np.eye(len(self._lower), self._channels, self._channels - len(self._lower))
        whiteners = scipy.linalg.solve_triangular(self._lower, last, trans="C", lower=True).T
        news = np.column_stack([*map(self._output, whiteners)])
        residual = self._d - self._output(self._solve(np.array([self._longest]))[0])
        news[: self._longest - 1] = residual[: self._longest - 1] = 0
        if (left := energy(residual)) <= _ROUNDING * energy(self._d):
            return self._longest
        products = correlate(residual[:, None], news, most - self._longest + 1)[0, 1:]
        gains = np.cumsum(np.sum(np.abs(products) ** 2 / left - 1.5, axis=1))
        return self._longest + (1 + int(gains.argmax()) if gains.max() > 12 else 0)

    def fit(self, n_taps: int) -> FixedFit:
        (flat,) = self._solve(np.array([n_taps]))
        weights = flat.reshape(-1, self._channels)[:n_taps]
        offset = self._d_mean - flat @ self._u_mean - weights.sum(axis=0) @ self._x_mean
        residual = self._residual(flat)
        return FixedFit(
            weights, offset, self._held_out, residual, nmse_db(residual, self._d[self._held_out]), self._rest
        )

    def best_length(self, online: int = 0) -> int:
        """The shortest filter whose held-out error is within chance of the smallest.

        A filter that is used while it learns, over `online` samples, also pays for its early
        mistakes: about the noise's energy in log(online / weights) samples for each weight.
        """
        errors: dict[int, float] = {}
        rounding = _ROUNDING * energy(self._d[self._held_out])
        lengths = np.geomspace(1, self._longest, 32)
        while new := sorted(set(lengths.round().astype(int).tolist()) - set(errors)):
            for length, weights in zip(new, self._solve(np.array(new)), strict=True):
                share = length * self._channels / online if online else 1
                learning = share * (2 - np.log(share)) if online else 0
                if self._rest is not None:  # Schwarz's criterion stands in for held-out samples
                    learning = length * self._channels * np.log(len(self._d)) / len(self._d)
                errors[length] = energy(self._residual(weights)) * (1 + learning)
            lowest = min(errors, key=errors.__getitem__)
            # k useless weights move the error by about 2·√(k/3) samples' worth of noise.
            noise = errors[lowest] / self._held_out.sum()
            best = min(
                length
                for length, error in errors.items()
                if error - errors[lowest]
                <= noise * (3 + 3 * np.sqrt(abs(lowest - length) * self._channels)) + rounding
            )
            below = max((length for length in errors if length < best), default=best)
            above = min((length for length in errors if length > best), default=best)
            lengths = np.linspace(below, above, 9)
        return best
