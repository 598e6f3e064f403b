"""Linear models and Monte Carlo trials beside numpy, scipy, scikit-learn and statsmodels, on one core."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits
from timing import fastest, heading, row, seconds

from sigsift.regression import LinearMLE, estimate
from sigsift.study import bias_variance

# A child's peak memory starts at its parent's, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def problem(m, n, sides=()):
    rng = np.random.default_rng(0)
    A = rng.random((m, n))
    return A, A @ rng.random((n, *sides)) + rng.uniform(-0.5, 0.5, (m, *sides))


def compare(work, ours, peers, rounds=3):
    mine, *theirs = fastest(ours, *peers.values(), rounds=rounds)
    times = ", ".join(f"{name} {seconds(t)}" for name, t in zip(peers, theirs, strict=True))
    row(work, seconds(mine), times, f"{min(theirs) / mine:.3g}×")


def least_squares():
    from sklearn.linear_model import LinearRegression

    def against_lapack(work, A, y, rounds):
        gelsy = partial(scipy.linalg.lstsq, A, y, lapack_driver="gelsy")
        compare(
            work, partial(estimate, A, y), {"lstsq": partial(np.linalg.lstsq, A, y), "gelsy": gelsy}, rounds
        )

    against_lapack("3,600 × 3,000", *problem(3600, 3000), 2)
    against_lapack("2,000 × 500, 200 right-hand sides", *problem(2000, 500, [200]), 3)
    against_lapack("1,000,000 × 10", *problem(1_000_000, 10), 3)
    against_lapack("10,000 × 100", *problem(10_000, 100), 5)
    against_lapack("100 × 5", *problem(100, 5), 200)
    A, y = problem(100_000, 1)
    against_lapack("100,000 × 13, powers of x (condition 10⁹)", A ** np.arange(13), y, 3)
    for shape in (100, 5), (100_000, 50):
        A, y = problem(*shape)
        peer = {"LinearRegression": partial(LinearRegression().fit, A, y)}
        compare("LinearMLE, {:,} × {}".format(*shape), partial(LinearMLE().fit, A, y), peer, 9)


def other_problems():
    from statsmodels.regression.quantile_regression import QuantReg

    for shape in (1000, 5), (100_000, 10):
        A, y = problem(*shape)
        ones, name = np.ones((len(A), 1)), "{:,} × {}".format(*shape)
        cost, rows = np.eye(A.shape[1] + 1)[-1], np.block([[A, -ones], [-A, -ones]])
        highs = partial(linprog, cost, rows, np.r_[y, -y], bounds=(None, None))
        compare(f"uniform noise, {name}", partial(estimate, A, y, "uniform"), {"HiGHS": highs}, 2)
        highs = partial(linprog, -y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1), method="highs-ipm")
        peers = {"HiGHS": highs, "QuantReg": QuantReg(y, A).fit}
        compare(f"Laplace noise, {name}", partial(estimate, A, y, "laplace"), peers, 2)
    rng = np.random.default_rng(0)
    A = scipy.sparse.random_array((200_000, 20_000), density=5e-4, rng=rng, format="csr")
    y = rng.standard_normal(A.shape[0])
    for units, B in ("equal", A), ("1 to 30", (A * np.geomspace(1, 30, A.shape[1])).tocsr()):
        peer = {"lsqr": partial(scipy.sparse.linalg.lsqr, B, y, atol=1e-14, btol=1e-14)}
        compare(f"sparse, 200,000 × 20,000, units {units}", partial(estimate, B, y), peer, 2)


def trials():
    (A, _), rng = problem(120, 100), np.random.default_rng(1)
    x = rng.random(100)

    def loop():
        clean, total = A @ x, np.zeros((2, 100))
        for _ in range(100_000):
            error = np.linalg.inv(A.T @ A) @ (A.T @ (clean + rng.uniform(-0.5, 0.5, 120))) - x
            total += error, error**2

    ours = fastest(partial(bias_variance, A, x, "uniform", 12**-0.5, 100_000, jobs=1), rounds=5)[0]
    theirs = fastest(loop, rounds=1)[0]
    row(
        "100,000 trials at 120 × 100",
        seconds(ours),
        f"a loop that inverts AᵀA {seconds(theirs)}",
        f"{theirs / ours:.3g}×",
    )


def commands():
    heading("command, from start to exit", "time", "peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for rows in 100, 1_000_000:
            table = np.column_stack(problem(rows, 10))
            np.savetxt(Path(folder) / f"{rows}-rows.csv", table, "%.8g", ",", header=",".join("abcdefghijy"))
        for words in (
            "estimate 100-rows.csv 100-rows.csv:y",
            "estimate 1000000-rows.csv 1000000-rows.csv:y",
            "study mle",
            "study mle --size 100",
        ):
            command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "sigsift", *words.split()]
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            taken, peak = map(float, subprocess.check_output(command, cwd=folder, env=environment).split())
            row(f"`{words}`", seconds(taken), f"{peak * 1024 / 1e9:.2f} GB")


def main(parts=()):
    with threadpool_limits(1):
        heading("work", "sigsift", "peers", "speed, over the fastest peer's")
        for part in least_squares, other_problems, trials:
            if not parts or part.__name__ in parts:
                part()
    if not parts or "commands" in parts:
        print()
        commands()


if __name__ == "__main__":
    main(sys.argv[1:])
