import inspect
import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SIGSIFT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SIGSIFT_DATA does not name the folder of public data files")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each filter's tests on one worker, so that it is compiled once."""
    for item in items:
        default = inspect.signature(getattr(item, "function", len)).parameters.get("kind")
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if isinstance(kind := given.get("kind", default and default.default), type):
            item.add_marker(pytest.mark.xdist_group(kind.__name__))
