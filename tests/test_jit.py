"""Machine code is reused when it may be, and only then."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import sigsift

COUNTING = """
from numba.core import event
event.register("numba:run_pass", passes := event.RecordingListener())
"""
SIGNS = """
from sigsift.filters import SignErrorLMS as kind
model = kind(1, 1.0)
model.process([1.0], [5.0])
print(model.weights[0], bool(passes.buffer))
"""
EVERY_FILTER = """
from sigsift.filters import FILTERS
from sigsift.kernels import Gaussian
for kind in FILTERS.values():
    kind.create(1, {}, {"step_size": 0.1, "kernel": Gaussian(1)}).process([1.0], [5.0])
print(bool(passes.buffer))
"""
NO_CACHE_FOLDER = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""


def run(code, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", COUNTING + code], env=os.environ | environment, text=True
    ).split()


def test_no_later_run_compiles_again():
    run(EVERY_FILTER, PYTHONHASHSEED="1")
    assert run(EVERY_FILTER, PYTHONHASHSEED="2") == ["False"]


def test_an_edited_rule_is_compiled_anew(tmp_path):
    shutil.copytree(Path(sigsift.__file__).parent, tmp_path / "sigsift", ignore=lambda *_: ["__pycache__"])
    assert run(SIGNS, PYTHONPATH=str(tmp_path)) == ["1.0", "True"]
    source = tmp_path / "sigsift/filters/lms.py"
    source.write_bytes(source.read_bytes().replace(b"scale(sign(error), ", b"scale(error, "))
    assert run(SIGNS, PYTHONPATH=str(tmp_path)) == ["5.0", "True"]


def test_it_runs_with_no_writable_cache_folder():
    assert run(NO_CACHE_FOLDER + SIGNS) == ["1.0", "True"]
