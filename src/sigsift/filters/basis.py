"""An orthonormal basis of a dictionary's centres, in which kernel least squares is ordinary.

With W·K·Wᵀ = I, a regressor has the coordinates φ = W·k, and y = βᵀφ. The papers use K⁻¹ = WᵀW instead.
W has only the square root of its condition number, so wide kernels and little noise stay stable.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sigsift import gram
from sigsift.filters import square
from sigsift.filters.dictionary import COUNT, Dictionary, KernelFilter, add_centre, size_of, whole_tiles
from sigsift.jit import inline, subroutine
from sigsift.simd import add_conjugate, clear, dot, sum_of_squares

# The rule's state, in rows as long as the capacity: four vectors, W, and then any second matrix.
BETA, PHI, MIRROR, SPARE, BASIS = range(5)


@dataclass(eq=False)
class BasisFilter(KernelFilter):
    most_centres = 4096
    _matrices: ClassVar[int] = 1

    def _capacity(self) -> int:
        tiles = whole_tiles(super()._capacity())
        return tiles + gram.TILE * (
            tiles % 128 == 0
        )  # rows a power of two apart evict each other from caches

    def _own_size(self, capacity: int, size: int) -> int:
        return capacity * (BASIS + self._matrices * capacity)


@inline
def project(dictionary: Dictionary, own_kernel: float, triangular: bool) -> tuple[float, float]:
    """Find φ. Returns the output, and the part of k(u, u) that the centres do not explain.

    W is triangular until a centre is dropped.
    """
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    phi = own[PHI * width :][:width]
    square.multiply(own[BASIS * width :], width, count, triangular, dictionary.values, phi)
    return dot(own, phi), max(own_kernel - sum_of_squares(phi), 0.0)


@subroutine
def grow(dictionary: Dictionary, novelty: float) -> None:
    """Make u a centre, after `project`."""
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    phi, basis, spare = own[PHI * width :], own[BASIS * width :], own[SPARE * width :][:width]
    square.multiply_transposed(basis, width, count, phi, spare)
    spare[count], phi[count] = -1, math.sqrt(novelty)
    add_conjugate(basis[count * width :], -1 / phi[count], spare)
    add_centre(dictionary)


@subroutine
def find_weights(dictionary: Dictionary) -> None:
    width, own = len(dictionary.weights), dictionary.own
    square.multiply_transposed(own[BASIS * width :], width, size_of(dictionary), own, dictionary.weights)


@subroutine
def least_useful(dictionary: Dictionary) -> int:
    """The centre whose value the others predict best."""
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    diagonal = own[SPARE * width :][:width]  # of K⁻¹
    find_weights(dictionary)
    clear(diagonal)
    for i in range(count):
        row = own[(BASIS + i) * width :][:count]
        for j in range(count):
            diagonal[j] += row[j] * row[j]
    worst, least = count - 1, np.inf
    for j in range(count):
        miss = abs(dictionary.weights[j]) / diagonal[j]
        if miss < least:
            worst, least = j, miss
    return worst


@subroutine
def drop(dictionary: Dictionary, index: int) -> float:
    """Put the newest centre, u, in the place of another, or drop it.

    The reflection I + factor·mirror·mirrorᵀ turns the direction that only that centre has into the last,
    which is then cut off. Returns the factor.
    """
    width, count, own = len(dictionary.weights), size_of(dictionary), dictionary.own
    basis, mirror, spare = own[BASIS * width :], own[MIRROR * width :][:width], own[SPARE * width :]
    last, factor = count - 1, 0.0
    if index != last:
        for i in range(count):
            mirror[i] = basis[i * width + index]
        mirror[last] += math.copysign(math.sqrt(sum_of_squares(mirror)), mirror[last])
        factor = -2 / sum_of_squares(mirror)
        add_conjugate(own, factor * dot(own, mirror), mirror)
        square.multiply_transposed(basis, width, count, mirror, spare)
        square.add_outer(basis, width, count, False, factor, mirror, spare)
    square.drop_last(basis, width, last, index)
    gram.put(dictionary.centres, index, dictionary.u)
    own[last], dictionary.header[COUNT] = 0, last
    return factor
