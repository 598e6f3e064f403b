from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.cli import common

drones = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Find drones in packet captures, even encrypted ones."
)

CaptureName = Annotated[
    str, typer.Argument(metavar="CAPTURE", help="A pcap or pcapng file, perhaps gzipped, or - for a pipe.")
]
Window = Annotated[int, typer.Option(metavar="N", help="Packets a window.")]
OneWay = Annotated[
    bool, typer.Option("--one-way", help="Treat each direction as a flow: 18 statistics, not 54.")
]
_SHOWN = 40  # rows of a table


@drones.command()
def features(
    source: CaptureName,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The table: .csv, .tsv or .mat.")
    ],
    window: Window = 100,
    one_way: OneWay = False,
    as_json: common.Json = False,
) -> None:
    """Write the statistics of each window of packets between a pair of stations."""
    from sigsift.drones import Capture, write_features

    capture = Capture(source)
    n_windows = write_features(capture, output, window, one_way)
    facts = {"packets": capture.n_packets, "data_packets": capture.n_data, "windows": n_windows}
    facts_of_files = {
        "links": capture.links,
        "cut": capture.is_cut,
        "output": str(output),
        "notes": capture.notes,
    }
    lines = [
        f"{capture.n_packets:,} packets, of which {capture.n_data:,} carry data",
        f"Wrote {n_windows:,} windows to {output}",
    ]
    common.report(as_json, facts | facts_of_files, lines)


@drones.command()
def train(
    drone: Annotated[
        list[str],
        typer.Option(
            metavar="CAPTURE", help="A drone's traffic; FILE:ADDRESS takes one station's. Repeat it."
        ),
    ],
    other: Annotated[list[str], typer.Option(metavar="CAPTURE", help="Ordinary traffic. Repeat it.")],
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the detector, for `scan`.")] = None,
    window: Window = 100,
    radius: Annotated[
        float | None, typer.Option(metavar="R", help="How far is familiar. Default: 0.5.")
    ] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="M", help="How many times nearer a drone must be. Default: 1.75.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the varied copies of windows.")] = 0,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Learn a detector from labelled captures, and test it on each that it has not seen."""
    from sigsift.drones import Capture, training

    paths = [path for spec in [*drone, *other] for path in Capture(training.split_station(spec)[0]).paths]
    settings = common.given(radius=radius, margin=margin)
    with common.writing(paths, plot, save):
        with common.progress_bar("Training"):
            result = training.train(drone, other, window, seed=seed, **settings)
        common.write_extras(result, plot, save)

    learnt = [
        f"  {f['capture']}: {' and '.join(f['stations'])}, {f['windows']:,} windows"
        for f in result.drone_flows
    ]
    lines = ["Learnt as a drone:", *_shortened(learnt)]
    if result.held_out:
        rows = ["{:7}{:7}{:7}{:12}  {}".format(h.label, *h.counts.values(), h.name) for h in result.held_out]
        header = f"{'label':7}{'drone':>7}{'other':>7}{'unfamiliar':>12}  held out"
        lines += ["Windows by verdict, when trained on all the rest:", header, *_shortened(rows)]
    rates = {"Drone windows found": result.detection_rate, "False alarms": result.false_alarm_rate}
    lines += [f"{name}: {rate:.1%}" for name, rate in rates.items() if rate is not None]
    held_out = [{"label": h.label, "name": h.name, "counts": h.counts} for h in result.held_out]
    keys = "detection_rate", "false_alarm_rate", "drone_flows", "notes"
    facts = result.model.describe()[0] | {"held_out": held_out} | {key: getattr(result, key) for key in keys}
    common.report(
        as_json, facts, [*lines, f"Wrote {save}" if save else "Add --save MODEL to keep the detector."]
    )


@drones.command()
def scan(
    source: CaptureName,
    model_path: Annotated[Path, typer.Option("--model", metavar="MODEL", help="A file from `drones train`.")],
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Give each flow a verdict: drone, other or unfamiliar."""
    from sigsift import drones as library
    from sigsift import store

    model, capture = store.load(model_path), library.Capture(source)
    is_live = not as_json and not any(path.is_file() for path in capture.paths)
    with common.writing([model_path, *capture.paths], plot):
        result = library.scan(capture, model, _announce if is_live else None)
        common.write_extras(result, plot)

    rows = [
        f"{flow.verdict:11}{flow.score:5.2f}{flow.windows:9,}{flow.counts['drone']:7,}"
        f"{'' if flow.time_to_detection is None else f'{flow.time_to_detection:.2f} s':>13}"
        f"  {' and '.join(flow.stations)}"
        for flow in result.flows
    ]
    header = f"{'verdict':11}{'score':>5}{'windows':>9}{'drone':>7}{'found after':>13}  stations"
    n_drones = sum(flow.verdict == "drone" for flow in result.flows)
    total = (
        f"{n_drones:,} of {len(rows):,} flows are drones. Of {result.packets:,} packets,"
        f" {result.unjudged:,} with data filled no window."
    )
    facts = {"flows": [flow.facts() for flow in result.flows], "packets": result.packets}
    lines = (
        [header, *rows[:n_drones], *_shortened(rows[n_drones:]), total] if rows else ["No flow was judged."]
    )
    common.report(as_json, facts | {"unjudged": result.unjudged, "notes": result.notes}, lines)


def show_capture(source: str, as_json: bool) -> None:
    """`sigsift info` on a capture."""
    from sigsift.io.pcap import describe_capture

    facts = describe_capture(source)
    lines = [
        f"A {facts['format']} capture of {facts['packets']:,} packets",
        *(f"  {link}: {count:,}" for link, count in facts["links"].items()),
        f"{facts['data_packets']:,} carry {facts['data_bytes']:,} bytes over {facts['duration']:.6g} s",
    ]
    common.report(as_json, facts, lines)


def _announce(flow: Any) -> None:
    print(f"Drone: {' and '.join(flow.stations)}, after {flow.time_to_detection:.2f} s", flush=True)


def _shortened(rows: list[str]) -> list[str]:
    return rows if len(rows) <= _SHOWN else [*rows[:_SHOWN], f"  ... {len(rows) - _SHOWN:,} more: see --json"]
