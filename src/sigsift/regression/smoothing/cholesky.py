"""Compiled: the normal equations of a local polynomial."""

import math

from sigsift import simd
from sigsift.jit import subroutine
from sigsift.simd import Array

RIDGE = 1e-13  # a slope that only weights below this could tell is taken as zero


@subroutine
def decompose(moments: Array, terms: int, factor: Array) -> None:
    """Cholesky's lower triangle, with its diagonal inverted, from the upper triangle of the moments."""
    for a in range(terms):
        for b in range(a):
            factor[a, b] = (moments[b, a] - simd.dot(factor[a], factor[b, :b])) * factor[b, b]
        ridge = RIDGE * (moments[0, 0] + moments[a, a]) if a else 0.0
        factor[a, a] = 1 / math.sqrt(max(moments[a, a] - simd.dot(factor[a], factor[a, :a]), 0.0) + ridge)


@subroutine
def solve(factor: Array, x: Array) -> None:
    for a in range(len(x)):
        x[a] = (x[a] - simd.dot(factor[a], x[:a])) * factor[a, a]
    for a in range(len(x) - 1, -1, -1):
        x[a] *= factor[a, a]
        for b in range(a):
            x[b] -= x[a] * factor[a, b]
