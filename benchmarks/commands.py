"""Whole commands, from start to exit, on generated files. Needs 2 GB of temporary space."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
import soundfile
from timing import heading, row, signals

from sigsift.io import write_signal

RATE = 48_000
RUNS = {
    "10,000 samples in a MAT file": "identify small.mat:x small.mat:d",
    "the same, with a plot": "identify small.mat:x small.mat:d --plot p.png",
    "a million rows of CSV": "cancel large.csv:y1 large.csv:y0 -o o.csv",
    "a minute of audio, 500 taps": "identify minute.wav:0 minute.wav:1 --save m",
    "an hour of audio, 24 taps": "cancel hour.wav:1 hour.wav:0 -o o.wav",
    "an hour of audio, NLMS of 256 taps": "cancel hour.wav:1 hour.wav:0 -o o.wav --filter nlms --taps 256",
    "an hour of audio, the 500 taps": "predict m hour.wav:0 -o o.wav",
    "a minute of audio, 20,000 taps": "identify minute.wav:0 minute.wav:1 --taps 20000",
    "a minute of audio": "echo minute.wav:1 minute.wav:0 -o o.wav",
    "an hour of audio": "echo hour.wav:1 hour.wav:0 -o o.wav",
    "the MAT file, with `krlst`": "identify small.mat:x small.mat:d --filter krlst",
    "5,000 samples of a chaotic series": "forecast series.npy",
    "a million samples of it": "forecast long.npy --online",
    "the hour's header": "info hour.wav",
}


def write_files(folder):
    scipy.io.savemat(folder / "small.mat", dict(zip("xd", signals(10_000, float, 5), strict=True)))
    write_signal(folder / "large.csv", np.column_stack(signals(1_000_000, float, 8)), 1000)
    soundfile.write(folder / "minute.wav", np.column_stack(signals(60 * RATE, float, 500)) / 8, RATE)
    series = [0.1, 0.1]
    for _ in range(1_000_000):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    np.save(folder / "long.npy", noisy := series + signals(len(series), float)[0] / 100)
    np.save(folder / "series.npy", noisy[:5000])
    minute = np.column_stack(signals(60 * RATE, float, 24)) / 8
    with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 2) as file:
        for _ in range(60):
            file.write(minute)


def measure(words, folder):
    """Seconds, and the peak resident memory in MB as the process itself saw it."""
    code = "import atexit, sigsift.cli; atexit.register(lambda: print(open('/proc/self/status').read()));"
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", code + "sigsift.cli.main()", *words], cwd=folder)
    return time.perf_counter() - start, int(printed.split(b"VmHWM:")[1].split()[0]) * 1024 / 1e6


def main():
    heading("command", "input", "seconds", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for name in ("rls", "lattice", "fd-kalman", "nlms"):  # compile
            measure(f"identify small.mat:x small.mat:d --filter {name} --save m".split(), folder)
        measure(["predict", "m", "small.mat:x", "-o", "o.npy"], folder)
        measure(["echo", "minute.wav:1", "minute.wav:0", "-o", "o.wav"], folder)
        measure(["forecast", "series.npy"], folder)
        os.sync()
        for label, words in RUNS.items():
            seconds, peak = measure(words.split(), folder)
            row(f"`{words.split()[0]}`", label, f"{seconds:.1f}", f"{peak:.0f}")
