"""Figures of results. Each function returns a matplotlib Figure and touches no global state."""

from collections.abc import Callable

from matplotlib.figure import Figure

from sigsift.filters import Cancellation, Forecast, Identification, Prediction
from sigsift.plot.figures import FIGURE_SUFFIXES, save_figure
from sigsift.plot.filters import plot_cancellation, plot_identification, plot_learning_curves, plot_prediction
from sigsift.plot.forecast import plot_forecast

PLOTS: dict[type, Callable[..., Figure]] = {
    Identification: plot_identification,
    Cancellation: plot_cancellation,
    Forecast: plot_forecast,
    Prediction: plot_prediction,
}

__all__ = [
    "FIGURE_SUFFIXES",
    "PLOTS",
    "plot_cancellation",
    "plot_forecast",
    "plot_identification",
    "plot_learning_curves",
    "plot_prediction",
    "save_figure",
]
