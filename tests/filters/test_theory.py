import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from sigsift import InputError
from sigsift.filters import LMS, theory
from sigsift.filters.normal import normal_equations
from sigsift.io import read_signal
from tests.helpers import noise, through
from tests.reference.filters import regressors


@pytest.mark.parametrize("seed", range(10))
def test_normal_equations_equal_those_of_the_full_matrix(seed):
    rng = np.random.default_rng(seed)
    n_taps, channels, n = int(rng.integers(1, 12)), int(rng.integers(1, 4)), int(rng.integers(30, 200))
    x, d = noise(rng, (n, channels), "dD"[seed % 2]), noise(rng, n, "dD"[seed // 2 % 2])
    used = (rng.random(n) < 0.7) & (np.arange(n) >= n_taps - 1)
    rows = regressors(x, n_taps)[used]
    covariance, cross, mean = normal_equations(x, d, n_taps, used)
    assert_allclose(covariance, rows.conj().T @ rows / len(rows), atol=1e-12)
    assert_allclose(cross, rows.conj().T @ d[used] / len(rows), atol=1e-12)
    assert_allclose(mean, rows.mean(axis=0), atol=1e-12)


def test_autocorrelation_is_the_biased_sum(rng):
    x = noise(rng, 50, "complex128")
    assert_allclose(theory.autocorrelation(x, 50), np.correlate(x, x, "full")[49:] / 50, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_wiener_is_least_squares_and_its_surface_is_the_mse(dtype, rng):
    x = noise(rng, (400, 2), dtype)
    d = through(noise(rng, (3, 2), dtype), x) + noise(rng, 400, dtype)
    rows, best = regressors(x, 3)[2:], theory.wiener(x * [1, 1e-9], d, 3)
    assert_allclose((best.weights * [1, 1e-9]).ravel(), np.linalg.lstsq(rows, d[2:])[0], atol=1e-9)
    trials = noise(rng, (4, 5, 6), dtype)
    expected = np.mean(np.abs(d[2:] - trials @ rows.T) ** 2, axis=-1)
    assert_allclose(theory.wiener(x, d, 3).error_surface(trials), expected)


def test_wiener_of_a_tone_fits_with_small_weights():
    n = np.arange(500)
    best = theory.wiener(np.sin(0.3 * n), np.cos(0.3 * n), 16)
    assert best.min_mse < 1e-12 and np.abs(best.weights).max() < 0.2


def test_spread_of_a_first_order_process(rng):
    x = lfilter([1], [1, -0.8], noise(rng, 200_000))
    assert theory.eigenvalue_spread(x, 2) == pytest.approx(1.8 / 0.2, rel=0.03)


def test_misadjustment_is_what_lms_shows(rng):
    x, hiss = noise(rng, (2, 200_000))
    excess = LMS(10, 0.005).process(x, through([1, 2], x) + hiss).error - hiss
    assert np.mean(excess[5000:] ** 2) == pytest.approx(theory.misadjustment(x, 10, 0.005), rel=0.1)


def test_step_bound_of_the_public_study(data):
    x, _ = read_signal(data / "filters/System_FIR3.mat:X")
    assert theory.step_bounds(x, 5).mean_square == pytest.approx(0.39551, abs=1e-5)


def test_silence_has_no_spread():
    with pytest.raises(InputError, match="all zeros"):
        theory.eigenvalue_spread(np.zeros(9), 2)
