"""Signal levels, and the safeguards that rest on them. docs/filters.md explains each one.

Every threshold is a ratio of levels, so none depends on the units of the signals.
"""

from typing import NamedTuple

import numpy as np

from sigsift.jit import inline, subroutine
from sigsift.simd import abs2, sum_of_squares

SHORT, LONG = 128, 65_536  # memories of the running levels, in samples
FLOOR = 0.25  # share of the expected input energy below which a filter learns more slowly
LOUDEST = 1.7  # error power over desired power at which the output is bypassed: 2.3 dB
HOPELESS = 2.5  # times LOUDEST: weights this wrong are worse than none
TINY = 1e-200  # keeps decaying sums away from zero and from slow subnormal numbers

# Slots of the array that carries the levels from one call to the next.
COUNT, SHORT_DESIRED, SHORT_ERROR, LONG_DESIRED, LONG_ENERGY, PEAK_DESIRED, FAILING = range(7)
N_SLOTS = 7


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
    _measure_energy(chunk)
    short, long, long_energy = levels[SHORT_DESIRED], levels[LONG_DESIRED], levels[LONG_ENERGY]
    silence = np.finfo(chunk.line.dtype).tiny
    for i in range(len(chunk.desired)):
        desired, energy = abs2(chunk.desired[i]) + TINY, chunk.energy[i]
        short = short * (1 - 1 / SHORT) + desired / SHORT
        long = long * (1 - 1 / LONG) + short
        long_energy = long_energy * (1 - 1 / LONG) + (energy + TINY)
        chunk.power[i] = short
        # The input energy that has so far gone with a desired signal as loud as the present one.
        floor = FLOOR * long_energy * (short / long) if guard else 0.0
        chunk.norm[i] = max(energy, floor) if energy > silence else np.inf
    levels[SHORT_DESIRED], levels[LONG_DESIRED], levels[LONG_ENERGY] = short, long, long_energy
    for i in range(min(len(chunk.desired), SHORT - chunk.start)):  # the mean of the few samples so far
        chunk.power[i] *= SHORT / (chunk.start + i + 1)
    return np.isfinite(long + long_energy)


@inline
def _measure_energy(chunk: Chunk) -> None:
    """|u|² of each regressor, as a running sum of the samples that enter and leave."""
    count, size, stride, energies = len(chunk.desired), chunk.size, chunk.stride, chunk.energy
    leaving, entering, changes = chunk.line, chunk.line[size:], chunk.energy[1:]
    if stride == 1:
        for i in range(count - 1):
            changes[i] = abs2(entering[i]) - abs2(leaving[i])
    else:
        for i in range(count - 1):
            changes[i] = sum_of_squares(entering[i * stride :][:stride])
            changes[i] -= sum_of_squares(leaving[i * stride :][:stride])
    energy = peak = energies[0] = sum_of_squares(leaving[:size])
    for i in range(count - 1):
        energy += changes[i]
        peak = max(peak, energy)
        if energy < 1e-4 * peak:  # the running sum would soon be rounding error
            energy = peak = sum_of_squares(leaving[(i + 1) * stride :][:size])
        changes[i] = energy


@subroutine
def check_output(chunk: Chunk, error: np.ndarray, levels: np.ndarray, guard: bool, runaway: float) -> int:
    """Write the errors, bypassing the filter while it does harm. Returns where it diverged, or -1."""
    peak, short, ceiling = levels[PEAK_DESIRED], levels[SHORT_ERROR], np.inf
    for i in range(len(error)):
        desired = chunk.desired[i]
        error[i] = desired - chunk.output[i]
        squared = abs2(error[i])
        peak = max(peak, abs2(desired))
        if not squared < runaway * (peak + TINY):
            return i
        if guard:
            limit = LOUDEST * chunk.power[i]
            ceiling = HOPELESS * limit  # so that the bypass ends soon after even a huge burst
            short = min(short * (1 - 1 / SHORT) + (squared + TINY) / SHORT, ceiling)
            if short > limit:
                error[i], chunk.output[i] = desired, 0
    levels[PEAK_DESIRED], levels[SHORT_ERROR], levels[FAILING] = peak, short, short > 0.9 * ceiling
    return -1
