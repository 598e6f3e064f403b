"""Arithmetic for compiled loops: a short vector that stays in registers, and sums built on it.

LLVM vectorises a single loop well, but cannot keep a block of results in registers across
another loop. A `Vector` is 128 bytes of real or complex numbers, which LLVM maps onto the
registers that the processor has. No function here checks bounds.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from sigsift.jit import OPTIONS, inline, summation

VECTOR_BYTES = 128

Array = np.ndarray
Scalar = Any  # a real or complex number in the working precision


class Vector(types.Type):
    def __init__(self, dtype: Any, floats: int = 0) -> None:
        self.dtype = dtype
        self.width = 2 if isinstance(dtype, types.Complex) else 1  # floats in a lane
        self.float_bytes = dtype.bitwidth // 8 // self.width
        self.floats = floats or VECTOR_BYTES // self.float_bytes
        self.llvm = ir.VectorType(ir.FloatType() if self.float_bytes == 4 else ir.DoubleType(), self.floats)
        super().__init__(f"Vector({dtype}, {self.floats})")

    def pick(self, builder: Any, value: Any, source: Callable[[int], int]) -> Any:
        """Rearrange floats: float i comes from `source(i)`, or is zero if that is past the end."""
        order = ir.VectorType(ir.IntType(32), self.floats)([source(i) for i in range(self.floats)])
        return builder.shuffle_vector(value, self.llvm(None), order)

    def spread(self, builder: Any, number: Any) -> Any:
        return self.pick(builder, builder.insert_element(self.llvm(None), number, _int(0)), lambda i: 0)

    def fuse(self, builder: Any, total: Any, left: Any, right: Any) -> Any:
        name = f"llvm.fmuladd.v{self.floats}f{8 * self.float_bytes}"
        kind = ir.FunctionType(self.llvm, [self.llvm] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [left, right, total])

    def signs(self, real: float, imaginary: float) -> Any:
        return self.llvm([real, imaginary] * (self.floats // 2))

    def address(self, context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
        data = context.make_array(array_type)(context, builder, array).data
        return builder.bitcast(builder.gep(data, [index], inbounds=True), self.llvm.as_pointer())


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_int = ir.IntType(32)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's numbers fill a vector, as a constant."""
    count = VECTOR_BYTES * 8 // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    vector = Vector(array.dtype)
    return vector(array), lambda *_: vector.llvm(None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = vector.address(context, builder, array, *args)
        return builder.load(address, align=vector.float_bytes, typ=vector.llvm)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], vector.address(context, builder, array, *args[:2]), align=vector.float_bytes)

    return types.void(array, types.intp, vector), emit


@intrinsic
def add(_: Any, vector: Any, other: Any) -> Any:
    return vector(vector, vector), lambda context, builder, _, args: builder.fadd(*args)


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """total + factor · vector, for a scalar factor."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        result, number, value = args
        if vector.width == 2:
            number, imaginary = (builder.extract_value(number, part) for part in (0, 1))
            turn = builder.fmul(vector.spread(builder, imaginary), vector.signs(-1.0, 1.0))
            result = vector.fuse(builder, result, turn, vector.pick(builder, value, lambda i: i ^ 1))
        return vector.fuse(builder, result, vector.spread(builder, number), value)

    return vector(vector, vector.dtype, vector), emit


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """A real number in every lane."""
    vector = Vector(number)
    return vector(number), lambda context, builder, _, args: vector.spread(builder, args[0])


@intrinsic
def add_product(_: Any, total: Any, vector: Any, other: Any) -> Any:
    """total + vector · other, lane by lane, for real vectors."""
    return total(total, total, total), lambda _, builder, __, args: total.fuse(builder, *args)


@intrinsic
def conjugate(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.fmul(args[0], vector.signs(1.0, -1.0)) if vector.width == 2 else args[0]

    return vector(vector), emit


@intrinsic
def first(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = [builder.extract_element(args[0], _int(i)) for i in range(vector.width)]
        return cgutils.make_anonymous_struct(builder, parts) if vector.width == 2 else parts[0]

    return vector.dtype(vector), emit


@intrinsic
def shift(_: Any, vector: Any) -> Any:
    """Drop the first lane and append a zero."""
    return vector(vector), lambda _, builder, __, args: vector.pick(
        builder, args[0], lambda i: i + vector.width
    )


@intrinsic
def like(_: Any, value: Any, model: Any) -> Any:
    """`value`, real or complex as it was, in the precision of an array or a number."""
    dtype = getattr(model, "dtype", model)
    target = dtype if isinstance(value, types.Complex) else getattr(dtype, "underlying_float", dtype)
    return target(target, model), lambda context, builder, _, args: args[0]


def scale(value: Scalar, factor: float) -> Scalar:
    """value · factor in the value's own type: float32 * 0.5 would be float64, and slow."""
    return value * factor


