"""The update of a partitioned frequency-domain Kalman filter (Kuech, Mabande and Enzner, 2014).

Each weight has an uncertainty, and moves by the share of the error that this uncertainty explains.
The rest of the error counts as noise, so the filter holds still while something else is loud in d.
The textbook filter needs a transition factor that suits the system. Here the uncertainty is steered
by what an optimal filter would not show: an error that correlates with its last updates or its output.

The constants were chosen on the tuning calls of benchmarks/calls.py. Memories are factors a block.
"""

import math
from typing import NamedTuple

import numpy as np

from sigsift.filters.packs import PACK, along, blank, get, put, times_conjugate
from sigsift.filters.partitions import Partitions, blur, find_error, ring_row
from sigsift.filters.spectra import reals
from sigsift.gram.lanes import maximum, minimum, total
from sigsift.jit import inline, subroutine
from sigsift.simd import Array, clear, power

GAIN_MEMORY, TREND_MEMORY, LIKENESS_MEMORY, SAMENESS_MEMORY = 0.999, 0.97, 0.6, 0.85
DOUBT = 4.0  # the first uncertainty, over the squared gain from the input to d
RENEWAL = 2e-6  # the share of it that comes back in each block, so that an empty partition can wake
SLACK = 50.0  # times its power: how much further a weight's uncertainty may grow
NOISE, FLOOR = 3.2, 1e-3  # weights in a bin's noise: of its error's power, and of the mean over all bins
CERTAINTY = 0.45  # the share of a block's information that is new, unless the input repeats itself
STEERING = 0.045  # the uncertainty's growth a block, for each standard error of agreement among updates
CHANCE, ALARM = 1.5, 5.0  # the likeness that noise reaches, and the weight of any beyond it

# The squared gain from the input to d, which includes d's noise, and to the output; the weight of the blocks
# behind both; and the share of the system that the last block found changed.
GAIN, OUTPUT_GAIN, WEIGHT, CHANGE = range(4)


class Kalman(NamedTuple):
    uncertainty: Array  # (rows, width): the variance of each weight
    trend: Array  # a spectrum a row: a fading sum of the updates
    explained: Array  # (width,): the error power that the uncertainty explains
    trust: Array  # (width,): 1 / the error's expected power
    likeness: Array  # (4, width): fading sums of error · conj(output), its variance, and the output's power
    sameness: Array  # (3, width): fading sums of each frame · conj(the one before), and of their power
    prior: Array  # the share of the system's energy that each row is expected to hold
    agreement: Array  # of each row's last update with its trend, in standard errors
    gauges: Array
    end: int


@subroutine
def kalman(work: Array, start: int, rows: int, width: int) -> Kalman:
    uncertainty, at = reals(work, start, (rows, width))
    trend, at = reals(work, at, (rows, 2, width))
    explained, at = reals(work, at, (width,))
    trust, at = reals(work, at, (width,))
    likeness, at = reals(work, at, (4, width))
    sameness, at = reals(work, at, (3, width))
    prior, at = reals(work, at, (rows,))
    agreement, at = reals(work, at, (rows,))
    gauges, at = reals(work, at, (4,))
    return Kalman(
        uncertainty,
        trend,
        explained,
        trust,
        likeness,
        sameness,
        prior,
        agreement,
        gauges,
        (at + 63) // 64 * 64,
    )


@subroutine
def learn(f: Partitions, s: Kalman, first: int, process_noise: float) -> bool:
    """After `estimate`: fill `f.found`, and learn from it unless the input is silent."""
    heard, loudness, last_gain = 0.0, power(f.desired), np.float64(s.gauges[GAIN])
    for row in range(len(s.prior)):
        heard += s.prior[row] * np.float64(f.energies[ring_row(f, first, row)])
    limits = np.finfo(s.prior.dtype)
    is_heard = heard > max(np.float64(limits.tiny), loudness / math.sqrt(limits.max))
    if is_heard:  # regress the energies of d and the output on the input's, so that no setting has units
        weight = math.hypot(math.sqrt(GAIN_MEMORY) * s.gauges[WEIGHT], heard)
        share, s.gauges[WEIGHT] = (heard / weight) ** 2, weight
        s.gauges[GAIN] = (1 - share) * last_gain + share * loudness / heard
        s.gauges[OUTPUT_GAIN] = (1 - share) * s.gauges[OUTPUT_GAIN] + share * power(
            f.times[0][f.block :]
        ) / heard
        if s.gauges[OUTPUT_GAIN] > 2 * s.gauges[GAIN]:  # it has learnt noise from a nearly silent input
            _forget(f, s)
            last_gain = np.float64(0)
        elif (
            s.gauges[OUTPUT_GAIN] < last_gain / 10 < s.gauges[GAIN] / 100
        ):  # it was sure of there being nothing
            last_gain = np.float64(0)
    find_error(f, 2)
    s.gauges[CHANGE] = 0
    if is_heard:
        _predict(f, s, first, last_gain)
        _weigh(f, s)
        s.gauges[CHANGE], volume = _compare(f, s)
        _update(f, s, first, process_noise + s.gauges[CHANGE], volume)
    return is_heard


@inline
def _forget(f: Partitions, s: Kalman) -> None:
    nothing = get(f.weights[0], 0) * 0
    for row in range(len(f.weights)):
        for k in range(0, f.width, PACK):
            put(f.weights[row], k, nothing)
            put(s.trend[row], k, nothing)
    clear(f.times[0])
    s.gauges[OUTPUT_GAIN] = 0


