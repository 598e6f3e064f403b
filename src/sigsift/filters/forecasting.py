"""Scoring and running a forecaster that was chosen with no look at the samples it is scored on."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError
from sigsift.filters.forecaster import MAX_STEPS, Forecaster, as_series
from sigsift.filters.rls import RLS
from sigsift.filters.selection import EXACT, choose, choose_linear, mse, validation_errors
from sigsift.io.signal import Signal, as_signal

SHORTEST, LONGEST = 20, 20_000_000  # samples
SEARCH_SAMPLES = 3000  # the latest of the training series
ONLINE_BLOCKS = 20


@dataclass(frozen=True, eq=False)
class Forecast:
    model: Forecaster
    validation_mse: float
    test_mse: float  # one step ahead
    baselines: dict[str, float]  # the same for "persistence" and "linear"
    mse_by_step: np.ndarray
    future: np.ndarray  # the values that follow `scored`
    lower: np.ndarray
    upper: np.ndarray
    level: float  # the share of values that the intervals are meant to hold
    coverage: np.ndarray  # the share that they held on the test samples, at each step
    scored: np.ndarray  # the series that ends with the test samples
    errors: np.ndarray  # of one step ahead, on the test samples
    rate: float | None
    notes: list[str]


def forecast(
    series: Signal | ArrayLike,
    test: Signal | ArrayLike | None = None,
    *,
    steps: int | None = None,
    online: bool = False,
    holdout: float = 0.25,
    level: float = 0.95,
    lags: int | None = None,
    filter: str | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Forecast:
    """Predict a series from its past, and measure how well that works.

    test: a second series to score on. Without it, the last `holdout` share of the series is held out.
    steps: how far ahead; by default 10, or fewer on a short series.
    online: keep learning while being scored: predict each sample, then learn it.
    level: of the intervals.
    lags, filter, settings: by default chosen by time-ordered validation on the training part.
    jobs: threads for that search; by default all cores. The result does not depend on it.

    >>> x = [0.3]
    >>> for _ in range(400):
    ...     x.append(3.9 * x[-1] * (1 - x[-1]))  # chaos
    >>> result = forecast(x)
    >>> bool(result.test_mse < 1e-6 * result.baselines["linear"])
    True
    """
    require_within(holdout, "holdout", "(0, 1)")
    require_within(level, "level", "(0, 1)")
    if jobs is not None:
        require_count(jobs, "jobs", 1024)
    source = as_signal(series, "the series")
    other = None if test is None else as_signal(test, "the test series").at_rate_of(source.name, source.rate)
    values = _read(source)
    train = values if other else values[: len(values) - math.ceil(holdout * len(values))]
    if len(train) < SHORTEST or not np.ptp(train):
        problem = f"{len(train)} training samples are too few" if len(train) < SHORTEST else "is constant"
        raise InputError(f"{source.name}: {problem}; a forecast needs {SHORTEST} samples that vary")
    if not 1e-90 < np.ptp(train) < 1e90:
        raise InputError(
            f"{source.name}: varies by {np.ptp(train):.3g}; rescale it to between 1e-90 and 1e90"
        )
    notes = list(source.notes + (other.notes if other else ()))
    usual = _usual_range(train)
    train = _without_outliers(train, usual, notes)
    if lags is not None:
        require_count(lags, "lags", min(len(train) // 4, 1024))

    recent = train[-max(SEARCH_SAMPLES, 8 * (lags or 0)) :]
    validate = partial(validation_errors, recent, online)
    linear = choose_linear(recent, RLS, {}, lags, validate)
    make = choose(recent, len(values), linear, filter, settings, lags, validate, jobs)
    model, baseline = make(), linear()
    model.filter.sample_rate = source.rate
    scored = _read(other) if other else values
    start = max(model.lags, baseline.lags) if other else len(train)
    room = min(len(scored) - start, len(recent) // 4, MAX_STEPS)
    if room < 1:
        raise InputError(f"{(other or source).name}: has no samples after the {start} that start the model")
    steps = min(10, room) if steps is None else steps
    require_count(steps, f"steps, for {source.name},", room)

    misses = validate(make, steps)
    model.half_widths = [_half_width(errors, level) for errors in misses]
    blocks = ONLINE_BLOCKS * online
    if len(misses[-1]) < level / (1 - level):
        notes.append(f"The series is too short for {100 * level:g}% intervals; they span its largest errors.")
    for each in model, baseline:
        each.learn(train)
    errors = model.walk(scored, start, steps, blocks, online)
    baselines = {
        "persistence": mse(np.diff(scored[start - 1 :])),
        "linear": mse(baseline.walk(scored, start, 1, blocks, online)[0]),
    }
    if not (online or other):  # the future should profit from the held-out part too
        model.learn(_without_outliers(scored, usual, [])[start - model.lags :])
    coverage = np.array([np.mean(np.abs(e) <= w) for e, w in zip(errors, model.half_widths, strict=True)])
    chance = 2 * math.sqrt(level * (1 - level) * (1 / len(errors[0]) + 1 / len(misses[0])))
    if min(coverage[0], coverage.mean()) < level - chance:
        model.half_widths = [
            max(w, _half_width(e, level)) for e, w in zip(errors, model.half_widths, strict=True)
        ]
        notes.append(
            "The intervals held too few of the test samples, so the future's are widened to fit those."
        )
    if min(baselines.values()) < 0.8 * mse(errors[0]) - EXACT * model.unit**2:
        notes.append("A baseline beat this model on the test samples. If the series changes, try --online.")
    future = model.predict(scored)
    return Forecast(
        model=model,
        validation_mse=mse(misses[0]),
        test_mse=mse(errors[0]),
        baselines=baselines,
        mse_by_step=np.array([mse(step) for step in errors]),
        future=future,
        lower=future - model.half_widths,
        upper=future + model.half_widths,
        level=level,
        coverage=coverage,
        scored=scored,
        errors=errors[0],
        rate=source.rate,
        notes=notes,
    )


def _read(signal: Signal) -> np.ndarray:
    if signal.n_samples * signal.n_channels > LONGEST:
        raise InputError(f"{signal.name}: a forecast takes at most {LONGEST:,} samples")
    return as_series(signal.read(), signal.name)


def _usual_range(series: np.ndarray) -> tuple[float, float]:
    """So wide that only faults lie outside, such as 9999 for a missing value."""
    low, high = np.quantile(series, [0.02, 0.98])
    margin = 20 * (high - low) or np.inf
    return low - margin, high + margin


def _without_outliers(series: np.ndarray, usual: tuple[float, float], notes: list[str]) -> np.ndarray:
    """For learning only, since one such sample would decide a least-squares fit. Scores keep them."""
    is_far = (series < usual[0]) | (series > usual[1])
    if not 0 < is_far.mean() <= 0.02:
        return series
    first, kept = is_far.argmax(), np.flatnonzero(~is_far)
    notes.append(
        f"Outliers were left out of learning: {is_far.sum()}, from {series[first]:g} at sample {first}."
    )
    return np.interp(np.arange(len(series)), kept, series[kept])


def _half_width(errors: np.ndarray, level: float) -> float:
    """The conformal quantile: one more error like these is no larger with probability `level`."""
    return float(np.sort(np.abs(errors))[min(math.ceil((len(errors) + 1) * level), len(errors)) - 1])
