"""Learning a detector from labelled captures, and testing it on those that it has not seen."""

import hashlib
import ipaddress
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.checks import require_count
from sigsift.drones.detector import DRONE, MARGIN, OTHER, RADIUS, VERDICTS, DroneDetector, nearest
from sigsift.drones.extraction import WINDOW, as_capture, iter_windows
from sigsift.drones.flows import EvenSample
from sigsift.drones.statistics import window_statistics
from sigsift.errors import InputError
from sigsift.io.pcap import Capture, Source, station_name

Sources = Capture | Source | Sequence[Capture | Source]
_Flows = dict[tuple[str, ...], EvenSample]  # by pair of stations: windows, as their times and sizes

_FLOWS_A_CAPTURE, _EXAMPLES_A_LABEL = 500, 4096
_KEPT_SHARES = (1, 1, 1, 0.9, 0.8, 0.7, 0.6, 0.6)  # of a window's packets, in each varied copy


@dataclass(frozen=True, eq=False)
class HeldOut:
    """How a capture, or a flow, was judged by a detector that was trained without it."""

    label: str
    name: str
    counts: dict[str, int]  # windows by verdict
    distances: np.ndarray  # (windows, 2): to the nearest drone, and to the nearest other traffic


@dataclass(frozen=True, eq=False)
class Training:
    model: DroneDetector
    held_out: list[HeldOut]
    drone_flows: list[dict[str, Any]]  # what was learnt as a drone: capture, stations and windows
    notes: list[str]

    def share_called_drone(self, label: str) -> float | None:
        """Of the held-out windows of that label; None if there were none."""
        counts = sum((Counter(part.counts) for part in self.held_out if part.label == label), Counter[str]())
        return counts[DRONE] / counts.total() if counts else None

    @property
    def detection_rate(self) -> float | None:
        return self.share_called_drone(DRONE)

    @property
    def false_alarm_rate(self) -> float | None:
        return self.share_called_drone(OTHER)


