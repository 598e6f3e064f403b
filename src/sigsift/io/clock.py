"""Recognising a table's time column, and the sample rate that it implies."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from sigsift.io import words
from sigsift.io.numerals import unit_of

_TIME = re.compile(r"times?|timestamp|elapsed|zeit|temps|tiempo|seconds?|millis|micros")
_FIRST_ONLY = re.compile(r"t|s|sec|ms|x axis|x value")  # elsewhere, these may well name something else
_COUNTER = re.compile(r"|n|id|index|samples?( index| no| number)?|row|no|unnamed 0")
_CALENDAR = re.compile(r"date|datum|year|jahr|month|week|day|quarter|period")
_SECONDS_IN = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msec|millis|milliseconds?": 1e-3,
    r"[uµμ]s|usec|micros|microseconds?": 1e-6,
    r"ns": 1e-9,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
}


class Clock(NamedTuple):
    rate: float | None  # None for a row counter, a calendar or an irregular clock
    gap: int | None = None  # the first row after missing samples
    is_reversed: bool | None = None  # None for a row counter, which rises whichever way time runs


def read_clock(
    labels: list[str], is_first: bool, cells: pl.Series, parse: Callable[[pl.Series], pl.Series]
) -> Clock | None:
    """What a column under these header cells says of time, or None if it does not count time or rows."""
    first = next(iter(cells.head(20).drop_nulls()), None)
    labels = [*(labels or [""]), unit_of(first) or ""] if isinstance(first, str) else labels
    phrases = [
        " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", c).lower())) for c in labels
    ]
    terms, name = " ".join(phrases).split(), phrases[0] if phrases else ""
    unit = next(
        (s for pattern, s in _SECONDS_IN.items() if any(re.fullmatch(pattern, w) for w in terms)), None
    )
    is_time = any(map(_TIME.fullmatch, terms)) or (is_first and bool(unit or _FIRST_ONLY.fullmatch(name)))
    is_calendar = is_first and bool(_CALENDAR.fullmatch(name))
    stamps = words.seconds(cells) if isinstance(first, str) and unit_of(first) is None else None
    if stamps is not None:
        times, unit, is_time, is_calendar = stamps, 1.0, True, ":" not in str(first)
    elif is_time or is_calendar or (is_first and _COUNTER.fullmatch(name)):
        times = parse(cells).to_numpy()
    else:
        return None
    if np.isnan(times).any():
        times = pl.Series(times, nan_to_null=True).interpolate().drop_nulls().to_numpy()

    steps = np.diff(times)
    if not steps.any():
        return None
    # A falling number may be a countdown, so only dates and times of day turn a table round.
    is_dated = stamps is not None or is_calendar or (is_time and times[0] > 1e9)
    if is_reversed := bool(is_dated and steps.max() <= 0):
        steps = -steps
    if steps.min() < 0:
        return None
    if is_calendar:
        return Clock(None, None, is_reversed)
    gaps = steps > 1.75 * np.median(steps)
    gaps &= gaps.mean() < 0.05  # more than a few are the rounding of printed times
    usual = steps[~gaps]
    step = usual.mean()
    if not step or not (is_time or np.ptp(usual) < 0.5 * step):
        return None
    if unit is None and times[0] > 1e11:  # since 1970, in the unit that makes it a date of this age
        unit = 1e-3 ** (np.log10(times[0] / 1e8) // 3)
    is_counter = unit is None and (step == 1 or bool(name and not is_time))
    if is_counter or usual.std() > step:
        return Clock(None, None, is_reversed if is_time else None)
    gap = int(gaps.argmax()) + 1 if gaps.any() else None
    return Clock(float(f"{1 / (step * (unit or 1)):.6g}"), gap, is_reversed)
