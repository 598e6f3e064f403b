"""The job behind `sigsift regress`: split a table, choose the degree, fit, and score each part."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import r2_score

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.io import Frame, read_table, words
from sigsift.regression.kernel import KernelRegression
from sigsift.regression.parts import DEFAULT_PARTS, split_rows
from sigsift.regression.smoothing import columns
from sigsift.regression.smoothing.copies import originals

if TYPE_CHECKING:
    import polars as pl

MOST_TERMS = 66  # of a degree that is tried unasked: a quadratic in ten columns
WORTH_A_DEGREE = 0.99  # a higher degree must cut the error to this share
SCORED_PAIRS, LEAST_SCORED = 1e9, 2000  # where no fast transform applies: the work and the rows of one score


@dataclass(frozen=True, eq=False)
class Part:
    rows: np.ndarray  # their numbers in the table, among the rows that are used
    truth: np.ndarray  # (scored rows, targets)
    estimate: np.ndarray
    weights: np.ndarray

    @property
    def r2(self) -> np.ndarray:
        return r2_score(self.truth, self.estimate, sample_weight=self.weights, multioutput="raw_values")


@dataclass(frozen=True, eq=False)
class Regression:
    model: KernelRegression
    inputs: "pl.DataFrame"
    outputs: "pl.DataFrame"
    parts: dict[str, Part]  # the first is the stored one
    degree_errors: dict[int, float]  # of those tried: the error on unseen rows, as a share of y's variance
    n_dropped: int  # rows with a missing value
    notes: tuple[str, ...]

    @property
    def r2(self) -> dict[str, dict[str, float]]:
        """By part, and then by target."""
        return {
            name: dict(zip(self.outputs.columns, part.r2.tolist(), strict=True))
            for name, part in self.parts.items()
        }

    @property
    def test_r2(self) -> float | None:
        """The targets' mean, on the part called test or else the last. None if every row is stored."""
        unseen = dict(list(self.parts.items())[1:])
        return float(unseen.get("test", [*unseen.values()][-1]).r2.mean()) if unseen else None


