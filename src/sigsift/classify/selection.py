"""Choosing among the families of classifiers by cross-validation."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from sigsift import workers
from sigsift.classify.base import Classifier, hold_out, ranks
from sigsift.classify.linear import Hinge, LeastSquares, LinearSVM, Ridge, RobustSVM
from sigsift.classify.network import Network
from sigsift.classify.progress import Part
from sigsift.errors import InputError

_COSTS = (0.001, 0.01, 0.1, 1, 10, 100)
_QUICK = 4  # the costs after these are slow, and are tried only if the error has not begun to rise
# A tie goes to the earlier family. Within a family it goes to the middle one of those that tie.
FAMILIES: dict[str, list[Classifier]] = {
    "robust-svm": [RobustSVM(C) for C in _COSTS],
    "svm": [LinearSVM(C) for C in _COSTS],
    "ridge": [Ridge()],
    "truncated": [LeastSquares("auto")],
    "hinge": [Hinge()],
    "least-squares": [LeastSquares()],
    "network": [Network()],
}
FOLDS, MOST_ROWS, ENOUGH_TESTS = 5, 50_000, 5000


@dataclass(frozen=True, eq=False)
class Choice:
    """A family's best candidate, fitted to all the training rows."""

    name: str
    model: Classifier
    predicted: np.ndarray  # for each of `Folds.tested`, by a fit to the other folds


@dataclass(frozen=True, eq=False)
class Folds:
    rows: np.ndarray  # all the training rows, or a sample of each class
    numbers: np.ndarray  # each one's fold

    @property
    def used(self) -> np.ndarray:
        """The folds that are left out in turn. A large table needs fewer of them."""
        return np.unique(self.numbers)[: -(-ENOUGH_TESTS * FOLDS // len(self.rows))]

    @property
    def tested(self) -> np.ndarray:
        """Their rows, fold by fold."""
        return np.concatenate([self.rows[self.numbers == number] for number in self.used])

    @classmethod
    def deal(cls, codes: np.ndarray, copies: np.ndarray, rng: np.random.Generator) -> "Folds":
        """Deal each class in turn around the folds. Copies of a row follow the first."""
        rows = np.flatnonzero(~hold_out(codes, max(0, 1 - MOST_ROWS / len(codes)), rng))
        firsts, owner = np.unique(copies[rows], return_inverse=True)
        turns = np.argsort(np.lexsort((ranks(codes[firsts], rng)[0], codes[firsts])))
        return cls(rows, (turns % FOLDS)[owner])


def candidates(names: Sequence[str] | str | None, settings: dict[str, Any]) -> dict[str, list[Classifier]]:
    """The candidates of these families, with the settings that apply to each."""
    names = [names] if isinstance(names, str) else names or list(FAMILIES)
    wanted = [part.strip().lower().replace("_", "-") for name in names for part in name.split(",")]
    if unknown := [name for name in wanted if name not in FAMILIES]:
        raise InputError(f"there is no model {unknown[0]!r}; choose from {', '.join(FAMILIES)}")
    chosen, unused = {}, settings.keys() - {"random_state"}
    for name in filter(wanted.__contains__, FAMILIES):
        barred = {"truncated": {"descent", "steps"}, "least-squares": {"rank"}}.get(name, set())
        own = {key: settings[key] for key in settings.keys() & FAMILIES[name][0].get_params().keys() - barred}
        chosen[name] = [
            clone(model).set_params(**own) for model in FAMILIES[name][: 1 if "C" in own else None]
        ]
        unused -= own.keys()
    if unused:
        raise InputError(f"{min(unused)} is not a setting of {' or '.join(chosen)}")
    return chosen


def choose(
    families: dict[str, list[Classifier]],
    X: np.ndarray,
    y: np.ndarray,
    folds: Folds,
    part: Callable[[str], Part],
    jobs: int | None,
    progress: Callable[[float], object] | None,
) -> list[Choice]:
    """Cross-validate each family's candidates, and fit its best to all the rows."""
    sample, truth = X[folds.rows], y[folds.rows]

    def predict_fold(task: tuple[Classifier, int]) -> np.ndarray:
        is_test = folds.numbers == task[1]
        known = truth[~is_test] if not is_test.all() else truth
        if (known == known[0]).all() or is_test.all():  # as when a class has one row
            return np.full(is_test.sum(), known[0], y.dtype)
        model, seen, unseen = clone(task[0]), sample[~is_test], sample[is_test]
        if model.scale:  # as TableClassifier does
            unseen = unseen.clip(seen.min(axis=0), seen.max(axis=0))
        return model.fit(seen, known).predict(unseen)

    def cross_validate(models: list[Classifier], saved: Part, threads: int | None) -> np.ndarray:
        if (predicted := saved.load()) is None:
            parts = workers.run(predict_fold, itertools.product(models, folds.used), threads)
            saved.save(predicted := np.concatenate(parts).reshape(len(models), -1))
        return predicted

    choices = []
    for name, models in families.items():
        if isinstance(model := models[0], Network):  # it chooses its width on rows of its own
            model.fit(X, y, part(name))
            once = clone(model).set_params(width=model.width_, restarts=1)
            predicted = cross_validate([once], part(f"{name} folds"), 1)[0]  # its steps hold the GIL
        else:  # descent would find the same minimum in each fold, more slowly
            direct = [clone(m).set_params(descent=False) if hasattr(m, "descent") else m for m in models]
            tried = cross_validate(direct[:_QUICK], part(f"{name} folds"), jobs)
            mistakes = (tried != y[folds.tested]).sum(axis=1)
            if direct[_QUICK:] and mistakes[-1] <= mistakes.min() + np.sqrt(mistakes.min() + 1):
                tried = np.vstack([tried, cross_validate(direct[_QUICK:], part(f"{name} more folds"), jobs)])
                mistakes = (tried != y[folds.tested]).sum(axis=1)
            best = statistics.median_low(np.flatnonzero(mistakes == mistakes.min()))
            model, predicted = models[best].fit(X, y, part(name)), tried[best]
        choices.append(Choice(name, model, predicted))
        if progress:
            progress(len(choices) / len(families))
    return choices
