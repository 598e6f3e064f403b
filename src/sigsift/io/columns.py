"""A table of cells, and the numbers in its columns."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sigsift.errors import InputError
from sigsift.io import numerals
from sigsift.io.clock import Clock, read_clock
from sigsift.io.names import find_column, labels
from sigsift.io.numerals import ANY_NUMBER, matches

SAMPLE_ROWS = 400  # the header must be within the first half of these


@dataclass(frozen=True)
class Table:
    name: str
    headers: list[list[str]]
    cells: pl.DataFrame  # null where empty; stripped text, or in a long file Float64 if all are plain numbers
    head: pl.DataFrame  # the first rows, all as text
    lines: pl.Series  # where each row is in the file, from 1
    reread: Callable[[int], pl.Series]  # a column of Float64 as the text that it was
    separator: str = ""
    skipped: tuple[str, ...] = ()  # notes on rows that might have been data

    @property
    def names(self) -> list[str]:
        return self.headers[0] if self.headers else [""] * self.cells.width

    def labels(self, columns: Iterable[int]) -> str:
        return labels(self.names, columns)

    def find(self, name: str) -> int | None:
        """The column of that name: exactly, or else in any letter case, or else without its unit."""
        return find_column(self.name, self.headers, name)

    def numbers(self, column: int) -> np.ndarray:
        """A column's values in the order of time. It may end before the others, but has no gaps."""
        cells = self.cells.to_series(column)
        if not self._is_reversed and cells.has_nulls():
            filled = cells.is_not_null().arg_true()
            cells = cells[: filled[-1] + 1 if len(filled) else 0]
        if cells.dtype == pl.String and numerals.is_complex(cells):
            values = np.array([self._complex(cell, column, row) for row, cell in enumerate(cells)])
        else:
            values = self._require_reals(column, self._reals(cells))
        return values[::-1] if self._is_reversed else values

    def values(self, column: int) -> np.ndarray:
        """A column as numbers with NaN where one is missing, or else as `text`.

        A few words among numbers are mistakes, unless the column has few values, like 2, 3, 4 and 5more.
        """
        cells = self.cells.to_series(column)
        if cells.dtype != pl.String:
            return cells.to_numpy()
        if not cells.str.contains(r"\d").any() and not matches(cells, numerals.NO_NUMBER).any():
            return self.text(column) if cells.count() else np.full(len(cells), np.nan)
        values = self._reals(cells)
        if not values.has_nulls():
            return values.to_numpy()
        missing = matches(cells, numerals.NO_NUMBER) | cells.is_null()
        is_number = matches(numerals.bare(cells), ANY_NUMBER)
        if (is_number | missing).all() and numerals.is_complex(cells):
            return np.array(
                [np.nan if missing[i] else self._complex(c, column, i) for i, c in enumerate(cells)]
            )
        words, numbers = cells.filter(~(missing | is_number)), cells.filter(is_number)
        if len(words):
            are_levels = cells.n_unique() <= 12 and (words.unique_counts() >= max(3, len(cells) / 20)).all()
            if are_levels or (len(words) > len(numbers) and 2 * words.n_unique() >= numbers.n_unique()):
                return self.text(column)
        return self._require_reals(column, values, missing)

    def text(self, column: int) -> np.ndarray:
        """A column as strings, with None where one is missing."""
        cells = self._written(column).str.normalize("NFC").str.replace_all('""', '"', literal=True)
        return cells.set(matches(cells, numerals.NO_TEXT), None).to_numpy()

    def _written(self, column: int) -> pl.Series:
        cells = self.cells.to_series(column)
        return cells if cells.dtype == pl.String else self.reread(column)

    def _require_reals(self, column: int, values: pl.Series, missing: pl.Series | None = None) -> np.ndarray:
        bad = (values.is_null() if missing is None else values.is_null() & ~missing).arg_true()
        if len(bad):
            cause = "is not a finite number"
            if matches(self._written(column)[bad[0] : bad[0] + 1], numerals.COMMA_NUMBER).any():
                cause = "could hold a decimal comma or a thousands mark; save the file with decimal points"
            raise self._bad_cell(column, bad[0], cause)
        return values.to_numpy()

    def _reals(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.fill_nan(None)
        return numerals.reals(cells, self._marks, self.separator)

    @cached_property
    def _marks(self) -> set[str]:
        return numerals.decimal_marks(pl.concat(self.head.get_columns()))

    def _complex(self, cell: str | None, column: int, row: int) -> complex:
        try:
            return complex(re.sub(r"i\b", "j", cell or "").replace(" ", ""))
        except ValueError:
            raise self._bad_cell(column, row, "is not a complex number") from None

    def _bad_cell(self, column: int, row: int, cause: str) -> InputError:
        cell = self._written(column)[row]
        problem = "the cell is empty" if cell is None else f"{cell[:40]!r} {cause}"
        return InputError(f"{self.name}, line {self.lines[row]}, column {self.labels([column])}: {problem}")

    def signal_columns(self) -> list[int]:
        """The columns of numbers, other than those that only count rows or time."""
        others = [i for i, cells in enumerate(self.head) if cells.count() and i not in self._clocks]
        numeric = [i for i in others if matches(numerals.bare(self.head[:, i]), ANY_NUMBER).any()]
        return numeric or others or list(self._clocks)

    def doubts(self, n_samples: int) -> tuple[tuple[int, str], ...]:
        """The lengths that a column would have if a doubtful row were meant otherwise."""
        doubts, lines = [], self.lines[:n_samples]
        if skipped := lines[-1] - lines[0] + 1 - len(lines):
            line = lines[(lines.diff() > 1).arg_true()[0] - 1] + 1
            doubts.append((n_samples + skipped, f"{self.name}, line {line}: seems to be a missing value"))
        if not self.headers and self.head.row(0) == tuple(map(str, range(self.cells.width))):
            doubts.append((n_samples - 1, f"{self.name}, line {lines[0]}: seems to be a header; delete it"))
        return tuple(doubts)

    @property
    def rate(self) -> float | None:
        return next((clock.rate for clock in self._clocks.values() if clock.rate), None)

    @property
    def notes(self) -> tuple[str, ...]:
        gaps = [self.lines[clock.gap] for clock in self._clocks.values() if clock.gap]
        notes = [f"{self.name}: samples are missing before line {line}." for line in gaps[:1]]
        notes += [f"{self.name}: its newest row is first, so it is read from the end."] * self._is_reversed
        return (*self.skipped, *notes)

    @property
    def _is_reversed(self) -> bool:
        return next((c.is_reversed for c in self._clocks.values() if c.is_reversed is not None), False)

    @cached_property
    def _clocks(self) -> dict[int, Clock]:
        """The columns that count rows or time."""
        clocks = {}
        for column in range(self.cells.width if self.cells.width > 1 else 0):
            titles, cells = [header[column] for header in self.headers], self.cells.to_series(column)
            if clock := read_clock(titles, column == 0, cells, self._reals):
                clocks[column] = clock
        return clocks
