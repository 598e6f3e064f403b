"""Figures of studies. Theory is dashed, and a band is two standard errors to either side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sigsift.plot.figures import AFTER, BEFORE, POINTS, literal, new_figure

_MOST_NAMED, _MOST_MARKED = 10, 40  # lines in a legend; points on a line


@dataclass(frozen=True, eq=False)
class Panel:
    """Lines by name, each as (x, y). One of `theory` may be a level instead, and takes the colour of the
    measured line of its name. `marks` are places on the x axis; `log` names the logarithmic axes.
    """

    title: str
    xlabel: str
    ylabel: str
    measured: Mapping[str, Any]
    theory: Mapping[str, Any] = field(default_factory=dict)
    marks: Mapping[str, float] = field(default_factory=dict)
    log: str = ""
    ylim: tuple[float, float] | None = None


def plot_panels(*panels: Panel, share_y: bool = False) -> Figure:
    """The panels, two to a row."""
    rows = [[i, min(i + 1, len(panels) - 1)] for i in range(0, len(panels), 2)]
    figure, axes = new_figure(rows, 4.5 * len(rows))
    for place, panel in enumerate(panels):
        if share_y and place:
            axes[place].sharey(axes[0])
        _draw_panel(axes[place], panel, 3 if len(panels) > 1 else 6)
    return figure


def _draw_panel(axes: Axes, panel: Panel, across: int) -> None:
    colours = {name: f"C{i}" for i, name in enumerate(panel.measured)}
    for name, (x, y) in panel.measured.items():
        label = literal(name) if len(colours) <= _MOST_NAMED else None
        marker = "o" * (len(x) <= _MOST_MARKED)
        axes.plot(x, y, marker=marker, markersize=4, color=colours[name], linewidth=1.1, label=label)
    for name, line in panel.theory.items():
        draw, place = (axes.axhline, [line]) if np.isscalar(line) else (axes.plot, line)
        style: Any = {"color": colours.get(name, "black"), "linestyle": "--", "linewidth": 1}
        draw(*place, label=None if name in colours else name, **style)
    if panel.theory.keys() & colours.keys():
        axes.plot([], [], "--", color=BEFORE, linewidth=1, label="theory")
    for i, (name, x) in enumerate(panel.marks.items()):
        axes.axvline(x, color=f"C{len(colours) + i}", linestyle=":", label=name)
    axes.set(title=panel.title, xlabel=panel.xlabel, ylabel=panel.ylabel)
    axes.set(**{f"{axis}scale": "log" for axis in panel.log}, **{"ylim": panel.ylim} if panel.ylim else {})
    axes.margins(x=0.02)
    if "x" in panel.log:
        is_short = axes.get_xlim()[1] < 300 * axes.get_xlim()[0]
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_short else (1,)))
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    else:
        axes.locator_params("x", integer=True)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(ncols=across, loc="upper center", bbox_to_anchor=(0.5, -0.18), frameon=False, fontsize=9)


def plot_surface(wiener: Any, paths: Mapping[str, np.ndarray], theory: np.ndarray) -> Figure:
    """The MSE of a `Wiener` of two taps as contours, under paths of shape (steps, 2)."""
    figure, axes = new_figure([["surface"]], 6.5)
    panel, best = axes["surface"], wiener.weights
    reach = np.array([2.2, 1.3]) * np.abs(np.vstack([*paths.values(), theory, best]) - best / 2).max()
    grid = np.meshgrid(*np.linspace(best / 2 - reach, best / 2 + reach, 200).T)
    mse = wiener.error_surface(np.stack(grid, axis=-1))
    levels = wiener.min_mse + (mse.max() - wiener.min_mse) * np.linspace(0.04, 0.9, 14) ** 2
    panel.clabel(panel.contour(*grid, mse, levels, colors=BEFORE, linewidths=0.7), fmt="%.3g", fontsize=8)
    for name, path in paths.items():
        panel.plot(*path.T, linewidth=1, label=name)
    panel.plot(*theory.T, "--", color="black", linewidth=1.2, label="steepest descent")
    panel.plot(*best, "*", color="#c62828", markersize=12, label="Wiener optimum")
    panel.set(xlabel="weight of x[n]", ylabel="weight of x[n − 1]", aspect="equal", title="MSE")
    panel.grid(False)
    panel.legend(framealpha=0.85, edgecolor="none")
    return figure


def _band(
    axes: Axes, x: Any, mean: np.ndarray, error: np.ndarray, label: str, style: str = "o-", **line: Any
) -> None:
    (curve,) = axes.plot(x, mean, style, label=literal(label, 60), markersize=4, **line)
    lower = np.maximum(mean - 2 * error, mean / 4)  # or a logarithmic axis would have no floor
    axes.fill_between(x, lower, mean + 2 * error, color=curve.get_color(), alpha=0.2, linewidth=0)


def plot_recovery(original: np.ndarray, recovered: np.ndarray) -> Figure:
    """A grey image, its estimate and their difference."""
    figure, axes = new_figure([["Original", "Recovered", "Error"]], 3.7)
    limit = np.abs(recovered - original).max()
    axes["Original"].imshow(original, "gray", vmin=0, vmax=1)
    axes["Recovered"].imshow(recovered, "gray", vmin=0, vmax=1)
    figure.colorbar(axes["Error"].imshow(recovered - original, "RdBu_r", vmin=-limit, vmax=limit), shrink=0.9)
    for title, panel in axes.items():
        panel.set_title(title)
        panel.set_axis_off()
    return figure


def plot_bias_variance(result: Any) -> Figure:
    """How the figures of `bias_variance` settle as the trials go on, beside the theory of least squares."""
    figure, axes = new_figure([["bias", "variance"]], 4)
    error, scatter = result.study.history("error"), result.study.history("scatter")
    trials, theory = np.ravel(error.n), result.theory_variance.mean()
    bias = np.sqrt(np.mean(error.mean**2, axis=1))
    # The mean error of n trials scatters as one trial's does, over √n.
    chance = np.sqrt(np.mean(result.theory_bias**2) + theory / trials)
    spread = np.sqrt(scatter.variance[-1]) / trials / (2 * chance)
    _band(axes["bias"], trials, chance, spread, "theory, with the range of chance", "--", color=BEFORE)
    axes["bias"].plot(trials, bias, "o-", color=AFTER, markersize=4, label="measured")
    axes["bias"].set(title="Bias, RMS over the unknowns", yscale="log")
    label = "measured, ± 2 standard errors"
    _band(axes["variance"], trials, error.variance.mean(axis=1), scatter.mean_error, label, color=AFTER)
    axes["variance"].axhline(theory, color=BEFORE, linestyle="--", label="theory")
    axes["variance"].set_title("Variance, mean over the unknowns")
    for panel in axes.values():
        panel.set(xlabel="trials", xscale="log")
        panel.legend(frameon=False)
    return figure


def plot_sweep(
    values: Sequence[float], names: Sequence[str], moments: Any, xlabel: str, ylabel: str
) -> Figure:
    """A positive figure of a study that sweeps over `names` and then `values`, on logarithmic axes."""
    figure, axes = new_figure([["sweep"]], 4)
    for name, mean, error in zip(names, moments.mean, moments.mean_error, strict=True):
        _band(axes["sweep"], values, mean, error, name)
    axes["sweep"].set(xlabel=xlabel, ylabel=ylabel, xscale="log", yscale="log")
    axes["sweep"].legend(frameon=False)
    return figure


def plot_ensemble(result: Any, floor: float | None = None) -> Figure:
    """The result of `learning_curves`, above the noise's power if that is given."""
    figure, axes = new_figure([["curves"]], 4.5)
    for name, mse in result.mse.items():
        shown = np.arange(0, len(mse), 1 + len(mse) // POINTS)
        _band(axes["curves"], shown, mse[shown], result.mse_error[name][shown], name, "-", linewidth=0.8)
    if floor:
        axes["curves"].axhline(floor, color="black", linestyle="--", linewidth=1, label="noise")
    axes["curves"].set(xlabel="sample", ylabel=f"MSE over {result.n_trials:,} trials", yscale="log")
    axes["curves"].legend(frameon=False)
    return figure
