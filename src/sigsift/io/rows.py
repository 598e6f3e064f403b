"""Arrays that stay on disk and are read a few rows at a time, in any order."""

import functools
import math
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from sigsift.errors import InputError

BLOCK_BYTES = 1 << 24
SPOOL_BYTES = 1 << 27  # more than this goes to a temporary file


class Rows:
    """An array in a binary file, which `opener` returns, on first use, at the place of the first row.

    Unlike a memory map, it does not keep what it has read, and a file that is cut short is only an error.
    """

    def __init__(self, shape: Iterable[int], dtype: Any, opener: Callable[[], IO[bytes]]) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self._opener, self._lock = opener, threading.Lock()

    def __len__(self) -> int:
        return self.shape[0]

    @functools.cached_property
    def _source(self) -> tuple[Any, int]:
        file = self._opener()
        weakref.finalize(self, file.close)
        return file, file.tell()

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        rows = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        out = np.empty((len(rows), *self.shape[1:]), self.dtype)
        size, target = out[:1].nbytes, out.reshape(-1).view(np.uint8).data
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()  # of runs of neighbours
        with self._lock:
            file, offset = self._source
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
                file.seek(offset + int(rows[start]) * size)
                if file.readinto(target[start * size : stop * size]) != (stop - start) * size:
                    raise InputError(f"is cut short, before the end of row {rows[stop - 1]:,}")
        return out


def blocks(array: Any) -> Iterator[np.ndarray]:
    """Anything with a shape that can be sliced, in pieces that fit in memory."""
    step = max(1, BLOCK_BYTES // max(1, array.dtype.itemsize * math.prod(array.shape[1:])))
    return (np.ascontiguousarray(array[start : start + step]) for start in range(0, len(array), step))


def spool(pieces: Iterable[Any] = ()) -> IO[bytes]:
    """Bytes in a file that goes when it is closed."""
    file = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115 (a Rows closes it)
    for piece in pieces:
        file.write(piece)
    file.seek(0)
    return file


def opened_at(path: Path, offset: int) -> IO[bytes]:
    file = path.open("rb", buffering=0)
    file.seek(offset)
    return file


def numpy_arrays(path: Path) -> dict[str, Any]:
    """The arrays of an .npz file, or that of an .npy file as `x`. They stay on disk."""
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            return {"x": _array(file, functools.partial(opened_at, path))}
    with zipfile.ZipFile(path) as archive:
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as stream:
                arrays[member.filename.removesuffix(".npy")] = _array(stream, _unpacker(path, member))
        return arrays


def _array(file: IO[bytes], opener: Callable[[int], IO[bytes]]) -> Any:
    formats = np.lib.format
    is_old = formats.read_magic(file) == (1, 0)
    shape, is_fortran, dtype = (formats.read_array_header_1_0 if is_old else formats.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError("holds Python objects, which are unsafe to load; save text with astype(str)")
    if shape and not is_fortran:
        return Rows(shape, dtype, functools.partial(opener, file.tell()))
    return np.frombuffer(file.read(), dtype).reshape(shape, order="F")


def _unpacker(path: Path, member: zipfile.ZipInfo) -> Callable[[int], IO[bytes]]:
    def unpack(offset: int) -> IO[bytes]:
        if member.compress_type == zipfile.ZIP_STORED:
            with opened_at(path, member.header_offset + 26) as file:  # the lengths of its name and its extras
                header = 30 + int(np.frombuffer(file.read(4), "<u2").sum())
            return opened_at(path, member.header_offset + header + offset)
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            stream.read(offset)
            return spool(iter(functools.partial(stream.read, BLOCK_BYTES), b""))

    return unpack
