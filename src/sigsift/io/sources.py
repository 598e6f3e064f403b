"""Reading FILE and FILE:NAME, whatever the format."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sigsift.atomic import PathLike
from sigsift.checks import require_within
from sigsift.errors import InputError
from sigsift.io.signal import Signal, as_signal, join_channels

if TYPE_CHECKING:
    from sigsift.io.columns import Table

AUDIO = {".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3", ".w64", ".rf64", ".caf", ".au"}
ARRAYS = {".mat", ".mtx", ".npy", ".npz"}
_RATE = re.compile(r"fs|sr|srate|rate|sampl(e|ing)_?(rate|freq(uency)?)", re.IGNORECASE)
_NUMBERS = re.compile(r"\d+(,\d+)*", re.ASCII)


def read_signal(spec: PathLike) -> tuple[np.ndarray, float | None]:
    """The samples of FILE or FILE:NAME, (n,) or (n, channels), and their rate if the file gives one."""
    (signal,) = open_signals([spec])
    samples = signal.read()
    return samples[:, 0] if signal.n_channels == 1 else samples, signal.rate


def open_signals(specs: Sequence[PathLike], rate: float | None = None) -> list[Signal]:
    """Open each FILE or FILE:NAME, parsing each file once. `rate` applies to all but audio."""
    from sigsift.io import iq

    if rate is not None:
        require_within(rate, "the sample rate", "(0, inf)")
    places = [split_spec(str(spec)) for spec in specs]
    paths = [path for path in dict(places) if not iq.is_recording(path)]
    files = {path: open_file(path, [name for p, name in places if p == path]) for path in paths}
    signals = []
    for spec, (path, name) in zip(specs, places, strict=True):
        signal = _select(files[path], name, str(spec), path) if path in files else iq.open_signal(spec, rate)
        if rate and signal.is_audio and rate != signal.rate:
            raise InputError(f"{path}: is sampled at {signal.rate:g} Hz, not at the {rate:g} Hz given")
        signals.append(
            replace(signal, name=str(spec), paths=signal.paths or (path,), rate=rate or signal.rate)
        )
    return signals


def read_arrays(
    path: PathLike, wanted: Callable[[str], bool] = lambda name: True, sparse: bool = False
) -> dict[str, np.ndarray]:
    """The numeric arrays of a MAT, mtx, npz or npy file, by name and in the shapes they were saved in.

    Sparse matrices are made dense, unless `sparse`.
    """
    from sigsift.io.matlab import dense, read_matlab

    path = Path(path)
    with reading(path):
        arrays = read_matlab(path, wanted) if path.suffix.lower() == ".mat" else _read_numpy(path, wanted)
        return arrays if sparse else {name: dense(name, array) for name, array in arrays.items()}


def _read_numpy(path: Path, wanted: Callable[[str], bool]) -> dict[str, Any]:
    if path.suffix.lower() == ".mtx":
        from scipy.io import mmread

        return {path.stem: mmread(path, spmatrix=False)}
    with path.open("rb") as file:
        if file.read(2) not in (b"PK", b"\x93N"):
            raise InputError("is not a file that numpy saved")
    contents = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(contents, np.ndarray):
        arrays = {name: contents[name] for name in contents.dtype.names or ()} or {path.stem: contents}
        return {name: array for name, array in arrays.items() if array.dtype.kind in "biufc"}
    with contents:
        if {"format", "shape", "data"} <= set(contents.files):
            from scipy.sparse import load_npz

            if hasattr(matrix := load_npz(path), "check_format"):
                matrix.check_format()  # compiled code trusts the indices
            return {path.stem: matrix}
        arrays = {}
        for name in filter(wanted, contents.files):
            try:
                arrays[name] = np.asarray(contents[name])
            except ValueError as error:  # a pickled object is left alone
                if "allow_pickle" not in str(error):
                    raise
    return {name: array for name, array in arrays.items() if array.dtype.kind in "biufc"}


def describe(path: PathLike) -> dict[str, Any]:
    """What a file holds: its kind, and the name, shape, type and rate of each part."""
    from sigsift.io import iq

    spec, (path, _) = path, split_spec(str(path))
    if iq.is_recording(path):
        return iq.describe(spec)
    contents = open_file(path, [""], sparse=True)
    if isinstance(contents, Signal):
        shape = [contents.n_samples, contents.n_channels]
        return {
            "kind": "audio",
            "contents": [{"name": "", "shape": shape, "rate": contents.rate}],
            "notes": contents.notes,
        }
    if holds_arrays(path):
        parts = [{"name": k, "shape": list(a.shape), "type": a.dtype.name} for k, a in contents.items()]
        return {"kind": "arrays", "contents": parts}
    parts = [
        {"name": name, "shape": list(table.cells.shape), "rate": table.rate, "columns": table.names}
        for name, table in contents.items()
    ]
    return {"kind": "table", "contents": parts}


def split_spec(spec: str) -> tuple[Path, str]:
    """Both halves may hold colons, so the file is the longest start that exists."""
    for end in [len(spec), *(i for i in reversed(range(len(spec))) if spec[i] == ":")]:
        for ending in "", ".sigmf-meta", ".sigmf":  # a SigMF recording goes by its base name too
            if (path := Path(spec[:end] + ending).expanduser()).is_file():
                return path, spec[end + 1 :].strip()
    name = spec if Path(spec).exists() else re.sub(r"(?<=..):.*", "", spec)
    cause = "is a folder or a pipe, not a file" if Path(name).exists() else "no such file"
    raise InputError(f"{name}: {cause}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any failure. Parsers raise all sorts of exceptions on damaged files."""
    try:
        if not path.stat().st_size:
            raise InputError("is empty")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"damaged, or not what its extension says ({error})"
        raise InputError(f"{path}: cannot be read: {cause}") from error


