"""A self-contained HTML report."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from matplotlib.figure import Figure

from sigsift.atomic import PathLike, replacing

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } table { border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .25rem 2rem .25rem 0; border-bottom: 1px solid #dde1e6; text-align: left }
th { font-weight: 400 }
"""


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    text: str
    figures: dict[str, float]  # each number by what it measures
    plot: Figure


def shown(figure: float) -> str:
    """A count in full, and any other number to four digits."""
    return f"{figure:,}" if isinstance(figure, int) else f"{figure:.4g}"


def write_report(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
    ]
    for section in sections:
        image = io.BytesIO()
        section.plot.savefig(image, format="png")
        rows = (f"<tr><th>{escape(k)}</th><td>{shown(v)}</td></tr>" for k, v in section.figures.items())
        parts += [
            f"<h2>{escape(section.title)}</h2><p>{escape(section.text)}</p><table>{''.join(rows)}</table>",
            f'<img alt="{escape(section.title)}" src="data:image/png;base64,',
            base64.b64encode(image.getvalue()).decode() + '">',
        ]
    with replacing(path) as temporary:
        temporary.write_text("".join(parts) + "</html>\n", encoding="utf-8")
