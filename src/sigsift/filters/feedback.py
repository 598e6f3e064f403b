"""Systems whose output depends on their earlier outputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples
from sigsift.errors import DivergenceError, InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.io.signal import Signal
from sigsift.store import Model


def delayed(signal: Signal) -> Signal:
    """The same signal one sample later, to serve as an input."""
    return replace(signal, fetch=lambda start, stop: signal.read(start - 1, stop - 1), doubts=())


@dataclass(eq=False)
class FeedbackModel(Model):
    """A filter whose last input channel is the system's previous output: an ARX or NARX model."""

    filter: AdaptiveFilter

    def __post_init__(self) -> None:
        if not isinstance(self.filter, AdaptiveFilter) or self.filter.regressors:
            raise InputError("a FeedbackModel needs a filter with a delay line")

    def apply(self, x: ArrayLike) -> np.ndarray:
        """Run from rest on x alone, feeding the model's own outputs back."""
        output = self.filter._simulate(as_samples(x, "x"))
        if not (finite := np.isfinite(output)).all():
            sample = int(finite.argmin())
            raise DivergenceError(f"the model is unstable: its output overflows at sample {sample}", sample)
        return output

    def state(self) -> dict[str, np.ndarray]:
        return self.filter.state()

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        self.filter.restore(state)
        return self
