"""Kernel regression beside r2py-kernsmooth, kernelsmooth and statsmodels. Each has one thread."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import kernelsmooth
import numpy as np
import r2py_kernsmooth
from statsmodels.nonparametric.kernel_regression import KernelReg
from threadpoolctl import threadpool_limits
from timing import fastest, heading, row

from sigsift.regression import KernelRegression


def curve(n, draw):
    rng = np.random.default_rng(n)
    x = rng.uniform(-2, 2, n) if draw == "uniform" else rng.standard_normal(n)
    return x, np.sin(3 * x) + 0.3 * rng.standard_normal(n)


def surface(n, draw="uniform"):
    """Three of the five columns matter."""
    rng = np.random.default_rng(n)
    X = rng.uniform(-1, 1, (n, 5)) if draw == "uniform" else rng.standard_normal((n, 5)) / 2
    return X, np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.standard_normal(n)


def timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def show(work, mine, peer, theirs, target, errors=""):
    cells = f"{1e3 * mine:,.0f} ms", peer, f"{1e3 * theirs:,.0f} ms", f"{theirs / mine:,.1f}×", f"{target}×"
    row(work, *cells, errors)


def one_column(n, draw):
    x, y = curve(n, draw)
    grid = np.linspace(x.min(), x.max(), 1000)

    def mine():
        return KernelRegression(1, n_jobs=1).fit(x[:, None], y).predict(grid[:, None])

    def theirs():
        return r2py_kernsmooth.locpoly(x, y, bandwidth=r2py_kernsmooth.dpill(x, y), gridsize=1000)["y"]

    errors = [np.mean((job() - np.sin(3 * grid))[abs(grid) < 2] ** 2) for job in (mine, theirs)]
    seconds = fastest(mine, theirs, rounds=15 if n < 1e6 else 5)
    show(
        f"1 {draw} column, {n:,} rows",
        seconds[0],
        "dpill, locpoly",
        seconds[1],
        2,
        "{:.2g}, {:.2g}".format(*errors),
    )


def ours(X, y, jobs=1):
    return KernelRegression(n_jobs=jobs).fit(X, y)


def with_kernelsmooth(X, y):
    return kernelsmooth.KernelRegression("lscv", diag_cov=True).fit(X, y).bandwidth * X.std(axis=0, ddof=1)


def against_statsmodels():
    """Its whole search takes minutes, so it is stopped once the speed-up is five times the target."""
    X, y = surface(1000)
    mine, start = fastest(partial(ours, X, y), rounds=5)[0], time.perf_counter()

    class Stopped(KernelReg):
        def cv_loo(self, *args):
            if time.perf_counter() - start > 1000 * mine:
                raise TimeoutError
            return super().cv_loo(*args)

    with suppress(TimeoutError):
        Stopped(y, X, "ccccc", "lc", "cv_ls")
    show(
        "5 uniform columns, 1,000 rows", mine, "statsmodels, stopped early", time.perf_counter() - start, 200
    )


def five_columns(n, draw):
    X, y = surface(n, draw)
    mine, theirs = fastest(partial(ours, X, y), partial(with_kernelsmooth, X, y), rounds=3)
    errors = ours(X, y).loo_mse(), KernelRegression(bandwidth=with_kernelsmooth(X, y)).fit(X, y).loo_mse()
    show(f"5 {draw} columns, {n:,} rows", mine, "kernelsmooth", theirs, 3, "{:.5f}, {:.5f}".format(*errors))


def command(table, **environment):
    """Seconds and peak megabytes of `sigsift regress`."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "sigsift", "regress", *table]
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s", f"{usage.ru_maxrss / 1024:,.0f} MB"


def commands():
    heading("`sigsift regress`, all cores", "time", "peak memory")
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            "1 column, 200 rows": curve(200, "uniform"),
            "1 column, 1,000,000 rows": curve(10**6, "normal"),
        }
        tables |= {f"5 columns, {n:,} rows": surface(n) for n in (1000, 100_000)}
        path = str(Path(folder) / "table.csv")
        for k, (work, parts) in enumerate(tables.items()):
            np.savetxt(path, np.column_stack(parts), "%.8g", ",")
            if k == 0:
                row(f"{work}, first run (compiling)", *command([path], NUMBA_CACHE_DIR=folder))
            if k < 3:
                command([path])
            row(work, *command([path]))
        row(f"{work}, `--degree 0 --split 100`", *command([path, "--degree", "0", "--split", "100"]))


def main():
    commands()  # first, since a child's peak memory starts at its parent's
    print()
    heading("work", "sigsift", "peer", "its time", "speed-up", "target", "errors: ours, the peer's")
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peers'
        for draw in "uniform", "normal":
            for n in 100_000, 1_000_000:
                one_column(n, draw)
            for n in 1000, 3000:
                five_columns(n, draw)
        against_statsmodels()
        mine, theirs = (
            timed(partial(ours, *surface(100_000)))[0],
            timed(partial(with_kernelsmooth, *surface(10_000)))[0],
        )
        show("5 uniform columns, 100,000 rows", mine, "kernelsmooth on 10,000", theirs, 1)


if __name__ == "__main__":
    main()
