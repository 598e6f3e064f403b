"""Recognising a table's time column, and the sample rate that it implies."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

_TIME = {
    "time",
    "times",
    "timestamp",
    "elapsed",
    "zeit",
    "temps",
    "tiempo",
    "second",
    "seconds",
    "millis",
    "micros",
}
_FIRST_ONLY = re.compile(r"t|s|sec|ms|x axis|x value")  # elsewhere, these may well name something else
_COUNTER = re.compile(r"|n|index|samples?|row|no")
_SECONDS_IN = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msec|millis|milliseconds?": 1e-3,
    r"[uµμ]s|usec|micros|microseconds?": 1e-6,
    r"ns": 1e-9,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
}


class Clock(NamedTuple):
    rate: float | None  # None for a row counter or an irregular clock
    gap: int | None = None  # the first row after missing samples


def read_clock(
    labels: list[str], is_first: bool, cells: pl.Series, parse: Callable[[pl.Series], pl.Series]
) -> Clock | None:
    """What a column under these header cells says of time, or None if it does not count time or rows."""
    phrases = [
        " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", c).lower())) for c in labels
    ]
    words, name = " ".join(phrases).split(), phrases[0] if phrases else ""
    unit = next(
        (s for pattern, s in _SECONDS_IN.items() if any(re.fullmatch(pattern, w) for w in words)), None
    )
    is_time = bool(_TIME & set(words)) or (is_first and bool(unit or _FIRST_ONLY.fullmatch(name)))
    if re.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d.*", cells[0] or ""):
        stamps = cells.str.replace("T", " ").str.to_datetime(
            "%F %T%.f", time_unit="ns", strict=False, exact=False
        )
        values, unit, is_time = (
            (stamps.to_physical() - (stamps.to_physical().min() or 0)).cast(pl.Float64),
            1e-9,
            True,
        )
    elif is_time or (is_first and _COUNTER.fullmatch(name)):
        values = parse(cells)
    else:
        return None

    times = values.interpolate().drop_nulls().to_numpy()
    steps = np.diff(times)
    if not (len(steps) and steps.min() >= 0 and steps.any()):
        return None
    gaps = steps > 1.75 * np.median(steps)
    gaps &= gaps.mean() < 0.05  # more than a few are the rounding of printed times
    step = steps[~gaps].mean()
    if not step or not (is_time or np.ptp(steps[~gaps]) < 0.5 * step):
        return None
    if unit is None and times[0] > 1e11:  # since 1970, in the unit that makes it a date of this age
        unit = 1e-3 ** (np.log10(times[0] / 1e8) // 3)
    is_counter = unit is None and (step == 1 or bool(name and not is_time))
    if is_counter or steps[~gaps].std() > step:
        return Clock(None)
    return Clock(float(f"{1 / (step * (unit or 1)):.6g}"), int(gaps.argmax()) + 1 if gaps.any() else None)
