from typing import TYPE_CHECKING, Annotated, Any

import typer

from sigsift.cli import common
from sigsift.errors import InputError

if TYPE_CHECKING:
    from sigsift.regression.regressing import Regression


def _option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **limits)


def regress(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="Text, a spreadsheet or a matrix.")],
    target: Annotated[
        list[str] | None, _option("COL", "What to predict; it repeats. Default: the last column.", "--target")
    ] = None,
    columns: Annotated[
        list[str] | None, _option("COLS", "Predict from these, as in age,3,5-8. Default: all others.")
    ] = None,
    drop: Annotated[list[str] | None, _option("COLS", "Leave these out.")] = None,
    categorical: Annotated[
        list[str] | None, _option("COLS", "Numbers that are labels. Text always is.")
    ] = None,
    ordered: Annotated[
        list[str] | None, _option("COL[=A,B,...]", "A column of ordered categories; it repeats.")
    ] = None,
    weight: Annotated[str | None, _option("COL", "The rows' weights.")] = None,
    degree: Annotated[
        int | None, _option("N", "0, 1 or 2. Default: by cross-validation.", min=0, max=2)
    ] = None,
    kernel: Annotated[
        str, _option("NAME", "gaussian, cauchy, picard, uniform, triangle, cosine, or epanechnikov1, 2 or 3.")
    ] = "gaussian",
    bandwidth: Annotated[
        str, _option("HOW", "cv, aic, validation, or numbers in the columns' units, as in 0.5,20.")
    ] = "cv",
    bandwidth_type: Annotated[str, _option("TYPE", "column, shared, point or neighbors.")] = "column",
    product: Annotated[bool, typer.Option("--product", help="Multiply one kernel for each column.")] = False,
    unscaled: Annotated[
        bool, typer.Option("--unscaled", help="Weigh a point by K(r/h), not K(r/h)/h.")
    ] = False,
    powers: Annotated[str, _option("LIST", "1,2 makes the kernel K(u + u²).")] = "1",
    reduce: Annotated[str, _option("N", "Drop N of the stored points, or that fraction if N < 1.")] = "0",
    split: Annotated[
        str, _option("PARTS", "Such as 80/20, 100, or stored=70,early=15,late=15.")
    ] = "60/20/20",
    seed: Annotated[int, _option("N", "For the split and the search.", min=0)] = 0,
    jobs: common.Jobs = None,
    plot: common.Plot = None,
    save: common.Save = None,
    as_json: common.Json = False,
) -> None:
    """Fit a smooth curve or surface to a table, by kernel regression."""
    from sigsift import io
    from sigsift.regression import regressing
    from sigsift.regression.parts import parse_parts

    frame = io.read_table(table)
    orders = [item.partition("=") for item in ordered or []]
    options = {
        "categorical": categorical,
        "ordered": {
            name: [v.strip() for v in values.split(",")] if values else None for name, _, values in orders
        },
        "kernel": kernel,
        "bandwidth": bandwidth if bandwidth.isalpha() else _numbers(bandwidth, "--bandwidth"),
        "bandwidth_type": bandwidth_type,
        "product": product,
        "scaled": not unscaled,
        "powers": _numbers(powers, "--powers"),
        "reduce": _numbers(reduce, "--reduce"),
    }
    with common.writing([frame.path], plot, save):
        with common.progress_bar("Fitting"):
            result = regressing.regress(
                frame, target or None, inputs=columns or None, drop=drop or (), weight=weight,
                parts=parse_parts(split), degree=degree, seed=seed, jobs=jobs, **options,
            )  # fmt: skip
        common.write_extras(result, plot, save)
    facts, lines = result.model.describe()
    facts |= {key: getattr(result, key) for key in ("test_r2", "r2", "degree_errors", "n_dropped", "notes")}
    facts |= {"n_rows": {name: len(part.rows) for name, part in result.parts.items()}}
    common.report(as_json, facts, [*lines, *_score_lines(result)])


def _numbers(text: str, option: str) -> Any:
    try:
        values = [int(item) if item.strip().isdecimal() else float(item) for item in text.split(",")]
    except ValueError:
        raise InputError(f"{option} {text}: write a number, or several with commas between") from None
    return values if len(values) > 1 else values[0]


def _score_lines(result: "Regression") -> list[str]:
    errors = ", ".join(f"{error:.4g} at degree {degree}" for degree, error in result.degree_errors.items())
    targets, width = result.outputs.columns, max(map(len, ["part", *result.parts]))
    heads = [f"R² of {name}".ljust(8) for name in targets]
    rows = [
        f"  {name:{width}} {len(part.rows):9,}  "
        + "  ".join(f"{r2:<{len(head)}.4f}" for r2, head in zip(part.r2, heads, strict=True))
        for name, part in result.parts.items()
    ]
    return [
        f"Cross-validated error, as a share of the variance: {errors}",
        f"  {'part':{width}} {'rows':>9}  " + "  ".join(heads),
        *map(str.rstrip, rows),
    ]
