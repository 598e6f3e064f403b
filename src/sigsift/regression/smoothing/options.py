"""Checking the parameters of `KernelRegression`."""

from numbers import Real
from typing import Any

import numpy as np

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError
from sigsift.kernels import WEIGHTINGS, Custom, Radial, Weighting
from sigsift.regression.smoothing.columns import listed
from sigsift.simd import Array

METHODS = ("cv", "aic", "validation")
BANDWIDTH_TYPES = ("column", "shared", "point", "neighbors")


def choice(value: Any, name: str, legal: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in legal:
        raise InputError(f"{name} must be one of {', '.join(legal)}, not {value!r}")
    return value.lower()


def kernel_of(kernel: Any, numeric: int) -> Weighting:
    if isinstance(kernel, str):
        return WEIGHTINGS[choice(kernel, "kernel", tuple(WEIGHTINGS))]
    if isinstance(kernel, Custom):
        probes = np.outer(np.append(0, np.geomspace(0.01, 100, 200)), np.eye(max(numeric, 1))[0])
        values = kernel(probes, probes[:1])
        if not (np.isfinite(values).all() and values.min() >= 0 and values[0] > 0):
            raise InputError("a Custom kernel must be finite, never negative, and positive at distance 0")
    elif not isinstance(kernel, Radial):
        raise InputError(
            "kernel must be a name, or a radial kernel from sigsift.kernels such as Custom(function(a, b)),"
            f" not {kernel!r}"
        )
    return kernel


def powers_of(powers: Any) -> tuple[float, ...]:
    """Empty for the plain kernel."""
    values = listed(1 if powers is None else powers)
    require_count(len(values), "the number of powers", 20)
    for value in values:
        require_within(value, "each power", "(0, 20]")
    return () if values == [1] else tuple(map(float, values))


def numbers(values: Any, name: str, count: int, each: str) -> Array:
    """One number, or `count` of them, as `count` finite numbers."""
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, not {values!r}") from error
    if array.shape not in ((), (count,)):
        raise InputError(
            f"{name} must be one number or {count}, one for each {each}, not of shape {array.shape}"
        )
    if not np.isfinite(array).all() or (array < 0).any():
        raise InputError(f"{name} must be finite and not negative")
    return np.broadcast_to(array, count)


def rows_to_drop(reduce: Any, stored: int) -> int:
    if isinstance(reduce, Real) and 0 <= float(reduce) < 1:
        return min(round(float(reduce) * stored), stored - 1)
    require_count(reduce, "reduce, unless it is a fraction below 1,", stored - 1, 0)
    return int(reduce)
