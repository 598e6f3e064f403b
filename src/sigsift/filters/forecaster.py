"""A model of a series that predicts it from its own past."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike, require_suffix
from sigsift.checks import as_samples, require_count, require_finite
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.dictionary import KernelFilter
from sigsift.io import as_signal, write_signal
from sigsift.store import Model

MAX_STEPS = 10_000
MOST_PREDICTIONS = 200_000  # in one walk; beyond it, longer forecasts start from evenly spaced samples
FUTURE_SUFFIXES = (".csv", ".npy", ".mat")


def write_future(path: PathLike, future: np.ndarray, half_widths: list[float]) -> None:
    """One row a step: the forecast, and the lower and upper ends of its interval."""
    require_suffix(path, FUTURE_SUFFIXES)
    table = as_signal(np.column_stack([future, future - half_widths, future + half_widths]))
    write_signal(path, replace(table, channel_names=("forecast", "lower", "upper")))


def as_series(values: ArrayLike, name: str = "the series") -> np.ndarray:
    series = as_samples(values, name)
    if series.shape[1:] not in ((), (1,)) or series.dtype.kind == "c":
        raise InputError(
            f"{name}: a forecast needs one real channel, not {series.dtype} of shape {series.shape}"
        )
    require_finite(series, name)
    return series.astype(float).ravel()


@dataclass(eq=False)
class Forecaster(Model):
    """`filter` maps the last `lags` samples, less `mean` and newest first, to the next one less `mean`.

    A linear filter's regressor ends with the constant `unit`. Further steps feed predictions back in.
    """

    filter: AdaptiveFilter
    mean: float
    unit: float
    half_widths: list[float] = field(default_factory=list)  # of the interval at each step

    def __post_init__(self) -> None:
        if not (isinstance(self.filter, AdaptiveFilter) and self.filter.regressors):
            raise InputError("a Forecaster needs a filter that takes a matrix of regressors")

    @property
    def lags(self) -> int:
        return self.filter.n_taps - (not isinstance(self.filter, KernelFilter))

    def _rows(self, windows: np.ndarray) -> np.ndarray:
        constant = np.full((len(windows), self.filter.n_taps - self.lags), self.unit)
        return np.hstack([windows[:, ::-1] - self.mean, constant])

    def learn(self, series: np.ndarray) -> np.ndarray:
        """Learn from each sample after the first `lags`. Returns their errors from before learning."""
        errors = [np.zeros(0)]
        for start in range(self.lags, len(series), 1 << 16):
            block = series[start - self.lags : start + (1 << 16)]
            rows = self._rows(sliding_window_view(block[:-1], self.lags))
            errors.append(self.filter.process(rows, block[self.lags :] - self.mean).error)
        return np.concatenate(errors)

    def _ahead(self, windows: np.ndarray, steps: int) -> np.ndarray:
        """The next `steps` values after each window, oldest first. A path that runs away is held."""
        paths = np.hstack([windows, np.empty((len(windows), steps))])
        for step in range(steps):
            values = self.mean + self.filter.apply(self._rows(paths[:, step : step + self.lags]))
            paths[:, step + self.lags] = values.clip(
                self.mean - 1e12 * self.unit, self.mean + 1e12 * self.unit
            )
        return paths[:, self.lags :]

    def predict(self, series: ArrayLike, steps: int | None = None) -> np.ndarray:
        """The values that follow a series: by default, as many as it has intervals for."""
        values, steps = as_series(series), len(self.half_widths) or 1 if steps is None else steps
        require_count(steps, "steps", MAX_STEPS)
        if len(values) < self.lags:
            raise InputError(
                f"the series has {len(values)} samples, but the model needs the last {self.lags}"
            )
        return self._ahead(values[None, -self.lags :], steps)[0]

    def walk(self, series: np.ndarray, start: int, steps: int, blocks: int, online: bool) -> list[np.ndarray]:
        """The errors at each step of forecasts of series[start:], learning after each of `blocks` parts.

        `online` also learns within a part for the first step. With no blocks it learns nothing.
        """
        errors: list[list[np.ndarray]] = [[] for _ in range(steps)]
        windows, n = sliding_window_view(series, self.lags), len(series)
        for part in np.array_split(np.arange(start, n), min(max(blocks, n >> 16, 1), n - start)):
            if not online:
                errors[0].append(series[part] - self._ahead(windows[part - self.lags], 1)[:, 0])
            if steps > 1:
                origins = part[:: 1 + (n - start) * steps // MOST_PREDICTIONS]
                paths = self._ahead(windows[origins - self.lags], steps)
                for step in range(1, steps):
                    known = origins + step < n
                    errors[step].append(series[origins[known] + step] - paths[known, step])
            if blocks:
                learnt = self.learn(series[part[0] - self.lags : part[-1] + 1])
                errors[0] += [learnt] * online
        return [np.concatenate(parts) for parts in errors]

    def state(self) -> dict[str, np.ndarray]:
        return self.filter.state()

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        self.filter.restore(state)
        return self
