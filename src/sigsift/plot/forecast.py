"""The figure of a forecast."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sigsift.plot.figures import AFTER, BEFORE, new_figure

if TYPE_CHECKING:
    from sigsift.filters import Forecast


def plot_forecast(result: "Forecast") -> Figure:
    """The end of the series with its future, the test errors beside the baselines', and the coverage."""
    figure, axes = new_figure([["series"] * 3, ["mse", "steps", "coverage"]], 7)
    n, steps = len(result.scored), np.arange(1, len(result.future) + 1)
    figure.suptitle(f"{type(result.model.filter).__name__} on {result.model.lags} lags")
    unit, shown = result.rate or 1, np.arange(n)[-max(100, 4 * len(steps)) :]
    tested = shown[-len(result.errors) :]
    predicted = result.scored[tested] - result.errors[tested - n]
    top, ahead = axes["series"], (n - 1 + steps) / unit
    top.plot(shown / unit, result.scored[shown], color=BEFORE, label="series")
    top.plot(tested / unit, predicted, ".", color="black", markersize=3, label="predicted one step ahead")
    top.plot(ahead, result.future, ".-", color=AFTER, label="future")
    label = f"{100 * result.level:g}% interval"
    top.fill_between(ahead, result.lower, result.upper, color=AFTER, alpha=0.25, label=label)
    top.set_xlabel("time (s)" if result.rate else "sample")
    top.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)

    scores = np.array([result.test_mse, result.baselines["linear"], result.baselines["persistence"]])
    names = ["this model", "linear", "last sample"]
    bars = axes["mse"].bar(names, scores + 1e-300, color=[AFTER, BEFORE, BEFORE], log=True)
    axes["mse"].bar_label(bars, [f"{score:.3g}" for score in scores])
    axes["mse"].set(
        title="Test MSE, one step ahead", ylim=(scores.min() / 5 + 1e-301, 3 * scores.max() + 1e-299)
    )
    axes["steps"].semilogy(steps, result.mse_by_step + 1e-300, ".-", color=AFTER)
    axes["steps"].set_title("Test MSE by step")
    axes["coverage"].plot(steps, 100 * result.coverage, ".-", color=AFTER)
    axes["coverage"].axhline(100 * result.level, color=BEFORE, linestyle="--")
    axes["coverage"].set(title="Measured coverage (%)", ylim=(min(70, 100 * result.coverage.min() - 5), 101))
    for name in "steps", "coverage":
        axes[name].set_xlabel("steps ahead")
        axes[name].xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
