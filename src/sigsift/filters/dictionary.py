"""What kernel filters share: y = offset + Σ weights[j]·k(centres[j], u), on the common driver."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift import gram
from sigsift.checks import as_samples, require_count, require_finite, require_within
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.driver import Rule, Settings
from sigsift.filters.levels import Chunk
from sigsift.gram import TILE
from sigsift.jit import compiled, inline, named_after
from sigsift.kernels import Kernel
from sigsift.simd import Array, copy, dot, padded

# The work array, always in double precision: a header, then `capacity` weights, as many kernel values,
# the centres, the regressor and its factors, and last the rule's own state.
COUNT, CAPACITY = range(2)
HEADER = TILE  # the rest of it is the rule's


class Dictionary(NamedTuple):
    spec: gram.Spec
    header: Array
    weights: Array
    values: Array  # k(centre, u) for the present sample
    centres: Array
    u: Array
    own: Array


@inline
def size_of(dictionary: Dictionary) -> int:
    return int(dictionary.header[COUNT])


@inline
def add_centre(dictionary: Dictionary) -> None:
    """Make u the last centre."""
    gram.put(dictionary.centres, size_of(dictionary), dictionary.u)
    dictionary.header[COUNT] += 1


@inline
def predict(dictionary: Dictionary) -> float:
    return dot(dictionary.weights, dictionary.values[: padded(size_of(dictionary), dictionary.values)])


@inline
def _nothing(dictionary: Dictionary) -> None:
    pass


def kernel_rule(update: Callable[..., float], finish: Callable[..., None] = _nothing) -> Rule:
    """Make a rule of `update(dictionary, desired, sample, settings) -> output`.

    A rule that does not keep the weights up to date does so in `finish(dictionary)`.
    """
    inline(update)

    @inline
    @named_after(update)
    def each_sample(chunk: Chunk, _: Array, work: Array, settings: Settings) -> None:
        size, capacity, spec, offset = chunk.size, int(work[CAPACITY]), settings[:4], settings[4]
        weights, values, centres = work[HEADER:], work[HEADER + capacity :], work[HEADER + 2 * capacity :]
        u, factors = centres[capacity * size :][:size], centres[capacity * size + size :]
        own = centres[capacity * size + padded(2 * size, work) :]
        dictionary = Dictionary(spec, work, weights[:capacity], values[:capacity], centres, u, own)  # type: ignore[arg-type]
        for i in range(len(chunk.desired)):
            regressor = chunk.line[i * chunk.stride :]
            for k in range(size):
                u[k] = regressor[k] * factors[k]
            gram.evaluate(spec, centres, size_of(dictionary), u, values)  # type: ignore[arg-type]
            desired = chunk.desired[i] - offset
            chunk.output[i] = offset + update(dictionary, desired, chunk.start + i, settings[5:])
        finish(dictionary)

    return each_sample


@inline
def _copy_weights(target: Array, _: Array, work: Array) -> None:
    copy(target, work[HEADER:][: len(target)])


@compiled
def _expand(
    spec: gram.Spec,
    centres: Array,
    weights: Array,
    line: Array,
    size: int,
    stride: int,
    output: Array,
    loop: Array,
) -> None:
    """Frozen outputs. With `loop` = (offset, factor), each is also the last channel of the next sample."""
    values = np.empty(padded(len(weights), weights))
    for i in range(len(output)):
        gram.evaluate(spec, centres, len(weights), line[i * stride :][:size], values)
        output[i] = dot(values, weights)
        if len(loop) and i + 1 < len(output):
            line[(i + 1) * stride + size - 1] = (output[i] + loop[0]) * loop[1]


@dataclass(eq=False)
class KernelFilter(AdaptiveFilter):
    """A nonlinear filter: a weighted sum of kernels around past regressors, its centres. Real signals only.

    kernel: from `sigsift.kernels`. Its width has units, so there is no default.
    offset: the output far from every centre, such as the mean of d.
    scales: one for each channel of x, which is divided by it; for channels in different units.
    """

    guard: bool = field(default=False, kw_only=True)
    kernel: Kernel = field(default=None, kw_only=True)  # type: ignore[assignment]
    offset: float = field(default=0.0, kw_only=True)
    scales: tuple[float, ...] | None = field(default=None, kw_only=True)

    max_weights = 4096  # of the regressor, that is
    most_centres: ClassVar[int] = 1 << 20
    _restarts = False
    _read_weights = _copy_weights
    _fixed = (*AdaptiveFilter._fixed, "kernel", "scales", "max_centres", "n_features", "seed")

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                f"{type(self).__name__} needs a kernel, such as kernel=Gaussian(width) from sigsift.kernels,"
                " with a width near the typical distance between regressors"
            )
        require_within(self.offset, "offset", "(-inf, inf)")
        if hasattr(self, "max_centres"):
            require_count(self.max_centres, "max_centres", self.most_centres)
        if self.scales is not None:
            self.scales = tuple(np.ravel(self.scales).tolist())
            for scale in self.scales:
                require_within(scale, "each of the scales", "(0, inf)")
        super().__post_init__()

    @classmethod
    def require_real(cls, dtype: np.dtype) -> None:
        if dtype.kind == "c":
            raise InputError(f"{cls.__name__} takes real signals only; split complex ones into two channels")

    def _spec(self) -> gram.Spec:
        return self.kernel.spec

    def _settings(self) -> tuple[float, ...]:
        return *self._spec(), float(self.offset), *super()._settings()

    def _capacity(self) -> int:
        """One more than the budget, for rules that add a centre before they drop one."""
        return getattr(self, "max_centres", 0) + 1

    def _own_size(self, capacity: int, size: int) -> int:
        return 0

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        self.require_real(dtype)
        return self._blank(size, self._capacity())

    def _blank(self, size: int, capacity: int) -> Array:
        capacity, channels = whole_tiles(capacity), math.prod(self._row_shape)
        if self.scales is not None and len(self.scales) != channels:
            raise InputError(f"there are {len(self.scales)} scales for {channels} channels")
        work = np.zeros(self._own_start(capacity, size) + self._own_size(capacity, size))
        work[CAPACITY] = capacity
        factors = work[HEADER + capacity * (2 + size) + size :][:size]
        factors[:] = np.tile(1 / np.array(self.scales or [1.0] * channels), size // channels)
        return work

    @staticmethod
    def _own_start(capacity: int, size: int) -> int:
        return HEADER + capacity * (2 + size) + whole_tiles(2 * size)

    def _parts(self) -> tuple[Array, Array, Array]:
        """Views of the weights, the stored centres and the rule's own state."""
        work, size = self._state[2], len(self._state[0])
        capacity = int(work[CAPACITY])
        centres = work[HEADER + 2 * capacity :][: capacity * size]
        return work[HEADER:][: self.n_centres], centres, work[self._own_start(capacity, size) :]

    @property
    def n_centres(self) -> int:
        return int(self._state[2][COUNT]) if self._state else 0

    @property
    def weights(self) -> Array:
        """A copy of the coefficient of each centre."""
        return self._parts()[0].astype(self._dtype) if self._state else np.zeros(0)

    @property
    def centres(self) -> Array:
        """A copy of the stored regressors, divided by `scales`: one for each weight, newest tap first."""
        if not self._state:
            return np.zeros((0, self.n_taps))
        return super()._arrange(gram.untile(self._parts()[1], len(self._state[0]))[: self.n_centres])

    def _record_width(self) -> int:
        return int(self._state[2][CAPACITY])

    def _arrange(self, records: Array) -> Array:
        return records[:, : self.n_centres].copy()

    def _line(self, x: ArrayLike) -> tuple[Array, int, int]:
        """x, scaled and after a silent past, with the length and the stride of its regressors."""
        x = as_samples(x, "x")
        require_finite(x, "x")
        self._require_same_channels(x)
        self.require_real(x.dtype)
        size, past = len(self._state[0]), len(self._state[1])
        scaled = x.reshape(len(x), size - past) / np.array(self.scales or 1.0)
        return np.concatenate([np.zeros(past), scaled.ravel()]), size, size - past

    def apply(self, x: ArrayLike) -> Array:
        """Filter x from rest with the frozen model. The filter does not change."""
        return self._run(as_samples(x, "x"), np.empty(0))

    def _simulate(self, x: Array) -> Array:
        inputs = np.column_stack([x, np.zeros(len(x))])
        return self._run(inputs, np.array([self.offset, 1 / (self.scales or [1])[-1]], float))

    def _run(self, x: Array, loop: Array) -> Array:
        output = np.zeros(len(x))
        if self._state:
            weights, centres, _ = self._parts()
            _expand(self._spec(), centres, weights, *self._line(x), output, loop)
        return (output + self.offset).astype(x.dtype)

    def _advice(self, x: Array, d: Array) -> tuple[str, float | None]:
        return "its kernel is too large, or not positive definite, on these signals", None

    def restore(self, state: dict[str, Any]) -> Self:
        super().restore(state)
        if state:  # these two index the rest
            capacity = self._state[2][CAPACITY]
            size = len(self._state[0])
            fits = len(self._state[2]) == self._own_start(capacity, size) + self._own_size(capacity, size)
            if not (
                fits and capacity % TILE == 0 and 0 <= self.n_centres <= self._most_in_use(int(capacity))
            ):
                raise InputError("its dictionary does not fit its parameters")
        return self

    def _most_in_use(self, capacity: int) -> int:
        return getattr(self, "max_centres", capacity)


def whole_tiles(count: int) -> int:
    return -(-count // TILE) * TILE
