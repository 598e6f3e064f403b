"""Long filters in the frequency domain. They add no latency: a part of a block is filtered at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter, setting
from sigsift.filters.driver import Rule, Settings
from sigsift.filters.kalman import Kalman, kalman, learn
from sigsift.filters.levels import Chunk, Level, level_at
from sigsift.filters.packs import PACK, along, blank, get, put, times_conjugate
from sigsift.filters.partitions import (
    Partitions,
    blur,
    estimate,
    find_error,
    finish_block,
    forget_input,
    newest,
    partitions,
    read_taps,
    ring_row,
    write_taps,
)
from sigsift.filters.spectra import new_state
from sigsift.gram.lanes import total
from sigsift.jit import inline, named_after
from sigsift.simd import Array, clear, copy

MAX_BLOCK = 1 << 14


def block_rule(update: Callable[..., None]) -> Rule:
    """Make a rule of `update(f, work, first, level, settings)`, run after each whole block."""
    inline(update)

    @inline
    @named_after(update)
    def each_block(chunk: Chunk, weights: Array, work: Array, settings: Settings) -> None:
        block, channels, done = int(settings[1]), chunk.stride, 0
        f = partitions(work, int(settings[0]), block, channels)
        while done < len(chunk.desired):
            number, filled = divmod(chunk.start + done, block)
            count = min(block - filled, len(chunk.desired) - done)
            fresh = chunk.line[chunk.size + (done - 1) * channels :]
            for channel in range(channels):
                frame = f.frames[channel][block + filled :]
                for i in range(count):
                    frame[i] = fresh[np.uintp(i * channels + channel)]
            copy(f.desired[filled:], chunk.desired[done : done + count])
            estimate(f, newest(f, number))
            copy(chunk.output[done:], f.times[0][block + filled :][:count])
            done += count
            if filled + count == block:
                update(f, work, newest(f, number), level_at(chunk, done - 1), settings)
                for change in f.neglect:  # the driver's weights are idle, but it checks them for NaN
                    weights[0] += 0 * change
                finish_block(f)

    return each_block


@inline
def _copy_spectra(target: Array, weights: Array, work: Array) -> None:
    copy(target, work[: len(target)])


@dataclass(eq=False)
class FrequencyFilter(AdaptiveFilter):
    """block_size: samples between updates, and taps in a partition. By default about an eighth of
    the taps, from 16 to 256, or more where that would make over 256 partitions.
    """

    block_size: int = None  # type: ignore[assignment]

    _fixed = (*AdaptiveFilter._fixed, "block_size")
    _read_weights = _copy_spectra

    def __post_init__(self) -> None:
        require_count(self.n_taps, "n_taps", self.max_weights)
        if self.block_size is None:
            self.block_size = 1 << (max(16, min(self.n_taps // 8, 256), self.n_taps // 256) - 1).bit_length()
        require_count(self.block_size, "block_size", MAX_BLOCK)
        if self.regressors:
            raise InputError(f"{type(self).__name__} needs a delay line, and takes no matrix of regressors")
        super().__post_init__()

    def _settings(self) -> tuple[float, ...]:
        return float(self.n_taps), float(self.block_size), *super()._settings()

    def _partitions(self, work: Array) -> Partitions:
        return partitions(work, self.n_taps, self.block_size, math.prod(self._row_shape))

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        return new_state(self._partitions(np.zeros(0, dtype)).end, dtype)

    def _record_width(self) -> int:
        return self._partitions(self._state[2]).weights.nbytes // self._dtype.itemsize

    def _flat_weights(self) -> Array:
        return self._state[2][: self._record_width()]

    def _arrange(self, records: Array) -> Array:
        if not records.size:
            return np.zeros((0, self.n_taps, *self._row_shape), self._dtype)
        taps = read_taps(self._partitions(self._state[2]), records.view(records.real.dtype))
        return taps.reshape(-1, self.n_taps, *self._row_shape).astype(self._dtype)

    def _set_weights(self, weights: Array) -> None:
        write_taps(self._partitions(self._state[2]), weights.reshape(self.n_taps, -1))

    def _rewind(self) -> None:
        """Keep what was learnt, for a signal that starts from rest."""
        forget_input(self._partitions(self._state[2]))
        self._state[1][:] = self._state[3][:] = 0


@dataclass(eq=False)
class FrequencyNLMS(FrequencyFilter):
    """The multidelay filter (Soo and Pang, 1990): NLMS with a step for each frequency, so that a coloured
    input hardly slows it.

    step_size: μ, which means about what it does in NLMS.
    regularization: the share of the mean input power that is added to each frequency's.

    >>> x = np.random.default_rng(0).standard_normal(20_000)
    >>> f = FrequencyNLMS(n_taps=512)
    >>> result = f.process(x, np.convolve(x, np.eye(1, 400, 399)[0])[:20_000])
    >>> int(f.weights.argmax()), round(float(f.weights.max()), 3)
    (399, 1.0)
    """

    step_size: float = setting("(0, 1]", 0.5)
    regularization: float = setting("(0, inf)", 0.01)

    @staticmethod
    @block_rule
    def rule(f: Partitions, work: Array, first: int, level: Level, settings: Settings) -> None:
        if not level.norm < np.inf:
            return
        _, _, step, regularization = settings
        find_error(f, 1)
        powers, divisors, error = f.spare[0, 0], f.spare[0, 1], f.spare[1]
        clear(powers)
        energy = blank(powers)
        for row in range(len(f.inputs)):
            inputs = f.inputs[row]
            for k in range(0, f.width, PACK):
                x = get(inputs, k)
                put(powers, k, get(powers, k) + along(x, x))
                energy += along(x, x)
        mean = max(
            total(energy) / f.bins, 1e-3 * level.energy
        )  # a restart empties the ring, but not the line
        floor = regularization * mean + 2 * (level.norm - level.energy)  # the guard's part
        for k in range(0, f.width, PACK):
            put(divisors, k, blank(powers) + (floor + np.finfo(powers.dtype).tiny))
        blur(powers[: f.bins], divisors, 0.5, 0.5)
        for k in range(0, f.width, PACK):
            put(error, k, get(f.found[0], k) * (2 * step) / get(divisors, k))
        for row in range(len(f.weights)):
            inputs, weights, changes = f.inputs[ring_row(f, first, row)], f.weights[row], blank(powers)
            for k in range(0, f.width, PACK):
                change = times_conjugate(get(error, k), get(inputs, k))
                put(weights, k, get(weights, k) + change)
                changes += along(change, change)
            f.neglect[row] += total(changes)


@dataclass(eq=False)
class FrequencyKalman(FrequencyFilter):
    """A Kalman filter for each frequency and partition. It needs no step: it is quick at the start and
    after a change, and holds still while something else is loud in d.

    process_noise: the share of each weight's power by which it is taken to wander in a block.
    decay_db: by how much the response is first expected to fall from its first tap to its last.
    """

    process_noise: float = setting("[0, 1)", 1e-5)
    decay_db: float = setting("[0, 100]", 15.0)

    _restarts = _needs_line = False
    _fixed = (*FrequencyFilter._fixed, "decay_db")

    def _kalman(self, work: Array) -> Kalman:
        f = self._partitions(work)
        return kalman(work, f.end, -(-self.n_taps // f.block) * math.prod(self._row_shape), f.width)

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        work = new_state(self._kalman(np.zeros(0, dtype)).end, dtype)
        prior = self._kalman(work).prior
        first_taps = np.arange(len(prior)) // (size // self.n_taps) * self.block_size
        prior[:] = 10 ** (-self.decay_db / 10 * first_taps / self.n_taps)
        prior /= prior.sum()
        return work

    @staticmethod
    @block_rule
    def rule(f: Partitions, work: Array, first: int, level: Level, settings: Settings) -> None:
        learn(f, kalman(work, f.end, len(f.weights), f.width), first, settings[2])
