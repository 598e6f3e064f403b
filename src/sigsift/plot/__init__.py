"""Figures of results. Each function returns a matplotlib Figure and touches no global state."""

import re

from matplotlib.figure import Figure

from sigsift.plot.classify import plot_comparison
from sigsift.plot.drones import plot_scan, plot_training
from sigsift.plot.echo import plot_echo
from sigsift.plot.figures import FIGURE_SUFFIXES, save_figure
from sigsift.plot.filters import plot_cancellation, plot_identification, plot_learning_curves, plot_prediction
from sigsift.plot.forecast import plot_forecast
from sigsift.plot.linear import plot_linear_fit
from sigsift.plot.modulation import plot_evaluation
from sigsift.plot.recognition import plot_recognition
from sigsift.plot.regress import plot_regression

__all__ = [
    "FIGURE_SUFFIXES",
    "plot_cancellation",
    "plot_comparison",
    "plot_echo",
    "plot_evaluation",
    "plot_forecast",
    "plot_identification",
    "plot_learning_curves",
    "plot_linear_fit",
    "plot_prediction",
    "plot_recognition",
    "plot_regression",
    "plot_result",
    "plot_scan",
    "plot_training",
    "save_figure",
]


def plot_result(result: object) -> Figure:
    """The figure of any job's result, from the function that is named after its class."""
    return globals()["plot" + re.sub("(?=[A-Z])", "_", type(result).__name__).lower()](result)
