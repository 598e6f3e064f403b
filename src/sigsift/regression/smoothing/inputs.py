"""From a user's table to standardised rows."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_X_y
from sklearn.utils.validation import check_is_fitted

from sigsift.errors import InputError
from sigsift.estimator import TableModel, input_errors
from sigsift.io import words
from sigsift.regression.smoothing import columns, options
from sigsift.regression.smoothing.copies import originals
from sigsift.regression.smoothing.points import Rows
from sigsift.simd import Array

FARTHEST = 1e9  # standard deviations; beyond, rounding would hide which point is nearest
MOST_INFLATED = 100.0  # a column's scale, in ranges of its core
MOST_SORTED = 20_000


def _standard(values: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, which is 1 for a constant. Neither can overflow."""
    total, means, scales = weights.sum(), [], []
    for column in values.T:
        low, high = column.min(), column.max()
        middle, half = low / 2 + high / 2, (high / 2 - low / 2) or 1.0
        part = column - middle
        part /= half
        part -= (mean := np.einsum("i,i", weights, part) / total)
        means.append(middle + half * mean)
        scales.append(half * np.sqrt(np.einsum("i,i,i", weights, part, part) / total) or 1.0)
    return np.array(means), np.array(scales)


def _core(column: Array) -> tuple[float, float]:
    """The middle and the range of a column's distinct values, less the outermost few."""
    values = np.unique(column[:: 1 + len(column) // 1000])
    values = values[(cut := 2 + len(values) // 100) : -cut]
    return (values[len(values) // 2], values[-1] - values[0]) if len(values) >= 16 else (0.0, np.inf)


def _floats(y: Any, name: str) -> Array:
    with input_errors():
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)


def _weights(values: Any, name: str, count: int) -> Array:
    weights = options.numbers(values, name, count, "row")
    if not weights.any():
        raise InputError(f"{name} is zero for every row")
    return np.ldexp(weights, -np.frexp(weights.max())[1])  # exact, and safe to add up


class StandardInputs(TableModel):
    """The part of `KernelRegression` that knows its columns and targets."""

    levels_: columns.Levels
    date_forms_: columns.Forms

    def _learn_rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        x, y = self._learn_columns(X, y)
        self.n_samples_, self._is_flat = len(y), y.ndim == 1
        x, y, weights = self._distinct(x, y.reshape(len(y), -1), sample_weight)
        self.x_mean_, self.x_scale_ = _standard(x, weights)
        for c, (middle, extent) in enumerate(map(_core, x.T)):
            # An overflow mark such as 9.9e37 would put every useful bandwidth out of the search's reach.
            if self.x_scale_[c] / MOST_INFLATED > extent:
                self.x_mean_[c], self.x_scale_[c] = middle, MOST_INFLATED * extent
        self.y_mean_, self.y_scale_ = _standard(y, weights)
        self.x_mean_[~self._is_numeric], self.x_scale_[~self._is_numeric] = 0.0, 1.0
        return Rows(self._inner(x), (y - self.y_mean_) / self.y_scale_, weights)

    def _learn_columns(self, X: Any, y: Any) -> tuple[Array, Array]:
        if self.categorical is None and self.ordered is None and not columns.may_hold_text(X):
            x, y = self.validate(X, y, multi_output=True, dtype=np.float64)
            self.levels_, self.ordered_ = [None] * x.shape[1], np.zeros(x.shape[1], bool)
            self.date_forms_ = [None] * x.shape[1]
        else:
            self.validate(X, y, skip_check_array=True)
            self.n_features_in_ = len(columns.split(X))
            names = self.input_names()
            with input_errors():
                found = columns.find_levels(X, names, self.categorical, self.ordered)
                self.levels_, self.ordered_, self.date_forms_ = found
                x, y = check_X_y(self.encode(X), y, multi_output=True)
        return x, y if y.dtype == float else _floats(y, "y")

    def encode(self, X: Any) -> Array:
        """X as numbers: a category as its place in `levels_`, and a date in days since 1970."""
        return columns.encode(X, self.input_names(), self.levels_, self.ordered_, self.date_forms_)

    def _distinct(self, x: Array, y: Array, sample_weight: Any) -> Rows:
        """The rows that have weight, with copies merged. `support_` gets their numbers."""
        rows, support = Rows(x, y, np.ones(len(x))), np.arange(len(x))
        if sample_weight is not None:
            weights = _weights(sample_weight, "sample_weight", len(x))
            rows = Rows(x, y, weights).take(support := np.flatnonzero(weights > 1e-100))
        self.n_copies_ = 0
        if (numbers := originals(rows.x, rows.y)) is not None:
            firsts = np.unique(numbers, return_index=True)[1]
            self.n_copies_, support = len(numbers) - len(firsts), support[firsts]
            rows = Rows(rows.x[firsts], rows.y[firsts], np.bincount(numbers, rows.weights))
        if len(support) <= MOST_SORTED:  # so that not even rounding depends on the order of the rows
            order = np.lexsort([*rows.y.T, *rows.x.T])
            rows, support = rows.take(order), support[order]
        rows.weights[:] /= rows.weights.max()
        self.support_ = support
        return rows

    @property
    def _is_numeric(self) -> Array:
        return np.array([levels is None for levels in self.levels_])

    @property
    def _order(self) -> Array:
        """The columns as the sums take them: the numeric ones first."""
        return np.argsort(~self._is_numeric, kind="stable")

    def _inner(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            x = x - self.x_mean_
            np.clip(np.divide(x, self.x_scale_, out=x), -FARTHEST, FARTHEST, out=x)
        return x if self._is_numeric.all() else x[:, self._order]

    def _queries(self, X: Any) -> Array:
        check_is_fitted(self)
        if self._is_numeric.all() and not any(self.date_forms_):
            return self._inner(self.validate(X, reset=False, dtype=np.float64))
        self.validate(X, reset=False, skip_check_array=True)
        with input_errors():
            x = check_array(self.encode(X))
        return self._inner(x)

    def _held_out(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        x, y = self._queries(X), _floats(y, "y_val")
        if y.reshape(len(y), -1).shape != (shape := (len(x), len(self.y_mean_))):
            raise InputError(f"y_val must have shape {shape}, not {y.shape}")
        weights = _weights(1 if sample_weight is None else sample_weight, "sample_weight_val", len(x))
        return Rows(x, (y.reshape(shape) - self.y_mean_) / self.y_scale_, weights)

    def _chosen(self, targets: Any) -> Any:
        """An index into the targets, which drops their axis for a single one."""
        check_is_fitted(self)
        if targets is None:
            return 0 if self._is_flat else slice(None)
        names = self.target_names_ or [*map(str, range(len(self.y_mean_)))]
        places = [columns.place(key, names, "targets") for key in columns.listed(targets)]
        return places if np.ndim(targets) else places[0]

    def text_columns(self) -> list[int]:
        are_words = [levels is not None and levels.dtype == object for levels in self.levels_]
        return [c for c, form in enumerate(self.date_forms_) if form or are_words[c]]

    def check_state(self) -> None:
        d, targets = self.n_features_in_, len(self.require_shape("y_mean_", None))
        self.require_shape("x_mean_", d)
        self.require_shape("ordered_", d, kind="b")
        scales = np.append(self.require_shape("x_scale_", d), self.require_shape("y_scale_", targets))
        are_levels = [levels is None or levels.ndim == 1 for levels in self.levels_] == [True] * d
        forms = self.date_forms_ = getattr(self, "date_forms_", [None] * d)  # a file need not list any
        are_levels &= [form in (None, *words.FORMS) for form in forms] == [True] * d
        if not (targets and are_levels and np.isfinite(self.x_mean_).all() and (scales > 0).all()):
            raise InputError("is damaged: its columns do not fit the rest of the model")
