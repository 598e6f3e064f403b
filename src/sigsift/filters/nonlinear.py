"""The plan of `identify` and `cancel` for a kernel filter."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sigsift.errors import InputError
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.search import LAGS, Choice, Family
from sigsift.metrics import energy

SEARCH_SAMPLES = 3000


@dataclass(frozen=True, eq=False)
class KernelPlan:
    """It answers as a `Plan` does. Offsets stay in the signals, since they matter to a nonlinear system."""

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
    """Choose by the a priori error over the later half of the loudest few thousand samples."""
    if np.iscomplexobj(x) or np.iscomplexobj(d):
        raise InputError(f"{kind.__name__} takes real signals only")
    # A kernel that the user has sized is in the input's units; otherwise each channel counts alike.
    spreads = np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
    defaults: dict[str, Any] = {
        "offset": float(d.mean()),
        "guard": online,
        "scales": tuple(spreads / spreads[0]),
    }
    family = Family(kind, settings, float(spreads[0]), x.shape[1])
    loudness = np.cumsum(np.square((x - x.mean(axis=0)) / spreads).sum(axis=1))
    start = int(np.argmax(np.append(loudness[SEARCH_SAMPLES:] - loudness[:-SEARCH_SAMPLES], 0)))
    inputs, desired = x[start : start + SEARCH_SAMPLES], d[start : start + SEARCH_SAMPLES]

    def score(choice: Choice) -> float:
        return energy(family.build(choice, **defaults).process(inputs, desired).error[len(desired) // 2 :])

    lags = [n_taps] if n_taps else [count for count in LAGS if count == 1 or count * x.shape[1] <= 64]
    return KernelPlan(family.build(family.search(score, lags, None), **defaults), np.zeros(x.shape[1]))
