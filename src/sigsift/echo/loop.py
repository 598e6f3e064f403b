"""The canceller's compiled loop. The signals lie in rings, written twice so that any stretch is whole."""

import numpy as np

from sigsift.echo.delay import NOWHERE, better_lag, hear_far, search
from sigsift.echo.drift import DELAY, DRIFT, LOCKED, REACH, observe, resample, tick
from sigsift.echo.guard import LEFT, PATIENCE, PAUSE, PROVED, SINCE_TRIAL, is_upset, judge, subtract
from sigsift.echo.offsets import centre
from sigsift.filters.kalman import CHANGE, kalman, learn
from sigsift.filters.partitions import estimate, finish_block, newest, partitions
from sigsift.filters.spectra import forward
from sigsift.jit import compiled, inline
from sigsift.simd import Array, clear, copy, power

PROCESS_NOISE = 1e-5
LARGEST = 1e15  # root of a call's energy; more would overflow single precision
EARLIEST = REACH + 2  # delay at which the resampler has its samples
OUT_OF_REACH, BAD_INPUT, UPSET = -2, -3, -4


@inline
def present_lag(clock: Array, block: int, lead: int, lags: int) -> int:
    """The block in which the filter expects the strongest sound."""
    return min(int(clock[DELAY] / block + 0.2) + lead, lags - 1)


@compiled
def run(
    mic: Array,
    far: Array,
    output: Array,
    done: int,
    count: int,
    replay: int,
    relearn: int,
    sizes: tuple[int, ...],
    arrays: tuple[Array, ...],
) -> tuple[int, int]:
    """Take the samples from `done` on, which follow `count` earlier ones. Before that, filter the last
    `replay` blocks again, and learn from the last `relearn` of them. `far` has its channels interleaved.

    Returns how far it got, and why it stopped: a lag to try, a code above, or NOWHERE at the end.
    """
    block, n_taps, lags, span, lookahead, lead = sizes
    mic_ring, far_ring, ready, credits, work, search_work, clock, gauges, offsets, table, omegas = arrays
    channels, mic_size, far_size = len(far_ring), len(mic_ring) // 2, far_ring.shape[1] // 2
    f, finder = partitions(work, n_taps, block, channels), search(search_work, lags, channels)
    s = kalman(work, f.end, len(f.weights), f.width)
    if not done and not power(mic) + power(far) <= LARGEST**2:
        return 0, BAD_INPUT
    while replay or done < len(mic):
        is_live = not replay
        if is_live:
            filled = count % block
            n, mic_at, far_at = min(block - filled, len(mic) - done), count % mic_size, count % far_size
            for i in range(n):  # the rings hold whole blocks, so this does not wrap
                at = np.uintp(done + i)
                mic_ring[np.uintp(mic_at + i)] = mic_ring[np.uintp(mic_at + mic_size + i)] = mic[at]
                output[at] = ready[np.uintp(filled + i)]
            for channel in range(channels):
                ring = far_ring[channel][far_at:]
                for i in range(n):
                    ring[i] = ring[np.uintp(far_size + i)] = far[np.uintp((done + i) * channels + channel)]
            done, count = done + n, count + n
            if count % block:
                break
        replay = max(replay - 1, 0)
        number = count // block - replay
        start, first = (number - 1) * block, newest(f, number)
        heard, echo = mic_ring[(start - lookahead) % mic_size :][: block + lookahead], f.times[0][block:]
        copy(f.desired, heard[:block])
        # A muted microphone teaches nothing.
        is_heard = centre(f.desired, offsets[channels]) and (is_live or replay < relearn)
        place = (start - clock[DELAY] - 2 * REACH) % far_size + 2 * REACH
        for channel in range(channels):
            frame = f.frames[channel][block:]
            resample(far_ring[channel], place, 1 - clock[DRIFT] * clock[LOCKED], table, frame)
            centre(frame, offsets[channel])
        estimate(f, first)
        is_broken, present = not np.isfinite(power(echo)), present_lag(clock, block, lead, lags)
        if is_heard and not is_broken and learn(f, s, first, PROCESS_NOISE):
            judge(gauges, f, s)
            if gauges[PROVED]:
                observe(clock, f, s, omegas)
        if is_live:
            if is_broken:
                clear(echo)
            subtract(gauges, heard, echo, ready, credits, start)
        finish_block(f)
        tick(clock, block)
        if is_live:
            for channel in range(channels):
                copy(f.times[channel], far_ring[channel][(start - block) % far_size :][: 2 * block])
            forward(f.times[:channels], f.spectra, f.spare)
            hear_far(finder, f.spare, number)
            lag, changed = present if is_broken else NOWHERE, np.float64(s.gauges[CHANGE])
            if is_heard and not is_broken:
                lag = better_lag(finder, f.found, number, changed, present, span)
                lag = UPSET if is_upset(gauges, changed) and lag == NOWHERE else lag
            if is_broken or (lag != NOWHERE and gauges[LEFT] > PATIENCE and gauges[SINCE_TRIAL] >= PAUSE):
                return done, lag
            if not EARLIEST <= clock[DELAY] <= far_size - mic_size:
                return done, OUT_OF_REACH
    return done, NOWHERE
