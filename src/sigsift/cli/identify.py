from typing import Annotated

import typer

from sigsift.cli import common


def identify(
    source: Annotated[str, typer.Argument(metavar="INPUT", help="What went into the system.")],
    desired: Annotated[str, typer.Argument(metavar="DESIRED", help="What came out.")],
    taps: common.Taps = None,
    filter_name: common.Filter = None,
    feedback: Annotated[
        bool,
        typer.Option("--feedback", help="Use past outputs as inputs too, for IIR and recursive systems."),
    ] = False,
    step: common.Step = None,
    forgetting: common.Forgetting = None,
    settings: common.Settings = None,
    rate: common.Rate = None,
    plot: common.Plot = None,
    save: common.Save = None,
    as_json: common.Json = False,
) -> None:
    """Model an unknown system from its input and output."""
    from sigsift import filters, io

    x, d = io.open_signals([source, desired], rate)
    options = common.filter_settings(step, forgetting, settings)
    with common.writing(x.paths + d.paths, plot, save):
        with common.progress_bar("Identifying") as progress:
            result = filters.identify(
                x, d, taps, filter_name, feedback=feedback, progress=progress, **options
            )
        common.write_extras(result, plot, save)

    fixed = result.wiener_nmse_db
    lines = [
        f"{common.filter_line(result.filter)}, on {result.n_samples:,} samples",
        f"NMSE {result.nmse_db:.1f} dB at the end"
        + ("" if fixed is None else f" (best fixed filter: {fixed:.1f} dB)"),
        *([f"Constant offset {result.offset:.8g}"] if result.offset else []),
        *common.weight_lines(result.model),
    ]
    keys = "weights", "feedback", "nmse_db", "wiener_nmse_db", "offset", "n_samples", "notes"
    common.report(as_json, common.filter_facts(result.filter) | {k: getattr(result, k) for k in keys}, lines)
