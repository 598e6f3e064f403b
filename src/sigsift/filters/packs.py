"""Eight bins of a spectrum as one number, so that a formula compiles to vector instructions as written.

LLVM will not vectorise a loop over as many arrays as a Kalman update needs, for fear that they overlap.
A real row gives short vectors, for the arithmetic of `gram.lanes`. A complex row, or (2, bins) real and
imaginary parts, gives pairs of them. Those add, multiply, and take a real factor or divisor on their right.
No function checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sigsift.simd import Vector

PACK = 8
_LANES = ir.VectorType(ir.IntType(32), PACK)
_SPLIT = [*range(0, 2 * PACK, 2), *range(1, 2 * PACK, 2)]
_JOIN = [_SPLIT.index(place) for place in range(2 * PACK)]


class Pair(types.Type):
    def __init__(self, part: Vector) -> None:
        self.part = part
        super().__init__(f"Pair({part})")


@register_model(Pair)
class _PairModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pair: Pair) -> None:
        super().__init__(manager, pair, ir.ArrayType(pair.part.llvm, 2))


def _part_of(row: Any) -> Vector:
    return Vector(getattr(row.dtype, "underlying_float", row.dtype), PACK)


def _pack_of(row: Any) -> Any:
    return Pair(_part_of(row)) if row.ndim == 2 or isinstance(row.dtype, types.Complex) else _part_of(row)


def _parts(context: Any, builder: Any, kind: Any, value: Any, part: Vector) -> list[Any]:
    if isinstance(kind, Pair):
        return cgutils.unpack_tuple(builder, value)
    return [value if kind == part else part.spread(builder, context.cast(builder, value, kind, part.dtype))]


def _whole(builder: Any, parts: list[Any]) -> Any:
    return cgutils.pack_array(builder, parts) if len(parts) == 2 else parts[0]


def _addresses(context: Any, builder: Any, kind: Any, row: Any, k: Any) -> list[Any]:
    shape = context.make_array(kind)(context, builder, row).shape
    step = builder.extract_value(shape, 1) if kind.ndim == 2 else k.type(PACK // 2)
    offsets = [k, builder.add(k, step)][: 1 + isinstance(_pack_of(kind), Pair)]
    return [_part_of(kind).address(context, builder, kind, row, offset) for offset in offsets]


def _reorder(builder: Any, kind: Any, vectors: list[Any], order: list[int]) -> list[Any]:
    """Between the parts of a pair and the order of a row of complex numbers."""
    if not isinstance(kind.dtype, types.Complex):
        return vectors
    return [builder.shuffle_vector(*vectors, _LANES(half)) for half in (order[:PACK], order[PACK:])]


@intrinsic
def get(_: Any, row: Any, k: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = _addresses(context, builder, row, *args)
        loaded = [builder.load(at, align=4, typ=_part_of(row).llvm) for at in places]
        return _whole(builder, _reorder(builder, row, loaded, _SPLIT))

    return _pack_of(row)(row, types.intp), emit


@intrinsic
def put(_: Any, row: Any, k: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vectors = _reorder(builder, row, _parts(context, builder, value, args[2], _part_of(row)), _JOIN)
        for vector, at in zip(vectors, _addresses(context, builder, row, *args[:2]), strict=True):
            builder.store(vector, at, align=4)

    return types.void(row, types.intp, _pack_of(row)), emit


@intrinsic
def blank(_: Any, row: Any) -> Any:
    """A real pack of zeros."""
    return _part_of(row)(row), lambda *_: _part_of(row).llvm(None)


def _define(function: Any, formula: Callable[..., list[Any]], is_real: bool = False) -> None:
    """`formula(builder, x, y)` works on lists of a real and perhaps an imaginary vector."""

    def typer(left: Any, right: Any) -> Any:
        return (left.part if is_real else left) if isinstance(left, Pair) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        part = signature.args[0].part
        x, y = (_parts(context, builder, *given, part) for given in zip(signature.args, args, strict=True))
        return _whole(builder, formula(builder, x, y))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Pair, types.Any)(emit)


def _product(b: Any, x: list[Any], y: list[Any], conjugate: bool = False) -> list[Any]:
    if len(y) == 1:
        return [b.fmul(part, y[0]) for part in x]
    plus, minus = (b.fsub, b.fadd) if conjugate else (b.fadd, b.fsub)
    return [minus(b.fmul(x[0], y[0]), b.fmul(x[1], y[1])), plus(b.fmul(x[1], y[0]), b.fmul(x[0], y[1]))]


def times_conjugate(x: Any, y: Any) -> Any:
    return x * y.conjugate()


def along(x: Any, y: Any) -> Any:
    """along(x, x) is the power."""
    return (x * y.conjugate()).real


def across(x: Any, y: Any) -> Any:
    return (x * y.conjugate()).imag


_define(operator.add, lambda b, x, y: [b.fadd(*terms) for terms in zip(x, y, strict=True)])
_define(operator.mul, _product)
_define(operator.truediv, lambda b, x, y: [b.fdiv(part, y[0]) for part in x])
_define(times_conjugate, lambda b, x, y: _product(b, x, y, True))
_define(along, lambda b, x, y: _product(b, x, y, True)[:1], is_real=True)
_define(across, lambda b, x, y: _product(b, x, y, True)[1:], is_real=True)
