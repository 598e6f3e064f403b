"""Recursive least squares, on the covariance P or on its square root."""

import math
from dataclasses import dataclass

import numpy as np

from sigsift.filters.driver import sample_rule
from sigsift.filters.windup import LeastSquaresFilter, covariance_update, guard_size
from sigsift.jit import inline, subroutine
from sigsift.simd import (
    VECTOR_BYTES,
    Array,
    Scalar,
    abs2,
    add_scaled,
    clear,
    dot,
    lanes,
    like,
    load,
    padded,
    scale,
    store,
    zeros,
)

# P = (1 + growth)·(Q - ggᴴ). Q is stored as strips one vector high, each holding every column, and is
# followed by g, a spare vector, the growth and the count of updates since Q was last made Hermitian.
# Subtracting ggᴴ waits for the next sample, so that each sample makes one pass over Q.


@inline
def _entry(matrix: Array, size: int, row: int, column: int) -> int:
    return (row - row % lanes(matrix)) * size + column * lanes(matrix) + row % lanes(matrix)


@inline
def _variance(matrix: Array, size: int, i: int) -> float:
    pending = matrix[padded(size, matrix) * size + i]
    return (1 + matrix[-2].real) * (matrix[_entry(matrix, size, i, i)].real - abs2(pending))


@inline
def _set_variance(matrix: Array, size: int, i: int, value: float) -> None:
    matrix[_entry(matrix, size, i, i)] = value / (1 + matrix[-2].real)


@subroutine
def _observe(w: Array, u: Array, d: Scalar, forgetting: float, matrix: Array) -> bool:
    size, height = len(u), padded(len(u), matrix)
    pending, product = matrix[height * size :], matrix[height * (size + 1) :]
    for top in range(0, height, lanes(matrix)):
        strip, total = load(pending, top), zeros(matrix)
        for j in range(size):
            at = top * size + j * lanes(matrix)
            column = add_scaled(load(matrix, at), -pending[j].conjugate(), strip)
            store(matrix, at, column)
            total = add_scaled(total, u[j].conjugate(), column)
        store(product, top, total)

    factor, spread = 1 + np.float64(matrix[-2].real), dot(product, u).real
    if not spread >= 0:
        return False
    root = 1 / math.sqrt(forgetting / factor + spread)
    gain = scale(d - dot(w, u), root)
    for i in range(size):
        pending[i] = scale(product[i], root)
        w[i] += gain * pending[i]
    matrix[-2], matrix[-1] = factor / forgetting - 1, matrix[-1].real + 1
    if matrix[-2].real > 15 or matrix[-1].real > 255:
        _renew(matrix, size)
    return True


@subroutine
def _renew(matrix: Array, size: int) -> None:
    """Fold the growth into Q, and remove the asymmetry from rounding, which would grow with it."""
    factor, pending = 1 + matrix[-2].real, matrix[padded(size, matrix) * size :]
    for i in range(size):
        pending[i] = scale(pending[i], math.sqrt(factor))
        for j in range(i + 1):
            below, above = _entry(matrix, size, i, j), _entry(matrix, size, j, i)
            mean = scale(matrix[below] + matrix[above].conjugate(), factor / 2)
            matrix[below], matrix[above] = mean, mean.conjugate()
    matrix[-2] = matrix[-1] = 0


def _new_matrix(size: int, dtype: np.dtype) -> Array:
    count = VECTOR_BYTES // dtype.itemsize
    return np.zeros(guard_size(size) + -(-size // count) * count * (size + 2) + 2, dtype)


rls_update = covariance_update(_observe, _variance, _set_variance, squared=True)


@dataclass(eq=False)
class RLS(LeastSquaresFilter):
    """Recursive least squares. It converges in about 2·n_taps samples, whatever the input's colour.

    k = P·conj(u) / (λ + uᵀP·conj(u));  w += k·e;  P = (P - k·uᵀP) / λ

    >>> x = np.random.default_rng(0).standard_normal(50)
    >>> f = RLS(n_taps=2, forgetting=0.99)
    >>> result = f.process(x, np.convolve(x, [1, 0.5j])[:50])
    >>> bool(np.allclose(f.weights, [1, 0.5j]))
    True
    """

    max_weights = 4096
    rule = staticmethod(sample_rule(rls_update))
    _new_work = staticmethod(_new_matrix)


# P = SSᴴ with S upper triangular. Its columns are padded to whole vectors and followed by a spare one.


@inline
def _root_variance(matrix: Array, size: int, i: int) -> float:
    total = 0.0
    for column in range(i, size):
        total += abs2(matrix[column * padded(size, matrix) + i])
    return total


@inline
def _set_root_variance(matrix: Array, size: int, i: int, value: float) -> None:
    matrix[i * padded(size, matrix) + i] = math.sqrt(value)


@subroutine
def _observe_by_rotations(w: Array, u: Array, d: Scalar, forgetting: float, matrix: Array) -> bool:
    size, height = len(u), padded(len(u), matrix)
    gain, projections = matrix[height * size :][:height], matrix[height * (size + 1) :]
    for j in range(size):
        projections[j] = dot(matrix[j * height :], u[: min(padded(j + 1, matrix), size)])
    clear(gain)
    growth, squared, root = 1 / math.sqrt(forgetting), forgetting, math.sqrt(forgetting)
    for j in range(size):  # a Givens rotation moves each projection into the root
        squared += abs2(projections[j])
        last_root, root = root, math.sqrt(squared)
        cosine, sine = like(last_root / root, matrix), scale(projections[j], 1 / root)
        for top in range(0, j + 1, lanes(matrix)):
            column, so_far = load(matrix, j * height + top), load(gain, top)
            turned = add_scaled(zeros(matrix), scale(cosine, growth), column)
            store(matrix, j * height + top, add_scaled(turned, scale(-sine, growth), so_far))
            turned = add_scaled(zeros(matrix), sine.conjugate(), column)
            store(gain, top, add_scaled(turned, cosine, so_far))
    error = scale(d - dot(w, u), 1 / root)
    for i in range(size):
        w[i] += error * gain[i]
    return True


@dataclass(eq=False)
class InverseQRRLS(LeastSquaresFilter):
    """Square-root RLS (Alexander and Ghirnikar, 1993).

    The same filter as RLS, by rotations of a triangular root of P. Rounding cannot make
    P indefinite, which matters in single precision.
    """

    max_weights = 4096
    rule = staticmethod(
        sample_rule(
            covariance_update(_observe_by_rotations, _root_variance, _set_root_variance, squared=False)
        )
    )
    _new_work = staticmethod(_new_matrix)
