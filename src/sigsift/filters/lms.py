"""Rules with a fixed step. The step has units, so none of them has a default for it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_pair, require_finite
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter, setting
from sigsift.filters.driver import Settings, sample_rule
from sigsift.filters.levels import Level
from sigsift.filters.lookahead import gain_rule
from sigsift.jit import inline
from sigsift.simd import Array, Scalar, abs2, dot, like, magnitude, scale

RUNAWAY = 1e6  # an error 60 dB above d at its loudest: no stable filter gets there


@dataclass(eq=False)
class FixedStepFilter(AdaptiveFilter):
    """step_size: μ. `safe_step` derives one from your signals.
    guard: off where the update is proportional to the input, since a quiet input then does no harm.
    """

    step_size: float = setting("(0, inf)", math.nan)
    guard: bool = field(default=False, kw_only=True)

    _restarts, _runaway = False, RUNAWAY

    def __post_init__(self) -> None:
        if self.step_size is None or self.step_size is FixedStepFilter.step_size:
            name = type(self).__name__
            raise InputError(
                f"{name} needs a step_size, because a safe one depends on the input's power:"
                f" {name}.safe_step(x, d, n_taps) gives one, and NLMS needs none"
            )
        super().__post_init__()

    @classmethod
    def safe_step(cls, x: ArrayLike, d: ArrayLike, n_taps: int, **settings: Any) -> float:
        """A step that is stable on these signals, with a misadjustment of about 5%.

        For a matrix of regressors, pass n_taps=1. `settings` are those of the filter, such as `block_size`.
        """
        x, d = as_pair(x, d)
        require_finite(x, "x")
        require_finite(d, "d")
        if not x.any():
            raise InputError("the input is all zeros, so no step can be derived from it")
        x = cls._seen_input(x.reshape(len(x), -1), settings)
        power = np.square(np.abs(x), dtype=float)
        energy = np.cumsum(power.sum(axis=1))
        peak = np.max(energy[n_taps:] - energy[:-n_taps], initial=energy[:n_taps][-1])
        step = cls._limit_step(min(0.1 * len(x) / (n_taps * energy[-1]), 1 / peak), x, n_taps, settings)
        desired = np.abs(d).astype(float) if d.any() else np.ones(1)
        return float(step * cls._step_factor(math.sqrt(power.mean()), desired))

    @classmethod
    def _seen_input(cls, x: Array, settings: dict[str, Any]) -> Array:
        """What the update is made of, as (n, channels)."""
        return x

    @classmethod
    def _limit_step(cls, step: float, x: Array, n_taps: int, settings: dict[str, Any]) -> float:
        """LMS's step, or less where the updates come late."""
        return step

    @staticmethod
    def _step_factor(input_rms: float, desired: Array) -> float:
        """This rule's step over that of an LMS which moves as far."""
        return 1.0

    def _advice(self, x: Array, d: Array) -> tuple[str, float | None]:
        step = self.step_size / 2
        if x.any():
            with np.errstate(all="ignore"):
                settings = self.parameters() | ({"n_taps": 1} if self.regressors else {})
                step = min(self.safe_step(x, d, **settings), step)
        if not step > 0:
            return super()._advice(x, d)
        return f"the step {self.step_size:.3g} is too large for this input; {step:.3g} is a safe step", step


def _typical_error(desired: Array) -> float:
    """A sign rule's step does not shrink with the error, so it is sized for one of -20 dB."""
    return 0.1 * math.sqrt(np.mean(desired**2))


@inline
def sign(value: Scalar) -> Scalar:
    """value / |value|, and zero for zero."""
    size = magnitude(value)
    return scale(value, like(1, size) / size if size > 0 else like(0, size))


