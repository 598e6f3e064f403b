"""The choices that `identify` and `cancel` make from a first look at the signals."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.catalog import FILTERS
from sigsift.filters.lms import FixedStepFilter
from sigsift.filters.normal import MAX_WEIGHTS
from sigsift.filters.taps import STRETCHES, FixedFit, NestedFits
from sigsift.io.signal import Signal, as_signal, join_channels
from sigsift.metrics import energy

EXCERPT = 1 << 17  # samples
MAX_CHANNELS = 256
MAX_ONLINE_WEIGHTS = 2048  # that the search tries for `cancel`
SHORTEST_STEADY = 900  # samples
NOTHING_DB = -0.1  # a fit no better than this explains nothing
SAMPLES_A_WEIGHT = 8  # the least data that makes a filter worth trying

Signals = Signal | ArrayLike | Sequence[Signal]
Progress = Callable[[float], object]


def line_up(inputs: Signals, name: str, other: str, rate: float | None) -> tuple[Signal, list[str]]:
    """One signal with the channels of all the inputs, at the rate of `other`, and what was done for that."""
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Signal):
        parts = list(inputs)
    else:
        parts = [as_signal(inputs, name)]  # type: ignore[arg-type]
    x = join_channels(parts, other, rate)
    if x.n_channels > MAX_CHANNELS:
        shape = x.n_samples, x.n_channels
        raise InputError(
            f"{x.name}: has shape {shape}, as (n, channels); at most {MAX_CHANNELS} channels fit"
        )
    notes = [
        f"{part.name} was resampled from {part.rate:g} to {x.rate:g} Hz."
        for part in parts
        if part.is_audio and part.rate != x.rate and round(x.rate or 0) == x.rate
    ]
    return x, notes


def length_note(x: Signal, d: Signal, n_taps: int, consequence: str) -> list[str]:
    """A difference that a convolution's tail or a recorder's buffer explains goes without saying."""
    if abs(x.n_samples - d.n_samples) <= max(n_taps, d.n_samples // 100):
        return []
    lengths = f"{x.name} has {x.n_samples:,} samples and {d.name} has {d.n_samples:,}"
    return [f"{lengths}; {consequence}." + ("" if x.rate and d.rate else " Are their rates the same?")]


def loudest_excerpt(x: Signal, n_samples: int) -> tuple[int, int]:
    """Where, in the first n_samples, the input has the most to teach."""
    step = EXCERPT // max(8, x.n_channels)
    energies = [energy(x.read(start, min(start + step, n_samples))) for start in range(0, n_samples, step)]
    if not any(energies):
        raise InputError(f"{x.name}: is all zeros, so there is nothing to learn from it")
    start = step * int(np.convolve(energies, np.ones(min(8, len(energies))), "valid").argmax())
    return start, min(start + 8 * step, n_samples)


@dataclass(frozen=True, eq=False)
class Plan:
    """How to model d from x. A linear filter has no constant term, so sensors' offsets are taken off."""

    x: np.ndarray  # an excerpt, (n, channels), less its offset
    d: np.ndarray
    n_taps: int
    input_offset: np.ndarray
    desired_offset: complex
    fixed: FixedFit | None  # None where the filter is too long for least squares
    steady: int | None  # if the system changes: over how many samples it can pass as fixed
    notes: list[str]

    def start_from_rest(self, x: np.ndarray, d: np.ndarray) -> np.ndarray:
        """A signal's first block d, with its first samples replaced by what the fixed fit gives from rest.

        A filter starts with an empty delay line, but a recording seldom does. Left as they are,
        those few samples would bias least squares for as long as it remembers them.
        """
        if self.fixed is None or self.fixed.nmse_db > -3:
            return d
        warm_up = self.n_taps - 1
        return np.concatenate([self.fixed.output(x[: warm_up + 1])[:warm_up], d[warm_up:]])

    def make_filter(self, name: str | None, settings: dict[str, Any], **defaults: Any) -> AdaptiveFilter:
        """The named filter, or the fastest that converges like least squares.

        The user's `settings` must fit it, and `defaults` are used where they do.
        """
        if name is None:
            name = "nlms" if "step_size" in settings else _least_squares_filter(self.n_taps, self.x.shape[1])
        if name.lower() not in FILTERS:
            raise InputError(f"there is no filter {name!r}; choose from {', '.join(FILTERS)}")
        kind = FILTERS[name.lower()]
        known = [f.name for f in dataclasses.fields(kind) if f.name not in ("n_taps", "regressors")]
        if unknown := sorted(set(settings) - set(known)):
            raise InputError(f"{kind.__name__} has no setting {unknown[0]}; it has {', '.join(known)}")
        if issubclass(kind, FixedStepFilter):
            defaults["step_size"] = kind.safe_step(self.x, self.d, self.n_taps)
        return kind(self.n_taps, **{key: defaults[key] for key in defaults if key in known} | settings)


