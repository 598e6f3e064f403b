"""CSV, TSV, whitespace tables and spreadsheets, as people save them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from sigsift.errors import InputError
from sigsift.io import layout, records
from sigsift.io.columns import SAMPLE_ROWS, Table
from sigsift.io.signal import Signal

MAX_BYTES = 1 << 30
WIDEST = 256  # columns without a header; a wider table of few rows has a signal in each row
_BLOCK = 1 << 18  # characters or cells at a time, which stay in the cache
_PADDING = " \t\u00a0\"'"
_FIELDS = pl.col("fields")
_SUMMARY = r"(?i)(mean|average|avg|median|min|max|sum|(grand )?total\b.*|std|stdev|sd|count|n)"


def read_text_table(path: Path, of_signals: bool = True) -> Table:
    """A table `of_signals` may hold them in its rows; any other keeps its orientation."""
    _require_size(path)
    lines = _joined(_read_lines(path))
    separator, rows = layout.split_sample(lines.head(SAMPLE_ROWS).to_list())
    found = (layout if of_signals else records).find_layout(rows, separator)
    if found is None:
        raise InputError(f"has no row of numbers in its first {SAMPLE_ROWS} lines")
    data = [row for row in rows[found.start :] if any(row)]
    is_wide = found.width > (WIDEST if len(data) > 1 else 2) and len(lines) < min(found.width, SAMPLE_ROWS)
    if of_signals and is_wide and not found.headers:  # row vectors, as MATLAB writes them
        body = pl.DataFrame({"fields": list(map(list, zip_longest(*data, fillvalue="")))})
        turned = layout.Layout(0, len(data), [])
        return _table(
            f"{path} (read with rows as columns)", turned, body.with_row_index("line", 1), separator
        )
    body = pl.DataFrame({"text": lines}).with_row_index("line", 1).slice(found.start)
    is_comment = body["text"].str.contains(layout.COMMENT)
    hidden = body.filter(is_comment).filter(pl.col("text").str.contains(r"^[#%]\S"))["line"]
    body = body.filter(~is_comment)
    if separator == layout.WHITESPACE:
        fields = pl.col("text").str.extract_all(layout.WORD)
    elif body["text"].str.contains('"', literal=True).any():
        mark = re.escape(separator)
        fields = (pl.col("text") + separator).str.extract_all(f' *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}')
        fields = fields.list.eval(pl.element().str.strip_suffix(separator))
    else:
        fields = pl.col("text").str.split(separator)
    table = _table(str(path), found, body, separator, fields)
    notes = [
        f"{path}: {len(hidden):,} lines, from line {line}, are taken for comments." for line in hidden[:1]
    ]
    return replace(table, skipped=(*table.skipped, *notes))


def _read_lines(path: Path) -> pl.Series:
    import charset_normalizer

    match = charset_normalizer.from_path(path, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError("is not a text table, and its extension names no other format that sigsift reads")
    text, parts, start = str(match), [pl.Series(dtype=pl.String)], 0
    del match
    while start < len(text):  # as Python strings, all the lines at once would take twice the file's size
        stop = text.find("\n", start + _BLOCK) + 1 or len(text)
        parts.append(pl.Series(text[start:stop].splitlines(), dtype=pl.String))
        start = stop
    return pl.concat(parts)


def _joined(lines: pl.Series) -> pl.Series:
    """A quoted cell with line breaks is moved up into its first line. The other lines keep their numbers."""
    odd = (lines.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
    changes: dict[int, str] = {}
    for first, last in zip(odd[::2], odd[1::2], strict=False):
        whole = " ".join(lines[first : last + 1]) if last - first < 100 else ""
        if re.search(r'(^|[,;|\t])"([^"]|"")*$', lines[first]) and re.match(
            r'([^"]|"")*"($|[,;|\t])', lines[last]
        ):
            changes |= dict.fromkeys(range(first, last + 1), "") | {first: whole} if whole else {}
    return lines.scatter(list(changes), list(changes.values())) if changes else lines


def read_sheets(path: Path, of_signals: bool = True) -> dict[str, Table]:
    """The sheets of a workbook that hold numbers."""
    from python_calamine import CalamineWorkbook

    _require_size(path)
    tables = {}
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python()]
            if found := (layout if of_signals else records).find_layout(rows[:SAMPLE_ROWS]):
                body = pl.DataFrame({"fields": rows}).with_row_index("line", (sheet.start or [0])[0] + 1)
                found = replace(found, width=len(rows[0]), headers=layout.padded(found.headers, len(rows[0])))
                tables[name] = _table(f"{path}:{name}", found, body.slice(found.start))
    if not tables:
        raise InputError("has no sheet with rows of numbers")
    return tables


def _cell_text(cell: object) -> str:
    text = str(cell).strip()
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", text):
        return text + "0"  # so that it cannot pass for a thousands point
    return text


def _require_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than the {MAX_BYTES >> 30} GiB allowed for a table; use .npy or audio")


def _cells(body: pl.DataFrame, fields: pl.Expr, columns: list[str]) -> pl.DataFrame:
    """Stripped, null where empty, and without empty rows."""
    cell = pl.col("fields").list.get
    frame = body.select("line", fields.alias("fields")).select(
        "line", *(cell(int(i), null_on_oob=True).alias(i) for i in columns)
    )
    if "text" not in body.columns or body["text"].str.contains(f"[{_PADDING}]").any():
        frame = frame.with_columns(pl.col(columns).str.strip_chars(_PADDING))
    frame = frame.with_columns(pl.when(pl.col(columns) != "").then(pl.col(columns)))
    return frame.filter(pl.any_horizontal(pl.col(columns).is_not_null()))


def _table(
    name: str, found: layout.Layout, body: pl.DataFrame, separator: str = "", fields: pl.Expr = _FIELDS
) -> Table:
    columns = [str(i) for i in range(found.width + 1)]
    blocks = list(body.iter_slices(max(_BLOCK // len(columns), 4096))) or [body]
    frame = pl.concat([_cells(block, fields, columns) for block in blocks])
    whole, frame = frame, _without_summaries(frame)
    skipped = tuple(
        f"{name}, line {line}: {label[:40]!r} is taken for a summary, and left out."
        for line, label in whole.filter(pl.col("line") > frame["line"].max()).select("line", "0").rows()
    )
    skipped += tuple(f"{name}: {note}" for note in found.notes)
    # In a row with too many cells, or too few between spaces, no cell is known to be in its column.
    wrong = frame[columns[-1]].is_not_null()
    if separator == layout.WHITESPACE:
        wrong |= frame[columns[-2]].is_null()
    if wrong.any():
        line = frame["line"][wrong.arg_true()[0]]
        raise InputError(f"line {line} does not have the {found.width} columns of the other rows")
    return Table(name, found.headers, frame.select(columns[:-1]), frame["line"], separator, skipped)


def _without_summaries(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop labelled rows at the end, such as "Mean", and a first row that only counts the others."""
    labels = frame["0"].tail(20).fill_null("").to_list()
    is_numeric = frame["0"].head(20).str.contains(r"^[-+−.]?\d").any()

    def is_summary(label: str) -> bool:
        is_label = re.fullmatch(_SUMMARY + r"\W*", label) or (is_numeric and layout.is_word(label))
        return bool(is_label) and (frame["0"] == label).sum() == 1  # a category comes again

    while len(frame) > 1 and labels and is_summary(labels[-1]):
        frame, labels = frame[:-1], labels[:-1]
    if len(frame) > 20 and frame["0"][0] is None and set(frame.row(0)[1:]) == {None, str(len(frame) - 1)}:
        return frame[1:]
    return frame


