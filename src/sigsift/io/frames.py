"""A table of observations: named columns of numbers or text, in which values may be missing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.io.names import find_column, labels
from sigsift.io.signal import Signal
from sigsift.io.sources import holds_arrays, listing, lookup, open_file, split_spec

if TYPE_CHECKING:
    import polars as pl

    from sigsift.io.columns import Table

Key = str | int
Keys = Key | Iterable[Key]

_ID = re.compile(
    r"(?i)(.*[ _.])?(id|uuid)|unnamed: 0|index|idx|row[ _.]?(names?|no|number)?|(?-i:.*[a-z]I[dD])"
)
_TRUTH = {"true": 1.0, "false": 0.0, None: np.nan}
_COUNTER = re.compile(r"(?i)(.*[ _.])?(no|nr|num|number|#)\.?|obs|case")


@dataclass(frozen=True, eq=False)
class Frame:
    """What `read_table` returns. Every method leaves it as it is.

    A column is named by its header in any letter case, or by its number in the file, from 0. Where several
    are wanted, give a list or text such as "age,3,5-8". Columns are parsed when first used, so a fault in
    one that is not used does no harm.

        table = read_table("cars.csv")
        targets = table.choose("MPG")
        table = table.drop(table.identifiers()).complete()  # table.notes says what was left out
        model.fit(table.drop(targets).to_polars(), table.select(targets).to_polars())
    """

    name: str  # for messages
    path: Path
    has_header: bool
    _header: list[str]  # of all the file's columns
    _columns: list[int]
    _lines: np.ndarray
    _read: Callable[[int, bool], np.ndarray] = field(repr=False)  # a whole column, and whether as text
    _matrix: np.ndarray | None = field(default=None, repr=False)
    _rows: Any = field(default_factory=lambda: slice(None))
    _text: frozenset[int] = frozenset()
    _other_headers: tuple[list[str], ...] = ()  # such as units, or names below those of groups
    notes: tuple[str, ...] = ()
    n_dropped: int = 0  # by `complete`
    is_chosen: bool = False  # whether the columns were named with the file

    @property
    def names(self) -> list[str]:
        """All different. A column without a name is called by its number."""
        return [self._header[i] for i in self._columns]

    @property
    def lines(self) -> np.ndarray:
        """Each row's line in the file, or its row in a matrix, from 1."""
        return self._lines[self._rows]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, key: Key) -> np.ndarray:
        """A column: float64 or complex128 with NaN where missing, or strings (dtype object) with None."""
        column = self._place(key)
        return self._read(column, column in self._text)[self._rows]

    def is_text(self, key: Key) -> bool:
        return self[key].dtype == object

    def find(self, key: Key) -> str | None:
        """A column's own name, or None if there is none such. -1 is the last column."""
        column = self._search(key)
        return None if column is None else self._header[column]

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self.names, self._columns, strict=True))

    def _search(self, key: Key) -> int | None:
        if isinstance(key, str):
            column = self._exact.get(key)
            if column is None:
                column = find_column(self.name, [self._header, *self._other_headers], key)
            if column is not None or not re.fullmatch(r"\s*-?[0-9]{1,9}\s*", key):
                return column if column is not None and self._header[column] in self._exact else None
        number = int(key)
        if -len(self._columns) <= number < 0:
            return self._columns[number]
        return number if 0 <= number < len(self._header) and self._header[number] in self._exact else None

    def _place(self, key: Key) -> int:
        if (column := self._search(key)) is None:
            has = labels(self._header, self._columns[:40]) + ", ..." * (len(self._columns) > 40)
            raise InputError(f"{self.name}: has no column {key!r}; it has {has}")
        return column

    def _places(self, keys: Keys) -> list[int]:
        if not isinstance(keys, str | int | np.integer):
            return list(dict.fromkeys(column for key in keys for column in self._places(key)))
        if isinstance(keys, str) and self._search(keys) is None:
            if "," in keys:
                return self._places(keys.split(","))
            if (span := re.fullmatch(r"\s*([0-9]+)-([0-9]+)\s*", keys)) and int(span[1]) <= int(span[2]):
                return self._places(range(int(span[1]), int(span[2]) + 1))
        return [self._place(keys)]

    def choose(self, keys: Keys) -> list[str]:
        """The own names of these columns. An unknown one is an error that lists the others."""
        return [self._header[i] for i in self._places(keys)]

    def select(self, keys: Keys) -> "Frame":
        return replace(self, _columns=self._places(keys))

    def drop(self, keys: Keys) -> "Frame":
        dropped = set(self._places(keys))
        return replace(self, _columns=[i for i in self._columns if i not in dropped])

    def take(self, rows: Any) -> "Frame":
        """Some rows, by a mask, indices or a slice."""
        return replace(self, _rows=np.arange(len(self._lines))[self._rows][rows])

    def as_text(self, keys: Keys) -> "Frame":
        """With these columns as the strings that the file has, even if they are numbers or partly so."""
        return replace(self, _text=self._text.union(self._places(keys)))

    def missing(self) -> np.ndarray:
        """Whether each value is missing, as (rows, columns)."""
        if self._matrix is not None and not self._text:
            return np.isnan(self.numbers())
        masks = [np.equal(c, np.array(None)) if c.dtype == object else np.isnan(c) for c in self._all()]
        return np.array(masks, bool).reshape(len(masks), len(self)).T

    def complete(self) -> "Frame":
        """Without the rows that lack a value. `n_dropped` counts them, and a note gives the causes."""
        missing = self.missing()
        lacking = missing.any(axis=1)
        if not lacking.any():
            return self
        counts, names, unit = missing.sum(axis=0), self.names, "line" if self._matrix is None else "row"
        worst = [i for i in np.argsort(-counts, kind="stable")[:5] if counts[i]]
        causes = ", ".join(f"{counts[i]:,} in column {names[i]}" for i in worst)
        if lacking.all():
            raise InputError(f"{self.name}: every row has a missing value ({causes})")
        count = int(lacking.sum())
        where = f"{unit}{'s' * (count > 1)} " + ", ".join(map(str, self.lines[lacking][:6]))
        note = (
            f"{self.name}: {count:,} of {len(self):,} rows are left out for missing values:"
            f" {causes} ({where}{', ...' * (count > 6)})."
        )
        return replace(self.take(~lacking), notes=(*self.notes, note), n_dropped=self.n_dropped + count)

    def identifiers(self) -> list[str]:
        """The columns that only name or number the rows, and so should not be learnt from.

        They are those called id, index or the like whose values all differ; those that count up in ones and
        are called no or number, or have no name under a header; and text that differs in most rows.
        """
        found = []
        for column, name in zip(self._columns, self.names, strict=True):
            is_id, is_unnamed = _ID.fullmatch(name), self.has_header and name == str(column) == "0"
            values = self._read(column, bool(is_id) or column in self._text)
            if values.dtype == object:
                share = len(set(values)) / len(values)
                is_found = (share == 1 and bool(is_id or is_unnamed)) or (share > 0.6 and len(values) >= 30)
            elif is_unnamed:
                is_found = (values.real % 1 == 0).all() and len(np.unique(values)) == len(values)
            else:
                is_found = bool(_COUNTER.fullmatch(name)) and (np.diff(np.sort(values)) == 1).all()
            found += [name] * bool(is_found)
        return found

    def _all(self) -> Iterator[np.ndarray]:
        return (self[name] for name in self.names)

    def numbers(self) -> np.ndarray:
        """All columns as a matrix, perhaps a read-only one. True is 1 and False 0; other text is an error."""
        if self._matrix is not None and not self._text:
            is_whole = self._columns == list(range(len(self._header)))
            return (self._matrix if is_whole else self._matrix[:, self._columns])[self._rows]
        matrix = np.empty((len(self._columns), len(self)))
        for i, (name, values) in enumerate(zip(self.names, self._all(), strict=True)):
            if values.dtype == object and {cell and cell.lower() for cell in set(values)} <= _TRUTH.keys():
                values = np.array([_TRUTH[cell and cell.lower()] for cell in values])
            elif values.dtype == object:
                example = next((repr(cell[:40]) for cell in values if cell), "")
                raise InputError(f"{self.name}: column {name} holds text such as {example}, not numbers")
            matrix = matrix.astype(np.result_type(matrix, values), copy=False)
            matrix[i] = values
        return matrix.T

    def to_polars(self) -> "pl.DataFrame":
        """A data frame of Float64 and String columns, from which an estimator learns their names."""
        import polars as pl

        columns = dict(zip(self.names, self._all(), strict=True))
        if complex_names := [name for name, values in columns.items() if values.dtype.kind == "c"]:
            raise InputError(f"{self.name}: column {complex_names[0]} is complex; real numbers are needed")
        return pl.DataFrame(
            [
                pl.Series(k, c.tolist(), pl.String) if c.dtype == object else pl.Series(k, c)
                for k, c in columns.items()
            ]
        )


