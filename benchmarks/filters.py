"""Every linear filter in every number type, in nanoseconds a sample."""

from timing import fastest, heading, row, signals

from sigsift.filters.catalog import LINEAR_FILTERS

CASES = [
    (dtype, n_taps) for n_taps in (20, 200) for dtype in ("float32", "float64", "complex64", "complex128")
]


def nanoseconds(kind, dtype, n_taps):
    x, d = signals(10_000, dtype)
    settings = {"step_size": kind.safe_step(x, d, n_taps)} if hasattr(kind, "safe_step") else {}
    return fastest(lambda: kind(n_taps, **settings).process(x, d), rounds=4)[0] / len(x) * 1e9


def main():
    heading("ns a sample", *(f"{dtype}, {n_taps} taps" for dtype, n_taps in CASES))
    for kind in LINEAR_FILTERS.values():
        row(kind.__name__, *(f"{nanoseconds(kind, *case):,.0f}" for case in CASES))
