from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from sigsift.cli import common
from sigsift.cli.drones import show_capture


def info(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A signal, table, recording, set of frames, capture or model."),
    ],
    as_json: common.Json = False,
) -> None:
    """Show what a file or a model holds."""
    from sigsift import io, store
    from sigsift.io.pcap_magic import is_capture
    from sigsift.radio.framefiles import find_dataset

    if store.is_model(file):
        model = store.load(file)
        facts, lines = model.describe() if hasattr(model, "describe") else _describe_filter(model)
        common.report(as_json, {"kind": "model", "class": type(model).__name__} | facts, lines)
    elif is_capture(file):
        show_capture(file, as_json)
    elif (dataset := find_dataset(file)) is not None:
        common.report(as_json, *dataset.describe())
    else:
        facts = io.describe(file)
        lines = [line for part in facts["contents"] for line in _part_lines(facts["kind"], part)]
        common.report(as_json, facts, lines or ["no numeric arrays"])


def _describe_filter(model: Any) -> tuple[dict[str, Any], list[str]]:
    inner = common.filter_of(model)
    if not hasattr(inner, "n_taps"):  # a part that was saved alone, such as a kernel
        return {"parameters": model.parameters()}, [repr(model)]
    rate = f" at {inner.sample_rate:g} Hz" if inner.sample_rate else ""
    outer = "" if inner is model else f"{type(model).__name__}: "
    summary = f"{outer}{common.filter_line(model)}, after {inner.n_samples:,} samples{rate}"
    facts = {"n_samples": inner.n_samples} | common.filter_facts(model) | {"weights": inner.weights}
    return facts, [summary, *common.weight_lines(model)]


def _part_lines(kind: str, part: dict[str, Any]) -> Iterator[str]:
    name, shape = f"{part['name']}: " if part["name"] else "", part["shape"]
    if kind == "arrays":
        yield f"{name}{' x '.join(map(str, shape)) or 'scalar'} {part['type']}"
        return
    rate = f" at {part['rate']:.8g} Hz ({shape[0] / part['rate']:.6g} s)" if part["rate"] else ""
    if kind == "recording":
        center = f", centred on {part['center'] / 1e6:.10g} MHz" if part["center"] else ""
        yield f"{shape[0]:,} {part['type']} samples{rate or ' at an unknown rate'}{center}"
        labels = Counter(box["label"] or "without a label" for box in part["annotations"])
        yield from (f"{count:5}  annotated {label}" for label, count in labels.most_common(20))
        return
    rows, across = ("samples", "channel") if kind == "audio" else ("rows", "column")
    yield f"{name}{shape[0]:,} {rows} of {shape[1]} {across}{'s' * (shape[1] > 1)}{rate}"
    yield from (f"{index:5}  {column}" for index, column in enumerate(part.get("columns", [])) if column)
