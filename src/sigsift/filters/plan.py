"""The choices that `identify` and `cancel` make from a first look at the signals."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter, Result
from sigsift.filters.catalog import find_filter
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.frequency import FrequencyKalman
from sigsift.filters.lms import FixedStepFilter
from sigsift.filters.nonlinear import choose_kernel_filter
from sigsift.filters.normal import MAX_WEIGHTS
from sigsift.filters.polish import LongFit
from sigsift.filters.taps import STRETCHES, FixedFit, NestedFits, long_enough_fits, rest_before_event
from sigsift.io.signal import Signal
from sigsift.metrics import energy

MAX_ONLINE_WEIGHTS = 2048  # that the search tries for `cancel`
BLIND_WEIGHTS = 32  # for `cancel` where the excerpt explains nothing: the rest of the signal may
SHORTEST_STEADY = 900  # samples
NOTHING_DB = -0.1  # a fit no better than this explains nothing
SAMPLES_A_WEIGHT = 8  # the least data that makes a filter worth trying
SHORT, LONG = 128, 512  # weights; between them, the frequency domain takes over on long signals
EFFORT = 2e8  # weights · samples: about a second for the lattice


@dataclass(frozen=True, eq=False)
class Plan:
    """How to model d from x. A linear filter has no constant term, so sensors' offsets are taken off."""

    x: np.ndarray  # an excerpt, (n, channels), less its offset
    d: np.ndarray
    n_samples: int  # of the whole
    n_taps: int
    input_offset: np.ndarray
    desired_offset: complex
    fixed: FixedFit | None = None  # unless the filter is nonlinear, or too long for least squares
    steady: int | None = None  # if the system changes: over how many samples it can pass as fixed
    notes: list[str] = field(default_factory=list)
    kernel_filter: KernelFilter | None = None  # its search settles it whole

    def teach(
        self, model: AdaptiveFilter, start: int, x: np.ndarray, d: np.ndarray, record_every: int | None = None
    ) -> tuple[Result, np.ndarray]:
        """Run the block from sample `start`, less its offsets. Also returns what the filter learnt as d."""
        target = d if start else self._start_from_rest(x, d)
        return model.process(x if x.shape[1] > 1 else x[:, 0], target, record_every), target

    def _start_from_rest(self, x: np.ndarray, d: np.ndarray) -> np.ndarray:
        """A signal's first block d, with its first samples replaced by what the fixed fit gives from rest.

        A filter starts with an empty delay line, but a recording seldom does. Left as they are,
        those few samples would bias least squares for as long as it remembers them.
        """
        if self.fixed is None or self.fixed.rest is not None or self.fixed.nmse_db > -3:
            return d
        warm_up, opening = self.n_taps - 1, self.fixed.output(x[: 2 * self.n_taps + 64])
        if energy(d[: len(opening)] - opening) > 1.5 * energy(d[: len(opening)]):
            return d  # the opening has frequencies that the excerpt lacks, at which the fit is wild
        return np.concatenate([opening[:warm_up], d[warm_up:]])

    def make_filter(self, name: str | None, settings: dict[str, Any], **defaults: Any) -> AdaptiveFilter:
        """The named filter or, by default, the fastest way to least squares.

        The user's `settings` must fit it, and `defaults` are used where they do.
        """
        if self.kernel_filter:
            self.kernel_filter.sample_rate = settings.get("sample_rate", defaults["sample_rate"])
            return self.kernel_filter
        channels = self.x.shape[1]
        size = self.n_taps * channels
        if name is not None or "step_size" in settings:
            return self._build(name or "nlms", settings, defaults)
        is_costly = size > LONG or (size > SHORT and size * self.n_samples > EFFORT)
        if is_costly and not settings.keys() & {"forgetting", "initial_covariance"}:
            return self._build("fd-kalman", settings, defaults)
        return self._build("lattice" if channels == 1 and self.n_taps > 16 else "rls", settings, defaults)

    def long_fit(self) -> LongFit:
        """Without a fixed fit, it has to find for itself the constant and what came before the signal."""
        is_enough = self.n_samples > 3 * self.n_taps * self.x.shape[1]
        is_early = energy(self.x[: self.n_taps]) > energy(self.x[self.n_taps :])
        from_rest = self.fixed or not is_enough or is_early or rest_before_event(self.x, self.d)
        return LongFit(self.n_taps, self.x.shape[1], bool(from_rest))

    def ready_for_use(self, model: FrequencyKalman, defaults: dict[str, Any]) -> AdaptiveFilter:
        """The filter, started from the fit to a steady system; or a slower one, if that does better.

        Learning once a block, it cannot follow tones that glide, as an engine's do.
        """
        x, fixed = self.x if self.x.shape[1] > 1 else self.x[:, 0], self.fixed
        if fixed and len(fixed.weights) == self.n_taps and fixed.nmse_db < NOTHING_DB and not self.steady:
            model.process(x, self.d)
            model._rewind()
            model._set_weights(fixed.weights)
        size = self.n_taps * self.x.shape[1]
        rival = self._build("lattice" if x.ndim == 1 and size <= MAX_WEIGHTS else "nlms", {}, defaults)
        n = min(
            len(x), int(EFFORT / 4 / size) if x.ndim == 1 and size <= MAX_WEIGHTS else int(10 * EFFORT / size)
        )
        start = (len(x) - n) // 2
        ours, theirs = (
            energy(f.process(x[start : start + n], self.d[start : start + n]).error[n // 2 :])
            for f in (copy.deepcopy(model), rival)
        )
        rival.reset()
        return rival if theirs < 0.97 * ours else model

    def _build(self, name: str, settings: dict[str, Any], defaults: dict[str, Any]) -> AdaptiveFilter:
        kind = find_filter(name)
        if issubclass(kind, FixedStepFilter):
            defaults["step_size"] = kind.safe_step(self.x, self.d, self.n_taps, **settings)
        return kind.create(self.n_taps, settings, defaults)


def make_plan(
    x: np.ndarray,
    d: np.ndarray,
    whole: Signal,
    n_taps: int | None,
    name: str | None,
    settings: dict[str, Any],
    online: bool,
) -> Plan:
    """x and d are an excerpt of the `whole`. An `online` filter is used while it learns."""
    if n_taps is not None:
        require_count(n_taps, "the number of taps")
    if name is not None and issubclass(kind := find_filter(name), KernelFilter):
        model, level = choose_kernel_filter(kind, x, d, n_taps, settings, online)
        return Plan(
            x, d - level, whole.n_samples, model.n_taps, np.zeros(x.shape[1]), level, kernel_filter=model
        )
    learning_span = whole.n_samples if online else 0
    fixed, steady, notes = _fit(x, d, n_taps, learning_span), None, []
    if fixed and fixed.rest is None:
        local, steady = _fit_while_steady(x, d, n_taps, learning_span, fixed)
        fixed = local if online else fixed
    explains = fixed is not None and fixed.nmse_db <= NOTHING_DB
    if fixed and not explains and not steady:
        notes.append("No fixed filter explains the signal: is the input unrelated to it, or later than it?")
    if n_taps is None:
        if fixed is None:
            raise InputError(f"{whole.name}: {len(d)} samples are too few to choose the taps; give --taps")
        n_taps, room = len(fixed.weights), _room(x, learning_span)
        if n_taps > 0.9 * room:
            notes.append(f"The search ended at {room} taps; more (--taps) may fit better.")
        if online and not explains:
            n_taps = max(min(BLIND_WEIGHTS, len(d) // 1000) // x.shape[1], 1)

    input_offset = _offset(x) if fixed is None or fixed.rest is None else fixed.rest
    if fixed and explains:
        desired_offset = fixed.offset + fixed.weights.sum(axis=0) @ input_offset
        noise = d.std() * 10 ** (fixed.nmse_db / 20)
        if not input_offset.any() and abs(desired_offset) < 0.1 * noise + 1e-9 * d.std():
            desired_offset = 0.0
    else:  # on its own, d's mean may be the response to a step or an impulse
        desired_offset = _offset(d[:, None])[0] if online or input_offset.any() else 0.0
    x, d = x - input_offset, d - desired_offset
    return Plan(x, d, whole.n_samples, n_taps, input_offset, desired_offset, fixed, steady, notes)


def _room(x: np.ndarray, online: int) -> int:
    """The most taps that the search tries."""
    return min(len(x) // SAMPLES_A_WEIGHT, MAX_ONLINE_WEIGHTS if online else MAX_WEIGHTS) // x.shape[1]


def _fit(x: np.ndarray, d: np.ndarray, n_taps: int | None, online: int) -> FixedFit | None:
    """The least-squares filter of the given or the best length, if the samples are enough for it."""
    longest = n_taps or _room(x, online)
    if not 0 < longest * x.shape[1] <= min(len(x) // 3, MAX_WEIGHTS) or len(x) < longest + STRETCHES:
        return None
    fits = NestedFits(x, d, n_taps) if n_taps else long_enough_fits(x, d, longest)
    return fits.fit(n_taps or fits.best_length(online))


def _fit_while_steady(
    x: np.ndarray, d: np.ndarray, n_taps: int | None, online: int, fit: FixedFit
) -> tuple[FixedFit, int | None]:
    """The fit or, if the system changes, one to a stretch over which it does not, with its length.

    It changes if a fit to the loudest quarter does far better there than the fit to the whole.
    """
    steady = None
    while (n := len(x) // 4) >= SHORTEST_STEADY and fit.nmse_db > -80:
        start = n * int(np.argmax([energy(x[i * n : (i + 1) * n] - x.mean(axis=0)) for i in range(4)]))
        error = (d - fit.output(x) - fit.offset)[start : start + n]
        x, d = x[start : start + n], d[start : start + n]
        if (local := _fit(x, d, n_taps, online)) is None or local.rest is not None:
            break
        if local.gain_over(error) > 3 and local.nmse_db < -1:
            fit, steady = local, n
    return fit, steady


def _offset(x: np.ndarray) -> np.ndarray:
    """Each channel's mean, where it is more than chance and not all that the channel holds."""
    mean, spread = x.mean(axis=0), x.std(axis=0)
    return np.where(
        (np.abs(mean) > max(0.25, 5 / len(x) ** 0.5) * spread) & (np.ptp(x, axis=0) != 0), mean, 0
    )
