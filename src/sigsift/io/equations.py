"""Reading the two sides of y = Ax + n, with their rows kept in step."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sigsift.errors import InputError
from sigsift.io.frames import Frame, read_table
from sigsift.io.sources import reading, split_spec


class Equations(NamedTuple):
    A: Any  # an array, or a sparse matrix
    y: np.ndarray  # (rows,) or (rows, right-hand sides)
    weights: np.ndarray | None
    noise_cov: np.ndarray | None
    names: list[str] | None  # of A's columns, and then of y's
    targets: list[str] | None
    paths: list[Path]
    notes: list[str]


def read_equations(a: str, y: str, weights: str | None = None, noise_cov: str | None = None) -> Equations:
    """Each is FILE or FILE:NAME, as for `read_table`. A may also be a sparse matrix in .mtx or scipy's .npz.

    A row that lacks a value in any of them is left out of all. Unless A's columns are chosen by name, those
    that are y or the weights, or that only name the rows, are left out too.
    """
    opened: dict[Any, Any] = {}
    path, sparse = _read_sparse(a)
    given = {"A": a if sparse is None else None, "y": y, "weights": weights}
    frames = {name: read_table(spec, opened) for name, spec in given.items() if spec}
    notes = list(dict.fromkeys(note for frame in frames.values() for note in frame.notes))
    if "A" in frames:
        frames["A"] = _inputs(frames["A"], [frames[name] for name in frames if name != "A"], notes)
    n_rows = len(frames["A"]) if sparse is None else sparse.shape[0]
    values = {name: frame.numbers() for name, frame in frames.items()}
    if n_rows == 1 and values["A"].size == len(values["y"]) > 1:  # a row vector, as MATLAB users keep them
        values["A"], n_rows = values["A"].T, values["A"].size
    kept = np.ones(n_rows, bool)
    for name, matrix in values.items():
        if len(matrix) == 1 and matrix.size == n_rows:
            values[name] = matrix = matrix.T
        elif len(matrix) != n_rows:
            shape = f"{n_rows:,} rows and {values.get('A', sparse).shape[1]:,} columns"
            raise InputError(f"{frames[name].name}: has {len(matrix):,} rows, but {a} has {shape}")
        if (lacking := np.isnan(matrix).any(axis=1)).any():
            turned = f"{frames[name].name}: {lacking.sum():,} missing values are left out, with their rows."
            notes.append(frames[name].complete().notes[-1] if len(frames[name]) == n_rows else turned)
            kept &= ~lacking
    _require_in_step(list(frames.values()))
    if sparse is not None:
        values["A"] = sparse
    paths = [path, *(frame.path for frame in frames.values())]
    if noise_cov:
        table = read_table(noise_cov, opened)
        paths.append(table.path)
        values["noise_cov"] = cov = table.numbers().T if len(table) == 1 else table.numbers()
        if cov.shape not in ((n_rows, n_rows), (n_rows, 1)):
            raise InputError(f"{noise_cov}: has shape {cov.shape}, but {a} has {n_rows:,} rows")
        values["noise_cov"] = cov[:, kept] if cov.shape[1] > 1 else cov
    if not kept.all():
        values = {name: matrix[kept] for name, matrix in values.items()}

    def names(side: str) -> list[str] | None:
        return frames[side].names if side in frames and len(frames[side]) == n_rows else None

    right = values["y"][:, 0] if values["y"].shape[1] == 1 else values["y"]
    optional = values.get("weights"), values.get("noise_cov")
    return Equations(values["A"], right, *optional, names("A"), names("y"), paths, notes)


def _inputs(table: Frame, others: list[Frame], notes: list[str]) -> Frame:
    def place(frame: Frame) -> tuple[Path, str]:
        return frame.path.resolve(), frame.name.removeprefix(str(frame.path))

    if table.is_chosen:
        return table
    used = {name for other in others if place(other) == place(table) for name in other.names}
    if len(used) == len(table.names):
        raise InputError(f"{table.name}: A has no columns but those of y; name y's column, as in FILE:NAME")
    table = table.drop(used)
    if not table.has_header or not (ids := table.identifiers()) or ids == table.names:
        return table
    notes.append(f"{table.name}: column {', '.join(ids)} only names the rows, and is left out.")
    return table.drop(ids)


def _require_in_step(frames: list[Frame]) -> None:
    """Empty lines at different places in two files are missing values, which would shift the rows."""
    gaps = {tuple(np.flatnonzero(np.diff(frame.lines) > 1)): frame for frame in frames}
    gaps = {places: frame for places, frame in gaps.items() if 0 < len(places) < len(frame) - 1}
    if len(gaps) > 1:
        places, frame = next(iter(gaps.items()))
        line = frame.lines[places[0]] + 1
        raise InputError(f"{frame.name}, line {line}: seems to be a missing value; write NA there")


def _read_sparse(spec: str) -> tuple[Path, Any]:
    path, name = split_spec(spec)
    if name or path.suffix.lower() not in (".mtx", ".npz"):
        return path, None
    import scipy.io
    import scipy.sparse

    with reading(path):
        if path.suffix.lower() == ".mtx":
            return path, scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False))
        with np.load(path) as contents:
            if not {"format", "shape", "data"} <= set(contents.files):
                return path, None
        matrix = scipy.sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # compiled code trusts the indices
        return path, scipy.sparse.csr_array(matrix)
