"""Captures to features beside dpkt, the ridge path beside scikit-learn, and the commands."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import struct
import subprocess
import sys
import tempfile
import tracemalloc
from collections import defaultdict
from functools import partial
from pathlib import Path

import dpkt
import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from timing import fastest, heading, row

from sigsift import drones
from sigsift.classify import Ridge


def write_capture(path, n, link, snap):
    """UDP between 50 pairs of stations: over Ethernet in pcap, or encrypted under radiotap in pcapng."""
    rng = np.random.default_rng(0)
    is_up = rng.random(n) < 0.35
    sizes = np.where(is_up, rng.integers(52, 200, n), np.minimum(rng.integers(100, 2500, n), 1500))
    times = np.cumsum(rng.integers(1, 400, n)) + 1_700_000_000 * 10**6
    with path.open("wb") as file:
        writer = (dpkt.pcap if link == 1 else dpkt.pcapng).Writer(file, snap, link)
        for time, size, up, pair in zip(
            *(a.tolist() for a in (times, sizes, is_up, rng.integers(2, 52, n))), strict=True
        ):
            a, b = (pair, 1) if up else (1, pair)
            if link == 1:
                head = struct.pack(
                    ">4xH4xHHHH4xH2xIIHHH", b, a, 0x800, 0x4500, size, 0x4011, a, b, 9, 9, size - 20
                )
            else:
                head = struct.pack("<HHIH", 0, 10, 2, 0) + struct.pack(
                    ">H6xH4xH10xI", 0x8841, b, a, 0x01000020
                )
            length = size + (14 if link == 1 else 60)
            frame = head.ljust(min(length, snap), b"\0")
            if link == 1:
                file.write(struct.pack("<IIII", *divmod(time, 10**6), len(frame), length) + frame)
            else:
                writer.writepkt(frame, time / 1e6)


def dpkt_packets(path, link):
    with path.open("rb") as file:
        for time, frame in dpkt.pcap.UniversalReader(file):
            if link == 1:
                ip = dpkt.ethernet.Ethernet(frame).data
                yield time, ip.src, ip.dst, ip.len
            else:
                data = dpkt.radiotap.Radiotap(frame).data.data_frame
                yield time, data.src, data.bssid, len(frame) - 60


def numpy_statistics(values):
    """Of each row, less its NaNs."""
    n, ordered = (~np.isnan(values)).sum(axis=1, keepdims=True), np.sort(values)

    def middle(rows):
        return np.take_along_axis(rows, np.hstack([(n - 1) // 2, n // 2]), 1).mean(axis=1, keepdims=True)

    mean, median = np.nansum(values, axis=1, keepdims=True) / n, middle(ordered)
    d = np.nan_to_num(values - mean)
    second, third, fourth = (p.sum(axis=1, keepdims=True) / n for p in (d * d, d * d * d, (d * d) ** 2))
    std, mad = np.sqrt(second * n / (n - 1)), 1.4826 * middle(np.sort(abs(values - median)))
    extremes = [np.take_along_axis(ordered, n - 1, 1), ordered[:, :1]]
    return np.hstack(
        [mean, std, median, mad, third / std**3, fourth / std**4 - 3, *extremes, np.sqrt(mean**2 + second)]
    )


def dpkt_features(path, link):
    """dpkt parses each packet, and numpy takes all the windows at once."""
    flows = defaultdict(list)
    for time, a, b, size in dpkt_packets(path, link):
        flows[(a, b) if a < b else (b, a)].append((time, size if a < b else -size))
    times, sizes = np.vstack([flow[: len(flow) // 100 * 100] for flow in flows.values()]).T.reshape(
        2, -1, 100
    )
    is_forward, blocks = (sizes > 0) == (sizes.sum(axis=1, keepdims=True) > 0), []
    for mask in is_forward, ~is_forward, True:
        blocks += [np.diff(np.sort(np.where(mask, times, np.nan))), np.where(mask, abs(sizes), np.nan)]
    return np.hstack([*map(numpy_statistics, blocks)])


def count_windows(path):
    return sum(map(len, drones.iter_features(path)))


def captures(folder):
    heading("a million packets", "file, MB", "sigsift, s", "dpkt and numpy, s", "ratio")
    kinds = {
        "Ethernet, whole": (1, 65535),
        "Ethernet, first 96 bytes": (1, 96),
        "radiotap, whole": (127, 65535),
    }
    for name, (link, snap) in kinds.items():
        write_capture(path := folder / "capture", 10**6, link, snap)
        results = [drones.features(path).values]
        (ours,) = fastest(partial(drones.features, path), rounds=5)
        (theirs,) = fastest(lambda: results.append(dpkt_features(path, link)), rounds=1)  # noqa: B023
        assert np.allclose(*(np.sort(values[:, 9]) for values in results))
        row(name, f"{path.stat().st_size / 1e6:.0f}", f"{ours:.3f}", f"{theirs:.1f}", f"{theirs / ours:.0f}×")
    print()
    heading("packets", "peak of allocated memory, MB")
    for n in 10**5, 10**6:
        write_capture(path, n, 1, 48)
        tracemalloc.start()
        count_windows(path)
        row(f"{n:,}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}")
        tracemalloc.stop()


def table(n, width, n_classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, width))
    return X, (X[:, :10] @ rng.standard_normal((10, n_classes)) + rng.standard_normal((n, n_classes))).argmax(
        1
    )


def ridge():
    heading("rows × columns, classes", "sigsift, ms", "RidgeClassifierCV, ms", "ratio")
    alphas = np.logspace(-3, 4, 50)
    for shape in (
        (500, 54, 2),
        (10_000, 54, 2),
        (100_000, 20, 2),
        (3000, 300, 2),
        (10_000, 54, 10),
        (200, 5000, 2),
    ):
        X, y = table(*shape)
        ours, theirs = Ridge(alphas, scale=False), RidgeClassifierCV(alphas)
        a, b = fastest(partial(ours.fit, X, y), partial(theirs.fit, X, y), rounds=5)
        assert np.isclose(ours.path_.loo_mse.min(), -theirs.best_score_)
        row("{:,} × {:,}, {}".format(*shape), f"{1e3 * a:.1f}", f"{1e3 * b:.1f}", f"{b / a:.1f}×")


def commands(folder):
    write_capture(folder / "big.pcap", 10**6, 1, 96)
    for kind in "drone", "call", "film":
        (folder / f"{kind}.pcap").write_bytes(drones.simulate(kind, 60))
    for n in 1000, 100_000:
        np.savetxt(folder / f"{n}.csv", np.column_stack(table(n, 20, 3)), "%.6g", ",")
    heading("command", "s")
    for words in (
        "drones train --drone drone.pcap --other call.pcap --other film.pcap --save model",
        "drones scan drone.pcap --model model",
        "drones scan big.pcap --model model",
        "drones features big.pcap -o out.csv",
        "classify 1000.csv",
        "classify 100000.csv",
    ):
        command = [sys.executable, "-m", "sigsift", *words.split()]
        (seconds,) = fastest(
            partial(subprocess.run, command, cwd=folder, check=True, capture_output=True),
            rounds=1 if "100000" in words else 2,
        )
        row(f"`{words}`", f"{seconds:.2f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for part in partial(captures, Path(folder)), ridge, partial(commands, Path(folder)):
            part()
            print()


if __name__ == "__main__":
    main()
