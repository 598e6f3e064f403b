"""Signal levels, and the safeguards that rest on them. docs/filters.md explains each one.

Every threshold is a ratio of levels, so none depends on the units of the signals.
"""

from typing import NamedTuple

import numpy as np

from sigsift.jit import inline, subroutine, summation
from sigsift.simd import abs2, like, sum_of_squares

PERIOD = 512  # samples between reviews of the filter; few enough to stay in the first-level cache
SHORT, MEDIUM, LONG = 64, 16_384, 65_536  # memories of the running levels, in samples
FLOOR = 0.25  # share of the expected input energy below which a filter learns more slowly
LOUDEST = 1.6  # error power over desired power at which the output is bypassed: 2 dB
HOPELESS = 2.5  # times LOUDEST: weights this wrong are worse than none
TINY = 1e-200  # keeps decaying sums away from zero and from slow subnormal numbers

# Slots of the array that carries the levels from one call to the next.
COUNT, SHORT_DESIRED, SHORT_ERROR, LONG_DESIRED, LONG_ENERGY, PEAK_DESIRED, HELD = range(7)
DESIRED_SUM, OUTPUT_SUM, CROSS_SUM = range(7, 10)  # of |d|², |y|² and Re(y·conj(d)) since the last review
REMOVED, STEADY_ERROR = range(10, 12)  # powers, over the medium term
N_SLOTS = 12


class Level(NamedTuple):
    """What a rule knows of the signals at one sample."""

    energy: float  # |u|² of the regressor u
    norm: float  # what to divide by: the energy or, if larger, its floor; infinite when u is zero
    power: float  # recent mean of |d|²
    sample: int  # counted from the filter's start


class Chunk(NamedTuple):
    """A stretch of samples. Regressor i is line[i · stride :][: size], oldest sample first."""

    line: np.ndarray
    size: int
    stride: int
    start: int
    desired: np.ndarray
    output: np.ndarray
    energy: np.ndarray
    norm: np.ndarray
    power: np.ndarray
    spare: np.ndarray


@inline
def level_at(chunk: Chunk, i: int) -> Level:
    at = np.uintp(i)  # an unsigned index needs no check for a negative one
    return Level(chunk.energy[at], chunk.norm[at], chunk.power[at], chunk.start + i)


@subroutine
def measure(chunk: Chunk, levels: np.ndarray, guard: bool) -> bool:
    """Fill in the chunk's levels. Returns whether its samples are all finite."""
    count, size, stride = len(chunk.desired), chunk.size, chunk.stride
    _find_changes(chunk)
    energy = peak = sum_of_squares(chunk.line[:size])
    short, long, long_energy = levels[SHORT_DESIRED], levels[LONG_DESIRED], levels[LONG_ENERGY]
    for i in range(count):  # only what cannot be vectorised
        energy += chunk.energy[i]
        peak = max(peak, energy)
        if energy < 1e-4 * peak:  # the running sum would soon be rounding error
            energy = peak = sum_of_squares(chunk.line[i * stride :][:size])
        short = short * (1 - 1 / SHORT) + chunk.power[i]
        long = long * (1 - 1 / LONG) + short
        long_energy = long_energy * (1 - 1 / LONG) + energy
        chunk.energy[i], chunk.power[i], chunk.norm[i] = energy, short, long_energy / long
    levels[SHORT_DESIRED], levels[LONG_DESIRED], levels[LONG_ENERGY] = short, long, long_energy + TINY

    share, silence = FLOOR if guard else 0.0, np.finfo(chunk.line.dtype).tiny
    for i in range(count):
        # A share of the input energy that has so far gone with a desired signal as loud as the present one.
        floor = share * chunk.power[i] * chunk.norm[i]
        chunk.norm[i] = max(chunk.energy[i], floor) if chunk.energy[i] > silence else np.inf
    for i in range(min(count, SHORT - chunk.start)):  # the mean of the few samples so far
        chunk.power[i] *= SHORT / (chunk.start + i + 1)
    return np.isfinite(long + long_energy)