def read_table(spec: PathLike, opened: dict[Any, Any] | None = None) -> Frame:
    """Read FILE, FILE:SHEET or FILE:VARIABLE, each perhaps followed by :COLUMNS, as in `cars.csv:mpg,3-5`.

    A matrix keeps its orientation, and a vector is one column. Empty cells, ?, NA, NaN and the like are
    missing values. A column that is mostly numbers must be all numbers: anything else in it is an error.
    Calls that share a dictionary `opened` parse each file once.
    """
    path, name = split_spec(str(spec))
    opened, place = {} if opened is None else opened, (path, name if holds_arrays(path) else "")
    if place not in opened:
        opened[place] = open_file(path, [name], of_signals=False)
    frame, columns = _part(opened[place], name, path)
    return replace(frame.select(columns), is_chosen=True) if columns else frame


def _part(parts: Any, name: str, path: Path) -> tuple[Frame, str]:
    """The sheet or array that `name` starts with, or else the only one, and the rest of the name."""
    if isinstance(parts, Signal):
        return replace(_of_matrix(parts.read(), str(path), path), notes=parts.notes), name
    are_arrays = not any(hasattr(part, "cells") for part in parts.values())
    head, _, columns = name.partition(":")
    if (key := lookup(parts, head)) is None:
        candidates = [key for key, part in parts.items() if not are_arrays or part.size > 1]
        if are_arrays and len(candidates) > 1 and _are_columns([parts[key] for key in candidates]):
            frame = _of_matrix(np.column_stack([parts[key].ravel() for key in candidates]), str(path), path)
            return replace(frame, has_header=True, _header=candidates), name
        if len(candidates) != 1 or (are_arrays and not re.fullmatch(r"[-0-9, ]*", name)):
            kind = "numeric array" if are_arrays else "sheet"
            problem = f"has no {kind} {head!r}" if name else f"name a {kind}, as in FILE:NAME"
            raise InputError(f"{path}: {problem}; it holds {listing(list(parts))}")
        key, columns = candidates[0], name
    label = f"{path}:{key}" if key not in ("", path.stem) else str(path)
    return _of_matrix(parts[key], label, path) if are_arrays else _of_cells(parts[key], path), columns


