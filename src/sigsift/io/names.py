"""Finding a column by its name."""

import re
from collections.abc import Iterable, Sequence

from sigsift.errors import InputError


def find_column(table: str, headers: Sequence[Sequence[str]], name: str) -> int | None:
    """The column of that name: exactly, or else in any letter case, or else without its unit."""
    for simplify in (str.strip, _folded, lambda cell: _folded(re.sub(r"[(\[].*", "", cell))):
        wanted = simplify(name)
        for header in headers:
            found = [i for i, cell in enumerate(header) if cell and simplify(cell) == wanted]
            if len(found) > 1:
                raise InputError(f"{table}: columns {labels(headers[0], found)} are alike; use a number")
            if found:
                return found[0]
    return None


def labels(names: Sequence[str], columns: Iterable[int]) -> str:
    return ", ".join(f"{i} ({names[i]})" if names[i] not in ("", str(i)) else str(i) for i in columns)


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())
