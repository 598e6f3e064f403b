from typing import Annotated

import typer

from sigsift.cli import common
from sigsift.errors import InputError


def cancel(
    primary: Annotated[str, typer.Argument(metavar="PRIMARY", help="The signal to clean.")],
    references: Annotated[
        list[str], typer.Argument(metavar="REFERENCE...", help="Signals that hold only the interference.")
    ],
    output: common.Output,
    taps: common.Taps = None,
    filter_name: common.Filter = None,
    step: common.Step = None,
    forgetting: common.Forgetting = None,
    settings: common.Settings = None,
    rate: common.Rate = None,
    plot: common.Plot = None,
    save: common.Save = None,
    as_json: common.Json = False,
) -> None:
    """Remove from a signal what its references explain."""
    from sigsift import filters, io

    mixed, *sources = signals = io.open_signals([primary, *references], rate)
    if save and mixed.n_channels > 1:
        raise InputError(
            f"{primary}: each of its channels has a filter; to --save one, choose it, as in FILE:0"
        )
    options = common.filter_settings(step, forgetting, settings)
    with common.writing((path for signal in signals for path in signal.paths), plot, output, save):
        with common.progress_bar("Cancelling") as progress:
            result = filters.cancel(
                mixed, sources, taps, filter_name, output=output, progress=progress, **options
            )
        common.write_extras(result, plot, save)

    lines = [*map(common.filter_line, result.filters), f"Power reduced by {result.reduction_db:.1f} dB"]
    facts = {"reduction_db": result.reduction_db, "output": str(output), "notes": result.notes}
    common.report(as_json, common.filter_facts(result.filters[0]) | facts, [*lines, f"Wrote {output}"])
