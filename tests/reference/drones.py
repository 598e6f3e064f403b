"""Window statistics, a packet at a time and straight from their definitions."""

from collections import defaultdict

import numpy as np


def nine(values):
    x = np.array(values, float)
    if not len(x):
        return [0] * 9
    s, median = x.std(ddof=1) if np.ptp(x) else 0, np.median(x)
    shape = [np.mean((x - x.mean()) ** 3) / s**3, np.mean((x - x.mean()) ** 4) / s**4 - 3] if s else [0, 0]
    return [
        x.mean(),
        s,
        median,
        1.4826 * np.median(abs(x - median)),
        *shape,
        x.max(),
        x.min(),
        np.mean(x**2) ** 0.5,
    ]


def eighteen(packets):
    return nine(np.diff(sorted(p[0] for p in packets)) / 1e9) + nine([p[3] for p in packets])


def features(packets, window, one_way):
    """Of packets (time in ns, sender, receiver, size)."""
    flows, rows = defaultdict(list), []
    for packet in packets:
        ends = tuple(packet[1:3] if one_way else sorted(packet[1:3]))
        flows[ends].append(packet)
        if len(flows[ends]) == window:
            both = flows.pop(ends)
            sides = sorted(
                ([p for p in both if p[1] == end] for end in ends), key=lambda s: -sum(p[3] for p in s)
            )
            rows.append(
                eighteen(both) if one_way else eighteen(sides[0]) + eighteen(sides[1]) + eighteen(both)
            )
    return np.array(rows)
