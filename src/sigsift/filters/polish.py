"""Least squares for a filter of any length, over a signal that is seen once, in blocks."""

import numpy as np

from sigsift.filters.normal import columns, correlate, transforms
from sigsift.metrics import decibels, energy

MOST_STEPS = 300


class LongFit:
    """The normal equations of a delay line. Their matrix is never built.

    It is the Toeplitz matrix of the input's autocorrelation, less the regressors past the signal's end.
    from_rest: whether the system starts from rest and has no constant term. If not, the constant is fitted,
        and the samples without a full regressor are left out.
    """

    def __init__(self, n_taps: int, channels: int, from_rest: bool = True) -> None:
        self._past, self._head = np.zeros((n_taps - 1, channels)), np.zeros((0, channels))
        self._sums = np.zeros((channels + 2, n_taps, channels))  # as `correlate` gives, for x, 1 and d
        self._from_rest, self._count, self._total, self._energy = from_rest, 0, 0.0, 0.0

    def add(self, x: np.ndarray, d: np.ndarray) -> None:
        skipped = 0 if self._from_rest else len(self._past) - len(self._head)
        used, line = np.arange(len(d)) >= skipped, np.vstack([self._past, columns(x)])
        now = np.pad(np.column_stack([x, used, d * used]), ((len(self._past), 0), (0, 0)))
        self._sums = self._sums + correlate(now, line, len(self._past) + 1)
        self._past, self._head = line[len(x) :], np.vstack([self._head, columns(x)[:skipped]])
        self._count += int(used.sum())
        self._total, self._energy = self._total + d[used].sum(), self._energy + energy(d[used])

    def offset(self, weights: np.ndarray) -> complex:
        """The constant that goes with the solution."""
        return 0.0 if self._from_rest else (self._total - np.sum(weights * self._sums[-2])) / self._count

    def nmse_db(self, weights: np.ndarray) -> float | None:
        """Akaike's estimate of the solution's error on new samples, given more samples than weights."""
        n, offset = self._count, self.offset(weights)
        whole = self._energy - (0 if self._from_rest else abs(self._total) ** 2 / n)
        if n <= weights.size or whole <= 0:
            return None
        left = self._energy - (np.sum(weights * self._sums[-1]) + offset * np.conj(self._total)).real
        return float(decibels(max(left, 1e-14 * whole) * (n + weights.size) / (n - weights.size), whole))

    def solve(self, guess: np.ndarray) -> np.ndarray:
        """The weights, (n_taps, channels), by conjugate gradients from a guess."""
        n_taps, mean = len(guess), self._sums[-2].conj() * (not self._from_rest) / self._count
        right = self._sums[-1].conj() - mean * self._total
        forward, inverse = transforms(2 * n_taps, self._sums)
        lags = self._sums[:-2].conj().transpose(1, 2, 0).copy()  # [lag, j, i] = Σ conj(x_j[n - lag])·x_i[n]
        lags[0] /= 2

        def spectrum(half: np.ndarray) -> np.ndarray:
            one_sided = forward(half)
            return one_sided + one_sided.conj().swapaxes(1, 2)

        def times(matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
            return inverse(np.einsum("fji,fi->fj", matrices, forward(values)))[:n_taps]

        toeplitz, head, tail = spectrum(lags), forward(self._head), forward(self._past)
        powers = 2 * np.diagonal(lags[0]).real
        ridge = np.where(powers, 1e-11 * powers, 1)  # for inputs that are tones, or copies of each other
        # The triangular window makes a positive spectrum, whose inverse nearly inverts the matrix.
        smooth = spectrum(lags * (1 - np.arange(n_taps) / n_taps)[:, None, None])
        whitener = np.linalg.inv(smooth + np.diag(100 * ridge))

        def product(weights: np.ndarray) -> np.ndarray:
            result = times(toeplitz, weights) + ridge * weights - mean * np.sum(weights * self._sums[-2])
            for end, inside in (head, slice(n_taps - 1, None)), (tail, slice(n_taps - 1)):
                outputs = inverse((end * forward(weights)).sum(axis=1))
                outputs[inside] = 0
                result -= inverse(end.conj() * forward(outputs)[:, None])[:n_taps]
            return result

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
