"""CSV, TSV, whitespace tables and spreadsheets, as people save them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from sigsift.errors import InputError
from sigsift.io import layout, numerals, text
from sigsift.io.columns import SAMPLE_ROWS, Table

WIDEST = 256  # columns without a header; a wider table of fewer rows has a signal in each row
_PADDING = " \t\u00a0\"'"
_REMARK = r"[(\[*©†].*[A-Za-z]{3}"
_SUMMARY = r"(?i)(mean|average|avg|median|min|max|sum|(grand )?total\b.*|std|stdev|sd|count|n)\W*"


def read_text_table(path: Path, of_signals: bool = True) -> Table:
    """A table `of_signals` may hold them in its rows; any other keeps its orientation."""
    encoding = text.find_encoding(path)
    lines = _lines(next(text.read_blocks(path, encoding, SAMPLE_ROWS), "")).to_list()
    n_sampled = 30 + np.searchsorted(np.cumsum([*map(len, lines)]), 100_000)  # fewer, if they are long
    separator, rows = text.split_sample(lines[:n_sampled])
    found = layout.find_layout(rows, separator)
    if found is None:
        cause = f" in its first {SAMPLE_ROWS} lines" * (len(lines) >= SAMPLE_ROWS)
        raise InputError(f"has no row of numbers{cause}")
    n_rows = sum(map(any, rows[found.start :]))
    is_wide = found.width > max(2 if n_rows == 1 else 32 if n_rows <= 8 else WIDEST, len(lines))
    if of_signals and is_wide and not found.headers and len(lines) < SAMPLE_ROWS:
        data = [row for row in text.split_sample(lines)[1][found.start :] if any(row)]
        turned = list(map(list, zip_longest(*data, fillvalue="")))  # row vectors, as MATLAB writes them
        headers = turned[:1] if all(map(layout.is_word, turned[0])) else []
        found = layout.Layout(len(headers), len(data), headers)
        return _of_rows(f"{path} (read with rows as columns)", turned, found, separator)

    above = [lines[i] for i in range(found.start) if any(map(layout.is_word, rows[i]))]
    file = _TextFile(path.absolute(), path.stat().st_mtime_ns, encoding, separator, found, above)
    notes: list[tuple[str, int]] = []
    head = next(file.blocks(notes))
    numeric = _plain_columns(head.drop("line")) if len(lines) >= SAMPLE_ROWS else []
    blocks = [_with_floats(head, numeric), *file.blocks(notes, numeric, skip_head=True)]
    mixed = sorted({name for block in blocks for name in _text_columns(block)}.intersection(numeric))
    frame = pl.concat([block.drop(mixed) for block in blocks])
    frame = frame.hstack(file.texts(mixed).drop("line")) if mixed else frame
    table = _table(str(path), found, frame, head, separator, file.texts)
    skipped = [
        f"{path}, line {places[0]}{f' and {len(places) - 1:,} more' * (len(places) > 1)}: {cause}."
        for cause in dict(notes)
        if (places := [line for other, line in notes if other == cause])
    ]
    return replace(table, skipped=(*table.skipped, *skipped))


def _columns(width: int) -> list[str]:
    """With one more, for the cells of a row that is too long."""
    return [str(i) for i in range(width + 1)]


def _plain_columns(head: pl.DataFrame) -> list[str]:
    """Those that start as numbers that any parser reads alike, and so need not be kept as text."""
    if "," in numerals.decimal_marks(pl.concat(head.get_columns())):
        return []
    words = _text_columns(_with_floats(head, head.columns))
    return [name for name in head.columns if name not in words]


def _text_columns(frame: pl.DataFrame) -> set[str]:
    return {name for name, dtype in frame.schema.items() if dtype == pl.String}


def _with_floats(cells: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Each of these columns as Float64, if all its cells are empty, NaN or finite numbers."""
    values = cells[:, list(columns)].cast(pl.Float64, strict=False)
    return cells.with_columns(
        column
        for column in values.get_columns()
        if column.null_count() == cells[column.name].null_count() and not np.isinf(column.to_numpy()).any()
    )


