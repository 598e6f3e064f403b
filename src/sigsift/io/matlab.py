"""MATLAB files, v4 to v7.3, as a flat dictionary of numeric arrays in MATLAB's shapes.

Arrays inside structs and cells get MATLAB's own names: `data.x`, `runs(2).x`, `parts{3}`.
Text, function handles and objects such as tables are left out.
"""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sigsift.errors import InputError

MAX_ELEMENTS = 1 << 30
_NUMERIC = {"double", "single", "logical"} | {f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
_HDF5_SIGNATURE, _HDF5_OFFSET = b"\x89HDF\r\n\x1a\n", 512

Arrays = Iterator[tuple[str, np.ndarray]]


def read_matlab(path: Path, wanted: Callable[[str], bool]) -> dict[str, Any]:
    """Read the variables whose names are wanted. A sparse matrix comes as scipy's."""
    with path.open("rb") as file:
        # The header's text is no guide: some HDF5 files call themselves "MATLAB 7.0".
        is_hdf5 = file.read(_HDF5_OFFSET + 8)[_HDF5_OFFSET:] == _HDF5_SIGNATURE
    return dict(_read_hdf5(path, wanted) if is_hdf5 else _read_classic(path, wanted))


def dense(name: str, matrix: Any) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return matrix
    _require_size(name, matrix.shape)
    return matrix.toarray()


def _require_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(f"{name} has shape {shape}, more than the {MAX_ELEMENTS:,} numbers allowed")


def _read_classic(path: Path, wanted: Callable[[str], bool]) -> Arrays:
    import scipy.io

    listed = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(path) if wanted(name)}
    listed.pop("__function_workspace__", None)
    for name, (shape, kind) in listed.items():
        _require_size(name, shape[1:] if kind == "sparse" else shape)
    # Not mat_dtype=True, which drops imaginary parts.
    contents = scipy.io.loadmat(path, variable_names=list(listed))
    for name, (_, kind) in listed.items():
        value = contents.get(name)
        if kind == "double" and isinstance(value, np.ndarray) and value.dtype.kind in "iu":
            value = value.astype(float)  # MATLAB stores whole-numbered doubles in a smaller type
        yield from _walk_classic(name, value)


def _walk_classic(name: str, value: Any) -> Arrays:
    if hasattr(value, "toarray"):
        yield name, _checked(name, value.tocsc())
    elif type(value) is not np.ndarray:
        return
    elif value.dtype.names:
        for field in value.dtype.names:
            for label, item in _fields(name, field, value[field].ravel("F")):
                yield from _walk_classic(label, item)
    elif value.dtype == object:
        for index, item in enumerate(value.ravel("F"), 1):
            yield from _walk_classic(f"{name}{{{index}}}", item)
    elif value.dtype.kind in "biufc":
        yield name, value.astype(value.dtype.newbyteorder("="), copy=False)


def _fields(name: str, field: str, items: np.ndarray) -> Iterator[tuple[str, Any]]:
    """One field across a struct array."""
    for index, item in enumerate(items, 1):
        yield (f"{name}({index}).{field}" if len(items) > 1 else f"{name}.{field}"), item


def _read_hdf5(path: Path, wanted: Callable[[str], bool]) -> Arrays:
    import h5py

    def members(group: Any) -> Iterator[tuple[str, Any]]:
        # MATLAB writes no links, and following one could read another file.
        return ((key, group[key]) for key in group if type(group.get(key, getlink=True)) is h5py.HardLink)

    def walk(name: str, node: Any) -> Arrays:
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
        if "MATLAB_sparse" in node.attrs:
            yield name, _sparse(name, node)
        elif kind == "struct" and isinstance(node, h5py.Group):
            for field, member in members(node):
                if "MATLAB_class" in member.attrs:
                    yield from walk(f"{name}.{field}", member)
                else:  # a struct array keeps references to each element's value
                    for label, reference in _fields(name, field, member[()].ravel()):
                        yield from walk(label, node.file[reference])
        elif "MATLAB_empty" in node.attrs:
            if kind in _NUMERIC:  # the data of an empty array is its shape
                _require_size(name, shape := tuple(int(length) for length in node[()]))
                yield name, np.zeros(shape)
        elif kind == "cell":
            for index, reference in enumerate(node[()].ravel(), 1):
                yield from walk(f"{name}{{{index}}}", node.file[reference])
        elif kind in _NUMERIC and not (node.external or node.is_virtual):
            _require_size(name, node.shape[::-1])
            yield name, _numbers(node).T.astype(bool) if kind == "logical" else _numbers(node).T

    with h5py.File(path, "r") as file:
        for name, node in members(file):
            if not name.startswith("#") and wanted(name):
                yield from walk(name, node)


def _numbers(dataset: Any) -> np.ndarray:
    values = dataset[()]
    return values["real"] + np.complex64(1j) * values["imag"] if values.dtype.names else values


def _sparse(name: str, group: Any) -> Any:
    """Compressed columns. A matrix of zeros has no data."""
    from scipy.sparse import csc_array

    starts = group["jc"][()].astype(np.int64)
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    if "data" not in group:
        return csc_array(shape)
    return _checked(name, csc_array((_numbers(group["data"]), group["ir"][()].astype(int), starts), shape))


def _checked(name: str, matrix: Any) -> Any:
    _require_size(name, matrix.shape[:1])
    matrix.check_format()  # compiled code trusts the indices
    return matrix


def write_columns(file: BinaryIO, columns: dict[str, np.ndarray]) -> None:
    """Each column as a variable, under the nearest name that MATLAB allows. Text becomes a cell array."""
    import scipy.io

    variables: dict[str, np.ndarray] = {}
    for index, (name, values) in enumerate(columns.items()):
        legal = re.sub(r"^(?![A-Za-z])", "y", re.sub(r"\W+", "_", name, flags=re.ASCII))[:56]
        if values.dtype.kind not in "biufc":
            values = np.array(["" if value is None else str(value) for value in values.tolist()], object)
        variables[f"{legal}_{index}" if legal in variables else legal] = values
    scipy.io.savemat(file, variables, oned_as="column")