def write_csv(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    """A header, a time column if the rate is known, and each value with all its digits."""
    names = like.channel_names or (
        ["y"] if like.n_channels == 1 else [f"y{i}" for i in range(like.n_channels)]
    )
    done = 0
    with target.open("wb") as file:
        for block in blocks:
            values = np.char.strip(block.astype(str), "()") if like.is_complex else block
            columns = {"time": np.arange(done, done + len(block)) / like.rate} if like.rate else {}
            pl.DataFrame(columns | dict(zip(names, values.T, strict=True))).write_csv(
                file, include_header=not done
            )
            done += len(block)


def write_columns(file: BinaryIO, columns: dict[str, np.ndarray], separator: str) -> None:
    """With a header at the start of the file; later calls add rows."""

    def inert(cells: pl.Series) -> pl.Series:
        is_formula = (
            cells.str.contains(r"^\s*[-+=@]|^[\t\r]") & cells.cast(pl.Float64, strict=False).is_null()
        )
        return ("'" + cells).zip_with(is_formula.fill_null(False), cells)

    def series(values: np.ndarray) -> pl.Series:
        if values.dtype.kind == "c":
            return pl.Series(np.char.strip(values.astype(str), "()"))
        if values.dtype.kind in "biuf":
            return pl.Series(values, nan_to_null=True)
        return inert(pl.Series([None if v is None else str(v) for v in values.tolist()], dtype=pl.String))

    names = inert(pl.Series(list(columns), dtype=pl.String))
    frame = pl.DataFrame(dict(zip(names, map(series, columns.values()), strict=True)))
    # NA, since an empty line would not count as a row.
    frame.write_csv(file, separator=separator, null_value="NA", include_header=not file.tell())
