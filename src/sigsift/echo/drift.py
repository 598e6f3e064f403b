"""Clock drift: a Kalman filter of how late the echo is against its estimate, and a resampler."""

import functools
import math

import numpy as np

from sigsift.filters.kalman import CHANGE, Kalman
from sigsift.filters.packs import PACK, across, along, blank, get
from sigsift.filters.partitions import Partitions
from sigsift.gram.lanes import total
from sigsift.jit import inline
from sigsift.simd import Array, correlate, lanes, store

REACH, PHASES = 32, 512  # samples that the resampler needs on either side, and its steps between two
USUAL, MOST = 150e-6, 500e-6  # drifts
JITTER = 0.014 / 256  # how far the echo wanders in a block, as a share of it
TOP = 128  # bins, or about 4 kHz; above, the phase wraps round after a pause
BREADTH = 8  # bins: in fewer, a drift cannot be told from a tone that glides along the room's response

# The delay at which the far end is read, in samples, and its growth a sample. The lateness not yet
# corrected, and the covariance of that and the drift. The number of observations.
DELAY, DRIFT, LATE, LATE_VARIANCE, COVARIANCE, DRIFT_VARIANCE, SEEN = range(7)
LOCKED = (
    7  # 1 once the drift is beyond doubt. Until then nothing is resampled, which would dull the top band.
)


@functools.cache
def interpolators() -> Array:
    """Row p, across 2 · REACH samples, gives the signal p / PHASES after the one at REACH - 1."""
    time = np.arange(1 - REACH, REACH + 1) - np.arange(PHASES + 1)[:, None] / PHASES
    window = np.i0(7 * np.sqrt(1 - (time / REACH) ** 2)) / np.i0(7)
    return (np.sinc(time) * window).astype(np.float32)


def new_clock() -> Array:
    clock = np.zeros(LOCKED + 1)
    clock[DRIFT_VARIANCE] = USUAL**2
    return clock


@inline
def resample(source: Array, start: float, step: float, table: Array, target: Array) -> None:
    """target[i] = source[start + i · step]. The step is so near 1 that a whole vector shares one phase."""
    for i in range(0, len(target), lanes(target)):
        place = start + i + (i + lanes(target) / 2) * (step - 1)
        whole = math.floor(place)
        store(target, i, correlate(table[int((place - whole) * PHASES + 0.5)], source, whole + 1 - REACH))


@inline
def observe(clock: Array, f: Partitions, s: Kalman, frequencies: Array) -> None:
    """An echo that is τ late leaves the error -jωτ times the output. `f` has just learnt."""
    slope = weight = scatter = absorbed = squares = blank(frequencies)
    for k in range(0, TOP, PACK):
        y, omega, trust = get(f.found[1], k), get(frequencies, k), get(s.trust, k)
        term, say = across(y * trust, get(f.found[0], k)) * omega, along(y * trust, y) * omega * omega
        slope, scatter, weight, squares = (
            slope + term,
            scatter + term * term,
            weight + say,
            squares + say * say,
        )
        absorbed += say * (get(s.explained, k) * trust)
    information = total(weight)
    if not information**2 > BREADTH * total(squares) + 1e-18:
        return
    # The noise is the larger of what the filter expects and what the bins show; an outlier is cut to size.
    noise = 0.35 * max(information / 4, total(scatter)) / information**2
    clock[LATE_VARIANCE] += 0.01 * s.gauges[CHANGE]
    surprise = total(slope) / information - clock[LATE]
    spread = max(clock[LATE_VARIANCE] + noise + (JITTER * f.block) ** 2, surprise**2 / 12)
    clock[LATE] += clock[LATE_VARIANCE] / spread * surprise
    clock[DRIFT] = min(max(clock[DRIFT] + clock[COVARIANCE] / spread * surprise, -MOST), MOST)
    # A young filter hides lateness by learning it, so the drift may become certain only so fast.
    clock[SEEN] += 1
    least = (USUAL / (1 + clock[SEEN] / 10)) ** 2
    clock[DRIFT_VARIANCE] = max(clock[DRIFT_VARIANCE] - clock[COVARIANCE] ** 2 / spread, least)
    kept = 1 - clock[LATE_VARIANCE] / spread
    left = 1 - min(
        0.5 * total(absorbed) / information, 1.0
    )  # the filter has taken up the rest of the lateness
    clock[LATE] *= left
    clock[COVARIANCE] *= kept * left
    clock[LATE_VARIANCE] *= kept * left**2
    if clock[DRIFT] ** 2 > 6 * clock[DRIFT_VARIANCE] + 1e-6**2:
        clock[LOCKED] = 1


@inline
def tick(clock: Array, block: int) -> None:
    clock[LATE] += block * clock[DRIFT]
    clock[LATE_VARIANCE] += block * (2 * clock[COVARIANCE] + block * (clock[DRIFT_VARIANCE] + JITTER**2))
    clock[COVARIANCE] += block * clock[DRIFT_VARIANCE]
    clock[DRIFT_VARIANCE] += 0.25e-6**2
    if clock[LOCKED]:
        move = min(max(clock[LATE], -1.0), 1.0)
        clock[DELAY] += move
        clock[LATE] -= move
