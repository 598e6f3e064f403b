"""The one streaming loop that runs every filter. It is compiled once a number type, and each rule apart."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from sigsift.filters.levels import COUNT, PERIOD, Chunk, check_output, level_at, measure, review
from sigsift.jit import call_at, compiled, entry_point, inline, named_after
from sigsift.simd import add as add_vectors
from sigsift.simd import clear, copy, correlate, lanes, load, padded, store, sum_of_squares

DONE = -1

Settings = tuple[float, ...]
# rule(chunk, weights, work, settings) fills chunk.output and learns from chunk.desired.
Rule = Callable[..., None]


def sample_rule(update: Callable[..., Any]) -> Rule:
    """Make a rule of `update(weights, u, desired, level, work, settings) -> output`, run once a sample.

    `u` is the regressor and `weights` is in the same order, oldest sample first. `work` is the
    rule's own state and starts as zeros. The output is the one from before the update.
    """
    inline(update)

    @inline
    @named_after(update)
    def each_sample(chunk: Chunk, weights: np.ndarray, work: np.ndarray, settings: Settings) -> None:
        for i in range(len(chunk.desired)):
            u, level = chunk.line[i * chunk.stride :][: chunk.size], level_at(chunk, i)
            chunk.output[i] = update(weights[: chunk.size], u, chunk.desired[i], level, work, settings)

    return each_sample


@inline
def copy_weights(target: np.ndarray, weights: np.ndarray, work: np.ndarray) -> None:
    copy(target, weights[: len(target)])


@cache
def rule_address(rule: Rule, n_settings: int, dtype: np.dtype, work_type: np.dtype) -> int:
    """Compile a rule for `drive`."""

    def as_tuple(settings: np.ndarray) -> Settings:
        return to_fixed_tuple(settings, n_settings)

    as_tuple.__qualname__ = f"settings_{n_settings}"
    signal, gauge = np.zeros(1, dtype), np.zeros(1)
    chunk = Chunk(signal, 0, 0, 0, signal, signal, gauge, gauge, gauge, signal)
    examples = chunk, signal, np.zeros(1, work_type), gauge
    return entry_point(_run_rule, examples, _part=rule, _as_tuple=inline(as_tuple))


@cache
def reader_address(read_weights: Callable[..., None], dtype: np.dtype, work_type: np.dtype) -> int:
    """Compile `read_weights(target, weights, work)` for `drive`."""
    examples = np.zeros(1, dtype), np.zeros(1, dtype), np.zeros(1, work_type)
    return entry_point(_read, examples, _part=read_weights)


_part: Any = None
_as_tuple: Any = None


def _run_rule(chunk: Chunk, weights: np.ndarray, work: np.ndarray, settings: np.ndarray) -> None:
    _part(chunk, weights, work, _as_tuple(settings))


def _read(target: np.ndarray, weights: np.ndarray, work: np.ndarray) -> None:
    _part(target, weights, work)


@inline
def _undo(work: np.ndarray, backup: np.ndarray, index: int) -> int:
    copy(work, backup)
    return index


@compiled
def drive(
    x: np.ndarray,
    desired: np.ndarray,
    output: np.ndarray,
    error: np.ndarray,
    records: np.ndarray,
    record_every: int,
    reader: int,
    rule: int,
    kept_weights: np.ndarray,
    history: np.ndarray,
    work: np.ndarray,
    kept_levels: np.ndarray,
    settings: np.ndarray,
    guard: bool,
    restart: bool,
    runaway: float,
) -> int:
    """Returns DONE, or the index of the sample at which it failed. The state changes only on success."""
    size, past = len(kept_weights), len(history)
    stride, longest = size - past, min(len(desired), PERIOD)
    # Both are padded, so that rules can use whole vectors up to their ends.
    weights = np.zeros(padded(size, x), x.dtype)
    line = np.zeros(past + longest * stride + 3 * lanes(x), x.dtype)
    spare = np.empty(len(weights), x.dtype)
    gauges = np.empty((3, longest))
    levels, backup = kept_levels.copy(), np.empty_like(work)
    copy(backup, work)  # it can be large, so it is copied back only on failure
    copy(weights, kept_weights)
    copy(line, history)

    done = recorded = 0
    while done < len(desired):
        # Chunks end at fixed sample numbers, so results do not depend on how the signal is cut.
        start = int(levels[COUNT])
        count = min(len(desired) - done, PERIOD - start % PERIOD)
        if record_every:
            count = min(count, record_every - start % record_every)
        end = done + count
        copy(line[past:], x[done * stride : end * stride])
        energy, norm, power = gauges[0], gauges[1], gauges[2]
        chunk = Chunk(
            line, size, stride, start, desired[done:end], output[done:end], energy, norm, power, spare
        )
        if not measure(chunk, levels, guard):
            return _undo(work, backup, done)
        call_at(rule, (chunk, weights, work, settings))
        failed = check_output(chunk, error[done:end], levels, guard, runaway)
        if failed >= 0:
            return _undo(work, backup, done + failed)
        if guard and (start + count) % PERIOD == 0 and review(chunk, levels) and restart:
            clear(weights)
            clear(work)
        if record_every and (start + count) % record_every == 0:
            call_at(reader, (records[recorded], weights, work))
            recorded += 1
        copy(spare, line[count * stride :][:past])
        copy(line, spare[:past])
        levels[COUNT] += count
        done = end

    if not np.isfinite(sum_of_squares(weights)):
        return _undo(work, backup, done - 1)
    copy(kept_weights, weights[:size])
    copy(history, line[:past])
    copy(kept_levels, levels)
    return DONE


@compiled
def convolve(x: np.ndarray, weights: np.ndarray, output: np.ndarray) -> None:
    """Filter x, (n, channels), from rest with fixed weights, (taps, channels), newest tap first."""
    past, piece = len(weights) - 1, 8 * PERIOD
    taps = np.zeros(padded(past + 1, x), x.dtype)
    line = np.zeros(len(taps) + piece + lanes(x), x.dtype)
    total = np.zeros(piece, x.dtype)
    for start in range(0, len(x), piece):
        count, missing = min(piece, len(x) - start), max(past - start, 0)
        clear(total)
        for channel in range(x.shape[1]):
            copy(taps, weights[::-1, channel])
            copy(line[missing:], x[start - past + missing : start + count, channel])
            for i in range(0, count, lanes(x)):
                store(total, i, add_vectors(load(total, i), correlate(taps, line, i)))
        copy(output[start:], total[:count])
