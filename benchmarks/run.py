"""Time sigsift beside its peers on one core: `make bench`, or `run.py` with the names of some PARTS."""

import os
import platform
import sys

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import commands
import filters
import kernels
import peers

PARTS = {
    "peers": peers.main,
    "filters": filters.main,
    "kernels": kernels.main,
    "endurance": kernels.main_endurance,
    "commands": commands.main,
}

if __name__ == "__main__":
    print(f"{platform.machine()}, Python {platform.python_version()}")
    for part in sys.argv[1:] or PARTS:
        print()
        PARTS[part]()