@inline
def _find_changes(chunk: Chunk) -> None:
    """Put what each sample adds to the running sums in the place of those sums."""
    count, stride = len(chunk.desired), chunk.stride
    leaving, entering, changes = chunk.line, chunk.line[chunk.size :], chunk.energy[1:]
    chunk.energy[0] = 0
    if stride == 1:
        for i in range(count - 1):
            changes[i] = abs2(entering[i]) - abs2(leaving[i])
    else:
        for i in range(count - 1):
            changes[i] = sum_of_squares(entering[i * stride :][:stride])
            changes[i] -= sum_of_squares(leaving[i * stride :][:stride])
    for i in range(count):
        chunk.power[i] = abs2(chunk.desired[i]) / SHORT + TINY


@subroutine
def check_output(chunk: Chunk, error: np.ndarray, levels: np.ndarray, guard: bool, runaway: float) -> int:
    """Write the errors, bypassing the filter while it does harm. Returns where it diverged, or -1."""
    peak, short, allowance = levels[PEAK_DESIRED], levels[SHORT_ERROR], _allowance(levels)
    if guard:
        _add_sums(chunk, levels)
    for i in range(len(error)):
        desired = chunk.desired[i]
        error[i] = desired - chunk.output[i]
        squared = abs2(error[i])
        peak = max(peak, chunk.power[i])
        if not squared < runaway * peak:
            return i
        if guard:
            limit = LOUDEST * chunk.power[i] + allowance
            short = short * (1 - 1 / SHORT) + (squared / SHORT + TINY)
            if short > limit:
                short = min(short, HOPELESS * limit)  # so that the bypass ends soon after even a huge burst
                error[i], chunk.output[i] = desired, 0
    levels[PEAK_DESIRED], levels[SHORT_ERROR] = peak, short
    return -1


@inline
def _allowance(levels: np.ndarray) -> float:
    """A right error is louder than d wherever the interference happens to cancel the wanted signal.

    So while a filter does good, its error may keep the level that it has steadily had.
    """
    return 3 * min(levels[STEADY_ERROR], 4 * levels[REMOVED])


@summation
def _add_sums(chunk: Chunk, levels: np.ndarray) -> None:
    desired = output = cross = like(0.0, chunk.desired)
    for i in range(len(chunk.desired)):
        d, y = chunk.desired[i], chunk.output[i]
        desired += (d * d.conjugate()).real
        output += (y * y.conjugate()).real
        cross += (y * d.conjugate()).real
    for slot, total in (DESIRED_SUM, desired), (OUTPUT_SUM, output), (CROSS_SUM, cross):
        levels[slot] += total if np.isfinite(total) else 0


@subroutine
def review(chunk: Chunk, levels: np.ndarray) -> bool:
    """Judge the period that this chunk ends. Returns whether the weights are worse than none."""
    last = len(chunk.desired) - 1
    hopeless = levels[SHORT_ERROR] > 0.9 * HOPELESS * (LOUDEST * chunk.power[last] + _allowance(levels))
    desired, output, cross = levels[DESIRED_SUM], levels[OUTPUT_SUM], levels[CROSS_SUM]
    levels[DESIRED_SUM] = levels[OUTPUT_SUM] = levels[CROSS_SUM] = 0

    error = max(desired - 2 * cross + output, 0.0) / PERIOD
    levels[REMOVED] = max(levels[REMOVED] + (desired - PERIOD * (error + levels[REMOVED])) / MEDIUM, 0.0)
    is_first = chunk.start < PERIOD
    levels[STEADY_ERROR] = error if is_first else min(error, 1.03 * levels[STEADY_ERROR] + 1e-4 * error)

    # An input below the floor that still explains d is not silent: the old levels are out of date.
    held = chunk.norm[last] > 4 * chunk.energy[last]
    if held and levels[HELD] and abs(cross) > 0.4 * np.sqrt(desired) * np.sqrt(output):
        levels[LONG_DESIRED] /= 8
        levels[LONG_ENERGY] /= 8
    levels[HELD] = held
    return hopeless
