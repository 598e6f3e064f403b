import numpy as np
import pytest

from sigsift.filters import FILTERS, RLS, InverseQRRLS, KernelFilter, LatticeRLS
from sigsift.filters.catalog import KERNEL_FILTERS, LINEAR_FILTERS
from sigsift.filters.lms import FixedStepFilter
from sigsift.kernels import Gaussian


def over(kinds):
    return pytest.mark.parametrize("kind", list(kinds), ids=lambda kind: kind.__name__)


every_filter = over(FILTERS.values())
linear = over(LINEAR_FILTERS.values())
kernel_filters = over(KERNEL_FILTERS.values())
fixed_step = over(kind for kind in FILTERS.values() if issubclass(kind, FixedStepFilter))
normalised = over(kind for kind in LINEAR_FILTERS.values() if not issubclass(kind, FixedStepFilter))
least_squares = over([RLS, InverseQRRLS, LatticeRLS])
multichannel = over(kind for kind in LINEAR_FILTERS.values() if kind is not LatticeRLS)
every_type = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])

every_filter_and_type = pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        pytest.param(kind, dtype, id=f"{kind.__name__}-{dtype}")
        for kind in FILTERS.values()
        for dtype in ["float32", "float64"]
        + ["complex64", "complex128"] * (not issubclass(kind, KernelFilter))
    ],
)


def noise(rng, shape, dtype="float64"):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = (values + 1j * rng.standard_normal(shape)) / np.sqrt(2)
    return values.astype(dtype)


def through(taps, x):
    """The output of a filter with (taps,) or (taps, channels), in x's precision."""
    taps, channels = np.reshape(taps, (len(taps), -1)), x.reshape(len(x), -1)
    total = sum(np.convolve(c, h)[: len(x)] for c, h in zip(channels.T, taps.T, strict=True))
    return total.astype(np.result_type(x, np.complex64) if np.iscomplexobj(total) else x.dtype)


def build(kind, n_taps, x, d, **settings):
    """A filter with default settings; those that need a step get the one that the commands derive."""
    if issubclass(kind, FixedStepFilter):
        settings.setdefault("step_size", kind.safe_step(x, d, 1 if settings.get("regressors") else n_taps))
    if issubclass(kind, KernelFilter):
        settings.setdefault("kernel", Gaussian(float(np.std(x)) * n_taps**0.5))
        small = {"max_centres": 40, "n_features": 40}  # quick, and soon full
        settings = {name: size for name, size in small.items() if hasattr(kind, name)} | settings
    return kind(n_taps, **settings)


def power_db(signal, reference):
    return 10 * np.log10((np.sum(np.abs(signal) ** 2.0) + 1e-300) / np.sum(np.abs(reference) ** 2.0))


def loudest_db(error, d, window=500):
    """The most by which any window of the error is louder than the same window of d."""
    return 10 * np.log10(np.max(window_sums(error, window) / window_sums(d, window)))


def window_sums(signal, window):
    """Of |signal|², as the end of one stretch plus the start of the next, so that nothing cancels."""
    rows = np.pad(np.abs(signal).astype(float) ** 2, (0, window + -len(signal) % window)).reshape(-1, window)
    ends, starts = (
        np.cumsum(rows[:, ::-1], axis=1)[:, ::-1],
        np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1),
    )
    return (ends[:-1] + starts[1:, :-1]).ravel()[: len(signal) - window + 1]


def tolerance(dtype):
    return 2e-3 if np.finfo(dtype).bits == 32 else 1e-8
