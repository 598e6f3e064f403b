from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.cli import common
from sigsift.errors import InputError


def estimate(
    matrix: Annotated[
        str, typer.Argument(metavar="A", help="The matrix: FILE, FILE:VARIABLE or FILE:COLUMN,COLUMN,...")
    ],
    measured: Annotated[
        str, typer.Argument(metavar="Y", help="The measurements: one column for each right-hand side.")
    ],
    noise: Annotated[str, typer.Option(metavar="KIND", help="gaussian, laplace or uniform.")] = "gaussian",
    intercept: Annotated[bool, typer.Option("--intercept", help="Add a constant term.")] = False,
    degree: Annotated[int, typer.Option(metavar="N", help="Also fit each column's powers up to N.")] = 1,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's relative inverse variance, as FILE:NAME.")
    ] = None,
    noise_cov: Annotated[
        str | None, typer.Option(metavar="MATRIX", help="The noise's known covariance, or its variances.")
    ] = None,
    noise_std: Annotated[float | None, typer.Option(metavar="S", help="The noise's known deviation.")] = None,
    ridge: Annotated[float, typer.Option(metavar="LAMBDA", help="Add LAMBDA·|x|² to the squares.")] = 0.0,
    minimum_norm: Annotated[
        bool, typer.Option("--minimum-norm", help="Of many equally good fits, give the shortest x.")
    ] = False,
    level: Annotated[float, typer.Option(metavar="P", help="Of the confidence intervals.")] = 0.95,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The estimates: .csv, .npy or .mat.")
    ] = None,
    plot: common.Plot = None,
    save: common.Save = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For a minimax fit's standard errors.")] = 0,
    as_json: common.Json = False,
) -> None:
    """Estimate x in y = Ax + n by maximum likelihood, with its errors."""
    from sigsift import regression
    from sigsift.atomic import require_suffix
    from sigsift.checks import require_within
    from sigsift.io import TABLE_SUFFIXES, write_table
    from sigsift.io.equations import read_equations
    from sigsift.regression.linear.summary import estimate_columns, summarise

    require_within(level, "--level", "(0, 1)")
    suffix = output and require_suffix(output, TABLE_SUFFIXES)
    given = read_equations(matrix, measured, weights, noise_cov)
    settings: dict[str, Any] = {
        "noise_std": noise_std,
        "ridge": ridge,
        "minimum_norm": minimum_norm,
        "seed": seed,
    }
    with common.writing(given.paths, plot, output, save):
        with common.progress_bar("Fitting"):
            try:
                fit = regression.estimate(
                    given.A,
                    given.y,
                    noise,
                    intercept=intercept,
                    degree=degree,
                    weights=given.weights,
                    noise_cov=given.noise_cov,
                    names=given.names,
                    **settings,
                )
            except InputError as error:
                raise InputError(f"{matrix}: {error}") from error
            facts, lines = summarise(fit, given.targets, level)
        if output:
            write_table(output, estimate_columns(fit, given.targets, level, with_errors=suffix != ".npy"))
        if plot:
            from sigsift.plot import save_figure
            from sigsift.plot.linear import plot_linear_fit

            save_figure(plot_linear_fit(fit, level), plot)
        if save:
            from sigsift import store

            store.save(regression.LinearMLE(**settings).adopt(fit, given.names, given.targets), save)
    notes = [*given.notes, *fit.notes]
    common.report(
        as_json, facts | {"n_rows": len(given.y), "notes": notes}, lines + [f"Wrote {output}"] * bool(output)
    )
