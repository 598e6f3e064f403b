"""Active noise control: the filter's output reaches the error microphone through a path of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift.checks import as_samples, require_finite
from sigsift.errors import InputError
from sigsift.filters.block import BlockLMS
from sigsift.filters.driver import Settings
from sigsift.filters.levels import PERIOD, Chunk
from sigsift.filters.lms import FixedStepFilter
from sigsift.filters.spectra import samples
from sigsift.jit import inline
from sigsift.simd import Array, add_conjugate, copy, dot, scale

MAX_PATH = 1 << 16


@inline
def _parts(work: Array, size: int, stride: int, n_path: int, n_model: int) -> tuple[Array, ...]:
    """Both paths, oldest tap first, and the lines of the output, of each input channel, and of x'."""
    path, at = samples(work, 0, (n_path,))
    model, at = samples(work, at, (n_model,))
    played, at = samples(work, at, (n_path - 1 + PERIOD,))
    inputs, at = samples(work, at, (stride, n_model - 1 + PERIOD))
    filtered, at = samples(work, at, (size + (PERIOD - 1) * stride,))
    return path, model, played, inputs, filtered, at  # type: ignore[return-value]


@inline
def _filter_x(chunk: Chunk, weights: Array, work: Array, settings: Settings) -> None:
    size, stride, count, past = chunk.size, chunk.stride, len(chunk.desired), chunk.size - chunk.stride
    path, model, played, inputs, filtered, _ = _parts(work, size, stride, int(settings[1]), int(settings[2]))
    for channel in range(stride):
        line = inputs[channel]
        copy(line[len(model) - 1 :], chunk.line[past + channel :: stride][:count])
        for i in range(count):
            filtered[past + i * stride + channel] = dot(line[i:], model)
        copy(line, line[count:][: len(model) - 1])
    for i in range(count):
        played[len(path) - 1 + i] = dot(weights, chunk.line[i * stride :][:size])
        chunk.output[i] = heard = dot(played[i:], path)
        add_conjugate(weights, scale(chunk.desired[i] - heard, settings[0]), filtered[i * stride :][:size])
    copy(played, played[count:][: len(path) - 1])
    copy(filtered, filtered[count * stride :][:past])


def _as_path(taps: Any, name: str) -> Array:
    path = as_samples(np.atleast_1d(taps), name)
    require_finite(path, name)
    if path.ndim > 1 or path.dtype.kind == "c" or not path.any() or len(path) > MAX_PATH:
        raise InputError(f"{name} must be a list of up to {MAX_PATH:,} real taps, not all zero")
    return path.astype(float)


def _model_of(settings: dict[str, Any]) -> Array:
    name = "secondary_path" if settings.get("path_estimate") is None else "path_estimate"
    return _as_path(settings.get(name, 1.0), name)


@dataclass(eq=False)
class FilteredXLMS(FixedStepFilter):
    """Filtered-x LMS (Morgan, 1980; Burgess, 1981): w += μ·e·conj(u'), with u' from x through the estimate.

    d is the noise at the error microphone. The result's `output` is the loudspeaker's sound there, which is
    subtracted from it, and `apply` gives the signal for the loudspeaker.

    secondary_path: the taps from the loudspeaker to the error microphone.
    path_estimate: what the filter takes them to be; by default, the truth. Its phase must be within 90°.

    >>> x, path = np.sin(0.2 * np.arange(4000)), [0, 0, 0, 0.8, 0.3]
    >>> d = np.roll(x, 9)
    >>> f = FilteredXLMS(8, FilteredXLMS.safe_step(x, d, 8, secondary_path=path), path)
    >>> bool(np.abs(f.process(x, d).error[-100:]).max() < 1e-3)
    True
    """

    secondary_path: Sequence[float] = (1.0,)
    path_estimate: Sequence[float] | None = None

    rule = staticmethod(_filter_x)
    _fixed = (*FixedStepFilter._fixed, "secondary_path", "path_estimate")

    def __post_init__(self) -> None:
        self.secondary_path = tuple(_as_path(self.secondary_path, "secondary_path").tolist())
        if self.path_estimate is not None:
            self.path_estimate = tuple(_as_path(self.path_estimate, "path_estimate").tolist())
        super().__post_init__()

    def _settings(self) -> tuple[float, ...]:
        lengths = len(self.secondary_path), len(self.path_estimate or self.secondary_path)
        return *super()._settings(), *map(float, lengths)

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        paths = [*self.secondary_path[::-1], *(self.path_estimate or self.secondary_path)[::-1]]
        n_path, stride = len(self.secondary_path), math.prod(self._row_shape)
        n_bytes = _parts(np.zeros(0, dtype), size, stride, n_path, len(paths) - n_path)[-1]
        return np.pad(np.array(paths, dtype), (0, int(n_bytes) // dtype.itemsize - len(paths)))

    @classmethod
    def _seen_input(cls, x: Array, settings: dict[str, Any]) -> Array:
        from scipy.signal import fftconvolve

        return fftconvolve(x, _model_of(settings)[:, None], axes=0)

    @classmethod
    def _limit_step(cls, step: float, x: Array, n_taps: int, settings: dict[str, Any]) -> float:
        """The error comes late, as in a block as long as the path's delay."""
        power = _model_of(settings) ** 2
        delay = int(np.searchsorted(np.cumsum(power), 0.9 * power.sum()))
        return BlockLMS._limit_step(step, x, n_taps, {"block_size": 1 + delay}) if delay else step

    def _advice(self, x: Array, d: Array) -> tuple[str, float | None]:
        advice, step = super()._advice(x, d)
        return advice + "; or the phase of path_estimate is over 90° out" * bool(self.path_estimate), step
