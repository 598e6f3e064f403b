"""Ensemble learning curves: a filter's squared error at each sample, averaged over fresh signals."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_count, require_finite, require_within
from sigsift.errors import InputError
from sigsift.study.engine import monte_carlo

if TYPE_CHECKING:
    from sigsift.filters import AdaptiveFilter

Signals = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]


@dataclasses.dataclass(frozen=True, eq=False)
class LearningCurves:
    """Each by the filter's name. Every `..._error` is a Monte Carlo standard error."""

    mse: dict[str, np.ndarray]  # of the a priori error, at each sample
    mse_error: dict[str, np.ndarray]
    steady_mse: dict[str, float]  # over the last quarter
    steady_mse_error: dict[str, float]
    n_trials: int


def learning_curves(
    filters: "AdaptiveFilter | Mapping[str, AdaptiveFilter]",
    signals: Signals,
    n_trials: int = 200,
    seed: int = 0,
    **options: Any,
) -> LearningCurves:
    """Run new copies of a filter, or of several by name, on the input and desired signal of `signals(rng)`.

    All the filters see the same signals. The options are those of `monte_carlo`.
    """
    named = dict(filters) if isinstance(filters, Mapping) else {type(filters).__name__: filters}
    if not named or not all(
        hasattr(template, "n_taps") and hasattr(template, "process") for template in named.values()
    ):
        raise InputError("learning_curves needs a filter such as NLMS(8), or a dictionary of them")
    fresh = [dataclasses.replace(template) for template in named.values()]
    study = monte_carlo(partial(_trial, fresh, signals), n_trials, seed=seed, **options)
    curve, steady = study["curve"], study["steady"]
    figures = curve.mean, curve.mean_error, steady.mean.tolist(), steady.mean_error.tolist()
    return LearningCurves(*(dict(zip(named, figure, strict=True)) for figure in figures), n_trials)  # type: ignore[call-arg, arg-type]


def _trial(
    filters: list["AdaptiveFilter"], signals: Signals, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    x, d = signals(rng)
    squares = np.abs([dataclasses.replace(template).process(x, d).error for template in filters]) ** 2
    return {"curve": squares, "steady": squares[:, 3 * len(d) // 4 :].mean(axis=1)}


def noisy_system(taps: ArrayLike, n_samples: int, noise_std: float, pole: float = 0.0) -> Signals:
    """Signals for `learning_curves`: Gaussian input of power 1, and its response through `taps` in noise.

    The input is white, or coloured by one `pole`. It is complex, like the noise, if the taps are.
    """
    weights = as_samples(taps, "taps").reshape(-1)
    require_finite(weights, "taps")
    require_count(n_samples, "n_samples", 10**7)
    require_within(noise_std, "noise_std", "[0, inf)")
    require_within(pole, "pole", "(-1, 1)")
    return partial(_system, weights, n_samples, noise_std, pole)


def _system(
    taps: np.ndarray, n: int, noise_std: float, pole: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    is_complex = taps.dtype.kind == "c"
    x, noise = (
        rng.standard_normal((2, 2 * n)).view(complex) / 2**0.5 if is_complex else rng.standard_normal((2, n))
    )
    if pole:
        from scipy.signal import lfilter

        x[1:] *= (1 - pole**2) ** 0.5  # the first sample starts it at full power
        x = lfilter([1], [1, -pole], x)
    return x, np.convolve(x, taps)[:n] + noise_std * noise
