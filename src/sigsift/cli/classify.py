from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.cli import common

_MOST_CLASSES_SHOWN, _MOST_LEAKS_SHOWN = 20, 10


def classify(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="One row an example, with its class.")],
    test: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Test on this table, not on held-out rows.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The classes. Default: the last column.")
    ] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="COLS", help="Columns to leave out.")] = None,
    holdout: Annotated[
        float, typer.Option(metavar="SHARE", help="The rows to test on, without --test.")
    ] = 0.25,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help="robust-svm, svm, ridge, truncated, hinge, least-squares or network. Default: all.",
        ),
    ] = None,
    no_scale: Annotated[
        bool, typer.Option("--no-scale", help="Neither standardise nor clip the columns.")
    ] = False,
    no_intercept: Annotated[bool, typer.Option("--no-intercept", help="For the linear models.")] = False,
    rank: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="For truncated. Default: chosen.")
    ] = None,
    alpha: Annotated[
        float | None, typer.Option("--lambda", metavar="L", help="For ridge. Default: chosen.")
    ] = None,
    cost: Annotated[float | None, typer.Option(metavar="C", help="For the SVMs. Default: chosen.")] = None,
    width: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="For network. Default: chosen.")
    ] = None,
    restarts: Annotated[int | None, typer.Option(metavar="N", min=1, help="For network. Default: 1.")] = None,
    descent: Annotated[
        bool, typer.Option("--descent", help="Train least-squares, hinge and the SVMs by gradient descent.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most steps of descent. Default: 50,000.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save progress here, and resume from it.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the splits and the network.")] = 0,
    jobs: common.Jobs = None,
    plot: common.Plot = None,
    save: common.Save = None,
    as_json: common.Json = False,
) -> None:
    """Compare classifiers on a labelled table, keep the best, and look for leaks."""
    from sigsift import io
    from sigsift.classify import classify as compare

    settings = common.given(rank=rank, alphas=alpha, C=cost, width=width, restarts=restarts, steps=steps)
    flags = ("scale", False, no_scale), ("fit_intercept", False, no_intercept), ("descent", True, descent)
    settings |= {name: value for name, value, is_given in flags if is_given}
    settings |= {"drop": drop, "holdout": holdout, "checkpoint": checkpoint, "seed": seed, "jobs": jobs}
    training, testing = io.read_table(table), io.read_table(test) if test else None
    with common.writing([training.path, (testing or training).path], plot, save, checkpoint):
        with common.progress_bar("Comparing") as progress:
            result = compare(training, testing, target, models, progress=progress, **settings)
        common.write_extras(result, plot, save)

    keys = "test_error", "baseline_error", "ties", "target", "classes", "confusion", "leaks", "notes"
    facts = {key: getattr(result, key) for key in (*keys, "n_train", "n_test")}
    facts |= {"best": result.best.name, "interval": result.best.interval}
    if as_json:
        facts |= {"models": [*map(_facts, result.scores)], "singular_values": result.spectrum.singular_values}
    common.report(as_json, facts, [*_score_lines(result), *_confusion_lines(result), *_leak_lines(result)])


def _facts(score: Any) -> dict[str, Any]:
    facts = {key: getattr(score, key) for key in ("name", "cv_error", "test_error", "interval")}
    facts["setting"] = score.model.setting()
    if hasattr(score.model, "loss_curve_"):
        facts["loss_curve"] = score.model.loss_curve_
    if hasattr(score.model, "runs_"):
        keys = "width", "validation_error", "validation_loss"
        facts["runs"] = [
            dict(zip(keys, [int(width), *rest], strict=True)) for width, *rest in score.model.runs_
        ]
    return facts | ({"path": vars(score.model.path_)} if hasattr(score.model, "path_") else {})


def _score_lines(result: Any) -> Iterator[str]:
    sizes = f"{result.n_train:,} training rows, {result.n_test:,} test rows"
    yield f"{sizes}, {len(result.classes)} classes in column {result.target}"
    yield f"  {'model':15}{'chosen':17}{'CV error':>9}" + f"{'test error':>12}   95% interval" * (
        result.n_test > 0
    )
    for score in result.scores:
        tested = (
            "{:12.2%}   {:.2%} to {:.2%}".format(score.test_error, *score.interval) if result.n_test else ""
        )
        mark = "*" if score is result.best else " "
        yield f"{mark} {score.name:15}{score.model.setting():17}{score.cv_error:9.2%}{tested}"
    yield f"  {'always the commonest class':32}{result.baseline_error:{21 if result.n_test else 9}.2%}"
    ties = f", in a tie with {', '.join(result.ties)}" if result.ties else ""
    yield f"* {result.best.name} is kept: it has the least cross-validation (CV) error{ties}"


def _confusion_lines(result: Any) -> Iterator[str]:
    if len(result.classes) > _MOST_CLASSES_SHOWN:
        yield "For the confusion matrix, see --json or --plot."
        return
    names = [name if len(name) <= 16 else f"{name[:8]}..{name[-6:]}" for name in map(str, result.classes)]
    width = 2 + max(*map(len, names), len(str(result.confusion.max())))
    yield "Its confusion matrix, with true classes down and predicted ones across:"
    yield " " * width + "".join(name.rjust(width) for name in names) + "    found"
    for index, (name, row) in enumerate(zip(names, result.confusion, strict=True)):
        found = f"{row[index] / row.sum():9.1%}" if row.any() else ""
        yield f"  {name}".ljust(width) + "".join(f"{count:{width}}" for count in row) + found


def _leak_lines(result: Any) -> Iterator[str]:
    columns = [leak for leak in result.leaks if leak["kind"] == "column"]
    for leak in [*columns[:_MOST_LEAKS_SHOWN], *result.leaks[len(columns) :]]:
        yield f"Leak: {leak['message']}"
    if len(columns) > _MOST_LEAKS_SHOWN:
        yield f"Leak: and {len(columns) - _MOST_LEAKS_SHOWN:,} more columns; see --json"
    if columns:
        yield "If such a column reflects how the data were gathered, leave it out with --drop."
    if not result.leaks:
        yield "Leak audit: no single column gives the class away, and no test row is a training row."
