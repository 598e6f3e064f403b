"""The whole job: compare classifiers on a table, keep the best, and test it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import betaincinv
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sigsift import workers
from sigsift.atomic import PathLike
from sigsift.checkpoint import Checkpoint
from sigsift.checks import require_count, require_within
from sigsift.classify import audit
from sigsift.classify.base import Classifier, hold_out
from sigsift.classify.encoding import TableClassifier
from sigsift.classify.inputs import Rows, gather
from sigsift.classify.progress import Part
from sigsift.classify.selection import FOLDS, Folds, candidates, choose
from sigsift.classify.singular import Spectrum, spectrum
from sigsift.errors import InputError


@dataclass(frozen=True, eq=False)
class Score:
    """How one family did. Errors are shares of rows, and the interval holds the test error with 95%."""

    name: str
    model: Classifier
    cv_error: float
    test_error: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Comparison:
    model: TableClassifier  # the best by cross-validation, as it was tested
    best: Score
    scores: list[Score]
    baseline_error: float  # of always naming the commonest training class
    target: str | None  # the column of the classes
    classes: np.ndarray
    confusion: np.ndarray  # true classes down, predicted across; without test rows, of cross-validation
    leaks: list[dict[str, Any]]  # each has a `kind`, "column" or "shared rows", and a `message`
    n_train: int
    n_test: int
    notes: list[str]
    _sample: tuple[np.ndarray, np.ndarray]

    @property
    def test_error(self) -> float | None:
        return self.best.test_error

    @property
    def ties(self) -> list[str]:
        """The other families whose cross-validation error is that of the best."""
        return [s.name for s in self.scores if s.cv_error == self.best.cv_error and s is not self.best]

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of the rows that were cross-validated."""
        return spectrum(*self._sample, scale=self.best.model.scale)


def classify(
    table: Any,
    test: Any = None,
    target: str | int | None = None,
    models: Sequence[str] | str | None = None,
    *,
    drop: Sequence[str | int] | str | None = None,
    holdout: float = 0.25,
    checkpoint: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Comparison:
    """Compare classifiers by cross-validation on the training rows, and test the best on the others.

    `table` and `test` are files, frames from `io.read_table`, or pairs (X, y). The `target` is by default
    the last column. Without `test`, a `holdout` share of each class is set aside. `settings`, such as
    scale=False or descent=True, go to the `models` that have them.
    """
    require_within(holdout, "holdout", "[0, 1)")
    require_count(seed, "seed", least=0)
    workers.count(jobs)
    if "steps" in settings:
        settings.setdefault("descent", True)
    families = candidates(models, settings | {"random_state": seed})
    rows, rng = gather(table, test, target, drop), np.random.default_rng(seed)
    classes, codes = np.unique(rows.y, return_inverse=True)
    model, notes = TableClassifier(text=rows.text, clip=settings.get("scale", True)), [*rows.notes]

    is_test = np.arange(len(codes)) >= rows.n_train
    if test is None:
        copies = audit.copies(TableClassifier(text=rows.text).prepare(rows.X, codes)[0])
        is_test = _set_aside(codes, copies, holdout, rng)
        if n_copies := np.count_nonzero(copies != np.arange(len(copies))):
            notes.append(f"copies of rows ({n_copies:,}) are kept with their originals in every split")
    X, y = model.prepare(*rows.named(~is_test))[0], rows.y[~is_test]
    X_test, y_test = model.encode(rows.named(is_test)[0]) if is_test.any() else X[:0], rows.y[is_test]
    if not np.ptp(X, axis=0).any():
        raise InputError(f"{rows.name}: no column varies, so there is nothing to learn from")
    folds = Folds.deal(codes[~is_test], audit.copies(X), rng)

    fixed = {name: value for name, value in settings.items() if name not in ("steps", "restarts")}
    store = Checkpoint(checkpoint, "classify", (X, y), fixed | {"models": list(families), "seed": seed})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a note says it below
        choices = choose(families, X, y, folds, partial(Part, store, store.load() or {}), jobs, progress)

    scores, predictions = [], []
    for choice in choices:
        predictions.append(choice.model.predict(model.limit(X_test)) if len(y_test) else choice.predicted)
        tested = _error(int((predictions[-1] != y_test).sum()), len(y_test)) if len(y_test) else (None, None)
        scores.append(
            Score(choice.name, choice.model, float(np.mean(choice.predicted != y[folds.tested])), *tested)
        )
        if not getattr(choice.model, "converged_", True):
            cure = (
                "raise --steps" if getattr(choice.model, "descent", False) else "scale the columns or lower C"
            )
            notes.append(f"{choice.name} had not converged when it stopped; {cure}")
    counts = np.bincount(codes[~is_test], minlength=len(classes))
    # The folds say little about a rare class, which a penalty is apt to shrink away. Hinge has no penalty.
    favourite = "hinge" if counts[counts > 0].min() < FOLDS else None
    best = min(range(len(scores)), key=lambda i: (scores[i].cv_error, scores[i].name != favourite))

    truth = y_test if len(y_test) else y[folds.tested]
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (np.searchsorted(classes, truth), np.searchsorted(classes, predictions[best])), 1)
    baseline = float(np.mean(truth != classes[counts.argmax()]))
    notes += _doubts(classes, counts, confusion, len(y_test))
    leaks = _column_leaks(rows) + _row_leaks(rows, is_test, audit.shared_rows(X, X_test), predictions[best])
    model.set_params(classifier=clone(scores[best].model)).adopt(scores[best].model)
    sample = X[folds.tested], y[folds.tested]
    return Comparison(
        model,
        scores[best],
        scores,
        baseline,
        rows.target,
        classes,
        confusion,
        leaks,
        len(y),
        len(y_test),
        notes,
        sample,
    )


