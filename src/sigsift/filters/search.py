"""Choosing a kernel filter's lags, width and regularisation by a score that the caller computes."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sigsift.errors import DivergenceError, InputError
from sigsift.filters.dictionary import KernelFilter
from sigsift.kernels import KERNELS, Kernel

LAGS = (1, 2, 3, 4, 6, 8, 11, 16, 24, 32)
WIDTHS = tuple(2 ** (k / 2) for k in range(-6, 9))  # times the input's spread · √(regressor's length)
REGULARIZATIONS = tuple(10.0**k for k in range(-8, 1))
# A wider kernel with less ridge can be nearly the same model. Rounding, and so the units, must not decide.
WORTH_A_MOVE = 0.998


class Choice(NamedTuple):
    lags: int
    width: float
    regularization: float


@dataclasses.dataclass(frozen=True)
class Family:
    """One kind of kernel filter on one signal. What the user's `settings` fix is not searched."""

    kind: type[KernelFilter]
    settings: dict[str, Any]  # the filter's own, and `kernel` as a Kernel or a name with `width` or `degree`
    spread: float  # of each input channel, after its scale
    channels: int = 1

    def _is_free(self, name: str) -> bool:
        if name == "width":
            return "width" not in self.settings and not isinstance(self.settings.get("kernel"), Kernel)
        # KNLMS's regularization guards a division; only least squares trades it against the noise.
        return name not in self.settings and hasattr(self.kind, name) and not hasattr(self.kind, "step_size")

    def build(self, choice: Choice, regressors: bool = False, **defaults: Any) -> KernelFilter:
        settings = dict(self.settings)
        kernel = settings.pop("kernel", "gaussian")
        if not isinstance(kernel, Kernel):
            if str(kernel).lower() not in KERNELS:
                raise InputError(f"there is no kernel {kernel!r}; choose from {', '.join(KERNELS)}")
            shape = {"width": choice.width * self.spread * math.sqrt(choice.lags * self.channels)}
            names = ("width", "degree", "constant") if kernel.lower() == "polynomial" else ("width",)
            kernel = KERNELS[kernel.lower()](**shape | {n: settings.pop(n) for n in names if n in settings})
        if self._is_free("regularization"):
            defaults["regularization"] = choice.regularization
        return self.kind.create(choice.lags, settings | {"kernel": kernel}, defaults, regressors)

    def search(
        self,
        score: Callable[[Choice], float],
        lags: Sequence[int],
        jobs: int | None,
        near: Choice | None = None,
    ) -> Choice:
        """The lowest score, from a coarse grid and then downhill, diagonally too: the three interact.

        For a costly score, start `near` a good choice; the walk then changes one thing at a time.
        """
        from sigsift import workers  # on use: joblib is slow to load

        widths = WIDTHS if self._is_free("width") else (1.0,)
        axes = lags, widths, REGULARIZATIONS if self._is_free("regularization") else (1.0,)
        scores: dict[tuple[int, ...], float] = {}

        def choice(place: tuple[int, ...]) -> Choice:
            return Choice(*(axis[index] for axis, index in zip(axes, place, strict=True)))  # type: ignore[arg-type]

        def safe_score(place: tuple[int, ...]) -> float:
            try:
                return float(np.nan_to_num(score(choice(place)), nan=np.inf))
            except DivergenceError:
                return np.inf

        def best_with(places: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
            inside = (p for p in places if all(0 <= i < len(axis) for i, axis in zip(p, axes, strict=True)))
            new = sorted(set(inside) - set(scores))
            scores.update(zip(new, workers.run(safe_score, new, jobs), strict=True))
            return min(scores, key=lambda place: (scores[place], place))

        if near:
            grid = [[axis.index(value)] for axis, value in zip(axes, near, strict=True)]
        else:
            grid = [sorted({(2 * k + 1) * len(axis) // 6 for k in range(3)}) for axis in axes]
        moves = [move for move in np.ndindex(3, 3, 3) if move.count(1) >= (2 if near else 1)]
        best = best_with(itertools.product(*grid))
        while True:
            rival = best_with(tuple(int(i) for i in np.add(best, move) - 1) for move in moves)
            if not scores[rival] < WORTH_A_MOVE * scores[best]:
                return choice(best)
            best = rival
