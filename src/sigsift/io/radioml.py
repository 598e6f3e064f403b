"""The files of RadioML: pickles from 2016, and HDF5 from 2018. Both give arrays by name."""

import functools
import itertools
import pickle
from pathlib import Path
from typing import IO, Any, ClassVar

import numpy as np

from sigsift.errors import InputError
from sigsift.io.rows import Rows, blocks, opened_at, spool

# The order of the columns of Y. The classes.txt that comes with the set has another, which is wrong.
CLASSES_2018 = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK"),
    *("128APSK", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC"),
    *("AM-DSB-SC", "FM", "GMSK", "OQPSK"),
)
_FORM = "a RadioML pickle is a dictionary from (modulation, SNR) to an array of frames"


def hdf5_arrays(path: Path) -> dict[str, Any]:
    """The data sets and attributes at the top of an HDF5 file. Matrices stay on disk."""
    import h5py

    def unpack(name: str) -> IO[bytes]:
        with h5py.File(path) as file:
            return spool(block.data for block in blocks(file[name]))

    with h5py.File(path) as file:
        arrays: dict[str, Any] = {name: np.asarray(value) for name, value in file.attrs.items()}
        for name, data in file.items():
            if not isinstance(data, h5py.Dataset):
                continue
            if data.ndim < 2 or data.dtype.hasobject:
                arrays[name] = np.asarray(data[()])
            elif (offset := data.id.get_offset()) is None:  # in chunks, which are slow to read out of order
                arrays[name] = Rows(data.shape, data.dtype, functools.partial(unpack, name))
            else:
                arrays[name] = Rows(data.shape, data.dtype, functools.partial(opened_at, path, offset))
    if "Y" in arrays and arrays["Y"].shape[1:] == (len(CLASSES_2018),):
        arrays.setdefault("classes", np.array(CLASSES_2018))
    return arrays


def pickle_arrays(path: Path) -> dict[str, Any]:
    """`x`, `labels`, `classes` and `snr_db` from a pickle of Python 2 or 3. No code from the file is run."""
    with path.open("rb") as file:
        reader = _Unpickler(file)
        try:
            content = reader.load()
        except EOFError as error:
            raise InputError("is cut short") from error
    if not isinstance(content, dict) or not content:
        raise InputError(f"holds no frames; {_FORM}")
    for key, array in content.items():
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(array, _Array)):
            raise InputError(f"has the entry {key!r:.40}; {_FORM}")
    keys, arrays = zip(*sorted(content.items(), key=lambda item: item[1].offset), strict=True)
    if len({(array.shape[1:], array.dtype) for array in arrays}) > 1:
        raise InputError("its frames differ in length or in number type")
    if [array.offset for array in arrays] != reader.offsets:
        raise InputError(f"has arrays that are shared or unused; {_FORM}")
    counts, frames = [array.shape[0] for array in arrays], reader.frames
    frames.seek(0)
    names = [name.decode("latin1") if isinstance(name, bytes) else str(name) for name, _ in keys]
    classes, labels = np.unique(names, return_inverse=True)
    x = Rows((sum(counts), *arrays[0].shape[1:]), arrays[0].dtype, lambda: frames)
    snr_db = np.repeat([float(snr) for _, snr in keys], counts)
    return {"x": x, "labels": np.repeat(labels, counts), "classes": classes, "snr_db": snr_db}


class _Type:
    """Stands in for numpy.dtype, whose own unpickling trusts its input."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "iufcSU":
            raise InputError(f"holds an array of {self.dtype}, not of numbers")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for an array, whose values have gone to the reader's file of frames."""

    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int


def _bytes(data: Any, *_: object) -> Any:
    """Python 2's byte strings arrive as text, as do Python 3's in protocols up to 2."""
    return data.encode("latin1") if isinstance(data, str) else memoryview(data).toreadonly().tobytes()


class _Unpickler(pickle._Unpickler):
    """Knows only how numpy writes arrays, and calls none of the names in the file, not even numpy's.

    It is the unpickler written in Python, whose memo can be cleared of each array's bytes.
    """

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]
    memo: dict[int, Any]

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.frames, self.offsets, self._cleared = spool(), list[int](), 0

    def find_class(self, module: str, name: str) -> Any:
        known: dict[str, Any] = {
            "numpy.ndarray": None,
            "numpy.dtype": lambda *arguments: _Type(*arguments),
            "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
            "numpy.core.multiarray.scalar": lambda kind, data: np.frombuffer(_bytes(data), kind.dtype).item(),
            "numpy.core.numeric._frombuffer": lambda *arguments: self._fill(_Array(), *arguments),
            "_codecs.encode": _bytes,
        }
        if (full := f"{module}.{name}".replace("numpy._core.", "numpy.core.")) not in known:
            raise InputError(f"is a pickle that names {full:.80}; only numpy arrays are safe to load")
        return known[full]

    def _build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, _Type):
            target.__setstate__(state)
        elif isinstance(target, _Array):
            _, shape, kind, is_fortran, data = state
            self._fill(target, data, kind, shape, "F" if is_fortran else "C")
        else:
            raise InputError("sets the state of something other than an array")

    dispatch[pickle.BUILD[0]] = _build

    def _fill(
        self, array: _Array, data: Any, kind: _Type, shape: Any, order: Any, axes: Any = None
    ) -> _Array:
        values = np.frombuffer(_bytes(data), kind.dtype)
        values = values.reshape(shape).transpose(axes) if axes else values.reshape(shape, order=order)
        array.shape, array.dtype, array.offset = values.shape, values.dtype, self.frames.tell()
        self.offsets.append(array.offset)
        self.frames.write(values.tobytes())
        for index in itertools.islice(reversed(self.memo), len(self.memo) - self._cleared):
            if _is_bulky(self.memo[index]):
                self.memo[index] = None
        self._cleared = len(self.memo)
        return array


def _is_bulky(value: Any) -> bool:
    parts = value if isinstance(value, tuple) else [value]
    return any(isinstance(part, str | bytes | bytearray) and len(part) > 1024 for part in parts)
