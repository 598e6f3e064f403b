"""Machine code is reused when it may be, and only then."""

import os
import subprocess
import sys

SCRIPT = """
from dataclasses import dataclass
from sigsift.filters import AdaptiveFilter, setting, sample_rule

@dataclass(eq=False)
class Constant(AdaptiveFilter):
    level: float = setting("(0, inf)", 1.0)

    @staticmethod
    @sample_rule
    def rule(w, u, d, level, work, settings):
        return settings[0] * {factor}

output = Constant(1, guard=False).process([1.0], [1.0]).output[0]
print(output, len(Constant._drive.stats.cache_misses))
"""


def run(folder, factor, prelude=""):
    (folder / "rule.py").write_text(prelude + SCRIPT.format(factor=factor))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, folder / "rule.py"], env=environment, text=True).split()


def test_a_rule_compiles_once_and_again_when_edited(tmp_path):
    assert [run(tmp_path, factor) for factor in (2, 2, 3)] == [["2.0", "1"], ["2.0", "0"], ["3.0", "1"]]


def test_it_runs_with_no_writable_cache_folder(tmp_path):
    refuse = (
        "from numba.core import caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
    )
    assert run(tmp_path, 2, refuse) == ["2.0", "1"]
    assert not (tmp_path / "cache").exists()
