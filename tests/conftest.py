import gc
import inspect
import json
import os
from pathlib import Path

import numpy as np
import pytest

from sigsift.cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves
gc.set_threshold(50_000)  # as the command does, since it shortens compiling

IN_COMPLEX64 = "NLMS", "IPNLMS", "RLS", "InverseQRRLS", "FrequencyKalman"


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run sigsift in an empty folder. Returns its JSON or text or, if it is meant to fail, its message."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        words = line.split() if isinstance(line, str) else [str(word) for word in line]
        with pytest.raises(SystemExit) as stopped:
            main(words)
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        assert not (out if status else err)
        return err if status else json.loads(out) if "--json" in words else out

    return run


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SIGSIFT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SIGSIFT_DATA does not name the folder of public data files")
    return Path(folder)


def pytest_addoption(parser):
    parser.addoption("--all-types", action="store_true", help="test every filter in complex64 too")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Compiling is half of the tests' time. So each filter's tests stay on one worker, and only one filter
    of each make is tested in complex64; all are in float32 and complex128.
    """
    for item in list(items):
        default = inspect.signature(getattr(item, "function", len)).parameters.get("kind")
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if isinstance(kind := given.get("kind", default and default.default), type):
            item.add_marker(pytest.mark.xdist_group(kind.__name__))
            is_spared = given.get("dtype") == "complex64" and kind.__name__ not in IN_COMPLEX64
            if is_spared and not config.getoption("all_types"):
                items.remove(item)
