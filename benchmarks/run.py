"""Time sigsift beside its peers: `make bench`, or `run.py` with the names of some PARTS."""

import os
import platform
import subprocess
import sys
from pathlib import Path

PARTS = {
    "peers": "peers.main",
    "filters": "filters.main",
    "kernels": "kernels.main",
    "endurance": "kernels.main_endurance",
    "echo": "echo.main",
    "estimation": "estimation.main",
    "regress": "regress.main",
    "classify": "classify.main",
    "modulation": "modulation.main",
    "breadth": "breadth.main",
    "recognize": "recognize.main",
    "commands": "commands.main",
}
ON_ALL_CORES = {"regress", "classify", "recognize"}


def processor():
    """As LLVM names it, such as znver3 for Zen 3."""
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.machine()} {get_host_cpu_name()}"


def one_core():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


if __name__ == "__main__":
    print(f"{processor()}, Python {platform.python_version()}", flush=True)
    for part in sys.argv[1:] or PARTS:
        module, function = PARTS[part].split(".")
        setup = "" if part in ON_ALL_CORES else "import run; run.one_core();"
        code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); {setup} import {module}"
        subprocess.run([sys.executable, "-c", f"{code}; print(); {module}.{function}()"], check=True)
