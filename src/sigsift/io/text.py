"""The lines of a text table: their encoding, their separator and their cells."""

import csv
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mode
from typing import IO, Any

from sigsift.errors import InputError
from sigsift.io.numerals import COMMA_NUMBER, NUMBER, unit_of

MAX_BYTES = 1 << 30
WHITESPACE = " "
WORD = r'"[^"]*"|[^ \t]+'  # a cell between whitespace
COMMENT = r"^\s*(?:#(?:[^A-Z]|[A-Z][^A-Z/]|$)|%|//|```)"  # but #N/A and #DIV/0! are cells
MOST_JOINED = 100  # lines of a quoted cell
_BLOCK = 1 << 22  # characters at a time
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ONE_CELL = re.compile(r'^(?:"((?:[^"\n]|"")*)"[;,]*|([^;\n]*);+)$', re.MULTILINE)
_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)

Row = list[str]


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"is larger than the {MAX_BYTES >> 30} GiB allowed for a table; use .npy or audio")


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def find_encoding(path: Path) -> str:
    """From the first block that is not ASCII."""
    import charset_normalizer

    require_size(path.stat().st_size)
    with _open(path, "rb") as file:
        while (block := file.read(1 << 16) + file.readline(1 << 24)) and block.isascii():
            require_size(file.tell())
        block += file.read(-len(block) % 4 if b"\0" in block[:4] else 0)  # the rest of a wide character
    # With no threshold, since a table of numbers looks like no language.
    match = charset_normalizer.from_bytes(block, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None or re.search("[\x01-\x08]", str(match)[:4096]):
        raise InputError("is not a text table, and its extension names no other format that sigsift reads")
    return match.encoding


def read_blocks(path: Path, encoding: str, n_first: int) -> Iterator[str]:
    """The first lines, and then the others in blocks. No block ends within a quoted cell."""
    with _open(path, "rt", encoding=encoding, errors="replace") as file:
        block = "".join(file.readline() for _ in range(n_first)).lstrip("\ufeff")
        is_wrapped, size = _is_wrapped(block), 0
        while block:
            n_quotes = block.count('"') if '"' in block else 0
            for _ in range(MOST_JOINED):
                if n_quotes % 2:
                    block += (line := file.readline())
                    n_quotes += line.count('"')
            require_size(size := size + len(block))
            if (
                "\0" in block or "\x1a" in block
            ):  # loggers pad a file with the one, and DOS ends it with the other
                block = block.replace("\0", "").replace("\x1a", "")
            if n_quotes:  # Excel keeps ="007" as it is
                block = re.sub('="(?<![^,;\t\n]=")', '"', block)
            yield _unwrapped(block) if is_wrapped else block
            block = file.read(_BLOCK) + file.readline()


def _unwrapped(text: str) -> str:
    return _ONE_CELL.sub(lambda match: match[2] or (match[1] or "").replace('""', '"'), text)


def _is_wrapped(text: str) -> bool:
    """Whether a spreadsheet has taken each line for one cell, and saved it so."""
    lines = text.strip().split("\n")
    inner = [_unwrapped(line) for line in lines if _ONE_CELL.fullmatch(line)]
    rows = [re.split("[,;\t]", line) for line in inner if unit_of(line) is None]
    return sum(len(row) > 1 and any(map(NUMBER.fullmatch, row)) for row in rows) > len(lines) / 2


def split(line: str, separator: str) -> Row:
    if separator == WHITESPACE:
        cells = [cell.strip('"') for cell in re.findall(r"\S+ [(\[][^)\]]*[)\]]|" + WORD, line)]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().strip("'") for cell in cells]


def split_sample(lines: list[str]) -> tuple[str, list[Row]]:
    """Find the separator of a file's first lines, and split them. A comment may hold the header."""
    names = [match[1] for line in lines if (match := _ATTRIBUTE.match(line))]
    if names:  # ARFF, of Weka and OpenML
        lines = [",".join(names) if line.lower().startswith("@data") else line for line in lines]
        lines = ["" if line.startswith("@") else line for line in lines]
    body = [line for line in lines if re.search(r"\d", line) and not re.match(COMMENT, line)]
    if 2 * len(body) < len(plain := [line for line in lines if line.strip()]) and not re.search(
        r"\d", "".join(plain[len(plain) // 2 :])
    ):
        body = plain  # a table of words
    body = body[len(body) // 2 :]
    separator = _find_separator(body[:: 1 + sum(map(len, body)) // 10_000], lines)
    width = mode([len(split(line, separator)) for line in body[-20:]] or [0])
    rows = []
    for line in lines:
        is_comment = re.match(COMMENT, line)
        if is_comment and not re.match("#[,;]", line):  # a column may be called #
            line = line.strip().lstrip("#%/` ")
        row = split(line, separator)
        if any(map(NUMBER.fullmatch, row)):
            row = [] if is_comment else row
        elif len(row) != width and (len(row) == 1 or separator == WHITESPACE):
            # A header typed by hand may have other separators than its rows, or names of several words.
            other = re.split(r"\s*[,;\t]\s*|\s\s+", line.strip())
            row = other if len(other) == width and not any(map(NUMBER.fullmatch, other)) else row
        rows.append(row)
    return separator, rows


def _find_separator(body: list[str], lines: list[str]) -> str:
    def usual(separator: str) -> bool:
        return 2 * sum(len(split(line, separator)) > 1 for line in body) > len(body)

    def numbers(separator: str) -> list[bool]:
        return [unit_of(cell) is not None for line in body for cell in split(line, separator) if cell]

    def share(separator: str) -> float:
        return sum(found := numbers(separator)) / max(len(found), 1)

    def is_in_text(separator: str) -> bool:
        """As in the last cell of `1.5,2,red;green`."""
        is_in_all = all(separator in line for line in lines if line.strip())
        return not is_in_all and any(sum(numbers(other)) > sum(numbers(separator)) for other in ",\t")

    for separator in ";|":
        if usual(separator) and not is_in_text(separator):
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
    # The last may be cut off.
    if any(re.search(r"^-0,|,0\d|^[^,]*$|[eE]", number) for number in numbers[:-1]):
        return True
    # One name above them tells, unless true decimals would by now have shown one of those signs.
    is_named = bool(above) and not re.match(COMMENT, above[-1])
    return is_named and (len(numbers) < 30 or all(number[-2] == "," for number in numbers[:-1]))