def _set_aside(codes: np.ndarray, copies: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    firsts, owner = np.unique(copies, return_inverse=True)
    is_test = hold_out(codes[firsts], share, rng)[owner]
    return is_test if len(np.unique(codes[~is_test])) > 1 else np.zeros_like(is_test)


def _error(mistakes: int, n: int) -> tuple[float, tuple[float, float]]:
    """A share of mistakes, and its exact 95% interval (Clopper and Pearson)."""
    low = betaincinv(mistakes, n - mistakes + 1, 0.025) if mistakes else 0
    high = betaincinv(mistakes + 1, n - mistakes, 0.975) if mistakes < n else 1
    return mistakes / n, (float(low), float(high))


def _doubts(classes: np.ndarray, counts: np.ndarray, confusion: np.ndarray, n_test: int) -> list[str]:
    doubts = [] if n_test else ["no rows were set aside, so the confusion matrix is that of cross-validation"]
    causes = {
        f"have under {FOLDS} training rows, too few to learn or to validate": (counts > 0) & (counts < FOLDS),
        "were never found, whatever the error says": (counts >= FOLDS)
        & confusion.any(axis=1)
        & (confusion.diagonal() == 0),
    }
    for cause, mask in causes.items():
        if mask.any():
            doubts.append(
                f"these classes {cause}: {', '.join(map(str, classes[mask][:10]))}"
                + ", ..." * int(mask.sum() > 10)
            )
    return doubts


def _column_leaks(rows: Rows) -> list[dict[str, Any]]:
    """Over all the rows, which is safe because nothing is chosen by it; and over the training rows."""
    found = {leak.column: (leak, "all") for leak in audit.leaking_columns(rows.X, rows.y)}
    if rows.n_train < len(rows.y):
        for leak in audit.leaking_columns(rows.X[: rows.n_train], rows.y[: rows.n_train]):
            found.setdefault(leak.column, (leak, "the training"))
    return [
        {
            "kind": "column",
            "column": rows.numbers[column],
            "name": rows.names[column],
            "accuracy": leak.accuracy,
            "message": f"column {rows.names[column]} alone gets {100 * leak.accuracy:.4g}%"
            f" of {which} rows right: {leak.rule}",
        }
        for column, (leak, which) in found.items()
    ]


def _row_leaks(
    rows: Rows, is_test: np.ndarray, twins: np.ndarray, predicted: np.ndarray
) -> list[dict[str, Any]]:
    is_shared = twins >= 0
    if not is_shared.any():
        return []
    test_lines, train_lines = (
        rows.lines[is_test][is_shared].tolist(),
        rows.lines[~is_test][twins[is_shared]].tolist(),
    )
    pairs = ", ".join(f"{a} = {b}" for a, b in zip(test_lines[:4], train_lines[:4], strict=True))
    pairs += ", ..." * (len(test_lines) > 4)
    message = f"{len(test_lines):,} of the test rows also occur in training ({pairs})"
    if rows.n_train == len(rows.y):  # our own split parts no copies
        message += ", perhaps by chance, as the columns have few values"
    wrong = (predicted != rows.y[is_test])[~is_shared]
    rest = float(wrong.mean()) if len(wrong) else None
    message += "" if rest is None else f"; on the others the test error is {rest:.2%}"
    facts = {
        "count": len(test_lines),
        "test_rows": test_lines,
        "training_rows": train_lines,
        "error_of_others": rest,
    }
    return [{"kind": "shared rows", **facts, "message": message}]
