"""CSV, TSV, whitespace tables and spreadsheets, as people save them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from sigsift.errors import InputError
from sigsift.io import layout
from sigsift.io.signal import Signal

MAX_BYTES = 1 << 30
WIDEST = 256  # columns without a header; a wider table of few rows has a signal in each row
SAMPLE_ROWS = 400  # the header must be within the first half of these
_TIME = re.compile(r"(t|times?|timestamp|zeit|temps|tiempo|sec|seconds|ms|millis|micros)(?![a-z0-9])", re.I)
_INDEX = re.compile(r"|n|index|sample|samples|row|no\.?|#", re.I)
_SECONDS_IN = {r"ms|msec|millis|milliseconds": 1e-3, r"[uµμ]s|usec|micros|microseconds": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Table:
    name: str
    headers: list[list[str]]
    cells: pl.DataFrame  # stripped text, null where empty
    lines: pl.Series  # where each row is in the file, from 1
    separator: str = ""

    @property
    def names(self) -> list[str]:
        return self.headers[0] if self.headers else [""] * self.cells.width

    def labels(self, columns: Iterable[int]) -> str:
        return ", ".join(f"{i} ({self.names[i]})" if self.names[i] else str(i) for i in columns)

    def find(self, name: str) -> int | None:
        """The column of that name: exactly, or else in any letter case, or else without its unit."""
        for simplify in (str.strip, _folded, lambda cell: _folded(re.sub(r"[(\[].*", "", cell))):
            for header in self.headers:
                found = [i for i, cell in enumerate(header) if cell and simplify(cell) == simplify(name)]
                if len(found) > 1:
                    raise InputError(f"{self.name}: columns {self.labels(found)} are alike; use a number")
                if found:
                    return found[0]
        return None

    def numbers(self, column: int) -> np.ndarray:
        """A column's values. It may end before the others, but has no gaps."""
        cells = self.cells.to_series(column)
        filled = cells.is_not_null().arg_true()
        cells = cells[: filled[-1] + 1 if len(filled) else 0]
        if cells.head(SAMPLE_ROWS).str.contains(f"^{layout.COMPLEX_NUMBER}$").any():
            return np.array([self._complex(cell, column, row) for row, cell in enumerate(cells)])
        values = self._reals(cells)
        bad = values.is_null().arg_true()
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
        pattern = f"{layout.POINT_NUMBER}|{layout.COMMA_NUMBER}|{layout.COMPLEX_NUMBER}"
        columns = [i for i, cells in enumerate(head.get_columns()) if _matches(cells, pattern).any()]
        return [i for i in columns if i not in self._clocks] or columns

    @property
    def rate(self) -> float | None:
        return next((rate for rate in self._clocks.values() if rate), None)

    @cached_property
    def _clocks(self) -> dict[int, float | None]:
        """The columns that count rows or time, with the rate that each implies."""
        clocks: dict[int, float | None] = {}
        for column, name in enumerate(self.names if self.cells.width > 1 else []):
            is_time = bool(_TIME.match(name))
            if not (is_time or (column == 0 and _INDEX.fullmatch(name))):
                continue
            steps = self._reals(self.cells.to_series(column)).interpolate().diff().drop_nulls().to_numpy()
            step = steps.mean() if len(steps) else 0
            is_even = step > 0 and steps.std() < step
            if step > 0 and steps.min() >= 0 and (is_time or np.ptp(steps) < 0.5 * step):
                words = re.findall(r"[^\W_]+", " ".join(header[column] for header in self.headers).lower())
                units = [s for unit, s in _SECONDS_IN.items() if any(re.fullmatch(unit, w) for w in words)]
                is_count = not units and (step == 1 or (bool(name) and not is_time))
                clocks[column] = (
                    None if is_count or not is_even else float(f"{1 / (step * (units or [1])[0]):.6g}")
                )
        return clocks


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _matches(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.contains(f"^(?:{pattern})$").fill_null(False)


def _decimal_marks(cells: pl.Series) -> set[str]:
    """The marks of those cells that can be read in only one way."""
    point, comma = _matches(cells, layout.POINT_NUMBER), _matches(cells, layout.COMMA_NUMBER)
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def read_text_table(path: Path) -> Table:
    import charset_normalizer

    _require_size(path)
    text = charset_normalizer.from_path(path, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError("is not a text table, and its extension names no other format that sigsift reads")
    lines = pl.Series(str(text).splitlines(), dtype=pl.String)
    separator, rows = layout.split_sample(lines.head(SAMPLE_ROWS).to_list())
    found = layout.find_layout(rows, separator)
    if found is None:
        raise InputError(f"has no row of numbers in its first {SAMPLE_ROWS} lines")
    data = [row for row in rows[found.start :] if any(row)]
    is_wide = found.width > (WIDEST if len(data) > 1 else 2) and len(lines) < min(found.width, SAMPLE_ROWS)
    if is_wide and not found.headers:  # row vectors, as MATLAB writes them
        body = pl.DataFrame({"fields": list(map(list, zip_longest(*data, fillvalue="")))})
        turned = layout.Layout(0, len(data), [])
        return _table(
            f"{path} (read with rows as columns)", turned, body.with_row_index("line", 1), separator
        )
    body = pl.DataFrame({"text": lines}).with_row_index("line", 1).slice(found.start)
    body = body.filter(~pl.col("text").str.contains(layout.COMMENT))
    if separator == layout.WHITESPACE:
        fields = pl.col("text").str.extract_all(layout.WORD)
    elif body["text"].str.contains('"', literal=True).any():
        mark = re.escape(separator)
        fields = (pl.col("text") + separator).str.extract_all(f' *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}')
        fields = fields.list.eval(pl.element().str.strip_suffix(separator))
    else:
        fields = pl.col("text").str.split(separator)
    return _table(str(path), found, body.select("line", fields.alias("fields")), separator)


def read_sheets(path: Path) -> dict[str, Table]:
    """The sheets of a workbook that hold numbers."""
    from python_calamine import CalamineWorkbook

    _require_size(path)
    tables = {}
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python()]
            if found := layout.find_layout(rows[:SAMPLE_ROWS]):
                body = pl.DataFrame({"fields": rows}).with_row_index("line", (sheet.start or [0])[0] + 1)
                found = layout.Layout(found.start, len(rows[0]), layout.padded(found.headers, len(rows[0])))
                tables[name] = _table(f"{path}:{name}", found, body.slice(found.start))
    if not tables:
        raise InputError("has no sheet with rows of numbers")
    return tables


def _cell_text(cell: object) -> str:
    text = str(cell).strip()
    return (
        text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
    )  # not a thousands point


def _require_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than the {MAX_BYTES >> 30} GiB allowed for a table; use .npy or audio")


def _table(name: str, found: layout.Layout, body: pl.DataFrame, separator: str = "") -> Table:
    columns = [str(i) for i in range(found.width + 1)]
    cell = pl.col("fields").list.get
    frame = body.select(
        "line",
        *(cell(int(i), null_on_oob=True).str.strip_chars(' \t\u00a0"').alias(i) for i in columns),
    ).with_columns(pl.when(pl.col(columns) != "").then(pl.col(columns)))
    frame = frame.filter(pl.any_horizontal(pl.col(columns).is_not_null()))
    # In a row with too many cells, or too few between spaces, no cell is known to be in its column.
    wrong = frame[columns[-1]].is_not_null()
    if separator == layout.WHITESPACE:
        wrong |= frame[columns[-2]].is_null()
    if wrong.any():
        line = frame["line"][wrong.arg_true()[0]]
        raise InputError(f"line {line} does not have the {found.width} columns of the other rows")
    return Table(name, found.headers, frame.select(columns[:-1]), frame["line"], separator)


def write_csv(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    """A header, a time column if the rate is known, and each value with all its digits."""
    names = ["y"] if like.n_channels == 1 else [f"y{i}" for i in range(like.n_channels)]
    done = 0
    with target.open("wb") as file:
        for block in blocks:
            values = np.char.strip(block.astype(str), "()") if like.is_complex else block
            columns = {"time": np.arange(done, done + len(block)) / like.rate} if like.rate else {}
            pl.DataFrame(columns | dict(zip(names, values.T, strict=True))).write_csv(
                file, include_header=not done
            )
            done += len(block)