@dataclass(eq=False)
class LMS(FixedStepFilter):
    """Least mean squares (Widrow and Hoff, 1960): w += μ·e·conj(u).

    >>> x = np.random.default_rng(0).standard_normal(2000)
    >>> d = np.convolve(x, [0.5, -0.3])[:2000]
    >>> f = LMS(n_taps=2, step_size=LMS.safe_step(x, d, n_taps=2))
    >>> result = f.process(x, d)
    >>> f.weights.round(6)
    array([ 0.5, -0.3])
    """

    @staticmethod
    @gain_rule
    def rule(error: Scalar, level: Level, settings: Settings) -> Scalar:
        return scale(error, settings[0])


@dataclass(eq=False)
class LeakyLMS(FixedStepFilter):
    """LMS whose weights decay, so that those the input does not excite go to zero.

    w = (1 - leakage)·w + μ·e·conj(u). Texts that write 1 - μγ have γ = leakage / μ.
    """

    leakage: float = setting("[0, 1)", 1e-5)

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        step, leakage = settings
        y = dot(w, u)
        gain = scale(d - y, step)
        for k in range(len(u)):
            w[k] += gain * u[k].conjugate() - scale(w[k], leakage)
        return y


@dataclass(eq=False)
class SignErrorLMS(FixedStepFilter):
    """w += μ·sign(e)·conj(u). Outliers in d move it no more than other samples do."""

    _runaway = math.inf  # its error is set by the step alone, and cannot grow without bound

    @staticmethod
    def _step_factor(input_rms: float, desired: Array) -> float:
        return _typical_error(desired)

    @staticmethod
    @gain_rule
    def rule(error: Scalar, level: Level, settings: Settings) -> Scalar:
        return scale(sign(error), settings[0])


@inline
def _add_signs(w: Array, gain: Scalar, u: Array, level: Level) -> None:
    gain = scale(gain, level.energy / level.norm)  # 1, unless the guard finds the input too quiet
    for k in range(len(u)):
        w[k] += gain * sign(u[k]).conjugate()


@dataclass(eq=False)
class SignDataLMS(FixedStepFilter):
    """w += μ·e·conj(sign(u))."""

    guard: bool = field(default=True, kw_only=True)

    @staticmethod
    def _step_factor(input_rms: float, desired: Array) -> float:
        return input_rms

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        y = dot(w, u)
        _add_signs(w, scale(d - y, settings[0]), u, level)
        return y


@dataclass(eq=False)
class SignSignLMS(FixedStepFilter):
    """w += μ·sign(e)·conj(sign(u))."""

    guard: bool = field(default=True, kw_only=True)

    _runaway = math.inf

    @staticmethod
    def _step_factor(input_rms: float, desired: Array) -> float:
        return input_rms * _typical_error(desired)

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        y = dot(w, u)
        _add_signs(w, scale(sign(d - y), settings[0]), u, level)
        return y


@dataclass(eq=False)
class LMF(FixedStepFilter):
    """Least mean fourth (Walach and Widrow, 1984): w += μ·|e|²·e·conj(u).

    It beats LMS in bounded noise, such as uniform or binary, and slows down as the error shrinks.
    """

    @staticmethod
    def _step_factor(input_rms: float, desired: Array) -> float:
        return 1 / desired.max() ** 2

    @staticmethod
    @gain_rule
    def rule(error: Scalar, level: Level, settings: Settings) -> Scalar:
        return scale(error, settings[0] * abs2(error))


@dataclass(eq=False)
class MCC(FixedStepFilter):
    """Maximum correntropy (Singh and Príncipe, 2009): w += μ·exp(-|e|²/2σ²)·e·conj(u). It ignores impulses.

    kernel_width: σ, in the units of d. None follows the recent RMS of d.
    """

    kernel_width: float | None = setting("(0, inf)", None)

    @staticmethod
    @gain_rule
    def rule(error: Scalar, level: Level, settings: Settings) -> Scalar:
        step, width = settings
        variance = level.power if math.isnan(width) else width**2
        return scale(error, step * math.exp(-abs2(error) / (2 * variance)))
