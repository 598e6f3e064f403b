"""The base of the scikit-learn estimators that `sigsift.save`, `predict` and `info` work with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sigsift import store
from sigsift.errors import InputError


@contextmanager
def input_errors() -> Iterator[None]:
    """Turn scikit-learn's complaints about data and parameters into InputError, with the same words."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, InputError):
            raise
        raise InputError(str(error)) from error
    except np.exceptions.DTypePromotionError as error:
        raise InputError("a column holds dates or durations; convert it to numbers") from error


class TableModel(store.Model, BaseEstimator):
    """An estimator of a table's column. Subclass it as in `class Fit(RegressorMixin, TableModel)`.

    Saving needs no code: every attribute is saved, and so must be something that `store.flatten` takes,
    such as arrays, text, lists, dictionaries and other models. The exceptions are cached properties and
    the names in `_unsaved`. The class must be an attribute of its package, where `load` looks for it.

    A subclass writes `check_state`, and may extend `describe` and `predict_columns`. Its `fit` starts
    with `validate`. Fitted on a data frame, such as `Frame.to_polars()`, it knows its columns by name.
    """

    _unsaved: ClassVar[tuple[str, ...]] = ()  # such as a callback, a number of threads or a cache

    def validate(self, X: Any, y: Any = "no_validation", reset: bool = True, **checks: Any) -> Any:
        """scikit-learn's `validate_data`, which also keeps `target_names_` if y is a named series or frame.

        With reset=False, as in `predict`, the model must be fitted and X must have the same columns.
        """
        if not reset:
            check_is_fitted(self)
        if np.ma.is_masked(X) or np.ma.is_masked(y):  # scikit-learn would use what lies under the mask
            raise InputError("there are masked values; fill them or remove their rows")
        with input_errors():
            checked = validate_data(self, X, y, reset=reset, **checks)
        if reset:
            names = list(getattr(y, "columns", [getattr(y, "name", None)]))
            self.target_names_ = names if all(name and isinstance(name, str) for name in names) else None
        return checked

    def text_columns(self) -> Sequence[int]:
        """The places, among its inputs, of the columns that `sigsift predict` must pass on as text."""
        return ()

    def input_names(self) -> Sequence[str]:
        """The names of its inputs, or their numbers if it was fitted on an array."""
        return list(getattr(self, "feature_names_in_", map(str, range(self.n_features_in_))))

    def predict_columns(self, X: Any) -> dict[str, np.ndarray]:
        """What `sigsift predict` writes, by column name. X has no missing values, and is of the kind
        that the model was fitted on: a polars frame if it has names, or else an array."""
        columns = np.asarray(self.predict(X)).reshape(len(X), -1).T
        names = [name for name in getattr(self, "target_names_", None) or [] if not name.isdecimal()]
        if len(names) != len(columns):
            names = ["y"] if len(columns) == 1 else [f"y{i}" for i in range(len(columns))]
        return dict(zip(names, columns, strict=True))

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        """What `sigsift info` shows: the keys of its JSON object, and its lines for people."""
        names, targets = self.input_names(), getattr(self, "target_names_", None)
        listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        facts = {"parameters": self.parameters(), "columns": names, "targets": targets}
        of = f" of {', '.join(targets)}" if targets else ""
        return facts, [
            f"{type(self).__name__}{of} from {len(names)} column{'s' * (len(names) > 1)}: {listed}"
        ]

    def check_state(self) -> None:
        """Called after loading. Refuse, with `require_shape` or InputError, what could crash `predict`."""

    def require_shape(self, name: str, *shape: int | None, kind: str = "f") -> np.ndarray:
        """The attribute, if it is an array of that shape (None is any length) and dtype kind."""
        array = getattr(self, name, None)
        fits = isinstance(array, np.ndarray) and array.ndim == len(shape) and array.dtype.kind in kind
        if not fits or any(n not in (None, m) for n, m in zip(shape, np.shape(array), strict=True)):  # type: ignore[arg-type]
            raise InputError(f"is damaged: {name} does not fit the rest of the model")
        return np.asarray(array)

    def parameters(self) -> dict[str, Any]:
        """The constructor's simple arguments, for the file's header. The state holds them all."""
        values = {name: getattr(self, name) for name in self._get_param_names() if name not in self._unsaved}
        return {
            name: np.asarray(value).item()
            for name, value in values.items()
            if isinstance(value, str | None) or (isinstance(value, int | float) and abs(value) < np.inf)
        }

    def _is_saved(self, name: str) -> bool:
        return name not in self._unsaved and not hasattr(type(self), name)

    def state(self) -> dict[str, np.ndarray]:
        with input_errors():
            check_is_fitted(self)
        return store.flatten({name: value for name, value in vars(self).items() if self._is_saved(name)})

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        self.__dict__.update({k: value for k, value in store.unflatten(state).items() if self._is_saved(k)})
        if not 0 < self.n_features_in_ < 1 << 24 or len(self.input_names()) != self.n_features_in_:
            raise InputError("is damaged: its column names do not fit the rest of the model")
        self.check_state()
        return self
