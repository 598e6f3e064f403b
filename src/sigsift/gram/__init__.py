"""Compiled evaluation of a kernel between one vector and many.

The many are stored in tiles of TILE points: all their first coordinates, then all their second, and so on.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sigsift import simd
from sigsift.gram.lanes import exp, if_positive, minimum
from sigsift.jit import compiled, inline, subroutine
from sigsift.simd import Array

GAUSSIAN, LAPLACIAN, CAUCHY, POLYNOMIAL, CUSTOM, FOURIER, UNIFORM, TRIANGLE, COSINE, EPANECHNIKOV = range(10)
TILE = simd.VECTOR_BYTES // 8
EDGE = 1 + 1e-12  # a point on the edge of a uniform kernel counts, however its distance was rounded

Spec = tuple[float, float, float, float]  # one of the codes above, and its parameters

_COS_SERIES = tuple((-1) ** k * math.tau ** (2 * k) / math.factorial(2 * k) for k in range(12, -1, -1))


@inline
def _cos_series(squared_turns: Any) -> tuple[Any, Any]:
    """cos(2π·turns) within half a turn, and its derivative by turns²."""
    value = slope = 0.0 * squared_turns
    for term in _COS_SERIES:
        slope = slope * squared_turns + value
        value = value * squared_turns + term
    return value, slope


@inline
def profile(spec: Spec, s: Any) -> tuple[Any, Any, Any]:
    """A radial kernel at s = (r / width)², as height · e^-exponent, and its steepness -2 · d ln k / ds."""
    code, zero, one = spec[0], simd.fill(0.0), simd.fill(1.0)
    if code == GAUSSIAN:
        return one, 0.5 * s, one
    if code == CAUCHY:
        height = 1.0 / (1.0 + s)
        return height, zero, 2.0 * height
    if code == UNIFORM:
        return if_positive(EDGE - s, 1.0, 0.0), zero, zero
    inside = 1.0 - s
    if code == EPANECHNIKOV:
        height, steepness = inside, 2.0 * spec[3] / inside
        for _ in range(int(spec[3]) - 1):
            height = height * inside
    elif code == COSINE:
        height, slope = _cos_series(minimum(s, 1.0) / 16.0)
        inside, steepness = minimum(inside, height), -0.125 * slope / height
    else:
        r = math.sqrt(s)
        if code == LAPLACIAN:
            return one, r, if_positive(s, 1.0 / r, 0.0)
        height = inside = 1.0 - r
        steepness = if_positive(s, 1.0 / (r * height), 0.0)
    return if_positive(inside, height, 0.0), zero, if_positive(inside, steepness, 0.0)


@intrinsic
def _call(_: Any, address: Any, a: Any, stride: Any, b: Any, size: Any) -> Any:
    """Call the C function at `address` with the data of two arrays."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, second = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (1, 3)
        )
        values = [first, args[2], second, args[4]]
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.float64(types.int64, a, types.intp, b, types.intp), emit


@inline
def custom(spec: Spec, a: Array, stride: int, b: Array) -> float:
    return _call((int(spec[1]) << 32) + int(spec[2]), a, stride, b, len(b))


@inline
def _start(j: int, size: int) -> int:
    return (j - j % TILE) * size + j % TILE


@inline
def put(points: Array, j: int, u: Array) -> None:
    for k in range(len(u)):
        points[_start(j, len(u)) + k * TILE] = u[k]


@inline
def get(points: Array, j: int, u: Array) -> None:
    for k in range(len(u)):
        u[k] = points[_start(j, len(u)) + k * TILE]


@inline
def _tile_distances(points: Array, first: int, u: Array) -> Any:
    total = simd.zeros(u)
    for k in range(len(u)):
        gap = simd.add(simd.load(points, first * len(u) + k * TILE), simd.fill(-u[k]))
        total = simd.add_product(total, gap, gap)
    return total


@subroutine
def squared_distances(points: Array, count: int, u: Array, out: Array) -> None:
    """`out` must fill whole tiles."""
    for first in range(0, count, TILE):
        simd.store(out, first, _tile_distances(points, first, u))


@subroutine
def _products(points: Array, count: int, u: Array, out: Array) -> None:
    for first in range(0, count, TILE):
        total = simd.zeros(out)
        for k in range(len(u)):
            total = simd.add_scaled(total, u[k], simd.load(points, first * len(u) + k * TILE))
        simd.store(out, first, total)


@subroutine
def evaluate(spec: Spec, points: Array, count: int, u: Array, values: Array) -> None:
    """values[j] = k(point j, u), with zeros up to the end of the last tile."""
    code, factor, out = spec[0], spec[1], values[: simd.padded(count, values)]
    if code == GAUSSIAN:  # in one loop, so that the arithmetic hides the wait for memory
        for first in range(0, count, TILE):
            simd.store(out, first, exp(-0.5 * factor * _tile_distances(points, first, u)))
    elif code == POLYNOMIAL:
        _products(points, count, u, out)
        for j in range(count):
            out[j] = (factor * out[j] + spec[2]) ** int(spec[3])
    elif code == FOURIER:  # the points are frequencies in pairs, for a cosine and a sine
        _products(points, count, u, out)
        for j in range(len(out)):
            turns = out[j] - 0.25 * (j & 1)
            out[j] = factor * _cos_series((turns - np.rint(turns)) ** 2)[0]
    elif code == CUSTOM:
        for j in range(count):
            out[j] = custom(spec, points[_start(j, len(u)) :], TILE, u)
    else:
        for first in range(0, count, TILE):
            height, exponent, _ = profile(spec, factor * _tile_distances(points, first, u))
            simd.store(out, first, exp(0.0 - exponent) if code == LAPLACIAN else height)
    simd.clear(out[count:])


@subroutine
def with_itself(spec: Spec, u: Array) -> float:
    if spec[0] == POLYNOMIAL:
        return (spec[1] * simd.sum_of_squares(u) + spec[2]) ** int(spec[3])
    return custom(spec, u, 1, u) if spec[0] == CUSTOM else 1.0


@compiled
def matrix(spec: Spec, a: Array, b: Array) -> Array:
    width = simd.padded(len(b), b)
    points, result = np.zeros(width * b.shape[1]), np.empty((len(a), width))
    for j in range(len(b)):
        put(points, j, b[j])
    for i in range(len(a)):
        evaluate(spec, points, len(b), a[i], result[i])
    return result[:, : len(b)]


@compiled
def diagonal(spec: Spec, a: Array) -> Array:
    result = np.empty(len(a))
    for i in range(len(a)):
        result[i] = with_itself(spec, a[i])
    return result


def tile(rows: Array) -> Array:
    """Points, whose number fills whole tiles, in the stored order."""
    return rows.reshape(-1, TILE, rows.shape[1]).transpose(0, 2, 1).ravel()


def untile(points: Array, size: int) -> Array:
    return points.reshape(-1, size, TILE).transpose(0, 2, 1).reshape(-1, size)
