"""Figures of Monte Carlo studies. A band is two standard errors to either side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigsift.plot.figures import AFTER, BEFORE, new_figure

_POINTS = 4000


def _band(
    axes: Axes, x: Any, mean: np.ndarray, error: np.ndarray, label: str, style: str = "o-", **line: Any
) -> None:
    (curve,) = axes.plot(x, mean, style, label=label, markersize=4, **line)
    lower = np.maximum(mean - 2 * error, mean / 4)  # or a logarithmic axis would have no floor
    axes.fill_between(x, lower, mean + 2 * error, color=curve.get_color(), alpha=0.2, linewidth=0)


def _legend(axes: Axes) -> None:
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)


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
        _legend(panel)
    return figure


def plot_sweep(
    values: Sequence[float], names: Sequence[str], moments: Any, xlabel: str, ylabel: str
) -> Figure:
    """A positive figure of a study that sweeps over `names` and then `values`, on logarithmic axes."""
    figure, axes = new_figure([["sweep"]], 4)
    for name, mean, error in zip(names, moments.mean, moments.mean_error, strict=True):
        _band(axes["sweep"], values, mean, error, name)
    axes["sweep"].set(xlabel=xlabel, ylabel=ylabel, xscale="log", yscale="log")
    _legend(axes["sweep"])
    return figure


def plot_ensemble(result: Any, floor: float | None = None) -> Figure:
    """The result of `learning_curves`, above the noise's power if that is given."""
    figure, axes = new_figure([["curves"]], 4.5)
    for name, mse in result.mse.items():
        shown = np.arange(0, len(mse), 1 + len(mse) // _POINTS)
        _band(axes["curves"], shown, mse[shown], result.mse_error[name][shown], name, "-", linewidth=0.8)
    if floor:
        axes["curves"].axhline(floor, color="black", linestyle="--", linewidth=1, label="noise")
    axes["curves"].set(xlabel="sample", ylabel=f"MSE over {result.n_trials:,} trials", yscale="log")
    _legend(axes["curves"])
    return figure
