"""From a user's parameters to a `Smoother`, and back from a model file."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sigsift import workers
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.regression.smoothing import columns, local, options
from sigsift.regression.smoothing.cells import CellCriterion
from sigsift.regression.smoothing.criteria import MOST_FOR_ALL, Problem
from sigsift.regression.smoothing.inputs import StandardInputs
from sigsift.regression.smoothing.points import Recipe, Rows
from sigsift.regression.smoothing.reduction import reduced
from sigsift.regression.smoothing.search import search
from sigsift.regression.smoothing.smoother import Smoother
from sigsift.simd import Array

HELD_OUT = 0.25
MOST_TERMS = 500


class KernelFit(StandardInputs):
    """The part of `KernelRegression` that learns. Its parameters are described there."""

    _unsaved = ("n_jobs", "_smoother")

    factors_: Array | None
    n_neighbors_: int | None
    _known_noise: Array | None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Store the rows and choose the bandwidths.

        bandwidth="validation" is scored on X_val and y_val, or else on a random quarter of the rows.
        """
        try:
            self._fit(X, y, sample_weight, X_val, y_val, sample_weight_val)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
                delattr(self, name)  # half a model must not pass for a fitted one
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, weight_val: Any) -> None:
        kind, method = options.choice(self.bandwidth_type, "bandwidth_type", options.BANDWIDTH_TYPES), None
        if isinstance(self.bandwidth, str):
            method = options.choice(self.bandwidth, "bandwidth, unless it is numbers,", options.METHODS)
        if (X_val is None) != (y_val is None) or (X_val is not None and method != "validation"):
            raise InputError('X_val and y_val go together, and with bandwidth="validation"')
        require_count(seed := self.random_state or 0, "random_state", least=0)
        rows = self._learn_rows(X, y, sample_weight)
        held_out = None if X_val is None else self._held_out(X_val, y_val, weight_val)
        problem = Problem(self._recipe(), rows, method or "cv", held_out, int(seed))
        if kind in ("point", "neighbors") and not problem.recipe.numeric:
            raise InputError(f"bandwidth_type={kind!r} needs a numeric column")
        drops = options.rows_to_drop(self.reduce, len(rows.x))
        self.factors_ = self.n_neighbors_ = self._known_noise = None
        self.irrelevant_ = np.zeros(self.n_features_in_, bool)
        self._precisions = self._choose(problem, kind) if method else self._given(problem, kind)
        self.irrelevant_[self._order] |= [column.min() == column.max() for column in rows.x.T]
        self._assemble(problem.recipe, rows)
        self.bandwidth_ = self._bandwidths()
        if drops:
            self._known_noise = self._smoother.noise
            self._assemble(problem.recipe, self._reduce(len(rows.x) - drops))

    def _recipe(self) -> Recipe:
        require_count(self.degree, "degree", 2, 0)
        numeric = int(self._is_numeric.sum())
        recipe = Recipe(
            options.kernel_of(self.kernel, numeric),
            int(self.degree),
            numeric,
            np.where(self.ordered_, np.inf, 1.0)[self._order],
            bool(self.product),
            bool(self.scaled),
            options.powers_of(self.powers),
            None if self.n_jobs is None else workers.count(self.n_jobs),
        )
        if recipe.terms > MOST_TERMS:
            size = f"degree {self.degree} in {numeric} columns has {recipe.terms:,} terms"
            raise InputError(f"{size}, but the most is {MOST_TERMS}; lower the degree")
        return recipe

    def _assemble(self, recipe: Recipe, rows: Rows) -> None:
        guard = isinstance(self.bandwidth, str) if self.guard is None else bool(self.guard)
        self._stored = tuple(rows)
        self._smoother = Smoother(
            recipe, rows, self._precisions, self.factors_, self.n_neighbors_, guard, self._known_noise
        )

    def _choose(self, whole: Problem, kind: str) -> Array:
        problem, rows, n = whole, whole.rows, len(whole.rows.x)
        if n < 2:
            raise InputError("choosing a bandwidth needs 2 distinct rows or more, but there is 1 sample")
        if whole.method == "validation" and whole.held_out is None:
            order = np.random.default_rng(whole.seed).permutation(n)
            held, kept = np.split(order, [max(round(HELD_OUT * n), 1)])
            problem = whole._replace(rows=rows.take(kept), held_out=rows.take(held))
            whole = whole._replace(
                method="cv"
            )  # a point's own bandwidth can be learnt only while it is stored
        if kind == "neighbors":
            precisions = self._equal_metric(problem)
            self.n_neighbors_ = local.best_count(problem, precisions)
            return precisions
        precisions, self.irrelevant_[self._order], criterion = search(problem, kind == "shared")
        is_large = problem.method == "cv" and n > MOST_FOR_ALL
        if kind == "point":
            self.factors_ = local.point_factors(whole, precisions)
        elif isinstance(criterion, CellCriterion) and criterion.problem.recipe is problem.recipe and is_large:
            self._known_noise = criterion.errors(precisions)
        return precisions

    def _equal_metric(self, problem: Problem) -> Array:
        """Neighbours are found in standardised columns. Only the categorical ones need a search."""
        numeric, (n, d) = problem.recipe.numeric, problem.rows.x.shape
        precisions = search(problem, True)[0] if numeric < d and n > 1 else np.ones(d)
        precisions[:numeric] = self._width**-2
        return precisions

    @property
    def _width(self) -> float:
        return float(getattr(self.kernel, "width", 1.0))

    def _other_categories(self) -> dict[int, int]:
        """For each categorical column, how many categories differ from any one; 0 if they are ordered."""
        found = {c: levels for c, levels in enumerate(self.levels_) if levels is not None}
        return {c: 0 if self.ordered_[c] else len(levels) - 1 for c, levels in found.items()}

    def _given(self, problem: Problem, kind: str) -> Array:
        d, is_numeric = self.n_features_in_, self._is_numeric
        if kind == "neighbors":
            require_count(self.bandwidth, "bandwidth, as a number of neighbours,", len(self.support_))
            self.n_neighbors_ = int(self.bandwidth)
            return self._equal_metric(problem)
        if not is_numeric.all() and (kind == "point" or (np.isscalar(self.bandwidth) and d > 1)):
            raise InputError("with categorical columns, give one bandwidth for each column")
        each = (self.n_samples_, "row") if kind == "point" else (d, "column")
        given = options.numbers(self.bandwidth, "bandwidth", *each)
        if not (given if kind == "point" else given[is_numeric]).all():
            raise InputError("a bandwidth must be positive")
        if kind == "point":
            self.factors_ = np.clip(given[self.support_] / np.median(given), 1e-30, 1e30)
            given = np.full(d, np.median(given))
        with np.errstate(over="ignore"):
            precisions = np.clip(given * self._width / self.x_scale_, 1e-30, 1e30) ** -2.0
        for c, others in self._other_categories().items():
            precisions[c] = columns.from_lambda(given[c], others, self.input_names()[c])
        return precisions[self._order]

    def _bandwidths(self) -> Array:
        precisions, stored = self._precisions[np.argsort(self._order)], self._smoother.rows.x
        widths = self.x_scale_ / (self._width * np.sqrt(precisions))
        if (reach := self._smoother.reach(stored[:: 1 + len(stored) // 500], 1)) is not None:
            widths *= np.median(reach)
        for c, others in self._other_categories().items():
            widths[c] = columns.to_lambda(precisions[c], others)
        return widths

    def _reduce(self, keep: int) -> Rows:
        recipe, rows, precisions = self._smoother.recipe, self._smoother.rows, self._precisions.copy()
        typical = self._width * self.bandwidth_ / self.x_scale_  # which allows for a reach to neighbours
        precisions[: recipe.numeric] = typical[self._is_numeric] ** -2.0
        kept, weights = reduced(recipe, rows, precisions, np.sqrt(self._smoother.noise), keep)
        self.support_ = self.support_[kept]
        if self.factors_ is not None:
            self.factors_ = self.factors_[kept]
        if self.n_neighbors_:
            self.n_neighbors_ = max(round(self.n_neighbors_ * keep / len(rows.x)), 1)
        return Rows(rows.x[kept], rows.y[kept], weights)

    def check_state(self) -> None:
        super().check_state()
        d, n, targets = self.n_features_in_, len(self.support_), len(self.y_mean_)
        self.require_shape("bandwidth_", d)
        self.require_shape("irrelevant_", d, kind="b")
        if self._known_noise is not None:
            self.require_shape("_known_noise", targets)
        if self.n_neighbors_ is not None:
            require_count(self.n_neighbors_, "n_neighbors_", n)
        rows = Rows(*(np.asarray(part, float) for part in self._stored))
        positive = [rows.weights, self.require_shape("_precisions", d)]
        positive += [] if self.factors_ is None else [self.require_shape("factors_", n)]
        is_whole = n and [part.shape for part in rows] == [(n, d), (n, targets), (n,)]
        is_finite = all(np.isfinite(part).all() for part in [*rows, *positive])
        if not (is_whole and is_finite and all((part > 0).all() for part in positive)):
            raise InputError("is damaged: its stored rows do not fit the rest of the model")
        self._assemble(self._recipe(), rows)
