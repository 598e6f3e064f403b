"""Kernel regression: a local polynomial, with bandwidths that the data choose."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from sigsift.checks import require_within
from sigsift.estimator import input_errors
from sigsift.regression.smoothing import columns, sums
from sigsift.regression.smoothing.fitting import KernelFit


class KernelRegression(MultiOutputMixin, RegressorMixin, KernelFit):
    """At each query, fit a polynomial to the rows nearby, weighted by a kernel of their distance.

    | parameter | meaning |
    | --- | --- |
    | degree | 0 is Nadaraya-Watson, 1 local linear and 2 local quadratic |
    | kernel | a name in `sigsift.kernels.WEIGHTINGS`, or a radial or `Custom` kernel from there |
    | bandwidth | "cv" (leave-one-out), "aic" or "validation" to choose it, or numbers in the columns' units |
    | bandwidth_type | one for each "column", one "shared", one for each stored "point", or by "neighbors" |
    | categorical, ordered | columns, by name or number; `ordered` may map each to its values in order |
    | product | multiply one kernel for each column, in place of one of the Euclidean distance |
    | scaled | weigh a point by K(r/h)/h, not K(r/h); this matters only if each has its own h |
    | powers | apply the kernel to the sum of these powers of u = r/h |
    | reduce | drop this many of the least useful stored points, or this fraction of them |
    | guard | lower the degree where a fit would be wild; by default, unless the bandwidth is given |
    | n_jobs, random_state | threads, all by default; the seed of restarts and subsamples |

    After `fit`, `bandwidth_` holds one bandwidth a column in its units, `irrelevant_` marks the columns
    that add nothing, and `support_` numbers the stored rows.

    Fan and Gijbels, Local Polynomial Modelling and Its Applications, 1996.

    >>> x = np.linspace(0, 1, 50)[:, None]
    >>> model = KernelRegression(degree=2, bandwidth=0.1).fit(x, x[:, 0] ** 2)
    >>> model.predict([[0.3]]).round(6), model.slopes([[0.3]]).round(6)
    (array([0.09]), array([[0.6]]))
    """

    def __init__(
        self,
        degree: int = 0,
        kernel: Any = "gaussian",
        bandwidth: Any = "cv",
        *,
        bandwidth_type: str = "column",
        categorical: Any = None,
        ordered: Any = None,
        product: bool = False,
        scaled: bool = True,
        powers: Sequence[float] | None = None,
        reduce: float = 0,
        guard: bool | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.degree = degree
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.bandwidth_type = bandwidth_type
        self.categorical = categorical
        self.ordered = ordered
        self.product = product
        self.scaled = scaled
        self.powers = powers
        self.reduce = reduce
        self.guard = guard
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(
        self, X: Any, targets: Any = None, standardized: bool = False, return_std: bool = False
    ) -> Any:
        """The fits, and with `return_std` their standard errors.

        `targets` chooses some by name or number. `standardized` gives them in standard deviations from the
        stored rows' mean.
        """
        x, chosen = self._queries(X), self._chosen(targets)
        mean, scale = (0.0, 1.0) if standardized else (self.y_mean_, self.y_scale_)
        if not return_std:
            return (mean + scale * self._smoother.predict(x))[:, chosen]
        fits, errors, _ = self._smoother.spread(x)
        return (mean + scale * fits)[:, chosen], (scale * errors)[:, chosen]

    def band(self, X: Any, level: float = 0.95, targets: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of pointwise confidence intervals for the curve. They ignore its bias."""
        require_within(level, "level", "(0, 1)")
        x, chosen = self._queries(X), self._chosen(targets)
        fits, errors, freedom = self._smoother.spread(x)
        half = stdtrit(freedom, (1 + level) / 2) * errors
        lower, upper = (self.y_mean_ + self.y_scale_ * end for end in (fits - half, fits + half))
        return lower[:, chosen], upper[:, chosen]

    def slopes(self, X: Any, targets: Any = None) -> np.ndarray:
        """dy/dx, as (rows, columns) or (rows, columns, targets). It is NaN for a categorical column.

        At degree 0 it is the derivative of the fitted curve, and otherwise the local polynomial's.
        """
        x, chosen = self._queries(X), self._chosen(targets)
        slopes = np.full((*x.shape, len(self.y_scale_)), np.nan)
        slopes[:, self._is_numeric] = self._smoother.exact(x, sums.SLOPES).slopes.transpose(0, 2, 1)
        return (slopes * self.y_scale_ / self.x_scale_[:, None])[..., chosen]

    def effect(self, column: int | str, size: int = 60, targets: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Values of one column, and the mean fit at each when the others are as in 40 of the stored rows."""
        chosen, c = self._chosen(targets), columns.place(column, self.input_names(), "column")
        stored, inner, levels = self._smoother.rows.x, np.argsort(self._order)[c], self.levels_[c]
        low, high = np.quantile(stored[:, inner], [0.005, 0.995])
        grid = np.linspace(low, high, size) if levels is None else np.arange(len(levels))
        others = stored[np.random.default_rng(0).permutation(len(stored))[: 40 if len(stored.T) > 1 else 1]]
        x = np.tile(others, (len(grid), 1))
        x[:, inner] = np.repeat(grid, len(others))
        means = self._smoother.predict(x).reshape(len(grid), len(others), -1).mean(axis=1)
        values = self.x_mean_[c] + self.x_scale_[c] * grid if levels is None else levels
        return values, (self.y_mean_ + self.y_scale_ * means)[:, chosen]

    def r2(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """R² of each target. `score` is their mean."""
        with input_errors():
            return r2_score(y, self.predict(X), sample_weight=sample_weight, multioutput="raw_values")

    def loo_mse(self) -> Any:
        """The mean squared leave-one-out error of each target, before any reduction.

        Beyond 12,000 rows it is estimated from cells or from a subsample. With the guard, no error counts
        for more than 1.5 times the range of y.
        """
        chosen = self._chosen(None)
        return (self._smoother.noise * self.y_scale_**2)[chosen]

    def query_cost(self) -> float:
        """Roughly, the work of one prediction among many, in kernel values."""
        recipe = self._smoother.recipe
        return 300 if self._smoother.has_transform else recipe.work(self._precisions, len(self.support_), 1)

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        facts, lines = super().describe()
        names, stored = self.input_names(), len(self.support_)
        kernel = self.kernel.lower() if isinstance(self.kernel, str) else type(self.kernel).__name__
        kinds = np.where(self._is_numeric, "numeric", np.where(self.ordered_, "ordered", "categorical"))
        kinds[[bool(form) for form in self.date_forms_]] = "date"
        facts |= {
            "degree": int(self.degree),
            "kernel": kernel,
            "bandwidth": self.bandwidth_,
            "kinds": kinds.tolist(),
            "irrelevant": list(compress(names, self.irrelevant_)),
            "n_stored": stored,
            "n_neighbors": self.n_neighbors_,
        }
        model = ("Nadaraya-Watson", "Local linear", "Local quadratic")[self.degree]
        lines.append(f"{model} (degree {self.degree}), {kernel} kernel, {stored:,} stored rows")
        if self.n_neighbors_:
            lines.append(f"Bandwidths reach the {self.n_neighbors_} nearest rows; their medians are:")
        elif (factors := self.factors_) is not None:
            lines.append(f"Each row multiplies these by {factors.min():.2g} to {factors.max():.2g}:")
        width, are_flat = max(6, *map(len, names)), self._precisions[np.argsort(self._order)] < 1e-4
        lines.append(f"  {'column':{width}}  bandwidth")
        for c, name in enumerate(names):
            remarks = ["days" if kinds[c] == "date" else kinds[c]] * (kinds[c] != "numeric")
            bandwidth = self.bandwidth_[c] if self._is_numeric[c] else round(self.bandwidth_[c], 9)
            if self.irrelevant_[c]:
                remarks.append(
                    "irrelevant: smoothed away" if are_flat[c] else "irrelevant: no more than chance"
                )
            elif are_flat[c] and self.degree and self._is_numeric[c]:
                remarks.append("one polynomial throughout")
            lines.append(f"  {name:{width}}  {bandwidth:<10.4g} {', '.join(remarks)}".rstrip())
        return facts, lines
