"""Modelling an unknown system from its input and output."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.frequency import FrequencyKalman
from sigsift.filters.inputs import Progress, Signals, add_energies, find_excerpt, line_up, pair_notes, walk
from sigsift.filters.plan import make_plan
from sigsift.filters.system import SystemModel, as_model
from sigsift.io.signal import Signal, as_signal, join_channels
from sigsift.metrics import decibels, energy, nmse_db

CURVE_POINTS = 500
TRACK_COST = 2e8  # a record of a lattice's weights costs n_taps² operations; of others', memory


@dataclass(frozen=True, eq=False)
class Identification:
    filter: AdaptiveFilter
    nmse_db: float  # a priori error over the last quarter of the input, relative to the desired signal
    wiener_nmse_db: float | None  # the same for the best fixed filter, on held-out samples
    offset: complex  # the constant in the desired signal that the weights do not explain
    n_samples: int
    learning_curve: np.ndarray  # mean |error|² of equal stretches
    weight_history: np.ndarray | None  # a linear filter's weights after every `record_every` samples
    record_every: int
    model: AdaptiveFilter | SystemModel  # to save or `apply`: the filter with any feedback and offsets
    notes: list[str]

    @property
    def feedback(self) -> np.ndarray | None:
        """A linear model's weights of d[n-1], d[n-2], ..."""
        is_linear = not isinstance(self.filter, KernelFilter)
        return self.filter.weights[:, -1] if getattr(self.model, "feedback", False) and is_linear else None

    @property
    def weights(self) -> np.ndarray:
        """The taps of the input, newest first; for a kernel filter, the coefficients of its centres."""
        weights = self.filter.weights
        if self.feedback is None:
            return weights
        return weights[:, 0] if weights.shape[1] == 2 else weights[:, :-1]


def identify(
    x: Signals,
    d: Signal | ArrayLike,
    n_taps: int | None = None,
    filter: str | None = None,
    *,
    feedback: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Identification:
    """Find the filter that turns x into d. Each is an array or an opened file; the longer is cut.

    n_taps: by default, chosen on held-out samples.
    filter: a name from `FILTERS`. By default, least squares over the whole signal.
    feedback: also feed the filter the past of d, as its last channel, for IIR and recursive systems.
    progress: called with the share of the work done.
    settings: for the filter, such as `forgetting` or `step_size`.

    >>> x = np.random.default_rng(0).standard_normal(1000)
    >>> identify(x, np.convolve(x, [0.5, -0.3, 0.1])).weights.round(6)
    array([ 0.5, -0.3,  0.1])
    """
    desired = as_signal(d, "d")
    if desired.n_channels > 1:
        raise InputError(f"{desired.name}: has {desired.n_channels} channels; choose one, as in FILE:0")
    source = line_up(x, "x", desired.name, desired.rate)
    n = min(source.n_samples, desired.n_samples)
    if n_taps is not None and n_taps > n:
        raise InputError(f"{desired.name}: {n:,} samples cannot determine {n_taps:,} taps")
    notes = pair_notes(source, desired, f"the first {n:,} were used")
    desired = replace(desired, n_samples=n)
    if feedback:
        source, desired = _with_past_output(source, desired)
        n = desired.n_samples
    span = find_excerpt(source, desired)
    excerpt = desired.read(*span)[:, 0]
    if not np.ptp(excerpt) and n_taps is None:
        raise InputError(f"{desired.name}: is constant, so there is no response to model")
    plan = make_plan(source.read(*span), excerpt, desired, n_taps, filter, settings, online=False)
    notes += plan.notes
    model = plan.make_filter(filter, settings, forgetting=1.0, sample_rate=desired.rate or source.rate)
    # The frequency domain gives the learning curve quickly, but only comes near least squares.
    long = model if filter is None and isinstance(model, FrequencyKalman) else None
    exact = plan.long_fit() if long else None
    if plan.steady and (exact or getattr(model, "forgetting", None) == 1):
        advice = f"--forgetting {1 - 8 / plan.steady:.6g} follows it"
        notes.append(f"The system changes, and these weights are its average; {advice}.")

    stretch = -(-n // CURVE_POINTS)
    record_every = -(-n // int(np.clip(TRACK_COST / plan.n_taps**2, 4, CURVE_POINTS)))
    recording = None if isinstance(model, KernelFilter) else record_every  # its centres come and go
    level = getattr(model, "offset", 0.0)  # a kernel filter keeps d's mean itself, which is no merit
    energies, history = np.zeros((3, -(-n // stretch))), []  # of the error, d and x in each stretch
    for start, stop in walk(desired, progress):
        inputs = source.read(start, stop) - plan.input_offset
        block = desired.read(start, stop)[:, 0] - plan.desired_offset
        result, target = plan.teach(model, start, inputs, block, recording)
        if exact:
            exact.add(inputs, target)
        add_energies(energies, stretch, start, result.error, target - level, np.abs(inputs).sum(axis=1))
        history.append(result.weight_history)

    score, desired_offset = None, plan.desired_offset
    if long and exact:
        long._set_weights(solution := exact.solve(long.weights.reshape(plan.n_taps, -1)))
        score = exact.nmse_db(solution)
        if abs(exact.offset(solution)) > excerpt.std() * (0.1 * 10 ** ((score or 0) / 20) + 1e-9):
            desired_offset += exact.offset(solution)
    if plan.fixed and plan.fixed.rest is not None:
        # One event cannot be predicted before it is learnt.
        score = nmse_db(plan.d - model.apply(plan.x), plan.d)
    elif score is None:
        amounts = np.sqrt(energies[2])
        late = (np.cumsum(amounts) > 0.75 * amounts.sum()) & (amounts > 0)
        score = float(decibels(*energies[:2, late].sum(axis=1)))
    gains = (
        model.weights.reshape(plan.n_taps, -1).sum(axis=0) if plan.input_offset.any() else plan.input_offset
    )
    return Identification(
        filter=model,
        nmse_db=score,
        wiener_nmse_db=plan.fixed.nmse_db if plan.fixed else None,
        offset=desired_offset - gains @ plan.input_offset,
        n_samples=n,
        learning_curve=energies[0] / np.diff(np.arange(0, n, stretch), append=n),
        weight_history=np.concatenate(history) if recording else None,  # type: ignore[arg-type]
        record_every=record_every,
        model=as_model(model, plan.input_offset, desired_offset, feedback),
        notes=notes,
    )


def _with_past_output(x: Signal, d: Signal) -> tuple[Signal, Signal]:
    """x with d[n-1] as one more channel. The first sample has no past, and goes unless it is an impulse."""
    start = x.read(0, 1000)
    skip = int(d.n_samples > 1 and energy(start[:1]) < energy(start[1:]))

    def later(signal: Signal, by: int) -> Signal:
        return replace(
            signal, n_samples=d.n_samples - skip, fetch=lambda a, b: signal.read(a + by, b + by), doubts=()
        )

    return join_channels([later(x, skip), later(d, skip - 1)], d.name, d.rate), later(d, skip)
