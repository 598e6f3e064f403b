from typing import Annotated

import typer

from sigsift.cli import common


def echo(
    mic: Annotated[str, typer.Argument(metavar="MIC", help="The microphone's recording.")],
    far: Annotated[
        list[str], typer.Argument(metavar="FAR...", help="What the loudspeakers played: one or two channels.")
    ],
    output: common.Output,
    tail: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How much reverberation to cancel. Default: 0.28.")
    ] = None,
    max_delay: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How late either recording may be. Default: 1.")
    ] = None,
    rate: common.Rate = None,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Remove a loudspeaker's echo from a microphone's recording."""
    from sigsift import io
    from sigsift.echo import cancel_echo

    heard, *played = signals = io.open_signals([mic, *far], rate)
    options = common.given(tail=tail, max_delay=max_delay)
    with common.writing((path for signal in signals for path in signal.paths), plot, output):
        with common.progress_bar("Cancelling") as progress:
            result = cancel_echo(heard, played, output=output, progress=progress, **options)
        common.write_extras(result, plot)

    lines = [f"ERLE {result.erle_db:.1f} dB, with any near-end talk counted as left over"]
    if result.delay is not None:
        lines.append(f"Delay {1000 * result.delay:.1f} ms, clock drift {result.drift_ppm:.0f} ppm")
    facts = {name: getattr(result, name) for name in ("erle_db", "delay", "drift_ppm", "notes")}
    common.report(as_json, facts | {"output": str(output)}, [*lines, f"Wrote {output}"])
