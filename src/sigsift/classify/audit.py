"""Looking for the two commonest reasons why a test error is too good to be true."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln
from sklearn.tree import DecisionTreeClassifier

from sigsift.errors import InputError

_LEFT = 0.04  # a column leaks if it leaves this share of the mistakes of always naming the commonest class
_CHANCE = 0.01  # of a false report on a table, at most
_MOST_ROWS = 50_000
_FEW_VALUES = 50


@dataclass(frozen=True)
class Leak:
    """A column that gives the class away by a `rule`, which is right on the share `accuracy` of rows."""

    column: int  # from 0
    accuracy: float
    rule: str


def leaking_columns(X: Any, y: ArrayLike) -> list[Leak]:
    """The columns, of numbers or text, that alone separate the classes almost perfectly; the worst first.

    A rule may cut a column into one range more than there are classes, or look up each of a few values.
    A fit that chance could give, as it does with few rows and many columns, is not reported.
    """
    X, (classes, codes) = np.asarray(X), np.unique(y, return_inverse=True)
    if X.ndim != 2 or codes.shape != X.shape[:1]:
        raise InputError(f"X must have one row a label, but has shape {X.shape} and y has {codes.shape}")
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]  # shuffled, or ties would look sorted
    codes, n = codes[rows], len(rows)
    counts = np.bincount(codes)
    allowed, orderings = _LEFT * (n - counts.max()), gammaln(n + 1) - gammaln(counts + 1).sum()
    leaks = []
    for column in range(X.shape[1] if allowed else 0):
        for mistakes, log_rules, rule in _rules(X[rows, column], codes, classes, allowed):
            # Of all orderings of the labels, those that some rule of this kind fits as well.
            log_fits = log_rules + _log_choices(n, mistakes) + mistakes * np.log(len(classes) - 1)
            if mistakes <= allowed and log_fits + np.log(X.shape[1] / _CHANCE) < orderings:
                leaks.append(Leak(column, 1 - mistakes / n, rule))
                break
    return sorted(leaks, key=lambda leak: -leak.accuracy)


def _log_choices(n: int, k: int) -> float:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _rules(
    column: np.ndarray, codes: np.ndarray, classes: np.ndarray, allowed: float
) -> Iterator[tuple[int, float, str]]:
    """Simple rules first: each one's mistakes, the logarithm of the number of its kind, and its words."""
    is_text, k = isinstance(column[0], str), len(classes)
    values, places = np.unique(column.astype(str if is_text else float), return_inverse=True)
    if not is_text:
        ordered = np.empty_like(codes)  # by value; rows of equal value all count as one of their classes
        ordered[places] = codes
        may_fit = np.count_nonzero(np.diff(ordered[: len(values)])) <= 2 * allowed + k
        for n_ranges in range(k, min(k + 1, len(values)) + 1) if may_fit else ():
            tree = DecisionTreeClassifier(max_leaf_nodes=n_ranges, random_state=0)
            called = tree.fit(places[:, None], codes).predict(np.arange(len(values))[:, None])
            cuts = np.flatnonzero(np.diff(called))
            parts = [f"up to {values[cut]:.6g} is {classes[called[cut]]}" for cut in cuts]
            words = ", ".join([*parts, f"above that is {classes[called[-1]]}"])
            # Labels that fit fall into runs, whose lengths are nearly fixed by the sizes of the classes.
            log_rules = gammaln(n_ranges + 1) + (n_ranges - k) * np.log(k * len(codes))
            mistakes = int(np.count_nonzero(called[places] != codes))
            log_rules += len(cuts) * np.log(2 * mistakes + 1)
            yield mistakes, log_rules, words if len(cuts) < 4 else "each class has its own range"
    if len(values) <= (len(codes) // 2 if is_text else max(_FEW_VALUES, k)):
        pairs, counts = np.unique(places * k + codes, return_counts=True)
        right = np.maximum.reduceat(counts, np.searchsorted(pairs // k, np.arange(len(values)))).sum()
        yield len(codes) - int(right), len(values) * np.log(k), "each value belongs to one class"


def row_numbers(X: np.ndarray) -> np.ndarray:
    """For each row of a matrix, the index of the first row that equals it."""
    first: dict[bytes, int] = {}
    rows = np.ascontiguousarray(X + 0.0)  # which turns -0 into 0
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    return np.fromiter(map(first.setdefault, keys, range(len(X))), int, len(X))


def shared_rows(train: ArrayLike, test: ArrayLike) -> np.ndarray:
    """For each test row of a numeric matrix, the index of a training row that equals it, or -1."""
    train, test = np.asarray(train, float), np.asarray(test, float)
    if train.ndim != 2 or train.shape[1:] != test.shape[1:]:
        raise InputError(
            f"the matrices must have the same columns, but have shapes {train.shape} and {test.shape}"
        )
    first = row_numbers(np.vstack([train, test]))[len(train) :]
    return np.where(first < len(train), first, -1)


def copies(X: np.ndarray) -> np.ndarray:
    """Like `row_numbers`, for rows that must stay on one side of any split.

    Where columns have so few values that most rows are equal by chance, each row stands alone.
    """
    first, alone = row_numbers(X), np.arange(len(X))
    if 2 * (n_distinct := np.count_nonzero(first == alone)) > len(X):
        return first
    variety = sum(np.log(len(np.unique(column))) for column in X.T if not np.isin(column, (0, 1)).all())
    return first if variety > 2 * np.log(n_distinct) else alone