def regress(
    table: Frame | PathLike,
    target: Any = None,
    *,
    inputs: Any = None,
    drop: Any = (),
    weight: str | int | None = None,
    parts: Mapping[str, float] = DEFAULT_PARTS,
    degree: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Regression:
    """Kernel regression of a table's target columns on its others, or on `inputs`.

    The target is by default the last column that is not dropped, the weight, an id or mostly empty.
    The model learns from the first of `parts` alone. A part called validation helps to choose the degree,
    and the bandwidths if bandwidth="validation". `options` go to `KernelRegression`.
    """
    frame = table if isinstance(table, Frame) else read_table(table)
    frame, options = _with_categories(frame, options)
    dropped, weight_names = frame.choose(drop), frame.choose([] if weight is None else [weight])
    targets = _target_names(frame, target, dropped, weight_names)
    labelled = [*(options["categorical"] or []), *(options["ordered"] or [])]
    names, notes = _input_names(frame, inputs, [*targets, *weight_names], dropped, labelled)
    frame = _weighty(frame.select([*names, *targets, *weight_names]).complete(), weight_names)
    y, weights = _targets_and_weights(frame, targets, weight_names)
    X, Y = frame.select(names).to_polars(), frame.select(targets).to_polars()
    levels, are_ordered, forms = columns.find_levels(X, names, options["categorical"], options["ordered"])
    groups = originals(columns.encode(X, names, levels, are_ordered, forms), y)
    if groups is not None:
        copies = len(y) - groups.max() - 1
        notes.append(f"{copies:,} rows are copies of others. Each goes with its original into one part.")
    split = split_rows(len(y), parts, seed, groups)
    for k, (name, rows) in enumerate(split.items()):
        if len(rows) < (2 if k else 4):
            problem = f"{len(y)} rows leave only {len(rows)} for the part {name!r}"
            raise InputError(f"{frame.name}: {problem}; that is too few. --split 100 stores them all")
    stored = next(iter(split.values()))
    checked = dict(list(split.items())[1:]).get("validation", stored[:0])
    data = [X[stored], Y[stored] if len(targets) > 1 else Y[stored].to_series(), weights[stored]]
    if str(options.get("bandwidth")).lower() == "validation" and len(checked):
        data += [X[checked], y[checked], weights[checked]]

    def scored(model: KernelRegression, rows: np.ndarray, most: int) -> Part:
        some = (
            rows
            if len(rows) <= most
            else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
        )
        return Part(rows, y[some], model.predict(X[some]).reshape(len(some), -1), weights[some])

    numeric, most = sum(each is None for each in levels), min(MOST_TERMS, len(stored) / 5)
    degrees = [0, *(k for k in (1, 2) if 1 < math.comb(numeric + k, k) <= most)]
    models = {
        k: KernelRegression(k, random_state=seed, n_jobs=jobs, **options).fit(*data)
        for k in (degrees if degree is None else [degree])
    }
    limits = {k: max(int(SCORED_PAIRS / model.query_cost()), LEAST_SCORED) for k, model in models.items()}
    errors, common, best = {}, min(limits.values()), min(models)  # all are scored on the same rows
    for k, model in models.items():
        scores = []  # each with its number of rows
        if len(checked):
            part = scored(model, checked, common)
            scores.append((np.average((part.estimate - part.truth) ** 2, 0, part.weights), len(part.truth)))
        if len(checked) <= common:
            scores.append((np.atleast_1d(model.loo_mse()), len(stored)))
        error = sum(error * count for error, count in scores) / sum(count for _, count in scores)
        errors[k] = float(np.mean(error / model.y_scale_**2))
        best = k if errors[k] + 1e-15 < WORTH_A_DEGREE * errors[best] else best
    results = {name: scored(models[best], rows, limits[best]) for name, rows in split.items()}
    if any(len(part.truth) < len(part.rows) for part in results.values()):
        notes.append(f"R² is measured on at most {limits[best]:,} random rows of each part.")
    return Regression(models[best], X, Y, results, errors, frame.n_dropped, (*frame.notes, *notes))


def _targets_and_weights(
    frame: Frame, targets: list[str], weight: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    y = frame.select(targets).numbers()
    for name, column in zip(targets, y.T, strict=True):
        if column.min() == column.max():
            raise InputError(f"{frame.name}: the target {name} has the same value in every row")
        if (peak := np.abs(column).max()) > 1e90:  # its squares would overflow
            raise InputError(f"{frame.name}: the target {name} reaches {peak:.3g}; rescale it to below 1e90")
    return y, frame.select(weight).numbers()[:, 0] if weight else np.ones(len(y))


def _weighty(frame: Frame, weight: list[str]) -> Frame:
    """Without the rows whose weight is 0."""
    if not weight:
        return frame
    weights = frame.select(weight).numbers()[:, 0]
    if weights.dtype.kind == "c" or (weights < 0).any() or not weights.any():
        place = f"{frame.name}, line {frame.lines[weights.argmin()]}"
        raise InputError(f"{place}: weights cannot be negative, nor all 0, but this is {weights.min():g}")
    return frame.take(weights > 0)


def _is_sparse(frame: Frame, name: str) -> bool:
    return bool(frame.select([name]).missing().mean() > 0.5)


def _target_names(frame: Frame, target: Any, dropped: list[str], weight: list[str]) -> list[str]:
    if target is None:
        others = (
            n for n in frame.drop([*dropped, *weight]).names[::-1] if not frame.select([n]).identifiers()
        )
        target = [next((name for name in others if not _is_sparse(frame, name)), -1)]
    targets = frame.choose(target)
    for name in targets:
        if name in dropped:
            raise InputError(f"{frame.name}: column {name} cannot be both dropped and a target")
        if frame.is_text(name):
            raise InputError(f"{frame.name}: the target {name} holds text; name numbers with --target")
    return targets


def _is_dated(frame: Frame, name: str) -> bool:
    cells = frame.as_text([name])[name]
    return words.date_form(cells, name) is not None


def _input_names(
    frame: Frame, inputs: Any, taken: list[str], dropped: list[str], labelled: list[str]
) -> tuple[list[str], list[str]]:
    names = frame.drop(taken).names if inputs is None else frame.choose(inputs)
    if both := [name for name in taken if name in names or taken.count(name) > 1]:
        raise InputError(
            f"{frame.name}: column {both[0]} can be only one of an input, a target and the weight"
        )
    names = [name for name in names if name not in dropped]
    if unused := [name for name in labelled if name not in names]:
        raise InputError(f"{frame.name}: column {unused[0]} is no input, so it cannot be made categorical")
    free, causes = [name for name in names if name not in labelled], {}
    if inputs is None:
        for name in frame.select(free).identifiers():
            if not _is_dated(frame, name):
                causes[name] = "only names or numbers the rows"
        # Rows that lack the target are lost anyway.
        known = frame.take(~frame.select(taken).missing().any(axis=1))
        sparse = [name for name in free if name not in causes and len(known) and _is_sparse(known, name)]
        causes |= dict.fromkeys(sparse, "is missing in most rows")
    notes = [f"Column {name} {cause}, and is not used." for name, cause in causes.items()]
    if len(causes) == len(names):
        problem = f"{frame.name}: no column is left to predict from; name one with --columns."
        raise InputError(" ".join([problem, *notes]))
    return [name for name in names if name not in causes], notes


def _with_categories(frame: Frame, options: dict[str, Any]) -> tuple[Frame, dict[str, Any]]:
    """Name the categorical columns as the table does. One whose order is given as text is read as text."""
    ordered = options.get("ordered")
    orders = ordered if isinstance(ordered, Mapping) else dict.fromkeys(columns.listed(ordered))
    orders = {name: order for key, order in orders.items() for name in frame.choose(key)}
    frame = frame.as_text([name for name, order in orders.items() if order and isinstance(order[0], str)])
    categorical = frame.choose(columns.listed(options.get("categorical")))
    return frame, options | {"ordered": orders or None, "categorical": categorical or None}
