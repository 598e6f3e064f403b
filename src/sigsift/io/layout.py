"""Where the table is in a file: its separator, its header and its first row of data."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

WHITESPACE = " "
WORD = r'"[^"]*"|[^ \t]+'  # a cell between whitespace
COMMENT = r"^\s*(?:#(?:[^A-Z]|[A-Z][^A-Z/]|$)|%|//|```)"  # but #N/A and #DIV/0! are cells

_GAP = "[ \u00a0\u202f']"  # between thousands
_EXPONENT = r"(?:[eEdD][-+−]?[0-9]+)?"
POINT_NUMBER = (
    rf"[-+−]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:,|{_GAP})[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
)
COMMA_NUMBER = rf"[-+−]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:\.|{_GAP})[0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}"
COMPLEX_NUMBER = rf"\(?(?:{POINT_NUMBER} ?[-+] ?)?{POINT_NUMBER}[ij]\)?"
NUMBER = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}|{COMPLEX_NUMBER}")
NO_TEXT = r"\?|NA|(?i:n/a|nan|null|<na>|#n/a)"  # a missing value
NO_NUMBER = rf"{NO_TEXT}|[-–—.]|--|(?i:na|n\.a\.|-nan|none|missing)"  # these can be a category's name
# A cell that stands in for a number, or is a spoilt one, rather than a name.
_SPOILT = re.compile(r"[-+]?(?:nan|inf|infinity)|n/?a|null|none|\?|#\S+|[^a-z]*\d[^a-z]*", re.IGNORECASE)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    start: int  # index of the first row of data
    width: int
    headers: list[Row]  # the names first, then any units or group names; each is `width` long
    notes: tuple[str, ...] = ()


def split(line: str, separator: str) -> Row:
    if separator == WHITESPACE:
        cells = [cell.strip('"') for cell in re.findall(r"\S+ [(\[][^)\]]*[)\]]|" + WORD, line)]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().strip("'") for cell in cells]


def split_sample(lines: list[str]) -> tuple[str, list[Row]]:
    """Find the separator of a file's first lines, and split them. A comment may hold the header."""
    body = [line for line in lines if re.search(r"\d", line) and not re.match(COMMENT, line)]
    if 2 * len(body) < len(plain := [line for line in lines if line.strip()]) and not re.search(
        r"\d", "".join(plain[len(plain) // 2 :])
    ):
        body = plain  # a table of words
    separator = _find_separator(body[len(body) // 2 :], lines)
    rows = []
    for line in lines:
        if re.match(COMMENT, line):
            row = split(line.strip().lstrip("#%/` "), separator)
            rows.append([] if any(map(NUMBER.fullmatch, row)) else row)
        else:
            rows.append(split(line, separator))
    return separator, rows


def _find_separator(body: list[str], lines: list[str]) -> str:
    def usual(separator: str) -> bool:
        return 2 * sum(len(split(line, separator)) > 1 for line in body) > len(body)

    def numbers(separator: str) -> list[bool]:
        return [bool(NUMBER.fullmatch(cell)) for line in body for cell in split(line, separator) if cell]

    def share(separator: str) -> float:
        return sum(found := numbers(separator)) / max(len(found), 1)

    for separator in ";|":
        if usual(separator):
            return separator
    if usual("\t") and (share("\t") == 1 or sum(numbers("\t")) >= sum(numbers(WHITESPACE))):
        return "," if usual(",") and share(",") > share("\t") else "\t"
    if usual(",") and share(",") >= share(WHITESPACE):
        return ";" if _is_one_column_of_decimal_commas(body, lines) else ","
    # One column is read as if separated by semicolons, so that "1 234,5" and "lead II" stay whole.
    return WHITESPACE if usual(WHITESPACE) else ";"


def _is_one_column_of_decimal_commas(body: list[str], lines: list[str]) -> bool:
    """Tell 12,5 from the pair of whole numbers 12 and 5. In doubt it is the pair, which needs a name."""
    if not all(re.fullmatch(COMMA_NUMBER, line.strip()) for line in body):
        return False
    numbers = [line.strip() for line in lines if NUMBER.fullmatch(line.strip())]
    above = [line for line in lines if line.strip() and not NUMBER.match(line.strip())]
    if any("," in line for line in above):
        return False
    if any(
        re.search(r"^-0,|,0\d|^[^,]*$|[eE]", number) for number in numbers[:-1]
    ):  # the last may be cut off
        return True
    # One name above them tells, unless true decimals would by now have shown one of those signs.
    is_named = bool(above) and not re.match(COMMENT, above[-1])
    return is_named and (len(numbers) < 30 or all(number[-2] == "," for number in numbers[:-1]))


def is_word(cell: str) -> bool:
    return cell[:1].isalpha() and not _SPOILT.fullmatch(cell) and not re.search(r"\d[.,]\d", cell)


def find_layout(rows: list[Row], separator: str = "") -> Layout | None:
    """Find the table in a file's first rows, below any titles, or None if there are no numbers.

    A row that might be spoilt data counts as data: skipping it would shift the signal unnoticed.
    """
    patterns = [frozenset(i for i, cell in enumerate(row) if NUMBER.fullmatch(cell)) for row in rows]
    numeric = [index for index, pattern in enumerate(patterns) if pattern]
    if not numeric:
        return None
    voters = numeric + 3 * numeric[len(numeric) // 2 :]  # titles hold numbers too, so later rows count more
    columns = Counter(patterns[index] for index in voters).most_common(1)[0][0]
    width = Counter(_length(rows[index]) for index in voters).most_common(1)[0][0]

    def is_data(index: int) -> bool:
        cells = [cell for i, cell in enumerate(rows[index]) if i in columns and cell]
        return bool(cells) and all(NUMBER.fullmatch(cell) or _SPOILT.fullmatch(cell) for cell in cells)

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
        # Between spaces, a longer header has names of several words, and cannot be lined up.
        if len(row) == width or (len(row) > width and separator != WHITESPACE):
            headers.insert(0, row)
    # Of names, units and group names, the names are the most varied, and come before the units.
    headers.sort(key=lambda row: -len(set(row[:width]) - {""}) + (_length(row) > width) / 2)
    width = max([width, *map(_length, headers[:1])])
    return Layout(start, width, padded(headers, width))


def padded(rows: list[Row], width: int) -> list[Row]:
    return [(row + [""] * width)[:width] for row in rows]


def _length(row: Row) -> int:
    """Without empty cells at the end."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)
