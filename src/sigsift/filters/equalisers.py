"""Equalisers that learn without a desired signal, from what is known of the transmitter's symbols."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter, Result, setting
from sigsift.filters.driver import Rule, Settings
from sigsift.filters.levels import Chunk
from sigsift.jit import inline, named_after
from sigsift.simd import Array, Scalar, abs2, add_conjugate, clear, dot, scale

WARM_UP = 64  # samples from which the input's level is taken
FADED, BURST = 0.03, 10.0  # energies, over the usual one, between which it learns
# The state: a count up to the warm-up's end, the usual energy, the length of a burst, and the constellation.
HEARD, ENERGY, LOUD, POINTS = range(4)


def _grid(levels: int) -> Array:
    axis = np.arange(1.0 - levels, levels, 2)
    return np.add.outer(axis, 1j * axis).ravel()


CONSTELLATIONS = {
    "bpsk": np.array([-1.0, 1]),
    "pam4": np.array([-3.0, -1, 1, 3]),
    "qpsk": _grid(2),
    "8psk": np.exp(0.25j * np.pi * np.arange(8)),
    "qam16": _grid(4),
    "qam64": _grid(8),
}


def blind_rule(target: Callable[..., Scalar]) -> Rule:
    """Make a normalised rule of `target(output, points, dispersion)`, which stands in for d."""
    inline(target)

    @inline
    @named_after(target)
    def each_sample(chunk: Chunk, weights: Array, work: Array, settings: Settings) -> None:
        step, power, dispersion, is_training = settings
        n_taps = chunk.size // chunk.stride
        for i in range(len(chunk.desired)):
            u, energy = chunk.line[i * chunk.stride :][: chunk.size], chunk.energy[i]
            heard, usual = work[HEARD].real, work[ENERGY].real
            chunk.output[i] = y = dot(weights, u)
            if not is_training:
                chunk.desired[i] = target(y, work[POINTS:], dispersion)
            if not chunk.norm[i] < np.inf:
                continue
            if not is_training and heard < WARM_UP + n_taps:
                # Zero weights would stay zero, so start from one tap that gives the symbols' power.
                work[HEARD], work[ENERGY] = heard + 1, usual + (energy - usual) / max(heard + 2 - n_taps, 1)
                weights[n_taps // 2 * chunk.stride] = math.sqrt(power * chunk.size / work[ENERGY].real)
            elif not is_training and energy < FADED * usual:  # a gap between bursts, unless it lasts
                work[ENERGY] = usual * (1 - 1e-4)
            elif not is_training and energy > BURST * usual:  # a spike or, if it lasts, the true signal
                work[LOUD] += 1
                if work[LOUD].real > n_taps + 8:
                    clear(weights)
                    clear(work[:POINTS])
            else:  # dividing by each regressor's own energy would bias a short filter
                work[HEARD], work[ENERGY], work[LOUD] = (
                    WARM_UP + n_taps,
                    usual + (energy - usual) / WARM_UP,
                    0,
                )
                add_conjugate(
                    weights, scale(chunk.desired[i] - y, step / max(work[ENERGY].real, energy / 2)), u
                )

    return each_sample


@dataclass(eq=False)
class Equaliser(AdaptiveFilter):
    """x has one sample a symbol or, for a fractionally spaced equaliser, one channel for each phase.

    step_size: μ, over the regressor's energy as in NLMS.
    constellation: a name from `CONSTELLATIONS`, scaled to unit power, or the points themselves.
    """

    step_size: float = setting("(0, 1]", 0.02)
    constellation: str | ArrayLike = "qpsk"
    guard: bool = field(default=False, kw_only=True)

    _restarts = False
    _fixed = (*AdaptiveFilter._fixed, "constellation", "guard")

    def __post_init__(self) -> None:
        if self.guard:
            raise InputError("an equaliser has no guard, which needs a desired signal")
        if isinstance(self.constellation, str):
            if (points := CONSTELLATIONS.get(self.constellation.lower())) is None:
                raise InputError(
                    f"constellation must be one of {', '.join(CONSTELLATIONS)}, or a list of points"
                )
            self._points = points / np.sqrt(np.mean(np.abs(points) ** 2))
        else:
            points = as_samples(self.constellation, "constellation")
            require_finite(points, "constellation")
            self._points = points @ [1, 1j] if points.shape[1:] == (2,) else points  # as it is saved
            if self._points.ndim > 1 or len(points) < 2 or not points.any():
                raise InputError("constellation must be a list of two or more points")
        self._is_training = False
        super().__post_init__()

    def parameters(self) -> dict[str, Any]:
        saved = super().parameters()
        if self._points.dtype.kind == "c" and not isinstance(self.constellation, str):
            saved["constellation"] = np.column_stack([self._points.real, self._points.imag]).tolist()
        return saved

    def _settings(self) -> tuple[float, ...]:
        powers = np.abs(self._points).astype(float) ** 2
        return *super()._settings(), powers.mean(), powers @ powers / powers.sum(), float(self._is_training)

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        if self._points.dtype.kind == "c" != dtype.kind:
            raise InputError("this constellation is complex, but the signal is real; give bpsk or pam4")
        return np.append(np.zeros(POINTS), self._points).astype(dtype)

    def process(self, x: ArrayLike, d: ArrayLike | None = None, record_every: int | None = None) -> Result:
        """`output` is the equalised signal, and `output + error` what it aimed at. d holds known symbols."""
        if self._is_training != (d is not None):
            self._is_training = d is not None
            self._configure()
        if d is None:
            x = as_samples(x, "x")
            d = np.ones(len(x), self._dtype if self._state else x.dtype)  # the rule writes its targets here
        return super().process(x, d, record_every)

    def continue_from(self, other: "Equaliser") -> Self:
        """Take over the weights and delay line of another, such as one that has opened the eye."""
        if not other._state or (other.n_taps, other.regressors) != (self.n_taps, self.regressors):
            raise InputError(f"continue_from needs an equaliser of {self.n_taps} taps that has learnt")
        self._allocate(other._dtype, other._row_shape)
        weights, history, work, levels = other._state
        self._state[2][:POINTS] = work[:POINTS]
        gain = math.sqrt(self._settings()[1] / other._settings()[1])
        self._state = gain * weights, history.copy(), self._state[2], levels.copy()
        return self


@dataclass(eq=False)
class ConstantModulus(Equaliser):
    """Godard's equaliser (1980): the error is y·(1 - |y|²/R), where R = E|s|⁴ / E|s|² for the symbols s.

    It is blind to the carrier's phase, and leaves the output turned by some angle.
    Beyond |y|² = 3R the error grows only as y, so that a burst cannot make it diverge.
    """

    @staticmethod
    @blind_rule
    def rule(y: Scalar, points: Array, dispersion: float) -> Scalar:
        return scale(y, max(2 - abs2(y) / dispersion, -1.0))


@dataclass(eq=False)
class DecisionDirected(Equaliser):
    """Lucky's equaliser (1966): the nearest point of the constellation stands in for d.

    It needs most decisions to be right: start it on known symbols, or from a `ConstantModulus`.
    """

    step_size: float = setting("(0, 1]", 0.1)

    @staticmethod
    @blind_rule
    def rule(y: Scalar, points: Array, dispersion: float) -> Scalar:
        nearest, least = points[0], np.inf
        for point in points:
            distance = abs2(point - y)
            if distance < least:
                nearest, least = point, distance
        return nearest
