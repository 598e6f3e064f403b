"""Where the table is among a file's rows: its header and its first row of data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from sigsift.io.numerals import NO_NUMBER, NUMBER, unit_of
from sigsift.io.text import WHITESPACE, Row

# A cell that stands in for a number, or is a spoilt one, rather than a name.
_SPOILT = re.compile(r"[-+]?(?:nan|inf|infinity)|n/?a|null|none|\?|#\S+|[^a-z]*\d[^a-z]*", re.IGNORECASE)
STAMP = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[T ].*)?|\d{4}-\d\d|\d{1,2}:\d\d.*"


@dataclass(frozen=True)
class Layout:
    start: int  # index of the first row of data
    width: int
    headers: list[Row]  # the names first, then any units or group names; each is `width` long
    notes: tuple[str, ...] = ()


def is_word(cell: str) -> bool:
    return cell[:1].isalpha() and not _SPOILT.fullmatch(cell) and not re.search(r"\d[.,]\d", cell)


def find_layout(rows: list[Row], separator: str = "") -> Layout | None:
    """Find the table in a file's first rows, below any titles, or None if there is none.

    A row that might be spoilt data counts as data: skipping it would shift a signal unnoticed.
    """
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        return None
    width = Counter(len(rows[index]) for index in filled[len(filled) // 2 :]).most_common(1)[0][0]
    has_numbers = any(NUMBER.fullmatch(cell) for i in filled[len(filled) // 2 :] for cell in rows[i])
    if not has_numbers and (found := _of_text(rows, filled, width, separator)):
        return found
    if (found := _of_numbers(rows, separator)) is None:
        return None
    start, headers = found.start, list(found.headers)
    if headers:  # a separator at the end of each line adds no column
        width = max((_length(row) for row in rows[start:] if len(row) == width), default=0)
    width = max(width, found.width)
    above = [index for index in filled if index < start]

    def recurs(row: Row) -> list[bool]:
        later = [other for other in rows[start:] if other != row]
        return [
            bool(cell) and any(other[i : i + 1] == [cell] for other in later) for i, cell in enumerate(row)
        ]

    # What passed for a row of units may be a first row whose numbers are all missing.
    while len(headers) > 1 and (row := padded([rows[above[-1]]], found.width)[0]) in headers[1:]:
        units = [cell for cell, below in zip(row, rows[found.start], strict=False) if NUMBER.fullmatch(below)]
        are_missing = not set(row) <= {"-", ""} and all(re.fullmatch(f"|{NO_NUMBER}", cell) for cell in units)
        if not (any(recurs(row)) or are_missing):
            break
        start = above.pop()
        headers.remove(row)
    if not headers:
        if above and sum(bool(NUMBER.fullmatch(cell)) for cell in rows[above[-1]]) >= max(width - 1, 2):
            start = above.pop() if len(rows[above[-1]]) == width else start
        first = rows[start]
        if _numbers_the_columns(first, [row for row in rows[start + 1 :] if any(row)]):
            note = "the first row only numbers the columns, as pandas does, and is taken for a header."
            return Layout(start + 1, width, [], (note,) * (width < 4))
        words = [seen for cell, seen in zip(first, recurs(first), strict=True) if is_word(cell)]
        if (
            words
            and not any(words)
            and _is_axis(first)
            and not any(map(_is_axis, rows[start + 1 : start + 4]))
        ):
            start, headers = start + 1, [first]
    return Layout(start, width, padded(headers, width))


def _number_places(rows: list[Row]) -> list[frozenset[int]]:
    """Each row's numbers. A date, or a number with a unit, counts in a column that is full of the like."""

    def kind(cell: str) -> str | None:
        return "stamp" if (unit := unit_of(cell)) is None and re.fullmatch(STAMP, cell) else unit

    kinds = [[*enumerate(map(kind, row))] for row in rows]
    later = [row for row in kinds if any(k is not None for _, k in row)]
    later = later[len(later) // 2 :]
    usual = {place for place, n in Counter(p for row in later for p in row).items() if n >= 0.8 * len(later)}
    return [frozenset(i for i, k in row if k == "" or (k and (i, k) in usual)) for row in kinds]


def _of_numbers(rows: list[Row], separator: str) -> Layout | None:
    """The data starts where the rows take on their usual pattern of numbers."""
    patterns = _number_places(rows)
    numeric = [index for index, pattern in enumerate(patterns) if pattern]
    if not numeric:
        return None
    voters = numeric + 3 * numeric[len(numeric) // 2 :]  # titles hold numbers too, so later rows count more
    columns = Counter(patterns[index] for index in voters).most_common(1)[0][0]
    width = Counter(_length(rows[index]) for index in voters).most_common(1)[0][0]

    def is_data(index: int) -> bool:
        cells = [(i, cell) for i, cell in enumerate(rows[index]) if i in columns and cell]
        return bool(cells) and all(i in patterns[index] or _SPOILT.fullmatch(cell) for i, cell in cells)

    def is_header(index: int) -> bool:
        return any(rows[index]) and not is_data(index) and 2 * len(patterns[index] & columns) < len(columns)

    start = next(index for index in numeric if columns <= patterns[index])
    counted = [str(i) for i in range(width)]
    if rows[start][:width] == counted and width > 2:  # as pandas names unnamed columns
        return Layout(start + 1, width, [])
    above = [index for index in range(start) if any(rows[index])]
    if above and rows[above[-1]] == ["", *counted[:-1]]:
        return Layout(start, width, [rows[above[-1]]])
    last_header = max((i for i in above if is_header(i) and len(rows[i]) >= width), default=None)
    while above and not is_header(above[-1]) and len(rows[above[-1]]) >= width:
        if last_header is None and not is_data(above[-1]) and not re.search(r"\d", rows[above[-1]][0]):
            break  # such as "Sample rate,1000"
        start = above.pop()

    if (
        width == 1
        and above[-2:] == [start - 2, start - 1]
        and re.search(r" -?\d+[.,]\d+$", rows[start - 1][0])
    ):
        start = above.pop()  # such as "about 1.5" below the name

    headers: list[Row] = []
    while above and is_header(above[-1]) and len(headers) < 3:
        row = rows[above.pop()]
        if len(row) == width + 1 and row[0].endswith(":"):  # as in "Data: y x"
            row = row[1:]
        if len(row) == width - 1 and "." not in rows[start][0]:  # R leaves its row names unnamed
            row = ["", *row]
        if len(row) < width and len(row) == sum(map(bool, rows[start])) > 1 and separator == "\t":
            names = iter(row)  # several tabs line up the columns
            row = [next(names) if cell else "" for cell in rows[start]]
        # Between spaces, a longer header has names of several words, and cannot be lined up.
        if len(row) == width or (len(row) > width and separator != WHITESPACE):
            headers.insert(0, row)
    # Of names, units and group names, the names are the most varied, and come before the units.
    headers.sort(key=lambda row: -len(set(row[:width]) - {""}) + (_length(row) > width) / 2)
    width = max([width, *map(_length, headers[:1])])
    return Layout(start, width, padded(headers, width))


def _numbers_the_columns(row: Row, later: list[Row]) -> bool:
    """Whether 0, 1, 2 is a header. A narrow one could be data, unless whole columns below it are decimals."""
    if len(row) < 2 or not later or row != [str(i) for i in range(len(row))]:
        return False
    decimal = [all(re.search("[.,e]|^$", cell) for cell in column) for column in zip(*later, strict=False)]
    return len(row) > 3 or (any if len(row) == 3 else all)(decimal)


def _is_axis(row: Row) -> bool:
    """Whether a row's numbers could name columns: 0, 1, 2, or the wavelengths of a spectrum."""
    values = [float(cell.replace(",", ".")) for cell in row if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)]
    steps = [b - a for a, b in pairwise(values)]
    if len(steps) < 8:
        return values in ([0, 1], [1, 2]) or (len(steps) > 1 and len(set(steps)) == 1 and steps[0] > 0)
    return min(steps) * max(steps) > 0


def _of_text(rows: list[Row], filled: list[int], width: int, separator: str) -> Layout | None:
    """Categories repeat, so the first full row is a header unless its cells come again."""
    full = [index for index in filled if len(rows[index]) == width]
    start = next((index for index in full if 2 * sum(map(bool, rows[index])) > width), full[0])
    later = [rows[index] for index in full if index > start]
    repeats = [len(set(column)) < len(column) for column in zip(*later, strict=True)]
    if not any(repeats) or (separator == WHITESPACE and len(full) < 0.9 * len(filled)):
        return None  # prose
    is_data = any(cell and any(row[i] == cell for row in later) for i, cell in enumerate(rows[start]))
    return Layout(start, width, []) if is_data else Layout(start + 1, width, [rows[start]])


def padded(rows: list[Row], width: int) -> list[Row]:
    return [(row + [""] * width)[:width] for row in rows]


def _length(row: Row) -> int:
    """Without empty cells at the end."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)
