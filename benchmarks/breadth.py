"""Every command and public class outside radio, on a small, a usual and a tenfold input, in CPU time.

It prints the worst gaps to a peer or a lower bound, and whatever grows faster than its job needs.
`breadth.py --all` prints every row, and `breadth.py WORD...` runs the cases whose names hold a word.
"""

import contextlib
import sys
import tempfile
import time
from typing import NamedTuple

import breadth_signals
import breadth_tables
from timing import heading, row, seconds

try:
    from resource import RUSAGE_CHILDREN, getrusage
except ImportError:
    sys.exit("This needs a system that reports the CPU time of child processes, such as Linux")

SHOWN = 10
ENOUGH = 0.02  # seconds of rounds, after which the best stands
SLACK = 2  # on the growth that the job needs, or that the other shows: for caches and logarithms


class Timing(NamedTuple):
    case: object
    size: int
    ours: float
    theirs: float


def cpu():
    return time.process_time() + sum(getrusage(RUSAGE_CHILDREN)[:2])


def best(job):
    times = []
    while sum(times) < ENOUGH or (len(times) < 3 and sum(times) < 10 * ENOUGH):
        start = cpu()
        job()
        times.append(cpu() - start)
    return min(times)


def measure(case):
    if not case.name.startswith("`"):  # a command finds its loops compiled by the earlier cases
        next(iter(case.make(case.sizes[0])))()
    for size in case.sizes:
        ours, theirs = case.make(size)
        yield Timing(case, size, best(ours), case.repeats * best(theirs))


def show(title, timings):
    heading(title, "size", "sigsift", "beside", "its time", "ratio")
    for case, size, ours, theirs in timings:
        ratio = f"{ours / theirs:.2g}×" if ours < 10 * theirs else f"{ours / theirs:.0f}×"
        row(
            case.name,
            f"{size:,} {case.unit}" if case.unit else "built in",
            seconds(ours),
            case.beside,
            seconds(theirs),
            ratio,
        )
    print()


def worst(timings):
    """Each family's largest ratio, so that one cause does not fill the table."""
    families = {}
    for timing in sorted(timings, key=lambda t: t.theirs / t.ours):
        families.setdefault(timing.case.name.partition(",")[0], timing)
    return [timing for timing in families.values() if timing.ours > timing.theirs][:SHOWN]


def main(words=()):
    chosen, results = [word for word in words if word != "--all"] or [""], []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for case in (*breadth_signals.cases(), *breadth_tables.cases()):
            if any(word in case.name for word in chosen):
                results.append(list(measure(case)))
    if "--all" in words:
        show("work", [timing for timings in results for timing in timings])
    print(
        f"{len(results)} cases, in {cpu():.0f} s of CPU time. A ratio is sigsift's time over the other's.\n"
    )
    peers = [timings for timings in results if not timings[0].case.is_bound]
    show("behind a peer, large", worst(timings[-1] for timings in peers))
    show("behind a peer, small", worst(timings[0] for timings in peers))
    show("above a lower bound, large", worst(t[-1] for t in results if t[0].case.is_bound))
    steep = [
        f"{large.case.name}: {large.ours / usual.ours:.0f}×"
        for *_, usual, large in (timings for timings in results if len(timings) > 2)
        if large.ours / usual.ours > SLACK * max(10**large.case.order, large.theirs / usual.theirs)
    ]
    print("Growth faster than the job needs, at ten times the size:", "; ".join(steep) or "none")


if __name__ == "__main__":
    main(sys.argv[1:])
