"""Removing from a signal what its references explain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.frequency import FrequencyKalman
from sigsift.filters.inputs import Progress, Signals, check_output, find_excerpt, line_up, pair_notes, walk
from sigsift.filters.plan import make_plan
from sigsift.filters.preview import Preview
from sigsift.filters.system import SystemModel, as_model
from sigsift.io.signal import Signal, as_signal
from sigsift.io.sinks import deliver
from sigsift.metrics import decibels, energy

# The filter's memory is the longest of these. It leaves N / (2·memory) of the wanted signal as distortion.
MEMORY_SAMPLES, MEMORY_SECONDS, MEMORY_A_WEIGHT = 2000, 2, 50


@dataclass(frozen=True, eq=False)
class Cancellation:
    cleaned: np.ndarray | None  # None if it went to a file
    reduction_db: float  # the primary's power over the result's, without any constant offset
    filters: list[AdaptiveFilter]  # one for each channel of the primary
    model: AdaptiveFilter | SystemModel  # to save: it gives the interference in the first channel
    preview: Preview
    notes: list[str]


def cancel(
    primary: Signal | ArrayLike,
    reference: Signals,
    n_taps: int | None = None,
    filter: str | None = None,
    *,
    output: PathLike | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Cancellation:
    """Subtract from `primary` what an adaptive filter predicts of it from `reference`.

    reference: an array of shape (n,) or (n, channels), an opened file, or a list of opened files.
    output: a file to stream the result to. It is as long as the primary, and at its rate.
    The other arguments are as in `identify`.

    >>> rng = np.random.default_rng(0)
    >>> tone, noise = np.sin(0.1 * np.arange(5000)), rng.standard_normal(5000)
    >>> result = cancel(tone + np.convolve(noise, [2, -1])[:5000], noise)
    >>> bool(np.std(result.cleaned[1000:] - tone[1000:]) < 0.05)
    True
    """
    mixed = as_signal(primary, "primary")
    source = line_up(reference, "reference", mixed.name, mixed.rate)
    if mixed.n_channels > mixed.n_samples:
        raise InputError(f"{mixed.name}: has more channels than samples; its shape must be (n, channels)")
    check_output(output, mixed, source)
    like = replace(mixed, rate=mixed.rate or source.rate, is_complex=mixed.is_complex or source.is_complex)

    is_short = source.n_samples < mixed.n_samples
    notes = pair_notes(source, mixed, "the rest is " + ("unchanged" if is_short else "not used"))
    span = find_excerpt(source, mixed)
    excerpt = source.read(*span)
    plans = [make_plan(excerpt, d, mixed, n_taps, filter, settings, online=True) for d in mixed.read(*span).T]
    filters = []
    for plan in plans:
        size = plan.n_taps * source.n_channels
        memory = max(MEMORY_SAMPLES, MEMORY_SECONDS * (like.rate or 0), MEMORY_A_WEIGHT * size)
        if plan.steady:
            memory = min(memory, max(plan.steady / 4, MEMORY_A_WEIGHT * size / 5))
        defaults = {"forgetting": 1 - 1 / memory, "step_size": 0.1, "sample_rate": like.rate}
        model = plan.make_filter(filter, settings, **defaults)
        if filter is None and isinstance(model, FrequencyKalman):
            model = plan.ready_for_use(model, defaults | settings)
        filters.append(model)
        notes += [note for note in plan.notes if note not in notes]
    before = after = 0.0
    preview = Preview(mixed.n_samples, span, like.rate)

    def blocks() -> Iterator[np.ndarray]:
        nonlocal before, after
        for start, stop in walk(mixed, progress):
            x, block = source.read(start, stop), like.read(start, stop)
            x[: max(source.n_samples - start, 0)] -= plans[0].input_offset
            original = block[:, 0].copy()
            for channel, (plan, model) in enumerate(zip(plans, filters, strict=True)):
                d = block[:, channel] - plan.desired_offset
                estimate = plan.teach(model, start, x, d)[0].output
                estimate[max(source.n_samples + plan.n_taps - start, 0) :] = 0  # past the reference's end
                block[:, channel] -= estimate
                before, after = before + energy(d), after + energy(d - estimate)
            preview.add(start, original, block[:, 0])
            yield block

    cleaned = deliver(blocks(), like, output)
    saved = as_model(filters[0], plans[0].input_offset, 0.0)
    return Cancellation(cleaned, float(decibels(before, after)), filters, saved, preview, notes)
