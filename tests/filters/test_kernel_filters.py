import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigsift
from sigsift import DivergenceError, InputError
from sigsift.filters import (
    KLMS,
    KRLS,
    KRLST,
    QKLMS,
    FixedBudgetKRLS,
    FourierLMS,
    FourierRLS,
    SlidingWindowKRLS,
    cancel,
    identify,
)
from sigsift.filters.catalog import KERNEL_FILTERS
from sigsift.io import read_signal
from sigsift.kernels import Cauchy, Gaussian, Laplacian, Polynomial
from tests.helpers import build, kernel_filters, noise, over, power_db, through
from tests.reference import kernel_filters as textbook
from tests.reference.filters import regressors

bounded = over(kind for kind in KERNEL_FILTERS.values() if kind is not KLMS)
least_squares = over([KRLS, KRLST, SlidingWindowKRLS, FixedBudgetKRLS, FourierRLS])


def system(x):
    return np.tanh(through([1, 0.5], x))


@kernel_filters
@pytest.mark.parametrize("kernel", [Gaussian(1.2), Laplacian(3), Polynomial(6, 0.4, 8)], ids=repr)
@pytest.mark.parametrize("forgetting", [1.0, 0.99])
def test_it_equals_its_textbook_twin(kind, kernel, forgetting, rng):
    if hasattr(kind, "n_features") and isinstance(kernel, Polynomial):
        kernel = Cauchy(2)
    x = noise(rng, (250, 2))
    d = system(x[:, 0]) * x[:, 1] + noise(rng, 250) / 20
    wishes = {
        "forgetting": forgetting,
        "radius": 0.9,
        "regularization": 1e-2,
        "threshold": 1e-2,
        "max_centres": 19,
    }
    model = build(kind, 2, x, d, kernel=kernel, **{k: v for k, v in wishes.items() if hasattr(kind, k)})
    output = model.process(x, d).output
    assert_allclose(output, list(getattr(textbook, kind.__name__)(model, regressors(x, 2), d)), atol=1e-6)
    if not hasattr(kind, "n_features"):
        expansion = kernel(regressors(x, 2), model.centres.reshape(-1, 4)) @ model.weights
        assert_allclose(model.apply(x), expansion, atol=1e-8)


@pytest.mark.parametrize("kernel", [Gaussian(1.5), Laplacian(1.5), Cauchy(1.5)], ids=repr)
def test_fourier_features_approximate_their_kernel(kernel, rng):
    rows = noise(rng, (30, 3))
    model = FourierLMS(3, 1.0, kernel=kernel, n_features=40_000, regressors=True)
    model.process(rows[:1], [1.0])  # its weights become the features of that row
    assert_allclose(model.apply(rows), kernel(rows, rows[:1])[:, 0], atol=0.02)


@bounded
def test_by_default_its_state_does_not_grow(kind, rng):
    x = noise(rng, 3000)
    model = kind(8, kernel=Gaussian(1))
    model.process(x[:10], x[:10])
    before = {name: array.shape for name, array in model.state().items()}
    model.process(x, x)
    assert {name: array.shape for name, array in model.state().items()} == before
    assert model.n_centres == (model.max_centres if hasattr(model, "max_centres") else model.n_features)


@kernel_filters
@pytest.mark.parametrize("pause", ["zeros", "constant", "cycle", "nearly constant"])
def test_repeated_input_does_no_harm(kind, pause, rng):
    middle = {
        "zeros": [0.0],
        "constant": [1.0],
        "cycle": [1.0, -1, 0.5],
        "nearly constant": 1 + 1e-7 * noise(rng, 99),
    }
    x = np.concatenate([np.resize(middle[pause], 6000), noise(rng, 3000)])
    d = system(x) + noise(rng, len(x)) / 100
    error = build(kind, 2, x, d, kernel=Gaussian(1.5)).process(x, d).error
    assert np.abs(error[1000:6000]).max() < 0.1
    assert power_db(error[-1000:], d[-1000:]) < -12


@least_squares
@pytest.mark.parametrize("width", [1, 10, 100])
def test_least_squares_is_stable_with_a_wide_kernel_and_little_ridge(kind, width, rng):
    x = noise(rng, 60_000)
    d = through([1, 0.5], x)
    error = build(kind, 2, x, d, kernel=Gaussian(width), regularization=1e-8).process(x, d).error
    assert power_db(error[-10_000:], d[-10_000:]) < (-40 if width > 1 else -10)


@kernel_filters
def test_units_do_not_matter_when_width_offset_and_scales_follow_them(kind, rng):
    x = noise(rng, (400, 2))
    d = system(x[:, 0]) * x[:, 1]
    plain = build(kind, 2, x, d, kernel=Gaussian(2)).process(x, d).output
    model = build(kind, 2, x, d, kernel=Gaussian(2e-6), scales=(1, 1e9), offset=500)
    assert_allclose((model.process(x * [1e-6, 1e3], 500 + 1e4 * d).output - 500) / 1e4, plain, atol=1e-6)


