"""Kernel filters beside their peers, and over ten million samples."""

import copy
import ctypes
import time

import numpy as np
from peers import build, report
from timing import fastest, heading, row

from sigsift.filters import KLMS, KRLS
from sigsift.filters.catalog import KERNEL_FILTERS
from sigsift.kernels import Gaussian

LAGS, WIDTH, THRESHOLD = 8, 1.5, 1e-3
KERNEL = Gaussian(WIDTH)


def timed_from(model, rows, d):
    """Seconds for a copy of the model to process the rows, and its errors."""
    model = copy.deepcopy(model)
    start = time.perf_counter()
    error = model.process(rows, d).error
    return time.perf_counter() - start, error


def krls(c, centres, rng):
    """Distinct points fill both dictionaries; the timed samples are repeats of them, so neither grows."""
    points = rng.standard_normal((centres, LAGS))
    rows = np.vstack([points, points[rng.integers(centres, size=500_000 // centres)]])
    d, size = np.tanh(rows.sum(axis=1)) + rng.standard_normal(len(rows)) / 100, ctypes.c_long()
    model, error = KRLS(LAGS, THRESHOLD, centres, kernel=KERNEL, regressors=True), np.empty(len(d))
    model.process(points, d[:centres])
    c.dlib_krls.restype = ctypes.c_double
    arguments = [ctypes.c_void_p(array.ctypes.data) for array in (rows, d, error)]
    arguments += [*map(ctypes.c_long, (len(d), centres, LAGS)), *map(ctypes.c_double, (WIDTH, THRESHOLD))]
    mine = theirs = np.inf
    for _ in range(5):
        seconds, our_error = timed_from(model, rows[centres:], d[centres:])
        mine, theirs = min(mine, seconds), min(theirs, c.dlib_krls(*arguments, ctypes.byref(size)))
    assert size.value == model.n_centres == centres and np.allclose(our_error, error[centres:], atol=1e-3)
    show(f"KRLS, {centres} centres", mine, "dlib", theirs, len(d) - centres, 2)


def klms(centres, rng):
    """The samples around that size, from 10% below to 10% above."""
    first, last = centres - centres // 10, centres + centres // 10
    rows = rng.standard_normal((last, LAGS))
    d, model = np.tanh(rows.sum(axis=1)), KLMS(LAGS, 0.5, kernel=KERNEL, regressors=True)
    weights = np.append(0.5 * model.process(rows[:first], d[:first]).error, np.zeros(last - first))
    scaled = rows / WIDTH
    halves, columns = (scaled**2).sum(axis=1) / 2, np.ascontiguousarray(scaled.T)

    def with_numpy():  # distances through BLAS, which is faster than subtracting
        for n in range(first, last):
            values = np.exp(scaled[n] @ columns[:, :n] - halves[:n] - halves[n])
            weights[n] = 0.5 * (d[n] - weights[:n] @ values)

    theirs = fastest(with_numpy)[0]
    mine, error = min((timed_from(model, rows[first:], d[first:]) for _ in range(9)), key=lambda run: run[0])
    assert np.allclose(0.5 * error, weights[first:])
    show(f"KLMS, {centres:,} centres", mine, "numpy", theirs, last - first, 4)


def show(work, mine, peer, theirs, n, target):
    report(work, f"{mine / n * 1e6:,.2f} µs", peer, f"{theirs / n * 1e6:,.2f} µs", theirs / mine, target)


def endurance(kind, rng):
    model, times, sizes = kind(2, kernel=Gaussian(1.0)), [], []
    for _ in range(10):
        x = rng.standard_normal(1_000_000)
        d = np.tanh(x + 0.5 * np.roll(x, 1)) + rng.standard_normal(len(x)) / 100
        model.process(x[:1], d[:1])
        start = time.perf_counter()
        error = model.process(x[1:], d[1:]).error
        times.append(time.perf_counter() - start)
        sizes.append(sum(array.nbytes for array in model.state().values()) / 1e3)
    cells = f"{times[0]:.2f}, {times[-1]:.2f}", f"{sizes[0]:,.0f}, {sizes[-1]:,.0f}", model.n_centres
    row(kind.__name__, *cells, f"{10 * np.log10(np.mean(error**2)):.1f}")


def main():
    c, rng = build(), np.random.default_rng(0)
    heading("work", "sigsift", "peer", "its time", "speed-up", "target")
    for centres in 50, 500:
        krls(c, centres, rng)
    for centres in 500, 10_000:
        klms(centres, rng)


def main_endurance():
    heading("filter", "µs a sample: first, tenth million", "kB of state", "centres", "MSE in the tenth, dB")
    for kind in KERNEL_FILTERS.values():
        if kind is not KLMS:
            endurance(kind, np.random.default_rng(0))