def _are_columns(arrays: list[np.ndarray]) -> bool:
    return all(array.size == max(array.shape) == arrays[0].size for array in arrays)


def _of_cells(table: "Table", path: Path) -> Frame:
    counts = Counter(table.names)
    names = [
        f"{name} {i}".strip() if counts[name] > 1 or not name else name for i, name in enumerate(table.names)
    ]
    if len(set(names)) < len(names):  # such as pandas' index before a column called 0
        names = [f"Unnamed: {i}" if n != table.names[i] and n in counts else n for i, n in enumerate(names)]
    filled = [i for i, empty in enumerate(table.cells.null_count().row(0)) if empty < table.cells.height]
    parsed = cache(lambda column, as_text: table.text(column) if as_text else table.values(column))
    are_plain = [dtype.is_float() for dtype in table.cells.dtypes]  # a copy of those is not worth keeping

    def read(column: int, as_text: bool) -> np.ndarray:
        return table.values(column) if are_plain[column] and not as_text else parsed(column, as_text)

    return Frame(
        table.name,
        path,
        bool(table.headers),
        names,
        filled,
        table.lines.to_numpy(),
        read,
        _other_headers=tuple(table.headers[1:]),
        notes=table.skipped,
    )


def _of_matrix(array: np.ndarray, name: str, path: Path) -> Frame:
    matrix = array if array.ndim == 2 else np.atleast_1d(array.squeeze())
    if matrix.ndim > 2 or not matrix.size:
        raise InputError(f"{name}: has shape {array.shape}; a table is a vector or a matrix")
    matrix = np.asarray(matrix, complex if matrix.dtype.kind == "c" else float).reshape(len(matrix), -1)
    if np.isinf(matrix).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise InputError(f"{name}, row {row + 1}, column {column}: infinity is not a finite number")

    def read(column: int, as_text: bool) -> np.ndarray:
        values = matrix[:, column]
        return np.array([f"{v:.15g}" if v == v else None for v in values], object) if as_text else values

    columns = list(range(matrix.shape[1]))
    return Frame(
        name, path, False, list(map(str, columns)), columns, np.arange(1, len(matrix) + 1), read, matrix
    )
