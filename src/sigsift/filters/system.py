"""A filter with what else it takes to stand for a system: feedback, and an operating point."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite
from sigsift.errors import DivergenceError, InputError
from sigsift.filters.base import AdaptiveFilter
from sigsift.store import Model


@dataclass(eq=False)
class SystemModel(Model):
    """output = offsets[-1] + filter(x - offsets[:-1]).

    feedback: the filter's last input channel is its own previous output, as in an ARX or NARX model.
    """

    filter: AdaptiveFilter
    feedback: bool

    def __post_init__(self) -> None:
        if not isinstance(self.filter, AdaptiveFilter) or self.filter.regressors:
            raise InputError("a SystemModel needs a filter with a delay line")
        self.offsets = np.zeros(2)

    @property
    def weights(self) -> np.ndarray:
        return self.filter.weights

    def apply(self, x: ArrayLike) -> np.ndarray:
        """Run on x alone, starting from the operating point."""
        x, levels = as_samples(x, "x"), self.offsets[:-1]
        if (channels := x[:1].size or len(levels)) != len(levels):
            raise InputError(f"the input has {channels} channels but the model has learnt from {len(levels)}")
        output = (self.filter._simulate if self.feedback else self.filter.apply)(x - levels)
        if not (finite := np.isfinite(output)).all():
            sample = int(finite.argmin())
            raise DivergenceError(f"the model is unstable: its output overflows at sample {sample}", sample)
        return output + self.offsets[-1]

    def state(self) -> dict[str, np.ndarray]:
        return self.filter.state() | {"offsets": self.offsets}

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        self.offsets = as_samples(state["offsets"], "its offsets").ravel()
        require_finite(self.offsets, "its offsets")
        self.filter.restore({name: array for name, array in state.items() if name != "offsets"})
        return self


def as_model(
    filter: AdaptiveFilter, input_offset: np.ndarray, output_offset: complex, feedback: bool = False
) -> AdaptiveFilter | SystemModel:
    """The filter alone, if that is all there is to it. It has learnt from signals less these offsets."""
    offsets = np.append(input_offset, output_offset)
    if not (feedback or offsets.any()):
        return filter
    if feedback:  # the output's level is where the loop comes to rest
        loop = filter.weights[:, -1].sum() if offsets.any() else 0
        offsets = np.append(offsets[:-2], (offsets[-1] - loop * offsets[-2]) / (1 - loop or 1))
    model = SystemModel(filter, feedback)
    model.offsets = offsets
    return model
