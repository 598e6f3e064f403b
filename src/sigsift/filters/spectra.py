"""For compiled loops: the FFT, and arrays that are parts of one flat state. No function checks bounds."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload, type_callable
from numba.np import arrayobj, numpy_support
from numpy.typing import DTypeLike

from sigsift.filters.packs import PACK, get, put
from sigsift.jit import OPTIONS, subroutine
from sigsift.simd import Array

_ALONG_ROWS = np.array([1])


def _carver(choose: Callable[[np.dtype], np.dtype]) -> Callable[[Array, int, tuple], tuple[Array, int]]:
    """Make `carve(work, start, shape)`: the array that lies `start` bytes into `work`, and where it ends.

    Numba's own views and reshapes need reference counts, which rules run without.
    From an empty `work`, Python gets just the sizes.
    """

    def carve(work: Array, start: int, shape: tuple) -> tuple[Array, int]:
        dtype = choose(work.dtype)
        view = np.ndarray(shape, dtype, work, start) if len(work) else np.empty(0, dtype)
        return view, start + math.prod(shape) * dtype.itemsize

    @type_callable(carve)
    def _type(_: Any) -> Any:
        def typer(work: Any, start: Any, shape: Any) -> Any:
            dtype = numpy_support.from_dtype(choose(numpy_support.as_dtype(work.dtype)))
            return types.Tuple([types.Array(dtype, len(shape), "C"), types.intp])

        return typer

    @lower_builtin(carve, types.Array, types.Integer, types.BaseTuple)
    def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, (work, start, shape) = signature.return_type[0], args
        view = context.make_array(kind)(context, builder)
        lengths = cgutils.unpack_tuple(builder, shape)
        steps = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
        for length in reversed(lengths):
            steps.insert(0, builder.mul(steps[0], length))
        data = context.make_array(signature.args[0])(context, builder, work).data
        data = cgutils.pointer_add(builder, data, start, view.data.type)
        arrayobj.populate_array(view, data, lengths, steps[1:], steps[-1], None)
        end = builder.add(start, steps[0])
        return context.make_tuple(builder, signature.return_type, [view._getvalue(), end])

    return carve


samples = _carver(lambda dtype: dtype)
reals = _carver(lambda dtype: np.finfo(dtype).dtype)
complexes = _carver(lambda dtype: np.result_type(dtype, np.complex64))


def new_state(n_bytes: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line."""
    memory = np.zeros(n_bytes + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:n_bytes].view(dtype)


def n_bins(block: int, signal: Array) -> int:
    """In the spectrum of two blocks."""
    return 2 * block if np.iscomplexobj(signal) else block + 1


@overload(n_bins, jit_options=OPTIONS)
def _n_bins(block, signal):  # type: ignore[no-untyped-def]
    is_complex = isinstance(signal.dtype, types.Complex)
    return lambda block, signal: 2 * block if is_complex else block + 1


def _transform(source: Array, target: Array, is_forward: bool) -> None:
    """The FFT of each row, or its inverse. Either array may be real."""
    if is_forward:
        target[:] = (np.fft.fft if np.iscomplexobj(source) else np.fft.rfft)(source)
    else:
        target[:] = (np.fft.ifft if np.iscomplexobj(target) else np.fft.irfft)(source, target.shape[1])


@overload(_transform, jit_options=OPTIONS)
def _compiled_transform(source, target, is_forward):  # type: ignore[no-untyped-def]
    from rocket_fft import c2c, c2r, r2c

    fft = c2c if source.dtype == target.dtype else r2c if isinstance(source.dtype, types.Float) else c2r
    return lambda source, target, is_forward: fft(
        source, target, _ALONG_ROWS, is_forward, 1.0 if is_forward else 1 / target.shape[1], 1
    )


@subroutine
def move(target: Array, source: Array) -> None:
    """Copy a spectrum between its forms: complex numbers, and (2, width) parts, which vectorise better."""
    for k in range(0, source.shape[-1], PACK):
        put(target, k, get(source, k))


@subroutine
def to_spectra(times: Array, scratch: Array) -> None:
    _transform(times, scratch[: len(times), : n_bins(times.shape[1] // 2, times)], True)


@subroutine
def to_times(scratch: Array, times: Array) -> None:
    _transform(scratch[: len(times), : n_bins(times.shape[1] // 2, times)], times, False)


@subroutine
def forward(times: Array, scratch: Array, spectra: Array) -> None:
    """Transform the rows of `times` into `spectra`, (rows, 2, width), by way of complex `scratch`."""
    to_spectra(times, scratch)
    for row in range(len(times)):
        move(spectra[row], scratch[row])
