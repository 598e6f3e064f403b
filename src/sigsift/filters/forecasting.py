"""Choosing, scoring and running a forecaster, with no look at the samples that it is scored on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError
from sigsift.filters.catalog import find_filter
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.forecaster import MAX_STEPS, Forecaster, as_series
from sigsift.filters.krls import KRLST
from sigsift.filters.lms import FixedStepFilter
from sigsift.filters.rls import RLS
from sigsift.filters.search import LAGS, Choice, Family
from sigsift.io.signal import Signal, as_signal

SHORTEST, LONGEST = 20, 20_000_000  # samples
SEARCH_SAMPLES = 3000  # the latest of the training series
LINEAR_LAGS = (*range(1, 14), 16, 20, 26, 32, 40, 54, 64, 100, 128, 170)
WORTHWHILE = 0.95  # a more complex model must bring the validation MSE below this share
EXACT = 1e-14  # of the series' variance: smaller errors are not worth a larger model
LARGE_BUDGET, LONGEST_FOR_LARGE = 300, 200_000  # centres, samples
FOLDS, ONLINE_BLOCKS = 4, 20

Maker = Callable[[], Forecaster]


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
    if lags is not None:
        require_count(lags, "lags", min(len(train) // 4, 1024))

    recent = train[-max(SEARCH_SAMPLES, 8 * (lags or 0)) :]
    validate = partial(_validate, recent, online)
    linear = _choose_linear(recent, RLS, {}, lags, validate)
    make = _choose(recent, len(values), linear, filter, settings, lags, validate, jobs)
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
    blocks, notes = ONLINE_BLOCKS * online, list(source.notes + (other.notes if other else ()))
    if len(misses[-1]) < level / (1 - level):
        notes.append(f"The series is too short for {100 * level:g}% intervals; they span its largest errors.")
    for each in model, baseline:
        each.learn(train)
    errors = model.walk(scored, start, steps, blocks, online)
    baselines = {
        "persistence": _mse(np.diff(scored[start - 1 :])),
        "linear": _mse(baseline.walk(scored, start, 1, blocks, online)[0]),
    }
    if not (online or other):  # the future should profit from the held-out part too
        model.learn(scored[start - model.lags :])
    future = model.predict(scored)
    return Forecast(
        model=model,
        validation_mse=_mse(misses[0]),
        test_mse=_mse(errors[0]),
        baselines=baselines,
        mse_by_step=np.array([_mse(step) for step in errors]),
        future=future,
        lower=future - model.half_widths,
        upper=future + model.half_widths,
        level=level,
        coverage=np.array([np.mean(np.abs(e) <= w) for e, w in zip(errors, model.half_widths, strict=True)]),
        scored=scored,
        errors=errors[0],
        rate=source.rate,
        notes=notes,
    )


def _read(signal: Signal) -> np.ndarray:
    if signal.n_samples * signal.n_channels > LONGEST:
        raise InputError(f"{signal.name}: a forecast takes at most {LONGEST:,} samples")
    return as_series(signal.read(), signal.name)


def _mse(errors: np.ndarray) -> float:
    return float(np.mean(errors**2))


def _half_width(errors: np.ndarray, level: float) -> float:
    """The conformal quantile: one more error like these is no larger with probability `level`."""
    return float(np.sort(np.abs(errors))[min(math.ceil((len(errors) + 1) * level), len(errors)) - 1])


def _validate(series: np.ndarray, online: bool, make: Maker, steps: int = 1) -> list[np.ndarray]:
    """The errors on the later half, of a model that has only ever seen what came before them."""
    model, half = make(), len(series) // 2
    model.learn(series[:half])
    return model.walk(series, half, steps, FOLDS, online)


def _choose_linear(
    series: np.ndarray, kind: Any, settings: dict[str, Any], lags: int | None, validate: Callable
) -> Maker:
    mean, unit = float(series.mean()), float(series.std()) or 1.0

    def make(count: int, **defaults: float) -> Forecaster:
        if issubclass(kind, FixedStepFilter):
            defaults["step_size"] = kind.safe_step(series - mean, series - mean, count + 1)
        defaults = {"forgetting": 1.0, "guard": False} | defaults
        return Forecaster(kind.create(count + 1, settings, defaults, regressors=True), mean, unit)

    counts = [lags] if lags else [count for count in LINEAR_LAGS if count <= max(len(series) // 8, 2)]
    scores = [_mse(validate(partial(make, count))[0]) + EXACT * unit**2 for count in counts]
    good = min(scores) * (1 + 8 / len(series))  # within chance of the best
    return partial(make, next(count for count, score in zip(counts, scores, strict=True) if score <= good))


def _choose(
    series: np.ndarray,
    length: int,
    linear: Maker,
    name: str | None,
    settings: dict[str, Any],
    lags: int | None,
    validate: Callable,
    jobs: int | None,
) -> Maker:
    """The named filter at its best, or else the simplest of the candidates that validation bears out."""
    kind = find_filter(name) if name else KRLST
    if not issubclass(kind, KernelFilter):
        return _choose_linear(series, kind, settings, lags, validate)
    mean, unit = float(series.mean()), float(series.std()) or 1.0
    family = Family(kind, settings, unit)

    def make(choice: Choice, **defaults: float) -> Forecaster:
        return Forecaster(family.build(choice, regressors=True, **defaults), mean, unit)

    counts = [lags] if lags else [count for count in LAGS if count <= len(series) // 8]

    def score(candidate: Maker) -> float:
        return _mse(validate(candidate)[0]) + EXACT * unit**2

    choice = family.search(lambda choice: score(partial(make, choice)), counts, jobs)
    candidates: list[Maker] = [partial(make, choice)]
    if not (name or settings):
        tracking = [partial(linear, forgetting=memory) for memory in (0.998, 0.99)]  # type: ignore[call-arg]
        candidates = [linear, *tracking, *candidates]
    best, lowest = candidates[0], np.inf
    for candidate in candidates:
        if (error := score(candidate)) < WORTHWHILE * lowest:
            best, lowest = candidate, error

    # A larger budget is ten times slower, so it is searched only where it helps at once.
    larger = partial(make, max_centres=LARGE_BUDGET)
    if kind is KRLST and length <= LONGEST_FOR_LARGE and score(partial(larger, choice)) < WORTHWHILE * lowest:
        return partial(larger, family.search(lambda c: score(partial(larger, c)), counts, jobs, near=choice))
    return best
