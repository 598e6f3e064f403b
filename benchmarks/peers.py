"""sigsift, with default safeguards and through its public calls, beside other libraries.

Needs g++ and Debian's libliquid-dev, libdlib-dev and libopenblas-dev.
"""

import ctypes
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import padasip
import pyroomacoustics
from timing import fastest, heading, row, signals

from sigsift.filters import NLMS, RLS

STEP, FORGETTING = 0.5, 0.999


def build():
    with tempfile.TemporaryDirectory() as folder:
        source, compiled = Path(__file__).with_suffix(".cpp"), f"{folder}/peers"
        flags = ["-O3", "-march=native", "-ffast-math", "-fPIC", "-w"]
        # Linked without -ffast-math, which would change how the whole process rounds.
        steps = (
            ["-c", *flags, source, "-o", compiled],
            ["-shared", compiled, "-lliquid", "-lopenblas", "-o", compiled + ".so"],
        )
        if any(subprocess.run(["g++", *step]).returncode for step in steps):
            sys.exit("Install the peers: apt-get install g++ libliquid-dev libdlib-dev libopenblas-dev")
        return ctypes.CDLL(compiled + ".so")


def in_c(function, parameter):
    def prepare(x, d, n_taps):
        error = np.empty_like(d)
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (x, d, error)]
        sizes = ctypes.c_long(len(x)), ctypes.c_long(n_taps), ctypes.c_double(parameter)
        return lambda: (function(*pointers, *sizes), error)[1]

    return prepare


def with_padasip(kind, parameter):
    def prepare(x, d, n_taps):
        rows = padasip.input_from_history(np.pad(x, (n_taps - 1, 0)), n_taps)  # not charged to it
        return lambda: kind(n_taps, mu=parameter, w="zeros").run(d, rows)[1]

    return prepare


def with_pyroomacoustics(make):
    def run(x, d, n_taps):
        model = make(n_taps)
        for pair in zip(x, d, strict=True):
            model.update(*pair)
        return d - np.convolve(x, model.w)[: len(x)]  # it reports no errors

    return lambda *arguments: partial(run, *arguments)


def whole(kind):
    return lambda x, d, n_taps: lambda: kind(n_taps).process(x, d).error


def in_pieces(x, d, n_taps):
    def run():
        model = NLMS(n_taps)
        errors = [model.process(x[i : i + 64], d[i : i + 64]).error for i in range(0, len(x), 64)]
        return errors[-1]

    return run


def compare(work, dtype, n_taps, n, ours, peer_name, peer, target):
    x, d = signals(n, dtype, n_taps)
    jobs = ours(x, d, n_taps), peer(x, d, n_taps)
    for job in jobs:  # this also compiles
        assert np.std(job()[-64:]) < 0.05, f"{work} beside {peer_name}: a filter did not converge"
    mine, theirs = (seconds / n * 1e9 for seconds in fastest(*jobs, rounds=7 if n < 50_000 else 15))
    report(
        f"{work}, {dtype}, {n_taps} taps",
        f"{mine:,.1f} ns",
        peer_name,
        f"{theirs:,.1f} ns",
        theirs / mine,
        target,
    )


def report(work, mine, peer_name, theirs, ratio, target):
    verdict = "" if target is None else f"{target:g}× {'met' if ratio >= target else 'MISSED'}"
    row(work, mine, peer_name, theirs, f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×", verdict)


def main():
    c, nlms, rls = build(), whole(NLMS), whole(RLS)
    heading("work", "sigsift", "peer", "its time", "speed-up", "target")
    for dtype, function in ("float32", c.liquid_real), ("complex64", c.liquid_complex):
        for n_taps, target in (32, 5), (256, 15), (1024, 15):
            compare("NLMS", dtype, n_taps, 40_000, nlms, "liquid-dsp", in_c(function, STEP), target)
    for n_taps in 256, 1024:
        compare("NLMS", "float32", n_taps, 200_000, nlms, "C loop", in_c(c.textbook_nlms, STEP), 2)
    for n_taps in 5, 32, 256:
        peer = with_padasip(padasip.filters.FilterNLMS, STEP)
        compare("NLMS", "float64", n_taps, 20_000, nlms, "padasip", peer, 100)
    peer = with_pyroomacoustics(partial(pyroomacoustics.adaptive.NLMS, mu=STEP))
    compare("NLMS", "float64", 32, 20_000, nlms, "pyroomacoustics", peer, None)
    for n_taps in 32, 128:
        compare("RLS", "float64", n_taps, 10_000, rls, "dlib", in_c(c.dlib_rls, FORGETTING), 3)
    compare(
        "RLS", "float64", 32, 5000, rls, "padasip", with_padasip(padasip.filters.FilterRLS, FORGETTING), None
    )
    peer = with_pyroomacoustics(partial(pyroomacoustics.adaptive.RLS, lmbd=FORGETTING, dtype=np.float64))
    compare("RLS", "float64", 32, 5000, rls, "pyroomacoustics", peer, None)
    compare(
        "NLMS in pieces of 64", "float32", 32, 64_000, in_pieces, "liquid-dsp", in_c(c.liquid_real, STEP), 1
    )

    programs = [Path(sys.executable).with_name("sigsift"), "--help"], [sys.executable, "-c", "import numpy"]
    mine, theirs = fastest(*(partial(subprocess.check_output, program) for program in programs))
    report(
        "`sigsift --help`",
        f"{mine * 1e3:.0f} ms",
        "`import numpy`",
        f"{theirs * 1e3:.0f} ms",
        theirs / mine,
        0.5,
    )
