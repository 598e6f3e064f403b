"""What the benchmarks share."""

import time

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
