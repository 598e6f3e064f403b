"""A table of text cells, and the numbers in its columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sigsift.errors import InputError
from sigsift.io import layout
from sigsift.io.clock import Clock, read_clock
from sigsift.io.names import find_column, labels

SAMPLE_ROWS = 400  # the header must be within the first half of these
_ANY_NUMBER = f"{layout.POINT_NUMBER}|{layout.COMMA_NUMBER}|{layout.COMPLEX_NUMBER}"


@dataclass(frozen=True)
class Table:
    name: str
    headers: list[list[str]]
    cells: pl.DataFrame  # stripped text, null where empty
    lines: pl.Series  # where each row is in the file, from 1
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
        """A column's values. It may end before the others, but has no gaps."""
        cells = self.cells.to_series(column)
        filled = cells.is_not_null().arg_true()
        cells = cells[: filled[-1] + 1 if len(filled) else 0]
        if _is_complex(cells):
            return np.array([self._complex(cell, column, row) for row, cell in enumerate(cells)])
        return self._require_reals(
            column, cells, self._reals(cells), pl.repeat(False, len(cells), eager=True)
        )

    def values(self, column: int) -> np.ndarray:
        """A column as numbers with NaN where one is missing, or else as `text`.

        A few words among numbers are mistakes, unless the column has few values, like 2, 3, 4 and 5more.
        """
        cells = self.cells.to_series(column)
        values = self._reals(cells)
        if not values.has_nulls():
            return values.to_numpy()
        missing = _matches(cells, layout.NO_NUMBER) | cells.is_null()
        if _matches(cells, _ANY_NUMBER).sum() == (~missing).sum() and _is_complex(cells):
            return np.array(
                [np.nan if missing[i] else self._complex(c, column, i) for i, c in enumerate(cells)]
            )
        for sign in "%$€£":  # a spreadsheet's number format
            if (cells.str.contains(sign, literal=True) | missing).all():
                bare = cells.str.replace(sign, "", literal=True).str.strip_chars()
                cells = bare if _matches(bare, _ANY_NUMBER).any() else cells
                values = self._reals(cells)
        words = cells.filter(~(missing | _matches(cells, _ANY_NUMBER)))
        if len(words):
            are_levels = cells.n_unique() <= 12 and (words.unique_counts() >= max(3, len(cells) / 20)).all()
            numbers = cells.filter(_matches(cells, _ANY_NUMBER))
            if are_levels or (len(words) > len(numbers) and 2 * words.n_unique() >= numbers.n_unique()):
                return self.text(column)
        return self._require_reals(column, cells, values, missing)

    def text(self, column: int) -> np.ndarray:
        """A column as strings, with None where one is missing."""
        cells = self.cells.to_series(column).str.normalize("NFC").str.replace_all('""', '"', literal=True)
        return cells.set(_matches(cells, layout.NO_TEXT), None).to_numpy()

    def _require_reals(
        self, column: int, cells: pl.Series, values: pl.Series, missing: pl.Series
    ) -> np.ndarray:
        bad = (values.is_null() & ~missing).arg_true()
        if len(bad):
            cause = "is not a finite number"
            if _matches(cells[bad[0] : bad[0] + 1], layout.COMMA_NUMBER).any():
                cause = "could hold a decimal comma or a thousands mark; save the file with decimal points"
            raise self._bad_cell(column, bad[0], cause)
        return values.to_numpy()

    def _reals(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is no finite number, or could be two."""
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or self._marks == {","}:
            point, comma = _matches(cells, layout.POINT_NUMBER), _matches(cells, layout.COMMA_NUMBER)
            # 1,234 and 1.234 go the way of their column's other cells, or else of the file's.
            marks = _decimal_marks(cells) or self._marks
            if marks == {","} or (not marks and self.separator == ";" and cells.str.contains(",").any()):
                point &= ~comma
            elif marks != {"."}:
                unclear = point & comma & cells.str.contains(",")
                point, comma = point & ~unclear, comma & ~unclear
            digits = cells.str.replace_all(r"[\s',]", "").zip_with(
                point, cells.str.replace_all(r"[\s'.]", "")
            )
            plain = digits.str.replace_many([",", "−", "d", "D"], [".", "-", "e", "e"])
            values = plain.cast(pl.Float64, strict=False).set(~(point | comma), None)
        return values.set(~values.is_finite().fill_null(False), None)

    @cached_property
    def _marks(self) -> set[str]:
        return _decimal_marks(pl.concat(self.cells.head(SAMPLE_ROWS).get_columns()))

    def _complex(self, cell: str | None, column: int, row: int) -> complex:
        try:
            return complex(re.sub(r"i\b", "j", cell or "").replace(" ", ""))
        except ValueError:
            raise self._bad_cell(column, row, "is not a complex number") from None

    def _bad_cell(self, column: int, row: int, cause: str) -> InputError:
        cell = self.cells.item(row, column)
        problem = "the cell is empty" if cell is None else f"{cell[:40]!r} {cause}"
        return InputError(f"{self.name}, line {self.lines[row]}, column {self.labels([column])}: {problem}")

    def signal_columns(self) -> list[int]:
        """The columns of numbers, other than those that only count rows or time."""
        head = self.cells.head(SAMPLE_ROWS)
        columns = [i for i, cells in enumerate(head.get_columns()) if _matches(cells, _ANY_NUMBER).any()]
        return [i for i in columns if i not in self._clocks] or columns

    def doubts(self, n_samples: int) -> tuple[tuple[int, str], ...]:
        """The lengths that a column would have if a doubtful row were meant otherwise."""
        doubts, lines = [], self.lines[:n_samples]
        if skipped := lines[-1] - lines[0] + 1 - len(lines):
            line = lines[(lines.diff() > 1).arg_true()[0] - 1] + 1
            doubts.append((n_samples + skipped, f"{self.name}, line {line}: seems to be a missing value"))
        if not self.headers and self.cells.row(0) == tuple(map(str, range(self.cells.width))):
            doubts.append((n_samples - 1, f"{self.name}, line {lines[0]}: seems to be a header; delete it"))
        return tuple(doubts)

    @property
    def rate(self) -> float | None:
        return next((clock.rate for clock in self._clocks.values() if clock.rate), None)

    @property
    def notes(self) -> tuple[str, ...]:
        gaps = [self.lines[clock.gap] for clock in self._clocks.values() if clock.gap]
        return tuple(f"{self.name}: samples are missing before line {line}." for line in gaps[:1])

    @cached_property
    def _clocks(self) -> dict[int, Clock]:
        """The columns that count rows or time."""
        clocks = {}
        for column in range(self.cells.width if self.cells.width > 1 else 0):
            titles, cells = [header[column] for header in self.headers], self.cells.to_series(column)
            if clock := read_clock(titles, column == 0, cells, self._reals):
                clocks[column] = clock
        return clocks


def _is_complex(cells: pl.Series) -> bool:
    return _matches(cells.head(SAMPLE_ROWS), layout.COMPLEX_NUMBER).any()


def _matches(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.contains(f"^(?:{pattern})$").fill_null(False)


def _decimal_marks(cells: pl.Series) -> set[str]:
    """The marks of those cells that can be read in only one way."""
    point, comma = _matches(cells, layout.POINT_NUMBER), _matches(cells, layout.COMMA_NUMBER)
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
