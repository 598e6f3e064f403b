"""What the classifiers share: labels, scaled columns, and the dealing of rows into folds."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from sigsift import workers
from sigsift.errors import InputError
from sigsift.estimator import TableModel, input_errors


def scaling(X: np.ndarray, centre: bool, scale: bool) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and gains that give columns a mean of 0 and a root mean square of 1.

    A column that varies by rounding alone gets a gain of 0.
    """
    offsets = X.mean(axis=0) if centre else np.zeros(X.shape[1])
    if not scale:
        return offsets, np.ones(X.shape[1])
    deviations = X - offsets
    with np.errstate(over="ignore"):
        spreads = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(X))
    for column in np.flatnonzero((spreads < 1e-150) | (spreads > 1e150)):  # squares are out of range
        spreads[column] = np.hypot.reduce(deviations[:, column]) / np.sqrt(len(X))
    is_varied = spreads > 1e-15 * np.sqrt(len(X)) * abs(offsets) + 1e-300
    return offsets, np.divide(1, spreads, out=np.zeros(len(spreads)), where=is_varied)


def signs(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Targets of ±1: one column a class, or for two classes one column that is +1 for the second."""
    return np.where(codes[:, None] == np.arange(n_classes == 2, n_classes), 1.0, -1.0)


def decide(scores: np.ndarray) -> np.ndarray:
    """The class of each score, whose last axis is laid out as in `signs`."""
    return (scores[..., 0] > 0).astype(int) if scores.shape[-1] == 1 else scores.argmax(axis=-1)


def ranks(codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place, from 0, in a random order of its class; and the size of that class."""
    order, counts = np.lexsort((rng.random(len(codes)), codes)), np.bincount(codes)
    places = np.empty(len(codes), int)
    places[order] = np.arange(len(codes)) - (np.cumsum(counts) - counts)[codes[order]]
    return places, counts[codes]


def hold_out(codes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of that share of each class, at random, but never of a whole class."""
    places, sizes = ranks(codes, rng)
    return places < np.minimum(np.floor(share * sizes + 0.5), sizes - 1)


class Classifier(ClassifierMixin, TableModel):
    """A subclass writes `_learn` and `_scores`, which see scaled columns and classes numbered from 0."""

    scale: bool
    fit_intercept = True

    def fit(self, X: Any, y: Any, checkpoint: Any = None) -> Self:
        """Learn. Training by steps saves its progress to the file `checkpoint`, and resumes from it."""
        X, y = self.validate(X, y, dtype=np.float64, order="C")
        with input_errors():
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"every label is {y[0]}; one class is not enough to learn from")
        self.offsets_, self.gains_ = scaling(X, self.fit_intercept, self.scale)
        Z = self._scaled(X)
        if not self.scale and max(Z.max(), -Z.min()) > 1e15:
            raise InputError("columns with values beyond 1e15 must be scaled")
        learn = partial(self._learn, Z, codes)
        if self._takes_steps:  # small products are far slower on several BLAS threads, and round otherwise
            workers.run(learn, [checkpoint], jobs=1)
        else:
            learn(checkpoint)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score a class; for two classes one score, which is positive for the second."""
        scores = self._scores(self._scaled(self.validate(X, reset=False, dtype=np.float64)))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[decide(scores.reshape(len(scores), -1))]

    def setting(self) -> str:
        """What was chosen for it, in a few words."""
        return ""

    def _is_saved(self, name: str) -> bool:
        return name == "fit_intercept" or super()._is_saved(name)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaled = X - self.offsets_
        if self.scale:
            scaled *= self.gains_
        return scaled

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        raise NotImplementedError

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @property
    def _takes_steps(self) -> bool:
        return True

    @property
    def _n_scores(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def check_state(self) -> None:
        self.require_shape("classes_", None, kind="biufUO")
        for name in "offsets_", "gains_":
            self.require_shape(name, self.n_features_in_)
