"""The plan of `identify` and `cancel` for a kernel filter."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.search import LAGS, Choice, Family
from sigsift.metrics import energy

SEARCH_SAMPLES = 3000
ONLINE_STEP = 0.02


@dataclass(frozen=True, eq=False)
class KernelPlan:
    """It answers as a `Plan` does. The input keeps its offset, which matters to a nonlinear system."""

    model: KernelFilter
    input_offset: np.ndarray
    desired_offset: float = 0.0
    fixed: None = None
    steady: None = None
    notes: list[str] = field(default_factory=list)

    @property
    def n_taps(self) -> int:
        return self.model.n_taps

    def start_from_rest(self, x: np.ndarray, d: np.ndarray) -> np.ndarray:
        """The first regressors lie apart from the others, so a local model takes no harm from them."""
        return d

    def make_filter(self, name: str | None, settings: dict[str, Any], **defaults: Any) -> KernelFilter:
        self.model.sample_rate = settings.get("sample_rate", defaults["sample_rate"])
        return self.model


def make_kernel_plan(
    kind: type[KernelFilter],
    x: np.ndarray,
    d: np.ndarray,
    n_taps: int | None,
    settings: dict[str, Any],
    online: bool,
) -> KernelPlan:
    """Of the loudest few thousand samples, learn the first half and choose by the error on the second."""
    kind.require_real(np.result_type(x, d))
    # Every channel counts alike, and the kernel's width is in the units of the first.
    spreads = np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
    defaults: dict[str, Any] = {"offset": float(d.mean()), "scales": tuple(spreads / spreads[0])}
    level = 0.0
    if online:  # the mean stays in the output; a large step would follow the wanted signal, and remove it
        level, defaults = float(d.mean()), defaults | {"offset": 0.0, "guard": True, "step_size": ONLINE_STEP}
    family = Family(kind, settings, float(spreads[0]), x.shape[1])
    loudness = np.cumsum(np.square((x - x.mean(axis=0)) / spreads).sum(axis=1))
    start = int(np.argmax(np.append(loudness[SEARCH_SAMPLES:] - loudness[:-SEARCH_SAMPLES], 0)))
    inputs, desired = x[start : start + SEARCH_SAMPLES], d[start : start + SEARCH_SAMPLES]

    def score(choice: Choice) -> float:
        model, half = family.build(choice, **defaults), len(desired) // 2
        model.process(inputs[:half], desired[:half] - level)
        return energy((desired - level - model.apply(inputs))[half:])

    lags = [n_taps] if n_taps else [count for count in LAGS if count == 1 or count * x.shape[1] <= 64]
    return KernelPlan(family.build(family.search(score, lags, None), **defaults), np.zeros(x.shape[1]), level)
