"""Making and saving figures."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigsift.atomic import PathLike, replacing, require_suffix

BEFORE, AFTER = "#8a8f98", "#1565c0"
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def new_figure(mosaic: Any, height: float) -> tuple[Figure, dict[Any, Axes]]:
    figure = Figure(figsize=(11, height), dpi=110, layout="constrained")
    axes = figure.subplot_mosaic(mosaic)
    for panel in axes.values():
        panel.grid(alpha=0.25)
        panel.margins(x=0.01)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save_figure(figure: Figure, path: PathLike) -> None:
    require_suffix(path, FIGURE_SUFFIXES)
    with replacing(path) as temporary:
        figure.savefig(temporary)
