"""Simulated traffic, for the demo and for tests. It is a sketch of each kind, and no source of a detector."""

import struct
from collections.abc import Callable

import numpy as np

from sigsift.checks import require_within
from sigsift.errors import InputError

Stream = tuple[np.ndarray, np.ndarray]  # times in seconds and sizes in bytes
Rng = np.random.Generator

_RECORD = np.dtype([("stamp", "<u4", 4), ("ip", ">u2", 6), ("stations", ">u4", 2)])


def _beat(rng: Rng, seconds: float, rate: float, size: float, spread: float = 0) -> Stream:
    """Packets on a timer."""
    times = np.arange(rng.random() / rate, seconds, 1 / rate)
    return times + rng.exponential(0.001, len(times)), size * np.exp(spread * rng.standard_normal(len(times)))


def _bursts(
    rng: Rng, starts: np.ndarray, size: float, spread: float, most: int, even: bool = False
) -> Stream:
    """Messages cut into packets of `most` bytes and a remainder, or into `even` parts."""
    drift = np.sin(starts * rng.uniform(0.2, 1) + rng.uniform(0, 7))
    lengths = size * np.exp(spread * (rng.standard_normal(len(starts)) + drift))
    counts = np.ceil(lengths / most).astype(int)
    message = np.repeat(np.arange(len(starts)), counts)
    place = np.arange(len(message)) - np.repeat(np.cumsum(counts) - counts, counts)
    sizes = (lengths / counts)[message] if even else np.minimum(most, lengths[message] - most * place + 40)
    return starts[message] + (place + rng.random(len(place))) * rng.uniform(1e-4, 8e-4), sizes


def _video(rng: Rng, seconds: float, rate: float, size: float, most: int, even: bool = False) -> Stream:
    return _bursts(rng, _beat(rng, seconds, rate, 0)[0], size * rng.lognormal(0, 0.3), 0.25, most, even)


def _acknowledged(rng: Rng, data: Stream) -> tuple[list[Stream], list[Stream]]:
    times = data[0][:: rng.integers(2, 5)] + 5e-5
    return [data], [(times, np.full(len(times), 52))]


def _drone(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    """Video and telemetry come down, and the sticks' positions go up on a timer."""
    return [_video(rng, seconds, 25, 7000, 1488), _beat(rng, seconds, 10, 63)], [_beat(rng, seconds, 50, 50)]


def _call(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    ends = [[_video(rng, seconds, 30, 3000, 1200, True), _beat(rng, seconds, 50, 130, 0.2)] for _ in range(2)]
    return ends[0], ends[1]


def _film(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    return _acknowledged(rng, _video(rng, seconds, 0.5, 600_000, 1500))


def _browsing(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    clicks = np.sort(rng.uniform(0, seconds, int(4 * seconds) + 1))
    down, up = _acknowledged(rng, _bursts(rng, clicks + 0.03, 12_000, 1, 1500))
    return down, [*up, _bursts(rng, clicks, 500, 0.4, 1500)]


def _game(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    return [_beat(rng, seconds, 64, rng.uniform(200, 500), 0.3)], [_beat(rng, seconds, 64, 90, 0.15)]


def _voice(rng: Rng, seconds: float) -> tuple[list[Stream], list[Stream]]:
    return [_beat(rng, seconds, 50, 200)], [_beat(rng, seconds, 50, 200)]


KINDS: dict[str, Callable[[Rng, float], tuple[list[Stream], list[Stream]]]] = {
    kind.__name__[1:]: kind for kind in (_drone, _call, _film, _browsing, _game, _voice)
}


def simulate(kind: str, seconds: float = 20, seed: int = 0) -> bytes:
    """A pcap file's contents: one flow of a drone, call, film, browsing, game or voice, headers only."""
    if kind not in KINDS:
        raise InputError(f"there is no traffic called {kind!r}; choose from {', '.join(KINDS)}")
    require_within(seconds, "seconds", "(0, 100000]")
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    down, up = KINDS[kind](rng, seconds)
    times, sizes = map(np.concatenate, zip(*down, *up, strict=True))
    is_up = np.arange(len(times)) >= sum(len(stream[0]) for stream in down)
    order = np.argsort(times)
    times, sizes, is_up = times[order], sizes[order].clip(28, 1500), is_up[order]

    records = np.zeros(len(times), _RECORD)
    records["stamp"] = np.column_stack([times, times % 1 * 1e6, np.full(len(times), 20), sizes])
    records["ip"][:, 0], records["ip"][:, 1], records["ip"][:, 4] = 0x4500, sizes, 0x4011
    far, near = 0xC0000201 + list(KINDS).index(kind), 0xC0000264  # 192.0.2.x is set aside for examples
    records["stations"] = np.where(is_up[:, None], [near, far], [far, near])
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 20, 101) + records.tobytes()