@inline
def _predict(f: Partitions, s: Kalman, first: int, last_gain: float) -> None:
    """When the gain proves larger, so does the uncertainty, as far as it is still the first one."""
    gain = np.float64(s.gauges[GAIN])
    rise = max(gain - last_gain, 0.0)
    growth, renewal = (rise / last_gain, RENEWAL) if last_gain > 0 else (0.0, 1.0)
    clear(s.explained)
    for row in range(len(f.weights)):
        inputs, weights, uncertainty = f.inputs[ring_row(f, first, row)], f.weights[row], s.uncertainty[row]
        prior = DOUBT * s.prior[row]
        for k in range(0, f.width, PACK):
            x, w, p = get(inputs, k), get(weights, k), get(uncertainty, k)
            p += minimum(p * growth, rise * prior) + renewal * gain * prior
            p = minimum(p, gain * prior + SLACK * along(w, w))
            put(uncertainty, k, p)
            put(s.explained, k, get(s.explained, k) + along(x, x) * p)


@inline
def _weigh(f: Partitions, s: Kalman) -> None:
    """The noise is this block's own error, so the filter stops in the very block in which a talker starts."""
    noise, level = f.spare[0, 0], blank(s.trust)
    for k in range(0, f.width, PACK):
        error = get(f.found[0], k)
        put(noise, k, NOISE * along(error, error))
        level += get(noise, k) + get(s.explained, k)
    floor = FLOOR * total(level) / f.bins + np.finfo(noise.dtype).tiny * 1e6
    for k in range(0, f.width, PACK):
        put(s.trust, k, blank(noise) + floor)
    blur(s.explained[: f.bins], s.trust, 0.72, 0.64)
    blur(noise[: f.bins], s.trust, 0.88, 0.5)
    for k in range(0, f.width, PACK):
        put(s.trust, k, 1 / get(s.trust, k))


@inline
def _compare(f: Partitions, s: Kalman) -> tuple[float, float]:
    """From the error's likeness to the output: the share of the system that changed, and its new volume."""
    sums, variances, powers = s.likeness[:2], s.likeness[2], s.likeness[3]
    excess = signal = crosses = errors = outputs = blank(s.trust)
    for k in range(0, f.width, PACK):
        e, y, trust = get(f.found[0], k), get(f.found[1], k), get(s.trust, k)
        term, output = times_conjugate(e, y * trust), along(y, y * trust)
        likeness = get(sums, k) * LIKENESS_MEMORY + term
        variance = LIKENESS_MEMORY**2 * get(variances, k) + along(term, term) + 1e-12
        loudness = LIKENESS_MEMORY * get(powers, k) + output + 1e-12
        put(sums, k, likeness)
        put(variances, k, variance)
        put(powers, k, loudness)
        say = loudness / (loudness + 0.03)  # bins that the output leaves empty have none
        excess += say * (along(likeness, likeness) / variance - CHANCE)
        signal += say * loudness * loudness / variance
        crosses, errors, outputs = (
            crosses + along(e, y * trust),
            errors + along(e, e * trust),
            outputs + output,
        )
    # An error that is mostly a multiple of the output means that someone has turned a knob.
    multiple = total(crosses) / (total(outputs) + 1e-30)
    share = multiple * total(crosses) / (total(errors) + 1e-30) - 0.4 - 4 / f.bins  # few bins agree by chance
    belief = min(max(3 * share, 0.0), 1.0) if abs(multiple) < 30 else 0.0
    changed = min(ALARM * max(total(excess), 0.0) / (total(signal) + 1e-30), 1.0)
    return changed, 1 + belief * min(max(multiple, -2.0), 1.0)


@inline
def _find_certainty(f: Partitions, s: Kalman, first: int, certainty: Array) -> None:
    """A held tone shows the partitions the same in every block, and must not make them sure of the rest."""
    channels, sums, powers = len(f.frames), s.sameness[:2], s.sameness[2]
    for k in range(0, f.width, PACK):
        product, loudness = get(sums, k) * SAMENESS_MEMORY, get(powers, k) * SAMENESS_MEMORY
        for row in range(min(channels, len(f.inputs) - channels)):
            new, old = get(f.inputs[first + row], k), get(f.inputs[ring_row(f, first, channels + row)], k)
            product = product + times_conjugate(new, old)
            loudness += (along(new, new) + along(old, old)) / 2
        put(sums, k, product)
        put(powers, k, loudness)
        same = product / (loudness + np.finfo(powers.dtype).tiny)
        novelty = minimum(maximum(1.8 * (1 - along(same, same)), 0.05), 1)
        put(certainty, k, CERTAINTY * novelty * get(s.trust, k))


@inline
def _update(f: Partitions, s: Kalman, first: int, wander: float, volume: float) -> None:
    error, certainty = f.spare[0], f.spare[1, 0]
    _find_certainty(f, s, first, certainty)
    for k in range(0, f.width, PACK):
        put(error, k, get(f.found[0], k) * get(s.trust, k))
    for row in range(len(f.weights)):
        inputs, weights = f.inputs[ring_row(f, first, row)], f.weights[row]
        trend, uncertainty, factor = s.trend[row], s.uncertainty[row], math.exp(STEERING * s.agreement[row])
        changes = votes = squares = blank(s.trust)
        for k in range(0, f.width, PACK):
            x, w, v, p = get(inputs, k), get(weights, k), get(trend, k), get(uncertainty, k)
            gradient = times_conjugate(get(error, k), x)
            change, vote = gradient * p, along(gradient, v)
            left = maximum(1 - get(certainty, k) * (along(x, x) * p), 0.3)
            put(weights, k, w * volume + change)
            put(trend, k, v * TREND_MEMORY + change)
            put(uncertainty, k, factor * left * p + wander * along(w, w))
            changes, votes, squares = changes + along(change, change), votes + vote, squares + vote * vote
        s.agreement[row] = total(votes) / math.sqrt(total(squares) + 1e-3)
        f.neglect[row] += total(changes)
