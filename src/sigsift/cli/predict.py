from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.cli import common
from sigsift.cli.radio import predict_frames
from sigsift.errors import InputError


def predict(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from --save.")],
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="The signals, one table, or radio frames.")
    ],
    output: common.Output,
    rate: common.Rate = None,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Apply a saved model to a new input."""
    from sigsift import store

    model = store.load(model_path)
    if hasattr(model, "predict_columns"):
        return _predict_table(model, model_path, inputs, output, plot, as_json)
    if hasattr(model, "architecture"):
        return predict_frames(model, model_path, inputs, output, plot, as_json)
    from sigsift import filters, io

    if not isinstance(common.filter_of(model), filters.AdaptiveFilter):
        raise InputError(f"{model_path}: holds a {type(model).__name__}, which takes no signal or table")
    signals = io.open_signals(inputs, rate)
    if isinstance(model, filters.Forecaster):
        return _continue_series(model, model_path, signals, output, plot, as_json)
    with common.writing([model_path, *(path for signal in signals for path in signal.paths)], plot, output):
        with common.progress_bar("Filtering") as progress:
            result = filters.predict(model, signals, output=output, progress=progress)
        common.write_extras(result, plot)
    facts = {"n_samples": result.n_samples, "output": str(output), "notes": result.notes}
    lines = [common.filter_line(model), f"Wrote {result.n_samples:,} samples to {output}"]
    common.report(as_json, common.filter_facts(model) | facts, lines)


def _predict_table(
    model: Any, model_path: Path, inputs: list[str], output: Path, plot: Path | None, as_json: bool
) -> None:
    from sigsift import io

    if plot or len(inputs) > 1:
        raise InputError(f"{model_path}: a {type(model).__name__} takes one table, and draws no plot")
    table = io.read_table(inputs[0])
    with common.writing([model_path, table.path], None, output):
        result = io.predict_table(model, table, output)
    facts = {"n_rows": len(table), "columns": list(result.columns), "output": str(output)}
    line = f"Wrote {len(table):,} rows of {', '.join(result.columns)} to {output}"
    common.report(as_json, {"class": type(model).__name__, **facts, "notes": result.notes}, [line])


def _continue_series(
    model: Any, model_path: Path, signals: list[Any], output: Path, plot: Path | None, as_json: bool
) -> None:
    from sigsift.filters.forecaster import as_series, write_future

    if plot or len(signals) > 1:
        raise InputError(f"{model_path}: a forecaster takes one series; for a plot, use `sigsift forecast`")
    series = signals[0].at_rate_of("the model", model.filter.sample_rate)
    with common.writing([model_path, *series.paths], None, output):
        future = model.predict(as_series(series.read(), series.name))
        write_future(output, future, model.half_widths or [0.0])
    facts = {"future": future, "n_samples": len(future), "output": str(output), "notes": series.notes}
    lines = [common.filter_line(model), f"Wrote the next {len(future)} values to {output}"]
    common.report(as_json, common.filter_facts(model) | facts, lines)