def _least_squares_filter(n_taps: int, channels: int) -> str:
    """The lattice is the faster from a few taps on, but takes one channel; RLS costs weights² a sample."""
    if channels == 1:
        return "rls" if n_taps <= 16 else "lattice"
    return "rls" if n_taps * channels <= 256 else "nlms"


def make_plan(x: np.ndarray, d: np.ndarray, n_taps: int | None, name: str, online: int = 0) -> Plan:
    """`online` is the length of the whole signal if the filter is used while it learns."""
    if n_taps is not None:
        require_count(n_taps, "the number of taps")
    fixed, notes = _fit(x, d, n_taps, online), []
    if fixed is None and n_taps is None:
        raise InputError(f"{name}: {len(d)} samples are too few to choose the number of taps; give --taps")
    local, steady = _fit_while_steady(x, d, n_taps, online, fixed) if fixed else (None, None)
    if local and online:
        fixed = local
    if n_taps is None and fixed:
        n_taps = len(fixed.weights)
        if n_taps > 0.9 * _room(x, online):
            notes.append(f"The search ended at {_room(x, online)} taps; more (--taps) may fit better.")
    if fixed and fixed.nmse_db > NOTHING_DB:
        notes.append("No fixed filter explains the signal: is the input unrelated to it, or later than it?")
    assert n_taps is not None

    input_offset, desired_offset = _offset(x), _offset(d[:, None])[0]
    if fixed and fixed.nmse_db <= NOTHING_DB:
        desired_offset = fixed.offset + fixed.weights.sum(axis=0) @ input_offset
        noise = d.std() * 10 ** (fixed.nmse_db / 20)
        if not input_offset.any() and abs(desired_offset) < 0.1 * noise + 1e-9 * d.std():
            desired_offset = 0.0
    elif not (online or input_offset.any()):  # the mean may be the response to a step or an impulse
        desired_offset = 0.0
    return Plan(
        x - input_offset, d - desired_offset, n_taps, input_offset, desired_offset, fixed, steady, notes
    )


def _room(x: np.ndarray, online: int) -> int:
    """The most taps that the search tries."""
    return min(len(x) // SAMPLES_A_WEIGHT, MAX_ONLINE_WEIGHTS if online else MAX_WEIGHTS) // x.shape[1]


def _fit(x: np.ndarray, d: np.ndarray, n_taps: int | None, online: int) -> FixedFit | None:
    """The least-squares filter of the given or the best length, if the samples are enough for it."""
    longest = n_taps or _room(x, online)
    if not 0 < longest * x.shape[1] <= min(len(x) // 3, MAX_WEIGHTS) or len(x) < longest + STRETCHES:
        return None
    fits = NestedFits(x, d, longest)
    return fits.fit(n_taps or fits.best_length(online))


def _fit_while_steady(
    x: np.ndarray, d: np.ndarray, n_taps: int | None, online: int, fit: FixedFit
) -> tuple[FixedFit | None, int | None]:
    """If the system changes, a fit to a stretch over which it does not, and that stretch's length.

    It changes if a fit to the loudest quarter does far better there than the fit to the whole.
    """
    found: tuple[FixedFit | None, int | None] = None, None
    while (n := len(x) // 4) >= SHORTEST_STEADY and fit.nmse_db > -80:
        start = n * int(np.argmax([energy(x[i * n : (i + 1) * n] - x.mean(axis=0)) for i in range(4)]))
        error = (d - fit.output(x) - fit.offset)[start : start + n]
        x, d = x[start : start + n], d[start : start + n]
        if (local := _fit(x, d, n_taps, online)) is None:
            break
        if local.gain_over(error) > 3:
            fit, found = local, (local, n)
    return found


def _offset(x: np.ndarray) -> np.ndarray:
    """Each channel's mean, where it is more than chance and not all that the channel holds."""
    mean, spread = x.mean(axis=0), x.std(axis=0)
    return np.where(
        (np.abs(mean) > max(0.25, 5 / len(x) ** 0.5) * spread) & (np.ptp(x, axis=0) != 0), mean, 0
    )
