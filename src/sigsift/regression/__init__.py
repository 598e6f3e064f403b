"""Fitting tables: linear models by maximum likelihood, and kernel regression."""

from sigsift.lazy import exports

_HOMES = {
    "KernelRegression": "kernel",
    "LinearFit": "linear.fit",
    "LinearMLE": "linear.model",
    "Regression": "regressing",
    "estimate": "linear.estimation",
    "regress": "regressing",
    "split_rows": "parts",
}
__all__, __getattr__, __dir__ = exports(__name__, _HOMES)
