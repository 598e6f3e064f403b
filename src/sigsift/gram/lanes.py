"""Formulas on whole vectors: + - * /, abs, sqrt, minimum, maximum and exp, lane by lane, in compiled code."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from sigsift.simd import Vector

_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # exact when multiplied by an exponent
_LN2_LOW = 1.9082149292705877e-10  # the rest of ln 2


def _lanewise(function: Any, emit: Callable[..., Any]) -> Any:
    """Let compiled code call `function` on real vectors. A number among them stands in every lane."""

    def kind(*given: Any) -> Any:
        if not all(each is None or isinstance(each, Vector | types.Number) for each in given):
            return None
        return next((each for each in given if isinstance(each, Vector) and each.width == 1), None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        values = [
            value
            if given == vector
            else vector.spread(builder, context.cast(builder, value, given, vector.dtype))
            for value, given in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *values)

    type_callable(function)(lambda _: lambda a, b=None, c=None: kind(a, b, c))
    lower_builtin(function, Vector, types.VarArg(types.Any))(lower)
    lower_builtin(function, types.Number, Vector)(lower)
    return function


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        suffix = f"v{value.type.count}{value.type.element.intrinsic_name}"
        kind = ir.FunctionType(value.type, [value.type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), [value]
        )

    return emit


def minimum(a: Any, b: Any) -> Any:
    return min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return max(a, b)


def if_positive(test: Any, value: Any, otherwise: Any) -> Any:
    return value if test > 0 else otherwise


for _name in "add", "sub", "mul", "truediv":
    for _operator in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _lanewise(_operator, lambda builder, a, b, n=f"f{_name[-3:]}": getattr(builder, n)(a, b))
_lanewise(abs, _llvm("fabs"))
_lanewise(math.sqrt, _llvm("sqrt"))
_lanewise(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_lanewise(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_lanewise(
    if_positive, lambda builder, t, a, b: builder.select(builder.fcmp_ordered(">", t, t.type(None)), a, b)
)


def _across(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def fold(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            value, half = args[0], vector.floats
            while half := half // 2:
                value = combine(builder, value, vector.pick(builder, value, lambda i: i ^ half))
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), emit

    return intrinsic(fold)


total = _across(lambda builder, a, b: builder.fadd(a, b))
least = _across(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greatest = _across(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """e^x in each lane, for x ≤ 0. Below e^-300, or e^-55 in float32, it stays there, clear of subnormals."""
    is_single = vector.float_bytes == 4
    floor, terms, digits, bias = (-55.0, 6, 23, 127) if is_single else (-300.0, 12, 52, 1023)
    rounder = 1.5 * 2**digits + bias  # adding it leaves the nearest whole number in the low bits

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def every(value: float, kind: Any = vector.llvm) -> Any:
            return kind([value] * vector.floats)

        x = builder.select(builder.fcmp_ordered(">", every(floor), args[0]), every(floor), args[0])
        shifted = vector.fuse(builder, every(rounder), x, every(1 / math.log(2)))
        n = builder.fsub(shifted, every(rounder))
        rest = vector.fuse(builder, x, n, every(-_LN2_HIGH))
        if not is_single:
            rest = vector.fuse(builder, rest, n, every(-_LN2_LOW))
        series = every(1 / math.factorial(terms))
        for k in reversed(range(terms)):
            series = vector.fuse(builder, every(1 / math.factorial(k)), series, rest)
        bits = ir.VectorType(ir.IntType(8 * vector.float_bytes), vector.floats)
        two_to_n = builder.shl(builder.bitcast(shifted, bits), every(digits, bits))
        return builder.fmul(series, builder.bitcast(two_to_n, vector.llvm))

    return vector(vector), emit
