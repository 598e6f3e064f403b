"""Figures of results. Each function returns a matplotlib Figure and touches no global state."""

from sigsift.plot.figures import FIGURE_SUFFIXES, save_figure
from sigsift.plot.filters import plot_cancellation, plot_identification, plot_learning_curves, plot_prediction
from sigsift.plot.forecast import plot_forecast

__all__ = [
    "FIGURE_SUFFIXES",
    "plot_cancellation",
    "plot_forecast",
    "plot_identification",
    "plot_learning_curves",
    "plot_prediction",
    "save_figure",
]
