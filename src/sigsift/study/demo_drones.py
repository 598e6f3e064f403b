"""The demo's section on drones."""

import numpy as np

from sigsift.drones import scan, simulate, train
from sigsift.plot.drones import plot_scan
from sigsift.plot.report import Section

_FILE_HEADER = 24  # bytes


def finding_drones(rng: np.random.Generator) -> Section:
    def capture(kind: str) -> bytes:
        return simulate(kind, seed=int(rng.integers(1 << 30)))

    training = train([capture("drone") for _ in range(3)], [*map(capture, ["call", "film", "browsing"] * 2)])
    others = (capture(kind)[_FILE_HEADER:] for kind in ("call", "film", "browsing", "voice"))
    result = scan(capture("drone") + b"".join(others), training.model)
    verdicts = [flow.verdict for flow in result.flows]
    return Section(
        "Find a drone",
        "All this traffic is simulated, so the figures say nothing about real drones. A detector learns three"
        " flights, and video calls, films and browsing. It then scans a new flight among new traffic of those"
        " kinds, and a voice call, a kind that it has never seen.",
        {
            "held-out drone windows found (%)": 100 * (training.detection_rate or 0),
            "held-out other windows called a drone (%)": 100 * (training.false_alarm_rate or 0),
            "flows called a drone": verdicts.count("drone"),
            "flows called unfamiliar": verdicts.count("unfamiliar"),
            "time to detection (s)": result.flows[0].time_to_detection or 0,
        },
        plot_scan(result),
    )