@overload(scale, jit_options={"forceinline": True, **OPTIONS})
def _scale(value, factor):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Complex):
        return lambda value, factor: complex(scale(value.real, factor), scale(value.imag, factor))
    return lambda value, factor: value * like(factor, value)


def abs2(value: Scalar) -> float:
    """|value|², in double precision."""
    return abs(complex(value)) ** 2


@overload(abs2, jit_options={"forceinline": True, **OPTIONS})
def _abs2(value):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Complex):
        return lambda value: np.float64(value.real) ** 2 + np.float64(value.imag) ** 2
    return lambda value: np.float64(value) ** 2


def magnitude(value: Scalar) -> float:
    """|value|, in its own precision. Unlike the built-in abs of a complex number, it vectorises."""
    return abs(value)


@overload(magnitude, jit_options={"forceinline": True, **OPTIONS})
def _magnitude(value):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Complex):
        return lambda value: math.sqrt(value.real * value.real + value.imag * value.imag)
    return lambda value: abs(value)


@inline
def padded(count: int, array: np.ndarray) -> int:
    """`count`, rounded up to whole vectors of the array's type."""
    return (count + lanes(array) - 1) // lanes(array) * lanes(array)


@inline
def correlate(taps: np.ndarray, signal: np.ndarray, start: int) -> Any:
    """The vector whose lane j is Σ taps[k] · signal[start + j + k]. `taps` must fill whole vectors.

    Taps a quarter of a vector apart are taken together: they share most of their loads,
    which would otherwise be the bottleneck.
    """
    quarter = lanes(taps) // 4
    even = odd = zeros(taps)
    for block in range(len(taps) // lanes(taps)):
        for offset in range(quarter):
            a = block * lanes(taps) + offset
            b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
            even = add_scaled(even, taps[np.uintp(a)], load(signal, start + a))
            odd = add_scaled(odd, taps[np.uintp(b)], load(signal, start + b))
            even = add_scaled(even, taps[np.uintp(c)], load(signal, start + c))
            odd = add_scaled(odd, taps[np.uintp(d)], load(signal, start + d))
    return add(even, odd)


@summation
def dot(a: np.ndarray, b: np.ndarray) -> Scalar:
    """Σ a · b over the length of `b`, without a conjugate."""
    total = a.dtype.type(0)
    for k in range(len(b)):
        total += a[k] * b[k]
    return total


@summation
def inner(a: np.ndarray, b: np.ndarray) -> Scalar:
    """Σ a · conj(b) over the length of `b`."""
    total = a.dtype.type(0)
    for k in range(len(b)):
        total += a[k] * b[k].conjugate()
    return total


@summation
def sum_of_squares(values: np.ndarray) -> float:
    total = 0.0
    for k in range(len(values)):
        total += abs2(values[k])
    return total


@summation
def power(values: np.ndarray) -> float:
    """`sum_of_squares` in the values' own precision, which is faster."""
    total = like(0.0, values)
    for k in range(len(values)):
        total += (values[k] * values[k].conjugate()).real
    return np.float64(total)


@inline
def add_conjugate(target: np.ndarray, factor: Scalar, values: np.ndarray) -> None:
    """target += factor · conj(values), over the length of `values`."""
    gain = like(factor, target)
    for k in range(len(values)):
        target[k] += gain * values[k].conjugate()


@inline
def copy(target: np.ndarray, values: np.ndarray) -> None:
    """Copy all of `values` to the start of `target`, front to back."""
    for k in range(len(values)):
        target[k] = values[k]


@inline
def clear(values: np.ndarray) -> None:
    for k in range(len(values)):
        values[k] = 0
