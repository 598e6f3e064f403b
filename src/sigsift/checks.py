"""Checks of arrays and parameters, with messages that state the place and the legal range."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from sigsift.errors import InputError


def as_samples(values: ArrayLike, name: str, convert: bool = True) -> np.ndarray:
    """`values` as (n,) or (n, channels), converted to float32, float64, complex64 or complex128."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked samples; fill or remove them")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array of numbers") from error
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(f"{name} must have shape (n,) or (n, channels), not {array.shape}")
    if not convert:
        return array
    code = array.dtype.char
    return array.astype(code if code in "fdFD" else "D" if code == "G" else "d", copy=False)


def as_pair(x: ArrayLike, d: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """An input and the one-channel desired signal that goes with it."""
    x, d = as_samples(x, "x"), as_samples(d, "d")
    if d.shape[1:] not in ((), (1,)):
        raise InputError(f"d must be one channel, of shape (n,), not {d.shape}")
    if len(x) != len(d):
        raise InputError(f"x has {len(x)} samples (shape {x.shape}) but d has {len(d)}")
    return x, d.reshape(-1)


def require_finite(array: np.ndarray, name: str, offset: int = 0) -> None:
    """Refuse NaN and infinity. `offset` is the index of the array's first sample in a longer signal."""
    finite = np.isfinite(array)
    if not finite.all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        channel = f", channel {place[1]}" if array.shape[1:] > (1,) else ""
        kind = "NaN" if np.isnan(array[place]) else "infinity"
        raise InputError(f"{name} has {kind} at index {offset + place[0]}{channel}")


def require_count(value: object, name: str, most: float = np.inf, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        legal = f"from {least} to {most:,}" if most < np.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {legal}, not {value!r}")


def require_within(value: object, name: str, interval: str) -> None:
    """Refuse a number outside an interval, written as in "(0, 1]" or "[0, inf)"."""
    low, high = map(float, interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) else np.nan
    above = number > low or (number == low and interval[0] == "[")
    below = number < high or (number == high and interval[-1] == "]")
    if not (above and below):
        raise InputError(f"{name} must be a number in {interval}, not {value!r}")
