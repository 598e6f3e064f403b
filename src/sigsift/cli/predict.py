from pathlib import Path
from typing import Annotated

import typer

from sigsift.cli import common


def predict(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from --save.")],
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="The signals to filter.")],
    output: common.Output,
    rate: common.Rate = None,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Apply a saved model to a new input."""
    from sigsift import filters, io, store

    model, signals = store.load(model_path), io.open_signals(inputs, rate)
    with common.writing([model_path, *(path for signal in signals for path in signal.paths)], plot, output):
        with common.progress_bar("Filtering") as progress:
            result = filters.predict(model, signals, output=output, progress=progress)
        if plot:
            from sigsift.plot import plot_prediction, save_figure

            save_figure(plot_prediction(result), plot)
    facts = {"n_samples": result.n_samples, "output": str(output), "notes": result.notes}
    lines = [common.filter_line(model), f"Wrote {result.n_samples:,} samples to {output}"]
    common.report(as_json, common.filter_facts(model) | facts, lines)
