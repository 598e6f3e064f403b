"""Fitting tables: linear models by maximum likelihood, and kernel regression."""

import importlib
from typing import Any

# Each name's module is imported on first use: scikit-learn and numba are slow to load.
_HOMES = {
    "KernelRegression": "kernel",
    "LinearFit": "linear.fit",
    "LinearMLE": "linear.model",
    "Regression": "regressing",
    "estimate": "linear.estimation",
    "regress": "regressing",
    "split_rows": "parts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
