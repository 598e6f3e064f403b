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
from sigsift.jit import compiled, inline, subroutine
from sigsift.simd import Array

GAUSSIAN, LAPLACIAN, CAUCHY, POLYNOMIAL, CUSTOM, FOURIER = range(6)
TILE = simd.VECTOR_BYTES // 8

Spec = tuple[float, float, float, float]  # one of the codes above, and its parameters

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_COS_SERIES = tuple((-1) ** k * math.tau ** (2 * k) / math.factorial(2 * k) for k in range(12, -1, -1))
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # exact when multiplied by an exponent
_LN2_LOW = 1.9082149292705877e-10  # the rest of ln 2
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the low bits


@intrinsic
def _exp(_: Any, vector: Any) -> Any:
    """e^x in each lane, for x ≤ 0. Below e^-300 it stays there, clear of subnormal products."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def every(value: float, kind: Any = vector.llvm) -> Any:
            return kind([value] * TILE)

        x = builder.select(builder.fcmp_ordered(">", every(-300.0), args[0]), every(-300.0), args[0])
        shifted = vector.fuse(builder, every(_ROUNDER + 1023), x, every(1 / math.log(2)))
        n = builder.fsub(shifted, every(_ROUNDER + 1023))
        rest = vector.fuse(builder, vector.fuse(builder, x, n, every(-_LN2_HIGH)), n, every(-_LN2_LOW))
        total = every(_EXP_SERIES[0])
        for term in _EXP_SERIES[1:]:
            total = vector.fuse(builder, every(term), total, rest)
        bits = ir.VectorType(ir.IntType(64), TILE)
        two_to_n = builder.shl(builder.bitcast(shifted, bits), every(52, bits))
        return builder.fmul(total, builder.bitcast(two_to_n, vector.llvm))

    return vector(vector), emit


@inline
def _cos_of_turns(turns: float) -> float:
    squared, total = (turns - np.rint(turns)) ** 2, 0.0
    for term in _COS_SERIES:
        total = total * squared + term
    return total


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
def _custom(spec: Spec, a: Array, stride: int, b: Array) -> float:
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
            exponents = simd.add_scaled(simd.zeros(u), -0.5 * factor, _tile_distances(points, first, u))
            simd.store(out, first, _exp(exponents))
    elif code == LAPLACIAN:
        squared_distances(points, count, u, out)
        for j in range(len(out)):
            out[j] = -math.sqrt(factor * out[j])
        for first in range(0, count, TILE):
            simd.store(out, first, _exp(simd.load(out, first)))
    elif code == CAUCHY:
        squared_distances(points, count, u, out)
        for j in range(len(out)):
            out[j] = 1 / (1 + factor * out[j])
    elif code == POLYNOMIAL:
        _products(points, count, u, out)
        for j in range(count):
            out[j] = (factor * out[j] + spec[2]) ** int(spec[3])
    elif code == FOURIER:  # the points are frequencies in pairs, for a cosine and a sine
        _products(points, count, u, out)
        for j in range(len(out)):
            out[j] = factor * _cos_of_turns(out[j] - 0.25 * (j & 1))
    else:
        for j in range(count):
            out[j] = _custom(spec, points[_start(j, len(u)) :], TILE, u)
    simd.clear(out[count:])


@subroutine
def with_itself(spec: Spec, u: Array) -> float:
    if spec[0] == POLYNOMIAL:
        return (spec[1] * simd.sum_of_squares(u) + spec[2]) ** int(spec[3])
    return _custom(spec, u, 1, u) if spec[0] == CUSTOM else 1.0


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
