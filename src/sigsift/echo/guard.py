"""How far to trust the estimated echo: not until it has proved itself, and never so that it adds sound."""

import math

import numpy as np

from sigsift.echo.delay import FIRST_BIN
from sigsift.filters.kalman import Kalman
from sigsift.filters.packs import PACK, along, blank, get
from sigsift.filters.partitions import Partitions
from sigsift.gram.lanes import total
from sigsift.jit import inline, summation
from sigsift.simd import Array, power

STEPS = 8  # a block
LOUDEST = 1.2  # 0.8 dB
PATIENCE = 0.25  # a filter that leaves less of the microphone's energy than this is not questioned
TRIALS, ALARM_BLOCKS, PAUSE = (16, 40), 64, 12  # blocks: after an alarm, that it lasts, and between trials

# The estimate's likeness to the microphone in standard errors, summed over blocks, and their count; whether
# that has ever been beyond chance; and the likeness and the estimate's power in the last few blocks.
EVIDENCE, BLOCKS, PROVED, LIKENESS, POWER = range(5)
# The shares of the microphone's energy that the filter has lately left, and of the path that has changed.
LEFT, ALARM, SINCE_ALARM, SINCE_TRIAL = range(5, 9)
# The most by which any stretch up to now is too loud, and by how much the last second is not.
DEBT, CREDIT = range(9, 11)
N_SLOTS = 11


@summation
def _sums(mic: Array, echo: Array) -> tuple[float, float, float]:
    heard = cross = estimated = 0.0
    for i in range(len(echo)):
        heard += mic[i] * mic[i]
        cross += mic[i] * echo[i]
        estimated += np.float64(echo[i]) ** 2
    return heard, cross, estimated


@inline
def judge(guard: Array, f: Partitions, s: Kalman) -> None:
    """After `learn`: weigh the output's likeness to the microphone, in each bin by how quiet the rest is."""
    heard, cross, estimated = _sums(f.desired, f.times[0][f.block :])
    likeness = loudness = votes = squares = blank(s.trust)
    for k in range(FIRST_BIN, f.width - PACK, PACK):
        y, trust = get(f.found[1], k), get(s.trust, k)
        d = get(f.found[0], k) + y
        likeness, loudness = likeness + along(d, y * trust), loudness + along(y, y * trust)
        # The trust is highest where the two happen to agree, so it would see an echo in any noise.
        vote = along(d, y) / (along(d, d) + along(y, y) + (1e-3 * (heard + estimated) + 1e-30))
        votes, squares = votes + vote, squares + vote * vote
    guard[EVIDENCE] = 0.99 * guard[EVIDENCE] + total(votes) / math.sqrt(total(squares) + 1e-30)
    guard[BLOCKS] = 0.99 * guard[BLOCKS] + 1
    guard[LIKENESS] = 0.7 * guard[LIKENESS] + total(likeness)
    guard[POWER] = 0.7 * guard[POWER] + total(loudness)
    guard[LEFT] += 0.1 * (min(1 + (estimated - 2 * cross) / (heard + 1e-300), 2.0) - guard[LEFT])
    # Far above the chance of independent blocks, since two voices can agree for a while.
    if guard[EVIDENCE] > 8 + 3 * math.sqrt(guard[BLOCKS]) + 1.3 * guard[BLOCKS]:
        guard[PROVED] = 1


@inline
def is_upset(guard: Array, changed: float) -> bool:
    """Whether it is time to try a new filter: after a large change, one can be quicker than the old one."""
    guard[ALARM] += 0.5 * (changed - guard[ALARM])
    guard[SINCE_TRIAL] += 1
    if guard[SINCE_ALARM] or (guard[ALARM] > 0.3 and guard[PROVED]):
        guard[SINCE_ALARM] = (guard[SINCE_ALARM] + 1) % ALARM_BLOCKS
    return guard[SINCE_ALARM] == TRIALS[0] or guard[SINCE_ALARM] == TRIALS[1]


@inline
def subtract(guard: Array, mic: Array, echo: Array, output: Array, credits: Array, start: int) -> None:
    """`mic` runs on past the block, which begins at sample `start`. `credits` is a ring of one second.

    A right output is louder than the microphone wherever the echo happens to cancel the talker. So it may
    run up a debt, but no more than silencing the samples already heard ahead would repay. Less is subtracted
    well before that limit, or that of the last second, makes it clip.
    """
    fit = (guard[LIKENESS] + 5) / (guard[POWER] + 5)  # how much of the estimate the microphone holds
    wanted = guard[PROVED] * min(max(1.3 * fit, 0.0), 1.0)
    step, slot, ahead = len(output) // STEPS, start % len(credits), power(mic)
    debt, credit, rounding = guard[DEBT], guard[CREDIT], 1e-13 * ahead
    for first in range(0, len(output), step):
        d, y, out = mic[first:], echo[first:][:step], output[first:]
        heard, cross, estimated = _sums(d, y)
        room = min(max(0.7 * (ahead - heard) - debt + (LOUDEST - 1) * heard, 0.0), 100 * heard)
        share = (
            min(wanted, (cross + math.sqrt(cross**2 + estimated * room)) / estimated) if estimated else 0.0
        )
        for i in range(step):
            credit -= credits[slot]
            value, allowed = d[i] - share * y[i], LOUDEST * d[i] * d[i]
            limit = min(LOUDEST * ahead - debt, max(credit, 0.0) + allowed)
            if value * value > limit and (debt > 0 or value * value > allowed):
                value = math.copysign(math.sqrt(max(limit, 0.0)), value)
            out[i], credits[slot] = value, allowed - value * value
            ahead = ahead - d[i] * d[i] if ahead - d[i] * d[i] > rounding else 0.0
            credit += credits[slot]
            debt = max(debt - credits[slot], 0.0)
            slot = slot + 1 if slot + 1 < len(credits) else 0
    guard[DEBT], guard[CREDIT] = min(debt, LOUDEST * power(mic[len(output) :])), credit
