"""Sorting packets into flows, and cutting each flow into windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift.io.pcap_links import Record
from sigsift.jit import compiled, inline

# The open flows are a hash table of fixed size. `row` counts from 1, so that 0 marks a free slot.
_FLOW = np.dtype([("stations", "i8", 4), ("row", "i8"), ("held", "i8"), ("last_packet", "i8")])
_MOST_FLOWS, _MOST_HELD = 1 << 16, 1 << 23
_PROBES = 32


@dataclass(frozen=True, eq=False)
class Windows:
    """One row a window. `stations` is (n, 2, 2); a size is negative if the second station sent the packet."""

    stations: np.ndarray
    times: np.ndarray
    sizes: np.ndarray


class EvenSample(list[Any]):
    """Evenly spaced items of a series, at most 256 however long it goes on."""

    n_offered, _stride = 0, 1

    def offer(self, item: Any) -> None:
        if self.n_offered % self._stride == 0:
            self.append(item)
        if len(self) > 256:
            self[:], self._stride = self[::2], 2 * self._stride
        self.n_offered += 1


class FlowTable:
    """Holds each flow's packets until they fill a window. When it is full, the stalest flows give way."""

    def __init__(self, window: int, one_way: bool) -> None:
        n_flows = min(_MOST_FLOWS, 1 << (_MOST_HELD // window).bit_length() - 1)
        self._flows, self._one_way = np.zeros(n_flows, _FLOW), one_way
        self._times, self._sizes = np.empty((n_flows, window), "i8"), np.empty((n_flows, window), "i4")
        self._counts = np.zeros(3, "i8")  # packets seen, rows in use, packets dropped

    @property
    def n_dropped(self) -> int:
        return int(self._counts[2])

    def add(self, packets: np.ndarray) -> Windows:
        """The windows that these packets complete."""
        window = self._times.shape[1]
        most = min(len(packets), len(packets) // window + int(self._counts[1]) + 1)
        stations = np.empty((most, 4), "i8")
        times, sizes = np.empty((most, window), "i8"), np.empty((most, window), "i4")
        n = _sort_packets(
            packets,
            self._one_way,
            self._flows,
            self._times,
            self._sizes,
            self._counts,
            stations,
            times,
            sizes,
        )
        return Windows(stations[:n].reshape(n, 2, 2), times[:n], sizes[:n])


@inline
def _find(flows: np.ndarray, a: int, b: int, c: int, d: int, counts: np.ndarray) -> Record:
    """The flow of stations (a, b) and (c, d), opened if it is new."""
    mixed = (((a * 31 + b) * 0x2545F4914F6CDD1D + c) * 31 + d) * 0x2545F4914F6CDD1D
    start = (mixed ^ (mixed >> 32)) * 0x2545F4914F6CDD1D >> 40
    chosen = flows[start & len(flows) - 1]
    for probe in range(_PROBES):
        flow = flows[start + probe & len(flows) - 1]
        known = flow["stations"]
        if not flow["row"]:
            counts[1] += 1
            flow["row"], chosen = counts[1], flow
            break
        if known[1] == b and known[3] == d and known[0] == a and known[2] == c:
            return flow
        if flow["last_packet"] < chosen["last_packet"]:
            chosen = flow
    counts[2] += chosen["held"]
    known, chosen["held"] = chosen["stations"], 0
    known[0], known[1], known[2], known[3] = a, b, c, d
    return chosen


@compiled
def _sort_packets(
    packets: np.ndarray,
    one_way: bool,
    flows: np.ndarray,
    held_times: np.ndarray,
    held_sizes: np.ndarray,
    counts: np.ndarray,
    stations: np.ndarray,
    times: np.ndarray,
    sizes: np.ndarray,
) -> int:
    n, window = 0, times.shape[1]
    for packet in packets:
        a, b, c, d = (
            packet["source"][0],
            packet["source"][1],
            packet["destination"][0],
            packet["destination"][1],
        )
        size = min(packet["size"], 1 << 30)
        is_swapped = (not one_way) & ((a > c) | ((a == c) & (b > d)))  # without branches: it is at random
        top, rest = (c - a) * is_swapped, (d - b) * is_swapped
        a, b, c, d, size = a + top, b + rest, c - top, d - rest, size * (1 - 2 * is_swapped)
        flow = _find(flows, a, b, c, d, counts)
        row, held = flow["row"] - 1, flow["held"]
        held_times[row, held], held_sizes[row, held] = packet["time"], size
        counts[0] += 1
        flow["held"], flow["last_packet"] = held + 1, counts[0]
        if held + 1 == window:
            stations[n, 0], stations[n, 1], stations[n, 2], stations[n, 3] = a, b, c, d
            for i in range(window):
                times[n, i], sizes[n, i] = held_times[row, i], held_sizes[row, i]
            flow["held"] = 0
            n += 1
    return n
