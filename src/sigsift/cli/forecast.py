from pathlib import Path
from typing import Annotated

import typer

from sigsift.cli import common


def forecast(
    series: Annotated[str, typer.Argument(metavar="SERIES", help="The signal to predict.")],
    test: Annotated[
        str | None, typer.Option(metavar="SERIES", help="Score on this series, not on a held-out part.")
    ] = None,
    online: Annotated[bool, typer.Option("--online", help="Keep learning while being scored.")] = False,
    steps: Annotated[int | None, typer.Option(metavar="N", min=1, help="How far ahead. Default: 10.")] = None,
    holdout: Annotated[float, typer.Option(metavar="SHARE", help="The last part to hold out.")] = 0.25,
    level: Annotated[float, typer.Option(metavar="SHARE", help="What the intervals should hold.")] = 0.95,
    lags: Annotated[int | None, typer.Option(metavar="N", min=1, help="Default: by validation.")] = None,
    filter_name: common.Filter = None,
    settings: common.Settings = None,
    jobs: common.Jobs = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The future and its intervals: .csv, .npy or .mat."
        ),
    ] = None,
    rate: common.Rate = None,
    plot: common.Plot = None,
    save: common.Save = None,
    as_json: common.Json = False,
) -> None:
    """Predict a series ahead, and show how well that works."""
    from sigsift import filters, io
    from sigsift.atomic import require_suffix
    from sigsift.filters.forecaster import FUTURE_SUFFIXES, write_future

    source, *other = signals = io.open_signals([series, *([test] if test else [])], rate)
    options = common.filter_settings(None, None, settings)
    options |= {"steps": steps, "online": online, "holdout": holdout, "level": level, "lags": lags}
    if output:
        require_suffix(output, FUTURE_SUFFIXES)
    with common.writing((path for signal in signals for path in signal.paths), plot, output, save):
        with common.progress_bar("Forecasting"):
            result = filters.forecast(source, *other, filter=filter_name, jobs=jobs, **options)
        if output:
            write_future(output, result.future, result.model.half_widths)
        common.write_extras(result, plot, save)

    how = "learning as it goes" if online else "frozen"
    table = zip(result.future, result.lower, result.upper, result.mse_by_step, result.coverage, strict=True)
    rows = [
        f"{n:5} {a:13.7g} {b:13.7g} {c:13.7g} {mse:11.4g} {share:9.1%}"
        for n, (a, b, c, mse, share) in enumerate(table, 1)
    ]
    lines = [
        common.filter_line(result.model),
        f"MSE one step ahead, on {len(result.errors):,} unseen samples ({how}):",
        f"  this model              {result.test_mse:.4g}",
        f"  linear least squares    {result.baselines['linear']:.4g}",
        f"  repeat the last sample  {result.baselines['persistence']:.4g}",
        f"The future, with {100 * level:g}% intervals and what the unseen samples showed:",
        f"{'step':>5} {'forecast':>13} {'lower':>13} {'upper':>13} {'MSE':>11} {'coverage':>9}",
        *(rows if len(rows) <= 20 else [*rows[:10], "  ...", rows[-1]]),
    ]
    keys = ["test_mse", "baselines", "validation_mse", "mse_by_step", "notes"]
    keys += ["future", "lower", "upper", "level", "coverage"]
    facts = {key: getattr(result, key) for key in keys} | {"n_test": len(result.errors)}
    common.report(as_json, common.filter_facts(result.model) | facts, lines)
