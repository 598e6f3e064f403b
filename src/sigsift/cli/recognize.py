"""The `radio` commands that recognise signals in recordings, and train the model that does."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.cli import common
from sigsift.cli.radio import radio
from sigsift.errors import InputError

Model = Annotated[
    Path | None, typer.Option("--model", metavar="MODEL", help="From `radio tune`. Default: the shipped one.")
]
Save = Annotated[Path, typer.Option(metavar="MODEL", help="Where to save it, for `recognize --model`.")]
_SHOWN = 30  # rows of a table


@radio.command()
def recognize(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="SigMF, raw I/Q, WAV, npy or MAT.")],
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Default: from the file or its name.")
    ] = None,
    center: Annotated[float | None, typer.Option(metavar="HZ", help="The tuned frequency, likewise.")] = None,
    format: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Of a raw file: cu8, cs8, cs16, cf32 and so on.")
    ] = None,
    model: Model = None,
    annotate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write SigMF annotations: .sigmf-meta.")
    ] = None,
    plot: common.Plot = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Threads. Default: two.")] = None,
    cluster: common.Cluster = None,
    as_json: common.Json = False,
) -> None:
    """Find the signals in recordings, and name their modulations."""
    from sigsift.atomic import require_suffix
    from sigsift.io.iq import open_recording
    from sigsift.radio import recognition

    if files[1:] and (plot or annotate):
        raise InputError("--plot and --annotate each name one file, so give one recording at a time")
    if annotate:
        require_suffix(annotate, [".sigmf-meta"])
    recordings = [open_recording(file, rate, center, format) for file in files]
    facts, lines = [], []
    with common.writing(_inputs(recordings, model), plot, annotate):
        with common.progress_bar("Listening") as progress:
            for result in recognition.recognize_all(recordings, model, jobs, cluster, progress):
                facts.append(result.facts())
                lines += _table(facts[-1])
        common.write_extras(result, plot)
        lines += [f"Wrote {path}" for path in (result.annotate(annotate) if annotate else [])]
    notes = list(dict.fromkeys(note for part in facts for note in part["notes"]))
    common.report(as_json, {"files": facts, "notes": notes} if files[1:] else facts[0], lines)


def _inputs(recordings: list[Any], model: Path | None) -> list[Path]:
    paths = [*(path for recording in recordings for path in recording.paths), model]
    return [path for path in paths if path and path.exists()]


def _table(facts: dict[str, Any]) -> list[str]:
    rate, signals = facts["rate"], facts["signals"]

    def frequency(value: float | None, digits: int = 4) -> str:
        if value is None or not rate:
            return "" if value is None else f"{value:.4f}"
        scale, unit = next(
            pair for pair in ((1e6, "MHz"), (1e3, "kHz"), (1, "Hz")) if abs(value) >= pair[0] or pair[0] == 1
        )
        return f"{value / scale:.{digits}g} {unit}"

    def time(value: float) -> str:
        return f"{value:.4f} s" if rate else f"{value:,.0f}"

    row = "  {:11}{:>11}{:>13}{:>13}{:>16}{:>12}{:>8}{:>13}".format
    count = f"{len(signals):,} signal{'s, strongest first' * (len(signals) > 1)}" if signals else "no signal"
    lines = [f"{facts['file']}: {count}"]
    if signals:
        lines.append(
            row("modulation", "confidence", "start", "duration", "center", "bandwidth", "SNR", "symbol rate")
        )
    for s in signals[:_SHOWN]:
        where = frequency(s["center"], 7 if facts["center"] else 4), frequency(s["bandwidth"], 3)
        quality = f"{s['snr_db']:.0f} dB", frequency(s["symbol_rate"]).replace("Hz", "Bd")
        lines.append(
            row(
                s["modulation"],
                f"{s['confidence']:.2f}",
                time(s["start"]),
                time(s["duration"]),
                *where,
                *quality,
            ).rstrip()
        )
    lines += [f"  ... {len(signals) - _SHOWN:,} more: see --json"] * (len(signals) > _SHOWN)
    if spurs := facts["spurs"]:
        listed = ", ".join(frequency(offset, 3) for offset in spurs[:8]) + ", ..." * (len(spurs) > 8)
        lines.append(f"  Steady tones taken for the receiver's own, at offsets of {listed}")
    return lines


@radio.command()
def tune(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="SigMF recordings with core:label.")],
    save: Save,
    model: Model = None,
    scenes: Annotated[
        int | None, typer.Option(metavar="N", help="Generated ones, against forgetting.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", min=1)] = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    as_json: common.Json = False,
) -> None:
    """Fine-tune the recogniser on annotated recordings."""
    from sigsift.io.iq import open_recording
    from sigsift.radio import tuning

    recordings, options = [*map(open_recording, files)], common.given(scenes=scenes, epochs=epochs)
    with common.writing(_inputs(recordings, model), None, save):
        with common.progress_bar("Tuning") as progress:
            result = tuning.tune(recordings, model, seed=seed, jobs=jobs, progress=progress, **options)
        common.write_extras(result, None, save)
    lines = [f"  {label}: {count:,} annotations" for label, count in result.counts.items()]
    if result.n_held_out:
        scores = f"{result.accuracy:.0%} are named rightly; before, {result.accuracy_before:.0%}"
        lines.append(f"Of {result.n_held_out:,} held out, {scores}")
    facts = {key: value for key, value in vars(result).items() if key != "model"}
    common.report(as_json, facts, [*lines, f"Wrote {save}"])


@radio.command()
def teach(
    save: Save,
    scenes: Annotated[int | None, typer.Option(metavar="N", help="Default: as for the shipped one.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", min=1)] = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    checkpoint: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the scenes here.")] = None,
    as_json: common.Json = False,
) -> None:
    """Train a recogniser from nothing, on generated recordings."""
    from sigsift import store
    from sigsift.radio import teaching

    options = common.given(scenes=scenes, epochs=epochs, checkpoint=checkpoint, cluster=cluster)
    with common.writing([], None, save, checkpoint), common.progress_bar("Teaching") as progress:
        store.save(model := teaching.teach(seed=seed, jobs=jobs, progress=progress, **options), save)
    facts, lines = model.describe()
    common.report(as_json, facts, [*lines, f"Wrote {save}"])
