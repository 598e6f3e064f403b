"""Least squares in O(N) a sample."""

from dataclasses import dataclass

import numpy as np
from numba.extending import register_jitable

from sigsift.errors import InputError
from sigsift.filters.driver import Settings, sample_rule
from sigsift.filters.levels import Level
from sigsift.filters.windup import LeastSquaresFilter, faintest, forgetting_now, inflation_limit, weak_prior
from sigsift.jit import OPTIONS, compiled, inline
from sigsift.simd import Array, Scalar, abs2, like, scale

# After work[0], each stage keeps: its forward and backward reflection coefficients, its ladder
# coefficient, both error energies, and the last sample's backward error, conversion factor and gain.
FORWARD, BACKWARD, LADDER, FORWARD_ENERGY, BACKWARD_ENERGY, ERROR, CONVERSION, GAIN = range(8)
STAGE = 8


@register_jitable(**OPTIONS)
def _transversal(target: Array, weights: Array, work: Array) -> None:
    """The taps that equal the lattice, oldest first, by Levinson's recursion in O(N²).

    Each order needs the backward predictor of one sample ago, which the Kalman gain recovers.
    """
    size = len(target)
    forward, backward, kalman, taps = np.zeros((4, size + 1), work.dtype)
    forward[0] = backward[size] = 1  # `backward` grows towards its front
    for m in range(size):
        stage, window = work[1 + m * STAGE :], backward[size - m :]
        ladder, error, gain, ahead, behind = (
            stage[LADDER],
            stage[ERROR],
            stage[GAIN],
            stage[FORWARD],
            stage[BACKWARD],
        )
        for k in range(m + 1):
            now = window[k]
            taps[k] += ladder * now
            window[k] = now + kalman[k] * error
            kalman[k] += gain * now
        window = backward[size - m - 1 :]
        for k in range(m + 2):
            forward[k], window[k] = forward[k] - ahead * window[k], window[k] - behind * forward[k]
    for k in range(size):
        target[k] = taps[size - 1 - k]


@inline
def _fade(energy: float, forgetting: float, floor: float) -> float:
    return forgetting * energy if energy > floor else energy


@compiled
def _read(target: Array, work: Array) -> None:
    _transversal(target, target, work)


@dataclass(eq=False)
class LatticeRLS(LeastSquaresFilter):
    """The a priori least-squares lattice with error feedback (Ling, Manolakis and Proakis, 1986).

    It converges like RLS at O(n_taps) a sample, and is numerically stable. It rests on the
    shifts of one delay line, so it takes one channel and no matrix of regressors.
    Reading `weights` costs O(n_taps²). The stages are always in double precision: it costs no time,
    and in single precision the taps of a band-limited input cannot be recovered from them.
    """

    max_weights = 1 << 16
    _read_weights = _transversal

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        if self.regressors or size != self.n_taps:
            raise InputError("LatticeRLS takes the delay line of one channel; use RLS for other inputs")
        return np.zeros(1 + STAGE * size, np.result_type(dtype, float))

    def _flat_weights(self) -> Array:
        weights = np.empty(self.n_taps, self._dtype)
        _read(weights, self._state[2])
        return weights

    @staticmethod
    @sample_rule
    def rule(w: Array, u: Array, d: Scalar, level: Level, work: Array, settings: Settings) -> Scalar:
        forgetting, stages = forgetting_now(settings[0], level, work), work[1:]
        forward = backward = like(u[-1], work)
        if stages[BACKWARD_ENERGY] == 0:
            if abs2(forward) <= faintest(work):
                return w.dtype.type(0)
            energy = 1 / (settings[1] if settings[1] > 0 else weak_prior(work, abs2(forward)))
            for m in range(len(u)):
                at = m * STAGE
                stages[at + FORWARD_ENERGY] = stages[at + BACKWARD_ENERGY] = energy
                stages[at + CONVERSION] = 1
        # A tone is predicted perfectly after two stages; the energies of the rest must not fade away.
        floor = max(
            (stages[BACKWARD_ENERGY].real + abs2(forward)) / inflation_limit(work, False), faintest(work)
        )
        error, inverse, conversion = like(d, work), 1.0, 1.0
        for m in range(len(u)):
            stage = stages[np.uintp(m * STAGE) :]
            last_backward, last_conversion = stage[ERROR], stage[CONVERSION].real
            next_forward = forward - stage[FORWARD] * last_backward
            next_backward = last_backward - stage[BACKWARD] * forward
            weighted = scale(forward.conjugate(), last_conversion)
            energy = _fade(stage[FORWARD_ENERGY].real, forgetting, floor) + (weighted * forward).real
            stage[FORWARD_ENERGY] = energy
            stage[FORWARD] += stage[GAIN] * next_forward
            stage[BACKWARD] += scale(weighted, 1 / energy) * next_backward

            # Carrying 1/γ keeps every division out of the chain from stage to stage.
            faded = _fade(stage[BACKWARD_ENERGY].real, forgetting, floor)
            power, precision = (backward * backward.conjugate()).real, 1 / faded
            energy, stage[CONVERSION] = faded + conversion * power, conversion
            inverse += power * precision
            conversion = 1 / inverse
            gain = scale(backward.conjugate(), conversion * precision)
            error -= stage[LADDER] * backward
            stage[LADDER] += gain * error
            stage[BACKWARD_ENERGY], stage[ERROR], stage[GAIN] = energy, backward, gain
            forward, backward = next_forward, next_backward
        return d - error
