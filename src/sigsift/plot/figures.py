"""Making and saving figures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigsift.atomic import PathLike, replacing, require_suffix

BEFORE, AFTER = "#8a8f98", "#1565c0"
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
POINTS = 2000  # more than a panel has pixels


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


def literal(name: Any, longest: int = 36) -> str:
    """A user's name for something: short, never read as mathematics, and never hidden from a legend."""
    text = f"{name:g}" if isinstance(name, float) else str(name)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def draw_confusion(
    panel: Axes, counts: np.ndarray, classes: Any, name: str, as_percent: bool = False
) -> None:
    """The rows are the first of the classes, and the columns all. Percentages under 1 are left blank."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    panel.set(
        title=f"Confusion matrix of {literal(name)}{', %' * as_percent}", xlabel="predicted", ylabel="true"
    )
    panel.grid(False)
    if len(classes) <= (24 if as_percent else 12):
        names = [literal(label, 20) for label in classes]
        panel.set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 50))
        panel.set_yticks(range(len(counts)), names[: len(counts)])
        for (row, column), share in np.ndenumerate(shares):
            text = f"{100 * share:.0f}" * bool(share >= 0.01) if as_percent else str(counts[row, column])
            style: Any = {"color": "white" if share > 0.5 else "black", "size": min(10, 130 / len(names))}
            panel.text(column, row, text, ha="center", va="center", **style)


def moving_power(error: np.ndarray, window: int = 200) -> tuple[np.ndarray, np.ndarray]:
    """Sample numbers, and the mean of |error|² over the `window` samples before each."""
    window = min(window, len(error))
    step = 1 + len(error) // POINTS
    window = max(window, step)  # or a burst could fall between two points
    means = np.lib.stride_tricks.sliding_window_view(np.abs(error) ** 2, window)[::step].mean(axis=1)
    return window + step * np.arange(len(means)), means
