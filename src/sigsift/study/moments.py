"""Means and variances that grow a batch at a time, with their Monte Carlo errors."""

from typing import Any, NamedTuple

import numpy as np


class Moments(NamedTuple):
    """Of n trials' values, element by element. m2, m3 and m4 are sums of powers about the mean."""

    n: Any
    mean: np.ndarray
    m2: np.ndarray
    m3: np.ndarray
    m4: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """From values with the trials along the first axis."""
        mean = values.mean(axis=0)
        offsets = values - mean
        squares = offsets * offsets
        sums = (np.einsum("i...,i...", squares, other) for other in (offsets, squares))
        return cls(len(values), mean, squares.sum(axis=0), *sums)

    def merged(self, other: "Moments") -> "Moments":
        """Those of both sets of trials. Each is moved to the common mean, so a large mean costs no digits."""
        n = self.n + other.n
        mean = self.mean + (other.mean - self.mean) * (other.n / n)
        return Moments(n, mean, *map(np.add, self._about(mean), other._about(mean)))

    def _about(self, centre: np.ndarray) -> tuple[np.ndarray, ...]:
        d = self.mean - centre
        extra = self.n * d * d
        m3 = self.m3 + d * (3 * self.m2 + extra)
        return self.m2 + extra, m3, self.m4 + d * (4 * self.m3 + d * (6 * self.m2 + extra))

    @property
    def variance(self) -> np.ndarray:
        return self.m2 / (self.n - 1)

    @property
    def mean_error(self) -> np.ndarray:
        """The standard error of `mean`."""
        return np.sqrt(self.variance / self.n)

    @property
    def variance_error(self) -> np.ndarray:
        """The standard error of `variance`, from the fourth moment: the values need not be Gaussian."""
        n = self.n
        return np.sqrt(np.maximum(self.m4 / n - self.variance**2 * (n - 3) / (n - 1), 0) / n)


def stacked(parts: list[Moments], shape: tuple[int, ...]) -> Moments:
    """Moments of one shape, arranged along new leading axes."""
    counts, *sums = (np.reshape(field, shape + np.shape(field[0])) for field in zip(*parts, strict=True))
    is_one_count = (counts == parts[0].n).all()
    return Moments(
        parts[0].n if is_one_count else counts.reshape(shape + (1,) * np.ndim(parts[0].mean)), *sums
    )