def open_file(path: Path, names: list[str], of_signals: bool = True, sparse: bool = False) -> Any:
    """A Signal for audio; otherwise the file's arrays or tables, by name."""
    if path.suffix.lower() in AUDIO:
        from sigsift.io.audio import open_audio

        return open_audio(path)
    if holds_arrays(path):
        # A workspace may be huge, so try just the variables that were asked for.
        roots = {re.split(r"[:.({]", name)[0].casefold() for name in names}
        if all(root.isidentifier() for root in roots):
            arrays = read_arrays(path, lambda n: n.casefold() in roots or bool(_RATE.fullmatch(n)), sparse)
            if all(lookup(arrays, name.partition(":")[0]) for name in names):
                return arrays
        return read_arrays(path, sparse=sparse)
    from sigsift.io import tables

    with reading(path):
        # Exports are often named .xls though they are text, and workbooks are renamed to .csv.
        if path.suffix.lower() == ".zip":
            raise InputError("is a zip archive; unpack it")
        if _start(path).startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            return tables.read_sheets(path)
        return {"": tables.read_text_table(path, of_signals)}


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def holds_arrays(path: Path) -> bool:
    """A .mat file is a text table if `save -ascii` wrote it."""
    if path.suffix.lower() != ".mat":
        return path.suffix.lower() in ARRAYS
    with reading(path):
        if (start := _start(path)).startswith(b"# Created by Octave"):
            raise InputError("is in Octave's text format; save it with -v7")
    return not re.fullmatch(rb"[-+.\deE\s]+", start)


def lookup(parts: dict[str, Any], name: str) -> str | None:
    alike = [key for key in parts if key and key.casefold() == name.casefold()]
    return name if name and name in parts else alike[0] if len(alike) == 1 else None


def _select(contents: Any, name: str, spec: str, path: Path) -> Signal:
    if isinstance(contents, Signal):
        return _channels(contents, name, path)
    head, _, rest = name.partition(":")
    if holds_arrays(path):
        key = lookup(contents, head)
        signals = [k for k, array in contents.items() if array.size > 1]
        if key is None and (len(signals) != 1 or (name and not _NUMBERS.fullmatch(name))):
            problem = f"has no numeric array {head!r}" if name else "name an array, as in FILE:NAME"
            raise InputError(f"{path}: {problem}; it holds {listing(list(contents))}")
        key, rest = (signals[0], name) if key is None else (key, rest)
        return _channels(_array_signal(contents, key, spec), rest, path)
    if (key := lookup(contents, head)) and (rest or contents[key].find(name) is None):
        return _table_signal(contents[key], rest, spec)
    tables = list(contents.values())
    named = [table for table in tables if table.find(name) is not None] or tables
    if len(named) > 1:
        raise InputError(f"{path}: name a sheet, as in FILE:SHEET:COLUMN; it has {listing(list(contents))}")
    return _table_signal(named[0], name, spec)


def listing(names: list[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "") or "no numeric arrays"


def _array_signal(arrays: dict[str, np.ndarray], key: str, spec: str) -> Signal:
    """Time runs along the longer side, so rows and columns both work."""
    array = np.atleast_1d(arrays[key].squeeze())
    if array.ndim > 2 or not array.size:
        raise InputError(f"{spec}: has shape {arrays[key].shape}; a signal is a vector or a matrix")
    return as_signal(array.T if array.shape[0] < array.shape[-1] else array, spec, stated(arrays, key))


def stated(arrays: dict[str, np.ndarray], key: str, names: re.Pattern[str] = _RATE) -> float | None:
    """The positive scalar with one of these names, in the struct of the array `key` or else outside any.

    A bare `rate` may as well be a learning rate, so it counts last, and only above 1.
    """
    found = []
    for name, value in arrays.items():
        owner, _, field = name.rpartition(".")
        if owner in (key.rpartition(".")[0], "") and names.fullmatch(field) and value.size == 1:
            is_vague = field.lower() == "rate"
            if is_vague < value.real.item() < np.inf:
                found.append((not owner, is_vague, float(value.real.item())))
    return min(found, key=lambda entry: entry[:2])[2] if found else None


def _channels(signal: Signal, name: str, path: Path) -> Signal:
    if not name:
        return signal
    chosen = [int(part) for part in name.split(",")] if _NUMBERS.fullmatch(name) else []
    if not chosen or max(chosen) >= signal.n_channels:
        raise InputError(f"{path}: has no channel {name!r}; its channels are 0 to {signal.n_channels - 1}")
    return replace(signal, n_channels=len(chosen), fetch=lambda *span: signal.fetch(*span)[:, chosen])


def _table_signal(table: "Table", name: str, spec: str) -> Signal:
    everything = table.labels(range(min(table.cells.width, 40)))
    if not name:
        columns = table.signal_columns()
        if len(columns) > 1:
            raise InputError(f"{table.name}: name a column, as in FILE:NAME; it has {everything}")
    else:
        columns = []
        for part in [name] if table.find(name) is not None else name.split(","):
            column = table.find(part)
            if column is None and _NUMBERS.fullmatch(part.strip()) and int(part) < table.cells.width:
                column = int(part)
            if column is None:
                raise InputError(f"{table.name}: has no column {part!r}; it has {everything}")
            columns.append(column)
    signal = join_channels([as_signal(table.numbers(i), spec, table.rate) for i in columns], spec, table.rate)
    return replace(signal, notes=table.notes, doubts=table.doubts(signal.n_samples))
