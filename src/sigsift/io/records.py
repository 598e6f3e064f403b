"""The layout of a table whose rows are observations. Unlike signals, they may lack values, or be all text."""

import re
from collections import Counter
from itertools import pairwise

from sigsift.io import layout
from sigsift.io.layout import Layout, Row


def find_layout(rows: list[Row], separator: str = "") -> Layout | None:
    """That of a table of signals, corrected where it would lose a row or take a header for one."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        return None
    width = Counter(len(rows[index]) for index in filled[len(filled) // 2 :]).most_common(1)[0][0]
    has_numbers = any(layout.NUMBER.fullmatch(cell) for i in filled[len(filled) // 2 :] for cell in rows[i])
    if not has_numbers and (found := _of_text(rows, filled, width, separator)):
        return found
    if (found := layout.find_layout(rows, separator)) is None:
        return None
    start, headers, width = found.start, list(found.headers), max(width, found.width)
    above = [index for index in filled if index < start]

    def recurs(row: Row) -> list[bool]:
        later = [other for other in rows[start:] if other != row]
        return [
            bool(cell) and any(other[i : i + 1] == [cell] for other in later) for i, cell in enumerate(row)
        ]

    # What passed for a row of units may be a first row whose numbers are all missing.
    while len(headers) > 1 and (row := layout.padded([rows[above[-1]]], found.width)[0]) in headers[1:]:
        units = [
            cell
            for cell, below in zip(row, rows[found.start], strict=False)
            if layout.NUMBER.fullmatch(below)
        ]
        if not (any(recurs(row)) or all(re.fullmatch(f"|{layout.NO_NUMBER}", cell) for cell in units)):
            break
        start = above.pop()
        headers.remove(row)
    if not headers:
        if above and sum(bool(layout.NUMBER.fullmatch(cell)) for cell in rows[above[-1]]) >= max(
            width - 1, 2
        ):
            start = above.pop() if len(rows[above[-1]]) == width else start
        first = rows[start]
        if _numbers_the_columns(first, [row for row in rows[start + 1 :] if any(row)]):
            note = "the first row only numbers the columns, as pandas does, and is taken for a header."
            return Layout(start + 1, width, [], (note,) * (width < 4))
        words = [seen for cell, seen in zip(first, recurs(first), strict=True) if layout.is_word(cell)]
        if (
            words
            and not any(words)
            and _is_axis(first)
            and not any(map(_is_axis, rows[start + 1 : start + 4]))
        ):
            start, headers = start + 1, [first]
    return Layout(start, width, layout.padded(headers, width))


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
        return values == [0, 1] or (len(steps) > 1 and len(set(steps)) == 1 and steps[0] > 0)
    return min(steps) * max(steps) > 0


def _of_text(rows: list[Row], filled: list[int], width: int, separator: str) -> Layout | None:
    """Categories repeat, so the first full row is a header unless its cells come again."""
    full = [index for index in filled if len(rows[index]) == width]
    start = next((index for index in full if 2 * sum(map(bool, rows[index])) > width), full[0])
    later = [rows[index] for index in full if index > start]
    repeats = [len(set(column)) < len(column) for column in zip(*later, strict=True)]
    if not any(repeats) or (separator == layout.WHITESPACE and len(full) < 0.9 * len(filled)):
        return None  # prose
    is_data = any(cell and any(row[i] == cell for row in later) for i, cell in enumerate(rows[start]))
    return Layout(start, width, []) if is_data else Layout(start + 1, width, [rows[start]])
