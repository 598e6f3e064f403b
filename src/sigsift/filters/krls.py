"""Kernel least squares over all the past, on a sparse dictionary: a Kalman filter on β, of covariance Σ."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sigsift import gram
from sigsift.errors import InputError
from sigsift.filters import basis, square
from sigsift.filters.base import setting
from sigsift.filters.basis import BASIS, MIRROR, PHI, SPARE, BasisFilter
from sigsift.filters.dictionary import Dictionary, kernel_rule, size_of
from sigsift.filters.driver import Settings
from sigsift.jit import inline, subroutine
from sigsift.simd import Array, add_conjugate, dot, padded

SIGNAL_SUM, SIGNAL_COUNT = 2, 3  # in the header


@inline
def _grow(dictionary: Dictionary, novelty: float) -> None:
    """A new direction starts from the prior: mean 0 and variance 1."""
    width, count = len(dictionary.weights), size_of(dictionary)
    dictionary.own[(BASIS + width + count) * width + count] = 1
    basis.grow(dictionary, novelty)


@subroutine
def _observe(dictionary: Dictionary, error: float, noise: float) -> float:
    """The Kalman update of β and Σ. Returns the error's variance."""
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    phi, gain = own[PHI * width :][:width], own[SPARE * width :][:width]
    covariance = own[(BASIS + width) * width :]
    square.multiply_symmetric(covariance, width, count, phi, gain)
    variance = noise + max(dot(phi, gain), 0.0)
    root = 1 / math.sqrt(variance)
    for j in range(count):
        gain[j] *= root  # with both factors alike, Σ stays exactly symmetric
    add_conjugate(own, error * root, gain)
    square.add_outer(covariance, width, count, True, -1.0, gain, gain)
    return variance


def _krls(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
    threshold, max_centres, regularization = settings
    own_kernel = gram.with_itself(dictionary.spec, dictionary.u)
    y, novelty = basis.project(dictionary, own_kernel, True)
    if novelty > threshold * own_kernel and size_of(dictionary) < max_centres:
        _grow(dictionary, novelty)
    _observe(dictionary, d - y, regularization)
    return y


@dataclass(eq=False)
class KRLS(BasisFilter):
    """Kernel RLS with approximate linear dependence (Engel, Mannor and Meir, 2004). It never forgets.

    threshold: a regressor becomes a centre if the others leave more than this share of k(u, u) unexplained.
    max_centres: no more than this many are added.
    regularization: a ridge; the noise's variance over the signal's. The paper has none.
    """

    threshold: float = setting("[1e-10, 1)", 1e-4)
    max_centres: int = setting("[1, inf)", 500)
    regularization: float = setting("[1e-12, inf)", 1e-6)

    _matrices = 2
    rule = staticmethod(kernel_rule(_krls, basis.find_weights))


@subroutine
def _prune(dictionary: Dictionary) -> None:
    """Drop a centre, and marginalise its direction out of Σ."""
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    covariance, mirror, spare = (
        own[(BASIS + width) * width :],
        own[MIRROR * width :][:width],
        own[SPARE * width :],
    )
    factor = basis.drop(dictionary, basis.least_useful(dictionary))
    if factor:
        square.multiply_symmetric(covariance, width, count, mirror, spare)
        add_conjugate(spare, factor / 2 * dot(spare, mirror), mirror)
        square.add_outer(covariance, width, count, True, factor, mirror, spare)
        square.add_outer(covariance, width, count, True, factor, spare, mirror)
    square.drop_last(covariance, width, count - 1, count - 1)


@subroutine
def _forget(dictionary: Dictionary, forgetting: float) -> None:
    """Back to the prior."""
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    for i in range(count):
        own[i] *= math.sqrt(forgetting)
        row = own[(BASIS + width + i) * width :][: min(padded(i + 1, own), count)]
        for j in range(len(row)):
            row[j] *= forgetting
        row[i] += 1 - forgetting


@inline
def _jitter(noise: float) -> float:
    """A share of k(u, u) that no other centre can explain. It bounds the condition number of K."""
    return min(max(noise / 100, 1e-11), 1e-6)


def _track(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
    forgetting, max_centres, noise = settings
    own_kernel = gram.with_itself(dictionary.spec, dictionary.u)
    jitter = _jitter(noise) * own_kernel
    y, novelty = basis.project(dictionary, own_kernel + jitter, False)
    if forgetting < 1:
        _forget(dictionary, forgetting)
    if novelty > 3 * jitter:  # an exact repeat has 2
        _grow(dictionary, novelty)
        novelty = 0.0
    error = d - y * math.sqrt(forgetting)
    variance = _observe(dictionary, error, noise + novelty)
    header = dictionary.header
    header[SIGNAL_SUM] = forgetting * header[SIGNAL_SUM] + error**2 / variance
    header[SIGNAL_COUNT] = forgetting * header[SIGNAL_COUNT] + 1
    if size_of(dictionary) > max_centres:
        _prune(dictionary)
    return y


@dataclass(eq=False)
class KRLST(BasisFilter):
    """The kernel RLS tracker (Van Vaerenbergh, Lázaro-Gredilla and Santamaría, 2012).

    An online Gaussian process that keeps the most useful centres, can forget, and knows its uncertainty.

    forgetting: λ. Below 1, the model drifts back to its prior, which costs accuracy on a fixed system.
    max_centres: the budget.
    regularization: the noise's variance over the signal's.
    """

    forgetting: float = setting("(0, 1]", 1.0)
    max_centres: int = setting("[1, inf)", 100)
    regularization: float = setting("[1e-12, inf)", 1e-4)

    _matrices = 2
    rule = staticmethod(kernel_rule(_track, basis.find_weights))

    def variance(self, x: ArrayLike) -> Array:
        """The variance of d around `apply(x)`, noise included, scaled by the errors so far."""
        if not self._state:
            raise InputError("the variance has no scale until the filter has learnt from a sample")
        line, size, stride = self._line(x)
        (_, points, own), count, header = self._parts(), self.n_centres, self._state[2]
        width, centres = len(points) // size, gram.untile(points, size)[:count]
        whitening, half = own[BASIS * width :].reshape(2, width, width)[:, :count, :count]
        covariance = np.tril(half) + np.tril(half, -1).T
        starts, shares = np.arange(0, len(line) - size + 1, stride), [np.zeros(0)]
        for first in range(0, len(starts), 4096):
            rows = line[starts[first : first + 4096, None] + np.arange(size)]
            phi = self.kernel(rows, centres) @ whitening.T
            shares.append(self.kernel.diagonal(rows) + np.sum(phi * (phi @ covariance - phi), axis=1))
        signal = header[SIGNAL_SUM] / header[SIGNAL_COUNT]
        return signal * (self.regularization + np.concatenate(shares).clip(0))
