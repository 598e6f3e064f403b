"""Getting rows and labels from tables or arrays."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_X_y

from sigsift.errors import InputError
from sigsift.estimator import input_errors
from sigsift.io import Frame, match_columns, read_table
from sigsift.io.words import spelling

MOST_CLASSES, MOST_COLUMNS = 500, 100_000
_NO_WORD = re.compile(r"(?i)[\W\d]*(\d\.?[ed][-+]?\d+)?|na|n\.a\.|missing")  # a number, or a gap


@dataclass(eq=False)
class Rows:
    """The training rows, and after them those of the test table if there is one."""

    name: str
    X: np.ndarray  # of dtype object if some columns are text
    y: np.ndarray
    n_train: int
    lines: np.ndarray  # each row's place in its table, from 1
    names: list[str]
    numbers: list[int]  # each column's place in the table, from 0
    target: str | None = None
    text: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def named(self, rows: np.ndarray) -> tuple[Any, Any]:
        """Some rows' X and y, from which a model learns the names of its columns and of its target."""
        X, y = self.X[rows], self.y[rows]
        if self.names == [*map(str, range(len(self.names)))]:
            return X, y
        import polars as pl

        columns = [
            pl.Series(name, X[:, i].tolist() if X.dtype == object else X[:, i])
            for i, name in enumerate(self.names)
        ]
        return pl.DataFrame(columns), pl.Series(self.target, y)


