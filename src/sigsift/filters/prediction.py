"""Applying a filter that has learnt to a signal of any length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.inputs import EXCERPT, Progress, Signals, check_output, line_up, walk
from sigsift.filters.preview import Preview
from sigsift.filters.system import SystemModel
from sigsift.io.signal import BLOCK
from sigsift.io.sinks import deliver


@dataclass(frozen=True, eq=False)
class Prediction:
    values: np.ndarray | None  # None if they went to a file
    n_samples: int
    preview: Preview
    notes: list[str]


def predict(
    model: AdaptiveFilter | SystemModel,
    x: Signals,
    *,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> Prediction:
    """`model.apply` in blocks, at the model's sample rate. The arguments are as in `cancel`."""
    inner = model.filter if isinstance(model, SystemModel) else model
    source = line_up(x, "x", "the model", inner.sample_rate)
    check_output(output, source)
    past, is_complex = 0 if inner.regressors else inner.n_taps - 1, np.iscomplexobj(inner.weights)
    rate = inner.sample_rate or source.rate
    like = replace(source, n_channels=1, rate=rate, is_complex=source.is_complex or is_complex)
    preview = Preview(source.n_samples, (0, min(source.n_samples, EXCERPT)), rate)

    def blocks() -> Iterator[np.ndarray]:
        # With feedback, every output depends on the whole past.
        size = BLOCK * (1 + 16 * past // BLOCK) if not getattr(model, "feedback", False) else source.n_samples
        for start, stop in walk(source, progress, size):
            block = source.read(max(start - past, 0), stop)
            try:
                values = model.apply(block)[start - stop :]
            except InputError as error:
                raise InputError(f"{source.name}: {error}") from error
            preview.add(start, block[start - stop :, 0], values)
            yield values[:, None]

    return Prediction(deliver(blocks(), like, output), source.n_samples, preview, list(source.notes))
