"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def fastest(*jobs, rounds=9):
    """Each job's best time in seconds. They take turns, so that a slow spell hits all alike."""
    best = [np.inf] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def signals(n, dtype, n_taps=3):
    """White noise, and its response through random taps with noise at -40 dB."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(n) + (1j * rng.standard_normal(n) if np.dtype(dtype).kind == "c" else 0)
    taps = rng.standard_normal(n_taps) / np.sqrt(n_taps)
    return x.astype(dtype), (np.convolve(x, taps)[:n] + rng.standard_normal(n) / 100).astype(dtype)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*names):
    row(*names)
    row(*["---"] * len(names))


def seconds(value):
    factor, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{factor * value:.3g} {unit}" if factor * value < 999 else f"{factor * value:,.0f} {unit}"


class Case(NamedTuple):
    """For breadth.py: `make(size)` returns sigsift's job, and the one that it is set beside."""

    name: str
    make: Callable
    beside: str
    sizes: tuple[int, ...]  # small, usual and tenfold; a slow job may leave out the usual one
    unit: str = "samples"
    is_bound: bool = False  # the other does less, and so cannot be matched
    order: float = 1  # the power of the size with which the work must grow
    repeats: int = 1  # of the other job, that make up the whole of it
