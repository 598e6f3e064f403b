"""Choosing a forecaster by time-ordered validation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sigsift.filters.catalog import find_filter
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.forecaster import Forecaster
from sigsift.filters.krls import KRLST
from sigsift.filters.lms import FixedStepFilter
from sigsift.filters.search import LAGS, Choice, Family

LINEAR_LAGS = (*range(1, 14), 16, 20, 26, 32, 40, 54, 64, 100, 128, 170)
WORTHWHILE = 0.95  # a more complex model must bring the validation MSE below this share; less, if short
EXACT = 1e-14  # of the series' variance: smaller errors are not worth a larger model
LARGE_BUDGET, LONGEST_FOR_LARGE = 300, 200_000  # centres, samples
FOLDS = 4

Maker = Callable[[], Forecaster]


def mse(errors: np.ndarray) -> float:
    return float(np.mean(errors**2))


def validation_errors(series: np.ndarray, online: bool, make: Maker, steps: int = 1) -> list[np.ndarray]:
    """The errors on the later half, of a model that has only ever seen what came before them."""
    model, half = make(), len(series) // 2
    model.learn(series[:half])
    return model.walk(series, half, steps, FOLDS, online)


def choose_linear(
    series: np.ndarray, kind: Any, settings: dict[str, Any], lags: int | None, validate: Callable
) -> Maker:
    mean, unit = float(series.mean()), float(series.std()) or 1.0

    def make(count: int, **defaults: float) -> Forecaster:
        if issubclass(kind, FixedStepFilter):
            defaults["step_size"] = kind.safe_step(series - mean, series - mean, count + 1)
        defaults = {"forgetting": 1.0, "guard": False} | defaults
        return Forecaster(kind.create(count + 1, settings, defaults, regressors=True), mean, unit)

    counts = [lags] if lags else [count for count in LINEAR_LAGS if count <= max(len(series) // 8, 2)]
    scores = [mse(validate(partial(make, count))[0]) + EXACT * unit**2 for count in counts]
    good = min(scores) * (1 + 8 / len(series))  # within chance of the best
    return partial(make, next(count for count, score in zip(counts, scores, strict=True) if score <= good))


def choose(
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
        return choose_linear(series, kind, settings, lags, validate)
    mean, unit = float(series.mean()), float(series.std()) or 1.0
    family = Family(kind, settings, unit)

    def make(choice: Choice, **defaults: float) -> Forecaster:
        return Forecaster(family.build(choice, regressors=True, **defaults), mean, unit)

    counts = [lags] if lags else [count for count in LAGS if count <= len(series) // 8]

    def score(candidate: Maker) -> float:
        return mse(validate(candidate)[0]) + EXACT * unit**2

    is_open = not (name or settings)
    candidates: list[Maker] = [linear, *(partial(linear, forgetting=f) for f in (0.998, 0.99))] * is_open  # type: ignore[call-arg]
    choice = (
        None
        if is_open and _drifts(series)
        else family.search(lambda c: score(partial(make, c)), counts, jobs)
    )
    if choice:
        candidates.append(partial(make, choice))
    best, lowest, worthwhile = candidates[0], np.inf, WORTHWHILE / (1 + 20 / len(series))
    for candidate in candidates:
        if (error := score(candidate)) < worthwhile * lowest:
            best, lowest = candidate, error

    # A larger budget is ten times slower, so it is searched only where it helps at once.
    larger = partial(make, max_centres=LARGE_BUDGET)
    if (
        choice
        and kind is KRLST
        and length <= LONGEST_FOR_LARGE
        and score(partial(larger, choice)) < worthwhile * lowest
    ):
        return partial(larger, family.search(lambda c: score(partial(larger, c)), counts, jobs, near=choice))
    return best


def _drifts(series: np.ndarray) -> bool:
    """Whether the later half keeps leaving the range of the first. A kernel filter cannot follow it there."""
    first, later = np.array_split(series, 2)
    return bool(np.mean((later < first.min()) | (later > first.max())) > 0.1 + 4 / len(first))
