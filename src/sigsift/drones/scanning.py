"""A verdict on each flow of a capture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sigsift.drones.detector import DRONE, OTHER, UNFAMILIAR, VERDICTS, DroneDetector
from sigsift.drones.extraction import as_capture, iter_features
from sigsift.drones.flows import EvenSample
from sigsift.errors import InputError
from sigsift.io.pcap import Capture, Source, station_name


@dataclass(eq=False)
class Flow:
    """The traffic between two stations, as far as it has been seen."""

    stations: tuple[str, ...]  # first the one that sent more in the first window
    start: float  # its first packet, in seconds since 1970
    duration: float = 0.0
    score: float = 0.0  # the mean of its windows' scores
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(VERDICTS, 0))  # windows by verdict
    history: EvenSample = field(default_factory=EvenSample, repr=False)  # of windows, as (end, score)
    _first_alarm: float | None = field(default=None, repr=False)

    @property
    def windows(self) -> int:
        return sum(self.counts.values())

    @property
    def verdict(self) -> str:
        """A drone must outnumber other traffic, but may be unfamiliar for three quarters of the time."""
        if self.counts[DRONE] > self.counts[OTHER] and 4 * self.counts[DRONE] >= self.windows:
            return DRONE
        return OTHER if self.counts[OTHER] >= self.counts[UNFAMILIAR] else UNFAMILIAR

    @property
    def time_to_detection(self) -> float | None:
        """For a drone, the seconds from its first packet until it was first called one."""
        return self._first_alarm if self.verdict == DRONE else None

    def add(self, verdict: str, score: float, end: float) -> bool:
        """Take in a window. Returns whether the flow is now a drone for the first time."""
        self.history.offer((end, score))
        self.counts[verdict] += 1
        self.score += (score - self.score) / self.windows
        self.duration = max(self.duration, end - self.start)
        if is_news := verdict == DRONE and self._first_alarm is None and self.verdict == DRONE:
            self._first_alarm = self.duration
        return is_news

    def facts(self) -> dict[str, Any]:
        keys = "stations", "verdict", "score", "windows", "counts", "time_to_detection", "start", "duration"
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, eq=False)
class Scan:
    flows: list[Flow]  # those that filled a window: drones first, and then by falling score
    packets: int
    unjudged: int  # packets with data that are in no whole window
    notes: list[str]


def scan(
    source: Capture | Source, model: DroneDetector, on_drone: Callable[[Flow], object] | None = None
) -> Scan:
    """Judge each flow. `on_drone` is called as soon as one is first a drone, while a pipe is still open."""
    if not isinstance(model, DroneDetector):
        raise InputError(f"the model is a {type(model).__name__}, not a detector from `sigsift drones train`")
    capture, flows = as_capture(source), dict[tuple[Any, ...], Flow]()
    for batch in iter_features(capture, model.window):
        columns = batch.stations, batch.span / 1e9, *model.judge(model.distances(batch.values))
        for pair, (start, end), verdict, score in zip(*(column.tolist() for column in columns), strict=True):
            key = tuple(map(tuple, sorted(pair)))
            if key not in flows:
                flows[key] = Flow(tuple(map(station_name, pair)), start)
            if flows[key].add(verdict, score, end) and on_drone:
                on_drone(flows[key])

    notes, known = [*capture.notes], {link for part in model.trained_on for link in part["links"]}
    if flows and (new := capture.links.keys() - known):
        notes.append(
            f"the model was trained on {' and '.join(sorted(known))}, not on {' or '.join(sorted(new))};"
            " sizes mean the same, but timing and losses may differ"
        )
    ranked = sorted(flows.values(), key=lambda flow: (flow.verdict != DRONE, -flow.score))
    return Scan(
        ranked, capture.n_packets, capture.n_data - model.window * sum(f.windows for f in ranked), notes
    )
