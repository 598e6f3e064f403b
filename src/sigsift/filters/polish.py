"""Least squares for a filter of any length, over a signal that is seen once, in blocks."""

import numpy as np

from sigsift.filters.normal import columns, correlate, transforms
from sigsift.metrics import decibels, energy

MOST_STEPS = 300


class LongFit:
    """The normal equations of a filter that starts from rest. Their matrix is never built.

    It is the Toeplitz matrix of the input's autocorrelation, less the regressors past the signal's end.
    """

    def __init__(self, n_taps: int, channels: int) -> None:
        self._past = np.zeros((n_taps - 1, channels))
        self._sums = np.zeros((channels + 1, n_taps, channels))  # as `correlate` gives, for x and then d
        self._count, self._energy = 0, 0.0

    def add(self, x: np.ndarray, d: np.ndarray) -> None:
        line = np.vstack([self._past, columns(x)])
        now = np.pad(np.column_stack([x, d]), ((len(self._past), 0), (0, 0)))
        self._sums = self._sums + correlate(now, line, len(self._past) + 1)
        self._past, self._count, self._energy = line[len(x) :], self._count + len(d), self._energy + energy(d)

    def nmse_db(self, weights: np.ndarray) -> float | None:
        """Akaike's estimate of the solution's error on new samples, given more samples than weights."""
        if self._count <= weights.size or not self._energy:
            return None
        left = max(self._energy - np.sum(weights * self._sums[-1]).real, 1e-14 * self._energy)
        return float(
            decibels(left * (self._count + weights.size) / (self._count - weights.size), self._energy)
        )

    def solve(self, guess: np.ndarray) -> np.ndarray:
        """The weights, (n_taps, channels), by conjugate gradients from a guess."""
        n_taps, right = len(guess), self._sums[-1].conj()
        forward, inverse = transforms(2 * n_taps, self._sums)
        lags = self._sums[:-1].conj().transpose(1, 2, 0).copy()  # [lag, j, i] = Σ conj(x_j[n - lag])·x_i[n]
        lags[0] /= 2

        def spectrum(half: np.ndarray) -> np.ndarray:
            one_sided = forward(half)
            return one_sided + one_sided.conj().swapaxes(1, 2)

        def times(matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
            return inverse(np.einsum("fji,fi->fj", matrices, forward(values)))[:n_taps]

        toeplitz, tail = spectrum(lags), forward(self._past)
        powers = 2 * np.diagonal(lags[0]).real
        ridge = np.where(powers, 1e-11 * powers, 1)  # for inputs that are tones, or copies of each other
        # The triangular window makes a positive spectrum, whose inverse nearly inverts the matrix.
        smooth = spectrum(lags * (1 - np.arange(n_taps) / n_taps)[:, None, None])
        whitener = np.linalg.inv(smooth + np.diag(100 * ridge))

        def product(weights: np.ndarray) -> np.ndarray:
            overrun = inverse((tail * forward(weights)).sum(axis=1))
            overrun[: n_taps - 1] = 0
            surplus = inverse(tail.conj() * forward(overrun)[:, None])[:n_taps]
            return times(toeplitz, weights) - surplus + ridge * weights

        weights = guess.astype(np.result_type(guess, right))
        residual = right - product(weights)
        direction, last, enough = 0 * weights, 1.0, 1e-22 * abs(np.vdot(right, times(whitener, right)))
        for _ in range(MOST_STEPS):
            whitened = times(whitener, residual)
            if (size := np.vdot(residual, whitened).real) <= enough:
                break
            direction, last = whitened + size / last * direction, size
            image = product(direction)
            if not (curvature := np.vdot(direction, image).real) > 0:
                break
            weights, residual = weights + size / curvature * direction, residual - size / curvature * image
        return weights
