"""From a capture to one row of statistics a window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sigsift.atomic import PathLike, check_outputs, replacing, require_suffix
from sigsift.checks import require_count
from sigsift.drones.flows import FlowTable, Windows
from sigsift.drones.statistics import feature_names, window_statistics
from sigsift.io import write_table
from sigsift.io.pcap import Capture, Source, station_name

WINDOW = 100
SHORTEST_WINDOW, LONGEST_WINDOW = 4, 10_000
_WRITTEN_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Features:
    """One row a window, in the order in which the windows were completed."""

    values: np.ndarray  # (windows, 18 or 54); gaps in seconds and sizes in bytes
    stations: np.ndarray  # (windows, 2, 2): the sender of the forward direction, and its receiver
    span: np.ndarray  # (windows, 2): the first and the last packet's time, in ns since 1970

    @classmethod
    def of(cls, windows: Windows, one_way: bool) -> "Features":
        values, is_reversed = window_statistics(windows.times, windows.sizes, one_way)
        stations = np.where(is_reversed[:, None, None], windows.stations[:, ::-1], windows.stations)
        return cls(values, stations, np.column_stack([windows.times.min(axis=1), windows.times.max(axis=1)]))

    @classmethod
    def join(cls, parts: Iterable["Features"], one_way: bool) -> "Features":
        width = len(feature_names(one_way))
        parts = [cls(np.empty((0, width)), np.empty((0, 2, 2), "i8"), np.empty((0, 2), "i8")), *parts]
        return cls(*(np.concatenate([vars(part)[field] for part in parts]) for field in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return feature_names(self.values.shape[1] == len(feature_names(one_way=True)))

    def columns(self) -> dict[str, np.ndarray]:
        """The table that `sigsift drones features` writes."""
        distinct, index = np.unique(self.stations.reshape(-1, 2), axis=0, return_inverse=True)
        source, destination = np.array([*map(station_name, distinct)], object)[index.reshape(-1, 2).T]
        start, end = self.span.T
        place = {"source": source, "destination": destination, "start": start / 1e9}
        return place | {"duration": (end - start) / 1e9} | dict(zip(self.names, self.values.T, strict=True))


def as_capture(source: Capture | Source) -> Capture:
    return source if isinstance(source, Capture) else Capture(source)


def iter_windows(capture: Capture, window: int = WINDOW, one_way: bool = False) -> Iterator[Windows]:
    """A capture's windows, batch by batch as its packets arrive. What is amiss goes into its `notes`."""
    require_count(window, "window", LONGEST_WINDOW, SHORTEST_WINDOW)
    table, n_windows = FlowTable(window, one_way), 0
    for packets in capture:
        if len((windows := table.add(packets)).times):
            n_windows += len(windows.times)
            yield windows
    if table.n_dropped:
        capture.notes.append(
            f"{capture.name}: so many flows were open that {table.n_dropped:,} packets of the"
            " longest idle ones were dropped from their unfinished windows"
        )
    if not n_windows:
        capture.notes.append(
            f"{capture.name}: no flow fills a window of {window} packets"
            f" ({capture.n_data:,} of its {capture.n_packets:,} packets carry data)"
        )


def iter_features(
    source: Capture | Source, window: int = WINDOW, one_way: bool = False
) -> Iterator[Features]:
    """Like `features`, but batch by batch, in memory that does not grow with the capture."""
    return (Features.of(windows, one_way) for windows in iter_windows(as_capture(source), window, one_way))


def features(source: Capture | Source, window: int = WINDOW, one_way: bool = False) -> Features:
    """The statistics of each `window` packets between a pair of stations: 54, or 18 for each `one_way`."""
    return Features.join(iter_features(source, window, one_way), one_way)


def write_features(
    source: Capture | Source, path: PathLike, window: int = WINDOW, one_way: bool = False
) -> int:
    """Write `features` as .csv or .tsv, in constant memory, or as .mat. Returns the number of windows."""
    from sigsift.io.sinks import write_rows

    capture, suffix = as_capture(source), require_suffix(path, (".csv", ".tsv", ".mat"))
    check_outputs([path], capture.paths)
    if suffix == ".mat":
        write_table(path, (whole := features(capture, window, one_way)).columns())
        return len(whole)
    n_windows = 0
    with replacing(path) as target, target.open("wb") as file:
        for part in _regrouped(iter_features(capture, window, one_way), one_way):
            write_rows(file, part.columns(), "," if suffix == ".csv" else "\t")
            n_windows += len(part)
    return n_windows


def _regrouped(parts: Iterable[Features], one_way: bool) -> Iterator[Features]:
    """Batches that are large enough to write quickly. The last may be empty."""
    held, count = [], 0
    for part in parts:
        held.append(part)
        if (count := count + len(part)) >= _WRITTEN_AT_ONCE:
            yield Features.join(held, one_way)
            held, count = [], 0
    yield Features.join(held, one_way)
