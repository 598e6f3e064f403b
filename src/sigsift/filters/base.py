"""What every adaptive filter does: check its input, keep its state, and call the driver."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_pair, as_samples, require_count, require_finite, require_within
from sigsift.errors import DivergenceError, InputError
from sigsift.filters.driver import DONE, Rule, convolve, copy_weights, drive, reader_address, rule_address
from sigsift.filters.levels import COUNT, N_SLOTS
from sigsift.filters.normal import convolve_long
from sigsift.store import Model

_READY: Any = ("C", "A", "W")  # a strided or read-only array would need its own, slower, machine code
_LONG_BYTES = 2048  # of taps, beyond which the FFT filters faster
_STATE = ("weights", "history", "work", "levels")


@dataclass(slots=True, eq=False)
class Result:
    """What `process` returns. Both signals are a priori: from before the filter learnt from that sample."""

    output: np.ndarray
    error: np.ndarray
    weight_history: np.ndarray | None = None  # one row of `weights` for each record


def setting(interval: str, default: Any = dataclasses.MISSING) -> Any:
    """Declare a number that is checked against an interval and passed to the rule, None as NaN."""
    return dataclasses.field(default=default, metadata={"interval": interval})


@dataclass(eq=False)
class AdaptiveFilter(Model):
    """A filter that learns, sample by sample, to turn an input x into a desired signal d.

    n_taps: the length of the delay line, for each input channel.
    guard: learn slowly from an input too quiet to explain d, and pass d through while the filter
        would make it louder. False gives the textbook algorithm.
    regressors: x is a ready matrix of shape (n, n_taps), one regressor a row, and no delay line.
    sample_rate: in Hz, if known. It is saved with the filter, so that other rates are noticed.
    """

    n_taps: int
    _: KW_ONLY
    guard: bool = True
    regressors: bool = False
    sample_rate: float | None = None

    rule: ClassVar[Rule]
    max_weights: ClassVar[int] = 1 << 20
    _restarts: ClassVar[bool] = True  # whether the guard may zero weights that keep doing harm
    _needs_line: ClassVar[bool] = True  # whether the driver keeps all taps of the input, or just the newest
    _runaway: ClassVar[float] = math.inf  # the squared error, over d's peak power, that means divergence
    _read_weights: ClassVar[Callable[..., None]] = copy_weights
    _fixed: ClassVar[tuple[str, ...]] = ("n_taps", "regressors", "order")  # they shape the state

    def __post_init__(self) -> None:
        require_count(self.n_taps, "n_taps", self.max_weights)
        for name in ("guard", "regressors"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.sample_rate is not None:
            require_within(self.sample_rate, "sample_rate", "(0, inf)")
        self._configure()
        self.reset()

    @classmethod
    def create(
        cls, n_taps: int, settings: dict[str, Any], defaults: dict[str, Any], regressors: bool = False
    ) -> Self:
        """A filter with a user's `settings`, which must all fit it, and those `defaults` that do."""
        known = [f.name for f in dataclasses.fields(cls) if f.name not in ("n_taps", "regressors")]
        if unknown := sorted(set(settings) - set(known)):
            raise InputError(f"{cls.__name__} has no setting {unknown[0]}; it has {', '.join(known)}")
        fitting = {key: value for key, value in defaults.items() if key in known}
        return cls(n_taps, regressors=regressors, **fitting | settings)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self._configure()  # it holds addresses in this process

    def __setattr__(self, name: str, value: Any) -> None:
        """Settings such as `step_size` may change in mid-stream; the filter's shape may not."""
        if name.startswith("_") or not hasattr(self, "_state"):
            super().__setattr__(name, value)
        elif name not in self.__dataclass_fields__:
            raise InputError(f"{type(self).__name__} has no setting {name}")
        elif name in self._fixed:
            raise InputError(f"{name} cannot change; make a new filter")
        else:
            changes: dict[str, Any] = {name: value}
            dataclasses.replace(self, **changes)  # refuses a bad value before anything changes
            super().__setattr__(name, value)
            self._configure()

    def _configure(self) -> None:
        self._options = np.array(self._settings(), float), bool(self.guard), self._restarts, self._runaway
        self._rule = 0  # its address, once it is compiled for this filter's number type

    def _link(self) -> int:
        self._rule = rule_address(type(self).rule, len(self._options[0]), self._dtype, self._state[2].dtype)
        return self._rule

    def _settings(self) -> tuple[float, ...]:
        settings = []
        for field in dataclasses.fields(self):
            if "interval" in field.metadata:
                value = getattr(self, field.name)
                if value is not None or field.default is not None:
                    require_within(value, field.name, field.metadata["interval"])
                settings.append(math.nan if value is None else float(value))
        return tuple(settings)

    def _new_work(self, size: int, dtype: np.dtype) -> np.ndarray:
        """Zeros to hold the rule's own state, for `size` weights."""
        return np.zeros(0, dtype)

    def reset(self) -> None:
        """Forget everything, including the number type and channels."""
        self._state: tuple[np.ndarray, ...] = ()
        self._row_shape: tuple[int, ...] = ()  # of one sample of x
        self._dtype = np.dtype(float)
        self._no_records = np.empty((0, 0))

    @property
    def n_samples(self) -> int:
        """How many samples the filter has learnt from."""
        return int(self._state[3][COUNT]) if self._state else 0

    @property
    def weights(self) -> np.ndarray:
        """A copy of the taps, newest first and not conjugated: (n_taps,) or (n_taps, channels)."""
        return self._arrange(self._flat_weights())[0] if self._state else np.zeros(self.n_taps)

    def _flat_weights(self) -> np.ndarray:
        return self._state[0]

    def _reserve(self, n: int) -> None:
        """Make room for n more samples, if the state grows."""

    def _record_width(self) -> int:
        return len(self._state[0])

    def _arrange(self, records: np.ndarray) -> np.ndarray:
        if self.regressors:
            return records.reshape(-1, self.n_taps).copy()
        return records.reshape(-1, self.n_taps, *self._row_shape)[:, ::-1].copy()

    def process(self, x: ArrayLike, d: ArrayLike, record_every: int | None = None) -> Result:
        """Filter x, (n,) or (n, channels), and learn from d, (n,). The state carries on to the next call.

        With `record_every`, the result holds the weights after every such number of samples,
        counted from the filter's start. After an exception the filter is as it was before the call.
        """
        started, dtype = bool(self._state), self._dtype
        if not (
            started
            and type(x) is type(d) is np.ndarray
            and _is_ready(x, dtype)
            and _is_ready(d, dtype)
            and d.ndim == 1
            and x.shape == d.shape + self._row_shape
        ):
            x, d = self._prepare(x, d)
            dtype = self._dtype
        assert isinstance(x, np.ndarray) and isinstance(d, np.ndarray)
        try:
            n, records, every, reader = len(d), self._no_records, 0, 0
            self._reserve(n)
            if record_every is not None:
                require_count(record_every, "record_every", 1 << 53)
                n_records = (self.n_samples % record_every + n) // record_every
                records = np.empty((n_records, self._record_width()), dtype)
                every = int(record_every)
                reader = reader_address(type(self)._read_weights, dtype, self._state[2].dtype)
            output, error, rule = np.empty(n, dtype), np.empty(n, dtype), self._rule or self._link()
            failed = drive(
                x.ravel(), d, output, error, records, every, reader, rule, *self._state, *self._options
            )
            if failed != DONE:
                self._fail(x, d, failed)
        finally:
            if not started and not self.n_samples:
                self.reset()
        return Result(output, error, self._arrange(records) if every else None)

    def apply(self, x: ArrayLike) -> np.ndarray:
        """Filter x from rest with frozen weights. The filter does not change."""
        x = as_samples(x, "x")
        require_finite(x, "x")
        if not self._state:
            return np.zeros(len(x), x.dtype)
        self._require_same_channels(x)
        weights = self.weights
        dtype = np.result_type(x, np.complex64 if np.iscomplexobj(weights) else np.float32)
        weights = weights.astype(dtype)
        if self.regressors:
            return x.reshape(-1, self.n_taps) @ weights
        weights, output = weights.reshape(self.n_taps, -1), np.empty(len(x), dtype)
        is_long = min(self.n_taps, len(x)) * dtype.itemsize > _LONG_BYTES
        (convolve_long if is_long else convolve)(
            np.require(x, dtype, _READY).reshape(len(x), weights.shape[1]), weights, output
        )
        return output

    def _simulate(self, x: np.ndarray) -> np.ndarray:
        """Like `apply`, for a filter whose last input channel is its own previous output."""
        from scipy.signal import lfilter

        driven = self.apply(np.column_stack([x, np.zeros(len(x))]))
        return lfilter([1], [1, *-self.weights[:, -1]], driven)

    def _prepare(self, x: ArrayLike, d: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        x, d = as_pair(x, d)
        if not self._state:
            self._allocate(np.result_type(x, d), x.shape[1:])
        self._require_same_channels(x)
        if self._dtype.kind == "f" and np.result_type(x, d).kind == "c":
            raise InputError("this filter has learnt from real signals; reset() it before complex ones")
        return np.require(x, self._dtype, _READY), np.require(d, self._dtype, _READY)

    def _require_same_channels(self, x: np.ndarray) -> None:
        given, known = math.prod(x.shape[1:]), math.prod(self._row_shape)
        if given != known:
            raise InputError(f"the input has {given} channels but the filter has learnt from {known}")

    def _allocate(self, dtype: np.dtype, row_shape: tuple[int, ...]) -> None:
        channels = math.prod(row_shape)
        if self.regressors and channels != self.n_taps:
            raise InputError(f"a matrix of regressors needs n_taps = {self.n_taps} columns, not {channels}")
        size = channels if self.regressors else channels * self.n_taps
        if size > self.max_weights:
            raise InputError(
                f"{self.n_taps} taps of {channels} channels exceed the {self.max_weights:,} weights"
                f" of {type(self).__name__}; x must have shape (n, channels)"
            )
        line = size if self._needs_line else channels
        weights, history = np.zeros(line, dtype), np.zeros(line - channels, dtype)
        self._rule = 0
        self._dtype, self._row_shape, self._no_records = dtype, row_shape, np.empty((0, 0), dtype)
        self._state = weights, history, self._new_work(size, dtype), np.zeros(N_SLOTS)

    def _fail(self, x: np.ndarray, d: np.ndarray, index: int) -> NoReturn:
        require_finite(x, "x")
        require_finite(d, "d")
        sample = self.n_samples + index
        advice, step = self._advice(x, d)
        raise DivergenceError(f"{type(self).__name__} diverged at sample {sample}: {advice}", sample, step)

    def _advice(self, x: np.ndarray, d: np.ndarray) -> tuple[str, float | None]:
        return f"the signals are too large or too small for {self._dtype}; scale them towards 1", None

    def state(self) -> dict[str, np.ndarray]:
        if not self._state:
            return {}
        return dict(zip(_STATE, self._state, strict=True), row_shape=np.array(self._row_shape, np.int64))

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        if state:
            # The compiled loop checks no bounds, so the arrays must be just those of a new filter.
            row_shape = tuple(int(length) for length in state["row_shape"][:1])
            self._allocate(
                as_samples(np.zeros((1, *row_shape), state["weights"].dtype), "x").dtype, row_shape
            )
            self._like_saved(state)
            for name, array in zip(_STATE, self._state, strict=True):
                if (state[name].shape, state[name].dtype) != (array.shape, array.dtype):
                    raise InputError(f"its {name} do not fit its parameters")
                require_finite(state[name], name)
                array[:] = state[name]
            require_count(self.n_samples, "its count of samples", 1 << 53)
        return self

    def _like_saved(self, state: dict[str, np.ndarray]) -> None:
        """Grow to the size of a saved state, if the state grows."""


def _is_ready(array: Any, dtype: np.dtype) -> bool:
    return array.dtype == dtype and array.flags.carray
