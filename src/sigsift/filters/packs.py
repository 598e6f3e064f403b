"""Eight bins of a spectrum as one number, so that a formula compiles to vector instructions as written.

LLVM will not vectorise a loop over as many arrays as a Kalman update needs, for fear that they overlap.
A real row gives real packs; a complex row, or (2, bins) real and imaginary parts, gives complex ones.
 Packs add, subtract,
multiply, and divide by real ones; a plain number takes their precision. No function checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

PACK = 8
_LANES = ir.VectorType(ir.IntType(32), PACK)
_SPLIT = [*range(0, 2 * PACK, 2), *range(1, 2 * PACK, 2)]
_JOIN = [_SPLIT.index(place) for place in range(2 * PACK)]


class Pack(types.Type):
    def __init__(self, dtype: Any, parts: int) -> None:
        self.dtype, self.parts = dtype, parts
        self.vector = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), PACK)
        super().__init__(f"Pack({dtype}, {parts})")


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: Pack) -> None:
        super().__init__(manager, pack, ir.ArrayType(pack.vector, pack.parts))


def _pack_of(row: Any) -> Pack:
    is_complex = isinstance(row.dtype, types.Complex)
    return Pack(row.dtype.underlying_float, 2) if is_complex else Pack(row.dtype, row.ndim)


def _addresses(context: Any, builder: Any, kind: Any, row: Any, k: Any) -> list[Any]:
    array, pack = context.make_array(kind)(context, builder, row), _pack_of(kind)
    step = builder.extract_value(array.shape, 1) if kind.ndim == 2 else k.type(PACK // 2)
    offsets = [k, builder.add(k, step)][: pack.parts]
    return [
        builder.bitcast(builder.gep(array.data, [offset]), pack.vector.as_pointer()) for offset in offsets
    ]


def _reorder(builder: Any, kind: Any, vectors: list[Any], order: list[int]) -> list[Any]:
    """Between the parts of a pack and the pairs in a row of complex numbers."""
    if not isinstance(kind.dtype, types.Complex):
        return vectors
    return [builder.shuffle_vector(*vectors, _LANES(half)) for half in (order[:PACK], order[PACK:])]


@intrinsic
def get(_: Any, row: Any, k: Any) -> Any:
    pack = _pack_of(row)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        loaded = [
            builder.load(at, align=4, typ=pack.vector) for at in _addresses(context, builder, row, *args)
        ]
        return cgutils.pack_array(builder, _reorder(builder, row, loaded, _SPLIT))

    return pack(row, types.intp), emit


@intrinsic
def put(_: Any, row: Any, k: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vectors = _reorder(builder, row, cgutils.unpack_tuple(builder, args[2]), _JOIN)
        for vector, at in zip(vectors, _addresses(context, builder, row, *args[:2]), strict=True):
            builder.store(vector, at, align=4)

    return types.void(row, types.intp, _pack_of(row)), emit


@intrinsic
def blank(_: Any, row: Any) -> Any:
    """A real pack of zeros."""
    pack = Pack(row.dtype, 1)
    return pack(row), lambda *_: ir.ArrayType(pack.vector, 1)(None)


@intrinsic
def root(_: Any, pack: Any) -> Any:
    """The square root of a real pack."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(pack.vector, [pack.vector]), f"llvm.sqrt.v{PACK}f{pack.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return cgutils.pack_array(builder, [builder.call(function, cgutils.unpack_tuple(builder, args[0]))])

    return pack(pack), emit


@intrinsic
def total(_: Any, pack: Any) -> Any:
    """The sum of a real pack, in double precision."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = builder.extract_value(args[0], 0)
        terms = [builder.extract_element(vector, ir.IntType(32)(lane)) for lane in range(PACK)]
        while len(terms) > 1:
            terms = [builder.fadd(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
        return context.cast(builder, terms[0], pack.dtype, types.float64)

    return types.float64(pack), emit


def _define(functions: list[Any], parts: Callable[..., int], formula: Callable[..., list[Any]]) -> None:
    """`formula(builder, a, b)` works on lists of a real and perhaps an imaginary vector."""

    def typer(left: Any, right: Any) -> Any:
        kinds = [kind for kind in (left, right) if isinstance(kind, Pack)]
        return Pack(kinds[0].dtype, parts(kind.parts for kind in kinds)) if kinds else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = signature.return_type

        def vectors(kind: Any, value: Any) -> list[Any]:
            if isinstance(kind, Pack):
                return cgutils.unpack_tuple(builder, value)
            number = context.cast(builder, value, kind, result.dtype)
            first = builder.insert_element(result.vector(None), number, ir.IntType(32)(0))
            return [builder.shuffle_vector(first, first, _LANES(None))]

        return cgutils.pack_array(builder, formula(builder, *map(vectors, signature.args, args)))

    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in (Pack, Pack), (Pack, types.Number), (types.Number, Pack):
            lower_builtin(function, *kinds)(emit)


def _product(b: Any, x: list[Any], y: list[Any], conjugate: bool = False) -> list[Any]:
    if len(x) == 1 or len(y) == 1:
        return [b.fmul(left, right) for left in x for right in y]
    plus, minus = (b.fsub, b.fadd) if conjugate else (b.fadd, b.fsub)
    return [minus(b.fmul(x[0], y[0]), b.fmul(x[1], y[1])), plus(b.fmul(x[1], y[0]), b.fmul(x[0], y[1]))]


def times_conjugate(x: Any, y: Any) -> Any:
    return x * y.conjugate()


def along(x: Any, y: Any) -> Any:
    """Re(x · conj(y)), of complex packs; along(x, x) is the power."""
    return (x * y.conjugate()).real


def across(x: Any, y: Any) -> Any:
    """Im(x · conj(y))."""
    return (x * y.conjugate()).imag


def lesser(x: Any, y: Any) -> Any:
    return min(x, y)


def greater(x: Any, y: Any) -> Any:
    return max(x, y)


_define([operator.add, operator.iadd], max, lambda b, x, y: list(map(b.fadd, x, y)))
_define([operator.sub], max, lambda b, x, y: list(map(b.fsub, x, y)))
_define([operator.mul], max, _product)
_define([operator.truediv], max, lambda b, x, y: [b.fdiv(part, y[0]) for part in x])
_define([times_conjugate], max, lambda b, x, y: _product(b, x, y, True))
_define([along], lambda _: 1, lambda b, x, y: _product(b, x, y, True)[:1])
_define([across], lambda _: 1, lambda b, x, y: _product(b, x, y, True)[1:])
_define([lesser], max, lambda b, x, y: [b.select(b.fcmp_ordered("<", x[0], y[0]), x[0], y[0])])
_define([greater], max, lambda b, x, y: [b.select(b.fcmp_ordered(">", x[0], y[0]), x[0], y[0])])
