"""A classifier of tables whose columns may hold text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone

from sigsift.classify.base import Classifier
from sigsift.classify.linear import LinearSVM
from sigsift.errors import InputError
from sigsift.estimator import TableModel, input_errors
from sigsift.io.words import spelling

MOST_LEVELS = 200  # of a text column; rarer ones are treated like those never seen


class TableClassifier(ClassifierMixin, TableModel):
    """Gives a classifier, by default a LinearSVM, one column of 0 or 1 for each word of a text column.

    `text` lists the places of those columns. A word that was not seen in training has all zeros.
    With `clip`, a number beyond the range seen in training counts as the end of that range, so that one
    wild value cannot outvote all the other columns.
    """

    _unsaved = ("classifier",)  # `classifier_` has the same settings

    def __init__(
        self, classifier: Classifier | None = None, text: Sequence[int] = (), clip: bool = True
    ) -> None:
        self.classifier, self.text, self.clip = classifier, text, clip

    def fit(self, X: Any, y: Any) -> Self:
        return self.adopt(clone(self.classifier or LinearSVM()).fit(*self.prepare(X, y)))

    def prepare(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The first half of `fit`: learn the columns, and return the numbers and labels to learn from."""
        X, y = self.validate(X, y, dtype=None if len(self.text) else np.float64)
        self.levels_ = []
        for place in self.text:
            words, counts = np.unique(_words(X[:, place]), return_counts=True)
            self.levels_.append(np.sort(words[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]))
        numbers = self._numbers(X)
        self.range_ = np.array([numbers.min(axis=0), numbers.max(axis=0)])
        return numbers, y

    def adopt(self, classifier: Classifier) -> Self:
        """The second half of `fit`: take on a classifier that was fitted to what `prepare` gave."""
        self.classifier_, self.classes_ = classifier, classifier.classes_
        return self

    def encode(self, X: Any) -> np.ndarray:
        """The numeric columns, and then those made from text."""
        return self._numbers(self.validate(X, reset=False, dtype=None if len(self.text) else np.float64))

    def limit(self, numbers: np.ndarray) -> np.ndarray:
        return numbers.clip(*self.range_) if self.clip else numbers

    def _numbers(self, X: np.ndarray) -> np.ndarray:
        if not len(self.text):
            return X
        with input_errors():
            numbers = np.delete(X, self.text, axis=1).astype(float)
        flags = [
            _words(X[:, place])[:, None] == levels
            for place, levels in zip(self.text, self.levels_, strict=True)
        ]
        return np.hstack([numbers, *flags])

    def decision_function(self, X: Any) -> np.ndarray:
        numbers = self.limit(self.encode(X))
        return self.classifier_.decision_function(numbers)

    def predict(self, X: Any) -> np.ndarray:
        numbers = self.limit(self.encode(X))
        return self.classifier_.predict(numbers)

    def text_columns(self) -> Sequence[int]:
        return self.text

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        facts, lines = super().describe()
        inner, classes = self.classifier_, self.classes_.tolist()
        facts |= {"model": type(inner).__name__, "parameters": inner.parameters(), "classes": classes}
        summary = ", ".join(filter(None, [type(inner).__name__, inner.setting()]))
        return facts, [*lines, f"{summary}; classes: {', '.join(map(str, classes))}"]

    def check_state(self) -> None:
        width = self._numbers(np.zeros((1, self.n_features_in_), object)).shape[1]
        self.require_shape("range_", 2, width)
        if not isinstance(self.classifier_, Classifier) or self.classifier_.n_features_in_ != width:
            raise InputError("is damaged: its classifier does not fit its columns")
        self.classifier = clone(self.classifier_)


def _words(column: np.ndarray) -> np.ndarray:
    spellings = {cell: spelling(str(cell)) for cell in set(column.tolist())}
    return np.array([spellings[cell] for cell in column.tolist()], str)