@dataclass(frozen=True)
class _TextFile:
    path: Path
    modified: int
    encoding: str
    separator: str
    found: layout.Layout
    above: list[str]  # the titles and the header

    def blocks(
        self, notes: list[tuple[str, int]], numeric: Sequence[str] = (), skip_head: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Each row's line and cells. A `numeric` column is Float64 in the blocks where it is all numbers."""
        line = 1
        for block in text.read_blocks(self.path, self.encoding, SAMPLE_ROWS):
            if line == 1 and skip_head:
                line += block.count("\n")
                continue
            if self._is_cut(block):  # its last cell may be any part of a number
                block = block[: block.rfind("\n") + 1]
                notes.append(("cut off, and left out", line + block.count("\n")))
            if line > 1 and (frame := self._parsed(block, numeric)) is not None:
                # In one piece, or polars would later copy the whole table to line up the pieces.
                yield _filled(frame.with_row_index("line", line)).rechunk()
                line += len(frame)
            else:
                frame = pl.DataFrame({"text": _lines(block)}).with_row_index("line", line)
                yield _with_floats(self._split(frame[self.found.start if line == 1 else 0 :], notes), numeric)
                line += len(frame)

    def _is_cut(self, block: str) -> bool:
        if block.endswith("\n"):
            return False
        *full, last = (len(text.split(line, self.separator)) for line in block.rsplit("\n", 20)[-20:])
        return len(full) > 3 and 0 < last < self.found.width <= min(full[-len(full) // 2 :])

    def texts(self, columns: list[str]) -> pl.DataFrame:
        """The lines, and these columns as the file has them."""
        if self.path.stat().st_mtime_ns != self.modified:
            raise InputError(f"{self.path}: has changed since it was opened; read it again")
        return pl.concat([block.select("line", *columns) for block in self.blocks([])])

    def _parsed(self, block: str, numeric: Sequence[str]) -> pl.DataFrame | None:
        """By polars' own reader, which is several times faster, or None if the block needs more care."""
        if any(f"{line}\n" in block for line in self.above):
            return None
        columns = _columns(self.found.width)
        schema = dict.fromkeys(columns, pl.String()) | dict.fromkeys(numeric, pl.Float64())
        words = pl.col([name for name in columns if schema[name] == pl.String])
        doubts = [words.str.contains('["\n]'), pl.col(list(numeric)).is_infinite()]
        if self.separator == text.WHITESPACE:
            if '"' in block:
                return None
            block = f"\n{block}".replace("\t", " ")
            while "  " in block:
                block = block.replace("  ", " ")
            block = block.replace("\n ", "\n")[1:]
        try:
            header = self.separator.join(columns)
            frame = pl.read_csv(f"{header}\n{block}".encode(), schema=schema, separator=self.separator)
        except pl.exceptions.PolarsError:
            return None
        if schema["0"] == pl.String:
            doubts.append(pl.col("0").str.contains(text.COMMENT))
        if frame.select(pl.any_horizontal(doubts).any()).item():
            return None
        return frame.with_columns(_stripped(words))

    def _split(self, body: pl.DataFrame, notes: list[tuple[str, int]]) -> pl.DataFrame:
        line = pl.col("text")
        is_comment, is_repeat = line.str.contains(text.COMMENT), line.is_in(self.above)
        for cause, rows in {
            "taken for a comment": is_comment & line.str.contains(r"^[#%]\S"),
            "a repeat of the header, left out": is_repeat & ~is_comment,
        }.items():
            notes += [(cause, number) for number in body.filter(rows)["line"]]
        body = body.filter(~is_comment, ~is_repeat)
        if self.separator == text.WHITESPACE:
            fields = line.str.extract_all(text.WORD)
        elif body["text"].str.contains('"', literal=True).any():
            mark = re.escape(self.separator)
            fields = (line + self.separator).str.extract_all(f' *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}')
            fields = fields.list.eval(pl.element().str.strip_suffix(self.separator))
        else:
            fields = line.str.split(self.separator)
        return _cells(body.select("line", fields.alias("fields")), self.found.width)


def _lines(block: str) -> pl.Series:
    """A quoted cell with line breaks is moved up into its first line. The other lines keep their numbers."""
    lines = pl.Series(block.removesuffix("\n").split("\n"), dtype=pl.String)
    odd = (lines.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
    changes: dict[int, str] = {}
    for first, last in zip(odd[::2], odd[1::2], strict=False):
        whole = " ".join(lines[first : last + 1]) if last - first < text.MOST_JOINED else ""
        if re.search(r'(^|[,;|\t])"([^"]|"")*$', lines[first]) and re.match(
            r'([^"]|"")*"($|[,;|\t])', lines[last]
        ):
            changes |= dict.fromkeys(range(first, last + 1), "") | {first: whole} if whole else {}
    return lines.scatter(list(changes), list(changes.values())) if changes else lines


def read_sheets(path: Path) -> dict[str, Table]:
    """The sheets of a workbook that hold a table."""
    from python_calamine import CalamineWorkbook

    text.require_size(path.stat().st_size)
    tables = {}
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python()]
            if found := layout.find_layout(rows[:SAMPLE_ROWS]):
                found = replace(found, width=len(rows[0]), headers=layout.padded(found.headers, len(rows[0])))
                tables[name] = _of_rows(f"{path}:{name}", rows, found, "", (sheet.start or [0])[0] + 1)
    if not tables:
        raise InputError("has no sheet with rows of numbers")
    return tables


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    written = repr(cell)  # three decimals get a fourth, so that the point cannot pass for a thousands point
    return written + "0" if written[-4:-3] == "." and "e" not in written else written


def _of_rows(name: str, rows: list[text.Row], found: layout.Layout, separator: str, first: int = 1) -> Table:
    body = pl.DataFrame({"fields": rows}).with_row_index("line", first).slice(found.start)
    frame = _cells(body, found.width)
    return _table(name, found, frame, frame.head(SAMPLE_ROWS), separator, frame.select)


def _stripped(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars(_PADDING).replace("", None)


def _filled(frame: pl.DataFrame) -> pl.DataFrame:
    if not all(frame.null_count().drop("line").row(0)):
        return frame
    return frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))


def _cells(body: pl.DataFrame, width: int) -> pl.DataFrame:
    """A list of fields a row, as columns: stripped, null where empty, and without empty rows."""
    cell = pl.col("fields").list.get
    frame = body.select("line", *(cell(int(i), null_on_oob=True).alias(i) for i in _columns(width)))
    return _filled(frame.with_columns(_stripped(pl.exclude("line"))))


def _table(
    name: str,
    found: layout.Layout,
    frame: pl.DataFrame,
    head: pl.DataFrame,
    separator: str,
    texts: Callable[[list[str]], pl.DataFrame],
) -> Table:
    *columns, spare = _columns(found.width)
    labels = _footer(frame["0"]) if frame.schema["0"] == pl.String else []
    stop = len(frame) - len(labels)
    skipped = [
        f"{name}, line {line}: {label[:40]!r} is taken for a summary, and left out."
        for line, label in zip(frame["line"][stop:], labels, strict=True)
    ]
    # An oscilloscope's first row may only count the others.
    is_count = stop > 20 and head["0"][0] is None and set(head.row(0)[1:]) == {None, str(stop - 1)}
    start = int(is_count)
    frame, head = frame[start:stop], head[start:stop]
    if frame.is_empty():
        raise InputError("has no row of numbers")
    # In a row with too many cells, or too few between spaces, no cell is known to be in its column.
    wrong = frame[spare].is_not_null()
    if separator == text.WHITESPACE:
        wrong |= frame[columns[-1]].is_null()
    if wrong.any():
        line = frame["line"][wrong.arg_true()[0]]
        raise InputError(f"line {line} does not have the {found.width} columns of the other rows")
    while not found.headers and len(columns) > 1 and frame[columns[-1]].is_null().all():
        columns.pop()

    def reread(column: int) -> pl.Series:
        return texts([str(column)])[str(column)][start:stop]

    notes = (*skipped, *(f"{name}: {note}" for note in found.notes))
    cells, head = frame.select(columns), head.select(columns)
    return Table(name, found.headers, cells, head, frame["line"], reread, separator, notes)


def _footer(first: pl.Series) -> list[str]:
    """The labels of the rows at the end that are no data, such as "Mean" or "(60 rows)"."""
    is_numeric = first.head(20).str.contains(r"^[-+−.]?\d").any()
    labels: list[str] = []
    for label in first[1:].tail(20).fill_null("").reverse():
        is_remark = layout.is_word(label) or re.match(_REMARK, label)
        if not (re.fullmatch(_SUMMARY, label) or (is_numeric and is_remark)) or (first == label).sum() > 1:
            break  # a category comes again
        labels.insert(0, label)
    return labels
