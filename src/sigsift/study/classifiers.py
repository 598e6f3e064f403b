"""A worked study: classifiers from least squares to a network, and the leak that can make them look good."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from sigsift.classify import Comparison, classify
from sigsift.errors import InputError
from sigsift.io import Frame, read_table
from sigsift.plot import plot_comparison
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study.data import built_in_table

N_COLUMNS, DISTANCE = 18, 3  # of the built-in table; the latter is between its classes, in deviations
WIDTH, RESTARTS, STEPS = 200, 3, 5000
DESCENDING = "least-squares", "hinge", "svm"


def study_classifiers(
    table: Any = None,
    test: Any = None,
    target: Any = None,
    drop: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    **resuming: Any,
) -> list[Section]:
    """The arguments are those of `classify`. `checkpoint` and `progress` go to its longest run."""
    if table is None and test is not None:
        raise InputError("a test table needs a table to learn from")
    frame = _two_clouds(np.random.default_rng(seed)) if table is None else _opened(table)
    origin = f"The table is {frame.name}."
    if table is None:
        origin = (
            f"The built-in table has two Gaussian classes, {DISTANCE} deviations apart in {N_COLUMNS}"
            " correlated columns of different units. From those, no classifier can expect an error below"
            f" {ndtr(-DISTANCE / 2):.2%}. One more column holds the gain at which each row was recorded."
        )
    compare = partial(classify, frame, test and _opened(test), target, drop=drop, seed=seed, jobs=jobs)
    result = compare(width=WIDTH, restarts=RESTARTS, steps=STEPS, **resuming)
    sections = [_families(result, origin), _ranks(compare, result), _descent(compare, result)]
    return [*sections, _leaks(compare, result, [drop] if isinstance(drop, str) else drop or [])]


def _opened(table: Any) -> Frame:
    return table if isinstance(table, Frame) else read_table(table)


def _two_clouds(rng: np.random.Generator) -> Frame:
    is_drone = rng.random(3000) < 0.5
    sources = rng.standard_normal((len(is_drone), N_COLUMNS)) + DISTANCE / N_COLUMNS**0.5 * is_drone[:, None]
    mixing = np.geomspace(1, 0.01, N_COLUMNS)[:, None] * rng.standard_normal((N_COLUMNS, N_COLUMNS))
    X = (sources @ mixing + 3) * np.geomspace(0.001, 1000, N_COLUMNS)
    gain = np.where(is_drone, 20, rng.choice([10, 30], len(X)))  # a habit of whoever made the recordings
    columns = {f"x{i}": column for i, column in enumerate(X.T)}
    return built_in_table(columns | {"gain": gain, "kind": np.where(is_drone, "drone", "other")})


def _percent(share: float | None) -> float:
    return np.nan if share is None else 100 * share


def _families(result: Comparison, origin: str) -> Section:
    rows = [
        {"model": score.name, "chosen": score.model.setting(), "cross-validation": _percent(score.cv_error)}
        | {"test": _percent(score.test_error)}
        | {
            "95% interval": "{:.3g} to {:.3g}".format(*map(_percent, score.interval))
            if score.interval
            else None
        }
        for score in result.scores
    ]
    runs = [
        {"run": number + 1, "validation error (%)": 100 * error, "validation loss": loss}
        for number, (_, error, loss) in enumerate(result.scores[-1].model.runs_)
    ]
    return Section(
        "Seven families",
        f"{origin} Every choice is made on the training rows, whose cross-validation predicts the test error."
        f" The network has {WIDTH} hidden units, and the best of its {RESTARTS} runs is kept. Small singular"
        " values show columns that nearly repeat others. The ridge path shows what larger weights buy."
        + "".join(f" Note: {note.rstrip('.')}." for note in result.notes),
        {"training rows": result.n_train, "test rows": result.n_test, "kept": result.best.name}
        | {"error of always naming the commonest class (%)": _percent(result.baseline_error)},
        plot_comparison(result),
        [Table("Errors, in %", rows), Table("The network's runs", runs)],
    )


def _ranks(compare: Any, result: Comparison) -> Section:
    count = len(result.spectrum.singular_values)
    ranks = sorted({*np.linspace(1, count, 6).round().astype(int).tolist(), min(count, 5), min(count, 8)})
    forms = {"standardised": {}, "raw, no intercept": {"scale": False, "fit_intercept": False}}
    errors = {
        name: [_percent(compare(models="truncated", rank=rank, **form).test_error) for rank in ranks]
        for name, form in forms.items()
    }
    rows = [{"rank": rank} | {name: own[i] for name, own in errors.items()} for i, rank in enumerate(ranks)]
    return Section(
        "Least squares of low rank",
        "Least squares fits labels of ±1 along the directions of the largest singular values only. These hold"
        " the most variance, which need not be what tells the classes apart. In raw columns they are mostly"
        " the columns with the largest units. The curves only illustrate: no rank was chosen by them.",
        {},
        plot_panels(
            Panel("", "rank", "test error (%)", {name: (ranks, own) for name, own in errors.items()})
        ),
        [Table("Test error by rank, in %", rows)],
    )


def _descent(compare: Any, result: Comparison) -> Section:
    direct = {score.name: score for score in compare(models=DESCENDING).scores}
    rows = [
        {"model": score.name, "steps": len(score.model.loss_curve_)}
        | {"converged": "yes" if score.model.converged_ else "no", "by descent": _percent(score.test_error)}
        | {"solved directly": _percent(direct[score.name].test_error)}
        for score in result.scores
        if score.name in DESCENDING
    ]
    return Section(
        "Gradient descent",
        f"Above, these three were trained by at most {STEPS:,} steps of gradient descent. Their losses are"
        " convex, so a descent that converges reaches the loss of a direct solver. The test errors may still"
        " differ where many weights share that loss, as with the hinge on classes that a plane separates.",
        {},
        tables=[Table("Test error by solver, in %", rows)],
    )


def _leaks(compare: Any, result: Comparison, dropped: list[Any]) -> Section:
    names = [leak["name"] for leak in result.leaks if leak["kind"] == "column"]
    found = "".join(f" Found: {leak['message']}." for leak in result.leaks[:5]) or " Neither was found."
    tables = []
    if 0 < len(names) < result.model.n_features_in_:
        without = compare(drop=[*dropped, *names], width=WIDTH)
        rows = [
            {"model": old.name, "with": _percent(old.test_error), "without": _percent(new.test_error)}
            for old, new in zip(result.scores, without.scores, strict=True)
        ]
        tables = [Table("Test error with and without those columns, in %", rows)]
    return Section(
        "Leaks",
        "A low test error proves little if one column gives the class away, or if test rows repeat training"
        f" rows.{found} Only whoever gathered the data can tell a leak from an easy problem.",
        {"columns that give the class away": len(names)},
        tables=tables,
    )
