"""A report: its sections and tables, as one self-contained HTML page or as text."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral
from typing import Any

from matplotlib.figure import Figure

from sigsift.atomic import PathLike, replacing

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; overflow-wrap: break-word }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } div { overflow-x: auto; margin: 1.25rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600; white-space: nowrap; padding-bottom: .25rem }
th, td { padding: .25rem 0 .25rem 1.5rem; border-bottom: 1px solid #dde1e6; text-align: right }
th { font-weight: 400 } th:first-child { padding-left: 0; text-align: left } td { white-space: nowrap }
thead th { color: #566070; border-color: #8a8f98; vertical-align: bottom }
"""


@dataclass(frozen=True, eq=False)
class Table:
    """Each row is a dictionary from the columns' names to numbers or text. The first names the row."""

    caption: str
    rows: Sequence[dict[str, Any]]

    def cells(self) -> list[list[str]]:
        """The heading, and then the rows."""
        return [list(self.rows[0]), *([*map(shown, row.values())] for row in self.rows)]


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    text: str
    figures: dict[str, Any]  # each number by what it measures
    plot: Figure | None = None
    tables: Sequence[Table] = ()

    def lines(self) -> Iterator[str]:
        """Its numbers, for a terminal."""
        yield self.title
        yield from (f"  {name}: {shown(value)}" for name, value in self.figures.items())
        for table in self.tables:
            cells = table.cells()
            first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
            yield f"  {table.caption}:"
            yield from (
                "    " + "  ".join([r[0].ljust(first), *map(str.rjust, r[1:], others)]) for r in cells
            )


def plain(value: Any) -> Any:
    """A number or text as JSON can hold it: what could not be measured is None."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def shown(value: Any) -> str:
    """Text and counts in full, any other number to four digits, and a dash for none."""
    if (value := plain(value)) is None or isinstance(value, str):
        return "-" if value is None else value
    return f"{value:,}" if isinstance(value, Integral) else f"{value:.4g}"


def write_report(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
    ]
    for section in sections:
        parts.append(f"<h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>")
        if section.plot:
            section.plot.savefig(image := io.BytesIO(), format="png")
            source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
            parts.append(f'<img alt="{escape(section.title)}" src="{source}">')
        if section.figures:
            parts.append(_table("", [[name, shown(value)] for name, value in section.figures.items()]))
        for table in section.tables:
            names, *rows = table.cells()
            heading = "".join(f"<th>{escape(name)}</th>" for name in names)
            parts.append(_table(f"<caption>{escape(table.caption)}</caption><thead>{heading}</thead>", rows))
    with replacing(path) as temporary:
        temporary.write_text("".join(parts) + "</html>\n", encoding="utf-8")


def _table(top: str, rows: list[list[str]]) -> str:
    body = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    return f"<div><table>{top}<tbody>{body}</tbody></table></div>"
