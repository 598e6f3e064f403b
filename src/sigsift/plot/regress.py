"""The figures of a kernel regression."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from sigsift.errors import InputError
from sigsift.io.words import CLOCK
from sigsift.plot.figures import AFTER, BEFORE, literal, new_figure

if TYPE_CHECKING:
    from sigsift.regression.kernel import KernelRegression
    from sigsift.regression.regressing import Regression

MOST_DOTS, MOST_TARGETS, MOST_EFFECTS, MOST_LEVELS, ACROSS = 3000, 4, 12, 12, 4
_COLOURS = BEFORE, "#ef8a17", AFTER, "#2e7d32", "#8e24aa"


def _some(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // MOST_DOTS]


def _mark_dates(panel: Axes, model: "KernelRegression", column: int) -> None:
    if form := model.date_forms_[column]:  # matplotlib too counts days since 1970
        panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=form != CLOCK))


def plot_regression(result: "Regression", parts: Sequence[str] | None = None) -> Figure:
    """True against estimated values in these parts, and the curve with its band or each column's effect."""
    if unknown := [name for name in parts or [] if name not in result.parts]:
        raise InputError(f"there is no part {unknown[0]!r} among {', '.join(result.parts)}")
    model, targets = result.model, result.outputs.columns[:MOST_TARGETS]
    is_curve = len(model.levels_) == 1 and model.levels_[0] is None
    shown = [] if is_curve else np.argsort(model.irrelevant_, kind="stable")[:MOST_EFFECTS].tolist()
    if is_curve:
        mosaic = [[f"curve{t}"] * 2 + [f"truth{t}"] for t in range(len(targets))]
    else:
        across = min(max(len(shown), len(targets)), ACROSS)
        cells = [f"effect{c}" for c in shown] + ["."] * (-len(shown) % across)
        mosaic = [[f"truth{t}" for t in range(len(targets)) for _ in range(across)]] * 3
        mosaic += [
            np.repeat(row, len(targets)).tolist() for row in np.reshape(cells, (-1, across)) for _ in range(2)
        ]
    figure, axes = new_figure(mosaic, len(mosaic) * (4.0 if is_curve else 1.2))
    figure.suptitle(f"Kernel regression of degree {model.degree}")
    for t, name in enumerate(targets):
        _draw_truth(axes[f"truth{t}"], result, parts or list(result.parts), t)
        if is_curve:
            draw_curve(axes[f"curve{t}"], model, result.inputs, result.outputs[name].to_numpy(), t)
    for k, c in enumerate(shown):
        panel = axes[f"effect{c}"]
        _draw_effect(panel, model, c, targets)
        if k:
            panel.sharey(axes[f"effect{shown[0]}"])
        elif len(targets) > 1:
            panel.legend(panel.get_lines(), map(literal, targets), frameon=False)
        if k % ACROSS == 0:
            panel.set_ylabel("mean fit" if len(targets) == 1 else "mean fit, standardised")
        panel.autoscale(axis="y")
    return figure


def _draw_truth(panel: Axes, result: "Regression", parts: Sequence[str], target: int) -> None:
    labels = []
    for k, name in enumerate(parts):
        part = result.parts[name]
        points = _some(part.estimate[:, target]), _some(part.truth[:, target])
        panel.plot(*points, ".", color=_COLOURS[k % len(_COLOURS)], markersize=4, alpha=0.7)
        labels.append(f"{literal(name)}: R² {part.r2[target]:.3f}")
    panel.legend(panel.get_lines(), labels, frameon=False, loc="upper left")
    centre = float(np.median(points[1]))
    panel.axline((centre, centre), slope=1, color="black", linewidth=0.7)
    panel.set(title=literal(result.outputs.columns[target]), xlabel="estimated", ylabel="true")


def draw_curve(panel: Axes, model: "KernelRegression", X: Any, y: np.ndarray, target: int = 0) -> None:
    """The rows, and the fit with its 95% band, for a model of one column. X is a frame or an array."""
    x = model.encode(X)[:, 0]
    grid = np.linspace(x.min(), x.max(), 300)
    queries = type(X)({X.columns[0]: grid}) if hasattr(X, "columns") else grid[:, None]
    panel.plot(_some(x), _some(y), ".", color=BEFORE, markersize=4, label="rows")
    limits = np.array(panel.get_ylim())  # a band may be vast where there are no rows
    panel.fill_between(grid, *model.band(queries, targets=target), color=AFTER, alpha=0.25, label="95% band")
    panel.plot(grid, model.predict(queries, target), color=AFTER, label="fit")
    name = model.target_names_[target] if model.target_names_ else "y"
    panel.set(xlabel=literal(model.input_names()[0]), ylabel=literal(name), ylim=limits)
    _mark_dates(panel, model, 0)
    panel.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def _draw_effect(panel: Axes, model: "KernelRegression", column: int, targets: list[str]) -> None:
    values, means = model.effect(column, targets=list(range(len(targets))))
    if len(targets) > 1:
        means = (means - model.y_mean_[: len(targets)]) / model.y_scale_[: len(targets)]
    is_numeric = model.levels_[column] is None
    places = values if is_numeric else np.arange(len(values))
    for t, mean in enumerate(means.T):
        panel.plot(
            places,
            mean,
            "-" if is_numeric and np.ptp(values) else "o",
            color=_COLOURS[(t + 2) % len(_COLOURS)],
        )
    _mark_dates(panel, model, column)
    if not is_numeric:
        step = -(-len(values) // MOST_LEVELS)
        labels = [literal(value) for value in values[::step]]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, labels)) > 20 else {}
        panel.set_xticks(places[::step], labels, **slant)
        panel.set_xlim(-0.5, len(values) - 0.5)
    panel.set_xlabel(literal(model.input_names()[column]) + " (irrelevant)" * bool(model.irrelevant_[column]))
