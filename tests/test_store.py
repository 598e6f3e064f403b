import dataclasses
import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

import sigsift
from sigsift import InputError, kernels, store
from sigsift.classify import classify
from sigsift.filters import NLMS, RLS, KernelFilter
from tests.helpers import every_filter, through

MODELS = Path(__file__).parent / "models"
KERNELS = [
    *(kind(0.5) for kind in (kernels.Laplacian, kernels.Cauchy, kernels.Uniform, kernels.Triangle)),
    kernels.Cosine(0.5),
    kernels.Epanechnikov(0.5, 2),
    kernels.Polynomial(3, 2.0, 0.5),
]


def chirps(dtype):
    """The files in models/ were saved after the first 100 of these samples. They must never be rewritten."""
    n = np.arange(200.0)
    x = np.exp(0.37j * n**2) * (1.5 + np.cos(n))
    x = (x if np.dtype(dtype).kind == "c" else x.real).astype(dtype)
    return x, through([0.5, -0.3, 0.1], x) + (0.05 * np.sin(0.11 * n**2)).astype(dtype)


@every_filter
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_files_of_format_1_resume_where_they_stopped(kind, dtype):
    dtype = "float64" if issubclass(kind, KernelFilter) and dtype == "complex128" else dtype
    saved = sigsift.load(MODELS / f"v1-{kind.__name__}-{dtype}.safetensors")
    x, d = chirps(dtype)
    expected = dataclasses.replace(saved).process(x, d).error[100:]
    assert_allclose(saved.process(x[100:], d[100:]).error, expected, atol=1e-4)


def test_a_forecaster_and_a_feedback_model_of_format_1():
    future = sigsift.load(MODELS / "v1-Forecaster.safetensors").predict(np.sin(0.3 * np.arange(50)))
    assert_allclose(future, np.sin(0.3 * np.arange(50, 53)), atol=1e-3)
    response = sigsift.load(MODELS / "v1-SystemModel.safetensors").apply([1.0, 0, 0])
    assert_allclose(response, [1, 0.5, 0.25], atol=1e-6)


def test_a_new_filter_with_numpy_parameters(tmp_path):
    sigsift.save(NLMS(np.int64(3), np.float32(0.25)), tmp_path / "m")
    assert repr(sigsift.load(tmp_path / "m")) == repr(NLMS(3, 0.25))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header, arrays: header.update(format=2), "newer sigsift"),
        (lambda header, arrays: header.update({"class": "os.system"}), "newer sigsift"),
        (lambda header, arrays: header["parameters"].update(n_taps=400), "do not fit"),
        (lambda header, arrays: header["parameters"].update(forgetting=7), "forgetting"),
        (lambda header, arrays: header["parameters"].update(colour=1), "damaged"),
        (lambda header, arrays: arrays.pop("work"), "damaged"),
        (lambda header, arrays: arrays.update(weights=np.ones(3, "int8")), "do not fit"),
        (lambda header, arrays: arrays.update(weights=np.full(3, np.nan)), "NaN"),
        (lambda header, arrays: arrays.update(levels=-arrays["levels"]), "count of samples"),
    ],
)
def test_a_damaged_model_is_refused(spoil, message, tmp_path):
    path, model = tmp_path / "m.safetensors", RLS(3)
    model.process(*chirps("float64"))
    sigsift.save(model, path)
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["sigsift"])
    arrays = dict(model.state())
    spoil(header, arrays)
    safetensors.numpy.save_file(arrays, path, {"sigsift": json.dumps(header)})
    with pytest.raises(InputError, match=f"m.safetensors.*{message}"):
        sigsift.load(path)


def test_every_kind_of_model_has_a_file():
    for package in (
        "checkpoint",
        "classify",
        "drones",
        "radio.recognizer",
        "regression.kernel",
        "regression.linear.model",
    ):
        importlib.import_module(f"sigsift.{package}")
    stored = b"".join(path.read_bytes() for path in MODELS.iterdir())
    for name, kind in store._classes.items():
        is_ours = kind.__module__.startswith("sigsift.")
        if is_ours and not kind.__subclasses__() and kind is not kernels.Custom:  # which holds a function
            assert f'"{name}'.encode() in stored, name


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_kernels_of_format_1(kernel, command):
    path = MODELS / f"v1-{type(kernel).__name__}.safetensors"
    assert sigsift.load(path).parameters() == kernel.parameters()
    assert command(["info", path, "--json"])["class"] == type(kernel).__name__


def test_a_checkpoint_of_format_1_resumes(tmp_path):
    n = np.arange(60)
    rows = np.column_stack([n % 7 + 3 * (n % 2), n % 5]), n % 2
    path = shutil.copy(MODELS / "v1-SavedProgress.safetensors", tmp_path)
    assert sigsift.load(path).progress
    resumed, fresh = (classify(rows, models=["ridge"], checkpoint=where) for where in (path, None))
    assert_allclose(resumed.best.model.coef_, fresh.best.model.coef_)