def gather(table: Any, test: Any, target: str | int | None, drop: Any) -> Rows:
    if not isinstance(table, tuple | Frame | str | os.PathLike):
        raise InputError(
            f"give a file, a table from read_table or a tuple (X, y), not a {type(table).__name__}"
        )
    if isinstance(table, tuple) != isinstance(test, tuple) and test is not None:
        raise InputError("give the training and the test rows alike: both as (X, y), or both as tables")
    if isinstance(table, tuple) and (target is not None or drop):
        raise InputError("target and drop name the columns of a table; leave them out with (X, y)")
    parts = [table] if test is None else [table, test]
    rows = _of_arrays(parts) if isinstance(table, tuple) else _of_tables(parts, target, drop)
    label = f"{rows.name}: column {rows.target}" if rows.target else "y"
    # A last column of measurements is seldom meant as the classes.
    is_guessed = rows.target is not None and target is None
    are_measured = is_guessed and rows.y.dtype.kind == "f" and _are_measured(rows.y, str(rows.target))
    rows.y = _tidy_labels(rows.y, label, rows.notes)
    classes = np.unique(rows.y[: rows.n_train])
    if len(classes) < 2:
        raise InputError(f"{label} is '{classes[0]}' in every row; name the classes' column with --target")
    if len(classes) > (10 if are_measured else min(MOST_CLASSES, max(10, rows.n_train // 2))):
        raise InputError(
            f"{label} has {len(classes):,} different values in {rows.n_train:,} rows, too many for classes;"
            " name the classes' column with --target, or use `sigsift regress`"
        )
    if len(rows.names) > MOST_COLUMNS:
        raise InputError(f"{rows.name}: has more than {MOST_COLUMNS:,} columns")
    if len(unseen := np.setdiff1d(rows.y[rows.n_train :], classes)):
        listed = ", ".join(map(str, unseen[:8])) + ", ..." * (len(unseen) > 8)
        if not np.isin(rows.y[rows.n_train :], classes).any() or len(unseen) > MOST_CLASSES:
            raise InputError(
                f"the test labels ({listed}) are not the training labels ({classes[0]}, {classes[1]}, ...)"
            )
        rows.notes.append(f"the test classes {listed} are not in the training rows, and count as errors")
    return rows


def _are_measured(y: np.ndarray, name: str) -> bool:
    """Many whole numbers are classes only if their name says so, or they count from 0 or 1 with none rare."""
    values, counts = np.unique(y, return_counts=True)
    is_named = re.search(r"(?i)class|label|categ|kind|type", name)
    are_codes = values[0] in (0, 1) and np.ptp(values) < len(values) and 20 * counts.min() >= counts.max()
    return bool((values % 1).any()) or not (len(values) <= 20 or is_named or are_codes)


def _of_arrays(parts: list[Any]) -> Rows:
    with input_errors():
        pairs = [check_X_y(*part, dtype=np.float64) for part in parts]
        X, y = np.vstack([X for X, _ in pairs]), np.concatenate([y for _, y in pairs])
    lines, places = np.concatenate([np.arange(len(y)) + 1 for _, y in pairs]), list(range(X.shape[1]))
    names = [*map(str, getattr(parts[0][0], "columns", places))]
    if len(parts) > 1 and names != [*map(str, getattr(parts[1][0], "columns", names))]:
        raise InputError("the test rows have other columns than the training rows, or another order")
    return Rows("X", X, y, len(pairs[0][1]), lines, names, places)


def _of_tables(parts: list[Any], target: str | int | None, drop: Any) -> Rows:
    whole, *tests = [part if isinstance(part, Frame) else read_table(part) for part in parts]
    label, *others = whole.choose(-1 if target is None else target)
    if others:
        raise InputError(f"{whole.name}: name one column as the target, not {target}")
    is_text = _has_text_labels(whole, label)
    inputs = whole.drop(drop or [])
    if label not in inputs.names:
        raise InputError(f"{whole.name}: column {label} is the target; name another with --target")
    inputs = inputs.drop(label)
    inputs = inputs.drop(identifiers := inputs.identifiers())
    sparse = [name for name, gaps in zip(inputs.names, inputs.missing().T, strict=True) if gaps.mean() > 0.5]
    notes = [f"column {name} only names the rows, and is left out" for name in identifiers]
    notes += [f"column {name} is missing in most rows, and is left out" for name in sparse]
    names = inputs.drop(sparse).names
    if not names:
        raise InputError(f"{whole.name}: has no column to learn from besides the target, {label}")
    text = [i for i, name in enumerate(names) if inputs.is_text(name)]

    frames = [whole.select([*names, label])]
    for test in tests:  # by name; or if it has none, by the places of the training table's columns
        if test.has_header and whole.has_header:
            frames.append(match_columns(test, frames[0].names))
        elif len(test.names) == len(whole.names):
            places = dict(zip(whole.names, test.names, strict=True))
            frames.append(test.select([places[name] for name in frames[0].names]))
        else:
            raise InputError(
                f"{test.name}: has {len(test.names)} columns, but {whole.name} has {len(whole.names)};"
                " give both the same columns, or both a header"
            )
    blocks, labels, lines = [], [], []
    for frame in frames:
        *own, own_label = frame.names
        frame = frame.as_text([own[i] for i in text] + [own_label] * is_text).complete()
        numbers = frame.drop([own[i] for i in text]).drop(own_label).numbers()
        if numbers.dtype.kind == "c" or frame[own_label].dtype.kind == "c":
            raise InputError(f"{frame.name}: holds complex numbers; give their two parts as columns")
        blocks.append(np.array([frame[name] for name in own], object).T if text else numbers)
        labels.append(frame[own_label] if is_text else frame.select([own_label]).numbers()[:, 0])
        lines.append(frame.lines)
        notes += frame.notes
    order = {name: place for place, name in enumerate(whole.names)}
    columns = [int(name) if not whole.has_header else order[name] for name in names]
    X, y = np.vstack(blocks), np.concatenate(labels)
    return Rows(whole.name, X, y, len(labels[0]), np.concatenate(lines), names, columns, label, text, notes)


def _has_text_labels(table: Frame, label: str) -> bool:
    """Words among numbers are classes if one recurs, as "none" or "other" does beside 1 and 2.

    A stray one is a typing mistake, which reading the column as numbers reports with its line.
    """
    counts = Counter(table.as_text(label)[label].tolist())
    recurring = [cell for cell, count in counts.items() if cell and count >= 3]
    return not all(map(_NO_WORD.fullmatch, recurring)) or table.is_text(label)


def _tidy_labels(y: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """Whole numbers as integers, and all else as text, with each word in its commonest spelling."""
    if y.dtype == object and all(isinstance(label, Real) for label in y):
        y = np.array(y.tolist())
    if y.dtype.kind in "biu":
        return y
    if y.dtype.kind == "f":
        is_whole = (y % 1 == 0).all() and abs(y).max() < 2**53
        return y.astype(int) if is_whole else np.char.mod("%.15g", y)
    usual: dict[str, str] = {}
    if None in y.tolist():
        raise InputError(f"{name} has no label at index {y.tolist().index(None)}")
    words = [*map(str, y.tolist())]
    chosen = {word: usual.setdefault(spelling(word), word) for word, _ in Counter(words).most_common()}
    if merged := [f"{word!r} as {other!r}" for word, other in chosen.items() if word != other]:
        notes.append(f"{name}: read {', '.join(merged[:8])}")
    return np.array([chosen[word] for word in words])
