"""Numbers as people write them: with decimal commas, thousands marks, units or an accountant's minus."""

import re
from functools import lru_cache

import polars as pl

_GAP = "[ \u00a0\u202f']"  # between thousands
_EXPONENT = r"(?:[eEdD][-+−]?[0-9]+)?"
POINT_NUMBER = (
    rf"[-+−]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:,|{_GAP})[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
)
COMMA_NUMBER = rf"[-+−]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:\.|{_GAP})[0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}"
COMPLEX_NUMBER = rf"\(?(?:{POINT_NUMBER} ?[-+] ?)?{POINT_NUMBER}[ij]\)?"
_REAL = f"{POINT_NUMBER}|{COMMA_NUMBER}"
ANY_NUMBER = f"{_REAL}|{COMPLEX_NUMBER}"
NUMBER = re.compile(ANY_NUMBER)
NO_TEXT = r"\?|NA|(?i:n/a|nan|null|<na>|#n/a)"  # a missing value
NO_NUMBER = rf"{NO_TEXT}|[-–—.]|--|(?i:na|n\.a\.|-nan|none|missing)"  # these can be a category's name

_SYMBOL = "[A-Za-zµμΩ°%‰$€£¥]"
_MEASURE = rf"([-+−(]?)([$€£¥]?)\s?({_REAL})\s?({_SYMBOL}(?:{_SYMBOL}|[/²³]){{0,5}})?([-)]?)"
_FULL_WIDTH = dict(zip("０１２３４５６７８９．，－＋", "0123456789.,-+", strict=True))


@lru_cache(1 << 12)
def unit_of(cell: str) -> str | None:
    """The unit or currency written with a number, which may be "", or None if the cell is no number."""
    if NUMBER.fullmatch(cell):
        return ""
    match = re.fullmatch(_MEASURE, cell.translate(str.maketrans(_FULL_WIDTH)))
    return match[2] + (match[4] or "") if match else None


def matches(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.contains(f"^(?:{pattern})$").fill_null(False)


def is_complex(cells: pl.Series) -> bool:
    return matches(cells.head(400), COMPLEX_NUMBER).any()


def bare(cells: pl.Series) -> pl.Series:
    """Without a unit that all the numbers have, and with (12) and 12- as -12 if no cell is written so.

    >>> bare(pl.Series(["$1.50", "($2.00)", "n/a"])).to_list()
    ['1.50', '-2.00', 'n/a']
    """
    if not cells.str.contains("[0-9０-９]").any() or (matches(cells, ANY_NUMBER) | cells.is_null()).all():
        return cells
    cells = cells.str.replace_many(_FULL_WIDTH)
    parts = cells.str.extract_groups(f"^{_MEASURE}$").struct.unnest()
    sign, currency, number, unit, end = parts.get_columns()
    if (currency + unit.fill_null("")).drop_nulls().n_unique() != 1:
        return cells
    is_owed = (sign + end).is_in(["()", "-"]) & (end != "")
    is_plain = (sign != "(") & (end == "")
    if is_owed.all() or (sign.is_in(["-", "−"]) | number.str.contains("^[-−]")).any():
        is_owed &= False
    cells = ("-" + number).zip_with(is_owed.fill_null(False), cells)
    return (sign + number).zip_with(is_plain.fill_null(False), cells)


def decimal_marks(cells: pl.Series) -> set[str]:
    """The marks of those cells that can be read in only one way."""
    point, comma = matches(cells, POINT_NUMBER), matches(cells, COMMA_NUMBER)
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def reals(cells: pl.Series, file_marks: set[str], separator: str) -> pl.Series:
    """Null where a cell is no finite number, or could be two."""
    has_commas = file_marks == {","}
    is_simple = has_commas and not cells.str.contains(".", literal=True).any()
    values = (cells.str.replace(",", ".", literal=True) if is_simple else cells).cast(
        pl.Float64, strict=False
    )
    if values.null_count() > cells.null_count() or (has_commas and not is_simple):
        cells = bare(cells)
        point, comma = matches(cells, POINT_NUMBER), matches(cells, COMMA_NUMBER)
        # 1,234 and 1.234 go the way of their column's other cells, or else of the file's.
        marks = decimal_marks(cells) or file_marks
        if marks == {","} or (not marks and separator == ";" and cells.str.contains(",").any()):
            point &= ~comma
        elif marks != {"."}:
            unclear = point & comma & cells.str.contains(",")
            point, comma = point & ~unclear, comma & ~unclear
        digits = cells.str.replace_all(r"[\s',]", "").zip_with(point, cells.str.replace_all(r"[\s'.]", ""))
        plain = digits.str.replace_many([",", "−", "d", "D"], [".", "-", "e", "e"])
        values = plain.cast(pl.Float64, strict=False).set(~(point | comma), None)
    return values.set(~values.is_finite().fill_null(False), None)
