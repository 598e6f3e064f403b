"""Reading the two sides of y = Ax + n, with their rows kept in step."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sigsift.errors import InputError
from sigsift.io.frames import Frame, read_table
from sigsift.io.sources import holds_arrays, lookup, open_file, split_spec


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
    """Each is FILE or FILE:NAME, as for `read_table`. A may also be a sparse matrix in .mat, .mtx or .npz.

    A row that lacks a value in any of them is left out of all. Unless A's columns are chosen by name, those
    that are y, weights or variances, or that only name the rows, are left out too.
    """
    opened: dict[Any, Any] = {}
    path, sparse = _read_sparse(a, opened)
    given = {"A": a if sparse is None else None, "y": y, "weights": weights}
    frames = {name: read_table(spec, opened) for name, spec in given.items() if spec}
    table = read_table(noise_cov, opened) if noise_cov else None
    notes = list(dict.fromkeys(note for frame in frames.values() for note in frame.notes))
    if "A" in frames:
        _require_same_labels(frames["A"], frames["y"])
        frames["A"] = _inputs(frames["A"], frames["y"], frames.get("weights"), table)
    n_rows = len(frames["A"]) if sparse is None else sparse.shape[0]
    frames = {name: _unlabelled(frame, n_rows, notes) for name, frame in frames.items()}
    values = {name: frame.numbers() for name, frame in frames.items()}
    if n_rows == 1 and values["A"].size == len(values["y"]) > 1:  # a row vector, as MATLAB users keep them
        values["A"], n_rows = values["A"].T, values["A"].size
    kept = np.ones(n_rows, bool)
    for name, matrix in values.items():
        if len(matrix) == 1 and matrix.size == n_rows:
            values[name] = matrix = matrix.T
        elif len(matrix) != n_rows:
            shape = f"{n_rows:,} rows and {values.get('A', sparse).shape[1]:,} columns"
            causes = "".join(f". {note.rstrip('.')}" for note in notes if "is taken for" in note)
            raise InputError(f"{frames[name].name}: has {len(matrix):,} rows, but {a} has {shape}{causes}")
        if (lacking := np.isnan(matrix).any(axis=1)).any():
            turned = f"{frames[name].name}: {lacking.sum():,} missing values are left out, with their rows."
            notes.append(frames[name].complete().notes[-1] if len(frames[name]) == n_rows else turned)
            kept &= ~lacking
    _require_in_step(list(frames.values()))
    if sparse is not None:
        values["A"] = sparse
    paths = [path, *(frame.path for frame in frames.values())]
    if table is not None:
        table = _unlabelled(table, n_rows, notes)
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


def _inputs(table: Frame, y: Frame, *others: Frame | None) -> Frame:
    def shared(other: Frame | None) -> set[str]:
        places = [(f.path.resolve(), f.name.removeprefix(str(f.path))) for f in (table, other or table)]
        return set(other.names) & set(table.names) if other and places[0] == places[1] else set()

    if table.is_chosen:
        if both := shared(y):
            raise InputError(f"{table.name}: column {min(both)} is in both A and y")
        return table
    used = shared(y).union(*map(shared, others))
    if len(used) == len(table.names):
        raise InputError(f"{table.name}: A has no columns but those of y; name y's column, as in FILE:NAME")
    return table.drop(used)


def _unlabelled(table: Frame, n_rows: int, notes: list[str]) -> Frame:
    """Without the columns that name its rows, or the 0 that pandas writes above a column without a name."""
    is_bare = not holds_arrays(table.path) and not table.has_header and table.names == ["0"]
    if is_bare and len(table) == n_rows + 1 and table.as_text(0)[0][0] == "0":
        notes.append(f"{table.name}: has a row more than A, so the 0 at its top is taken for a header.")
        return table.take(slice(1, None))
    if table.is_chosen or not table.has_header or (ids := table.identifiers()) in ([], table.names):
        return table
    notes.append(f"{table.name}: column {', '.join(ids)} only names the rows, and is left out.")
    return table.drop(ids)


def _require_same_labels(A: Frame, y: Frame) -> None:
    """Rows are paired by their order, so files that list the same labels must list them in one order."""
    for name in y.identifiers() if y.has_header and A.path != y.path and len(A) == len(y) else ():
        if not name.isdecimal() and A.find(name):
            ours, theirs = (list(frame.as_text([name])[name]) for frame in (A, y))
            if ours != theirs and set(ours) == set(theirs):
                raise InputError(f"{y.name}: column {name} has the rows in another order than {A.name} has")


def _require_in_step(frames: list[Frame]) -> None:
    """Empty lines at different places in two files are missing values, which would shift the rows."""
    gaps = {tuple(np.flatnonzero(np.diff(frame.lines) > 1)): frame for frame in frames}
    gaps = {places: frame for places, frame in gaps.items() if 0 < len(places) < len(frame) - 1}
    if len(gaps) > 1:
        places, frame = next(iter(gaps.items()))
        line = frame.lines[places[0]] + 1
        raise InputError(f"{frame.name}, line {line}: seems to be a missing value; write NA there")


def _read_sparse(spec: str, opened: dict[Any, Any]) -> tuple[Path, Any]:
    """The matrix if it is sparse, or else None."""
    path, name = split_spec(spec)
    if not holds_arrays(path):
        return path, None
    parts = open_file(path, [name], sparse=True)
    if all(isinstance(part, np.ndarray) for part in parts.values()):
        opened[path, name] = parts
    key = lookup(parts, name) if name or len(parts) != 1 else next(iter(parts))
    return path, parts[key].tocsr() if key and hasattr(parts[key], "tocsr") else None