@kernel_filters
def test_complex_input_and_a_missing_kernel_are_refused(kind):
    with pytest.raises(InputError, match="real signals only"):
        kind(2, kernel=Gaussian(1)).process([1j, 1], [1, 1])
    with pytest.raises(InputError, match="needs a kernel"):
        kind(2)


@kernel_filters
def test_a_file_that_claims_too_many_centres_is_refused(kind, tmp_path):
    model = kind(2, kernel=Gaussian(1))
    model.process([1.0, 2], [1.0, 2])
    work = model.state()["work"]
    for slot, value in (0, 1e6), (0, -1), (1, 1e9), (1, 0):
        kept, work[slot] = work[slot], value
        sigsift.save(model, tmp_path / "m")
        work[slot] = kept
        with pytest.raises(InputError, match=r"dictionary|capacity"):
            sigsift.load(tmp_path / "m")


def test_klms_with_a_large_kernel_names_a_safe_step(rng):
    x = 3 * noise(rng, 500)
    model = KLMS(3, kernel=Polynomial(3))
    with pytest.raises(DivergenceError) as caught:
        model.process(x, x)
    model.step_size = caught.value.safe_step
    assert power_db(model.process(x, x).error, x) < 0


def test_the_tracker_knows_its_uncertainty_and_follows_a_change(rng):
    x = noise(rng, 6000)
    d = 50 * (system(x) + noise(rng, len(x)) / 10)
    model = KRLST(2, kernel=Gaussian(1.5), regularization=0.01)
    model.process(x[:2000], d[:2000])
    assert np.mean((d - model.apply(x))[2000:] ** 2 / model.variance(x)[2000:]) == pytest.approx(1, abs=0.15)
    assert model.variance([20, 20])[1] > 50 * model.variance([0, 0])[1]
    model.forgetting = 0.999
    assert power_db(model.process(x[2000:], -d[2000:]).error[-2000:], d[-2000:]) < -12


@kernel_filters
def test_the_jobs_tune_it_for_a_system_that_no_linear_filter_fits(kind, rng):
    name = next(name for name in KERNEL_FILTERS if KERNEL_FILTERS[name] is kind)
    x = rng.uniform(-1, 1, 1200)
    d = 7 + 1e3 * through([1, 0.5], x) ** 2
    assert power_db((identify(1e-4 * x, d, filter=name).filter.apply(1e-4 * x) - d)[1:], d - d.mean()) < -15


@over([KLMS, QKLMS, FourierLMS, KRLST])
def test_cancel_keeps_the_wanted_signal_its_offset_and_what_has_no_reference(kind, rng):
    name = next(name for name in KERNEL_FILTERS if KERNEL_FILTERS[name] is kind)
    x, tone = noise(rng, 5000), np.sin(0.1 * np.arange(5000))
    primary = 100 + tone + np.tanh(x)
    result = cancel(primary, x[:4000], filter=name)
    assert np.std((result.cleaned - tone)[2000:4000]) < 0.2 and result.reduction_db < 3
    assert np.mean(result.cleaned[2000:4000]) == pytest.approx(100, abs=0.1)
    assert_allclose(result.cleaned[4040:], primary[4040:])


def test_an_offset_is_no_merit(rng):
    assert identify(noise(rng, 2000), 100 + noise(rng, 2000), filter="krlst").nmse_db > -0.3


def test_cancel_removes_nonlinear_interference(rng):
    x, wanted = noise(rng, 6000), np.sin(0.05 * np.arange(6000))
    kernel, plain = (cancel(wanted + 5 * system(2 * x), x, filter=name).cleaned for name in ("krlst", "rls"))
    assert power_db((kernel - wanted)[3000:], (plain - wanted)[3000:]) < -10


@pytest.mark.parametrize(
    ("step", "lags", "expected"),
    [(0.5, 5, 0.004743557), (0.5, 10, 0.007975411), (0.1, 5, 0.003887313), (0.1, 10, 0.005216817)],
)
def test_klms_gives_the_reference_errors(step, lags, expected, data):
    train, test = (read_signal(data / f"filters/{name}.mat")[0] for name in ("Training", "Test"))
    model = KLMS(lags, step, kernel=Gaussian(0.5), regressors=True)
    model.process(regressors(train, lags)[lags - 1 : -1], train[lags:])
    error = model.apply(regressors(test, lags)[lags - 1 : -1]) - test[lags:]
    assert np.mean(error**2) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "model", "published"),
    [
        ("lorenz", KRLST(6, 1.0, 100, 1e-6, kernel=Gaussian(32)), -56.82),
        ("lorenz", KRLS(6, 1e-4, kernel=Gaussian(32)), -40.17),
        ("lorenz", QKLMS(6, 0.6, 2, kernel=Gaussian(32)), -10.73),
        ("mg30", KRLS(11, 5e-3, kernel=Gaussian(0.6)), -45.61),
        ("santafe", KRLST(10, 1.0, 100, 1e-5, kernel=Gaussian(50)), 15.83),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_figures_published_with_kafbox(name, model, published, data):
    series = read_signal(data / f"series/{name}.dat")[0]
    error = model.process(series[:-1], series[1:]).error
    assert 10 * np.log10(np.mean(error[1000:] ** 2)) < published + 0.5