def train(
    drone: Sources,
    other: Sources,
    window: int = WINDOW,
    radius: float = RADIUS,
    margin: float = MARGIN,
    seed: int = 0,
) -> Training:
    """Learn from captures of drones and of other traffic. "FILE:ADDRESS" takes one station's flows alone."""
    require_count(seed, "seed", least=0)
    model = DroneDetector(window, radius, margin)
    notes: list[str] = []
    captures = _read_all({DRONE: drone, OTHER: other}, model, notes)
    # Each label's parts are what is held out: captures, or flows if there is but one capture.
    parts: list[tuple[str, str, np.ndarray, np.ndarray]] = []
    for label, named_flows in captures.items():
        budget = max(16, _EXAMPLES_A_LABEL // sum(len(flows) for _, flows in named_flows))
        for name, flows in named_flows:
            points = {pair: _points(flow, model, budget, seed) for pair, flow in flows.items()}
            if len(named_flows) == 1:
                parts += [(label, f"{name}, {' and '.join(pair)}", *points[pair]) for pair in points]
            else:
                seen, examples = map(np.vstack, zip(*points.values(), strict=True))
                parts.append((label, name, seen, examples))

    labels = np.concatenate([[label] * len(examples) for label, *_, examples in parts])
    owners = np.repeat(np.arange(len(parts)), [len(part[-1]) for part in parts])
    examples = np.vstack([part[-1] for part in parts])
    model.examples = {label: examples[labels == label] for label in captures}
    held_out = []
    for index, (label, name, seen, _) in enumerate(parts):
        rest = [examples[(labels == known) & (owners != index)] for known in captures]
        if not all(map(len, rest)):
            figure = "how many drones are found" if label == DRONE else "the rate of false alarms"
            notes.append(f"--{label} holds one flow, so {figure} is unknown; add a second capture")
            continue
        distances = np.column_stack([nearest(seen, known) for known in rest])
        verdicts = model.judge(distances)[0].tolist()
        held_out.append(
            HeldOut(label, name, {verdict: verdicts.count(verdict) for verdict in VERDICTS}, distances)
        )

    for part in held_out:
        if part.label == DRONE and not part.counts[DRONE]:
            notes.append(f"no other drone traffic resembles {part.name}; capture that drone again to test it")
    if any(len(flows) > 1 for _, flows in captures[DRONE]):
        notes.append("every flow of a --drone capture is learnt as a drone; to choose, write FILE:ADDRESS")
    drone_flows = [
        {"capture": name, "stations": pair, "windows": flow.n_offered}
        for name, flows in captures[DRONE]
        for pair, flow in flows.items()
    ]
    return Training(model, held_out, drone_flows, notes)


def split_station(source: Any) -> tuple[Any, str | None]:
    """FILE and ADDRESS, of FILE:ADDRESS. Both may hold colons."""
    if not isinstance(source, str) or Path(source).expanduser().exists():
        return source, None
    for colon in re.finditer(":", source):
        path, address = source[: colon.start()], source[colon.end() :].strip().lower()
        if path == "-" or Path(path).expanduser().is_file():
            if re.fullmatch(r"([0-9a-f]{2}[-:]){5}[0-9a-f]{2}", address):
                return path, address.replace("-", ":")
            try:
                return path, str(ipaddress.ip_address(address))
            except ValueError:
                raise InputError(f"{path}: {address!r} is not an IP or a MAC address") from None
    return source, None


def _read_all(
    sources: dict[str, Sources], model: DroneDetector, notes: list[str]
) -> dict[str, list[tuple[str, _Flows]]]:
    """The name and the flows of each capture, by label. A flow that is given twice counts once."""
    captures: dict[str, list[Any]] = {label: [] for label in sources}
    known: dict[bytes, tuple[str, str, str | None]] = {}
    for label, given in sources.items():
        is_one = isinstance(given, Capture | str | bytes | os.PathLike) or hasattr(given, "read")
        for number, spec in enumerate([given] if is_one else given, 1):  # type: ignore[arg-type]
            source, station = split_station(spec)
            capture = as_capture(source)
            name = f"{label} {number}" if isinstance(source, bytes) else Path(capture.name).name
            flows = _read_flows(capture, station, model)
            notes += capture.notes
            for pair, flow in list(flows.items()):
                digest = hashlib.sha256(flow[0].tobytes() + repr(pair).encode()).digest()
                if digest in known:
                    first_label, first, first_station = known[digest]
                    twice = f"{name}: the flow of {' and '.join(pair)} is in {first} too"
                    # One capture may hold both kinds, if the drone was picked out by its address.
                    if first_label != label and (station or not first_station):
                        raise InputError(f"{twice}, as a drone")
                    notes.append(f"{twice}, and counts once, as {first_label} traffic")
                    del flows[pair]
                known.setdefault(digest, (label, name, station))
            if flows:
                captures[label].append((name, flows))
                facts = {
                    "label": label,
                    "name": name,
                    "links": [*capture.links],
                    "packets": capture.n_packets,
                }
                model.trained_on.append(facts | {"windows": sum(flow.n_offered for flow in flows.values())})
        if not captures[label]:
            raise InputError(
                f"no flow of the --{label} captures has the {model.window} packets of one window;"
                " capture for longer, or choose a smaller --window"
            )
    return captures


def _read_flows(capture: Capture, station: str | None, model: DroneDetector) -> _Flows:
    flows: dict[tuple[Any, ...], EvenSample] = defaultdict(EvenSample)
    for windows in iter_windows(capture, model.window):
        for pair, times, sizes in zip(windows.stations.tolist(), windows.times, windows.sizes, strict=True):
            flows[tuple(map(tuple, pair))].offer(np.array([times, sizes]))
    busiest = sorted(flows, key=lambda pair: -flows[pair].n_offered)
    named = [(tuple(map(station_name, pair)), flows[pair]) for pair in busiest]
    chosen = [(pair, flow) for pair, flow in named if station in (None, *pair)]
    if named and not chosen:
        listed = "; ".join(" and ".join(pair) for pair, _ in named[:10])
        raise InputError(f"{capture.name}: no flow of {station} fills a window; these do: {listed}")
    if len(chosen) > _FLOWS_A_CAPTURE:
        capture.notes.append(
            f"{capture.name}: the busiest {_FLOWS_A_CAPTURE} of {len(chosen):,} flows are used"
        )
    return dict(chosen[:_FLOWS_A_CAPTURE])


def _points(flow: EvenSample, model: DroneDetector, budget: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The points of a flow's windows; and its examples, which add those of varied copies."""
    rng = np.random.default_rng(seed)
    times, sizes = np.stack(flow, axis=1)
    copies = [(times, sizes), *(_varied(times, sizes, share, rng) for share in _KEPT_SHARES)]
    seen, *varied = (model.locate(window_statistics(*copy)[0]) for copy in copies)
    examples = np.vstack([rng.permutation(seen), rng.permutation(np.vstack(varied))])
    return seen, examples[:budget]


def _varied(times: np.ndarray, sizes: np.ndarray, share: float, rng: np.random.Generator) -> tuple[Any, Any]:
    """Windows as another day or receiver might give them: quicker or slower, late, and with losses."""
    n, window = times.shape
    delays = rng.exponential(10 ** rng.uniform(4, 6.3, (n, 1)), times.shape)  # means of 10 µs to 2 ms
    times = (times - times[:, :1]) * np.exp(rng.uniform(-0.4, 0.4, (n, 1))) + delays
    faintness = rng.random(times.shape) * np.exp(np.sign(sizes) * rng.uniform(-0.25, 0.25, (n, 1)))
    kept = np.sort(np.argsort(faintness, axis=1)[:, : max(3, round(share * window))], axis=1)
    times, sizes = (np.take_along_axis(values, kept, 1) for values in (times, sizes))
    return times.clip(-4e18, 4e18).astype("i8"), sizes
