"""Choosing a kernel filter for `identify` and `cancel`."""

from typing import Any

import numpy as np

from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.search import LAGS, Choice, Family
from sigsift.metrics import energy

SEARCH_SAMPLES = 3000
ONLINE_STEP = 0.02


def choose_kernel_filter(
    kind: type[KernelFilter],
    x: np.ndarray,
    d: np.ndarray,
    n_taps: int | None,
    settings: dict[str, Any],
    online: bool,
) -> tuple[KernelFilter, float]:
    """The filter, and the level to take off d. The input keeps its offset, which matters to such a system.

    Of the loudest few thousand samples, it learns the first half and chooses by the error on the second.
    """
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
    return family.build(family.search(score, lags, None), **defaults), level
