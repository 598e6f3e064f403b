"""Block and frequency-domain filters, and the jobs that choose them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import fftconvolve, lfilter

from sigsift import DivergenceError, InputError
from sigsift.filters import (
    LMS,
    NLMS,
    BlockLMS,
    FilteredXLMS,
    FrequencyKalman,
    FrequencyNLMS,
    cancel,
    identify,
)
from sigsift.filters.polish import LongFit
from tests.helpers import noise, over, power_db, through
from tests.reference import filters as textbook

frequency = over([FrequencyNLMS, FrequencyKalman])


def response(rng, n_taps):
    return noise(rng, n_taps) * np.exp(-3 * np.arange(n_taps) / n_taps) * (6 / n_taps) ** 0.5


@over([FrequencyNLMS, FrequencyKalman, BlockLMS])
@pytest.mark.parametrize(
    ("n_taps", "block", "channels"), [(1, 20, 1), (700, 64, 1), (100, 7, 2), (300, 600, 1)]
)
def test_any_shape_equals_the_twin(kind, n_taps, block, channels, rng):
    x = noise(rng, (2500, channels))
    d = through(noise(rng, (n_taps, channels)), x) + noise(rng, len(x))
    model = kind(n_taps, block_size=block, guard=False, **{"step_size": 1e-4} if kind is BlockLMS else {})
    errors, weights = textbook.run(model, x, d)
    assert_allclose(model.process(x, d).error, errors, atol=1e-7)
    assert_allclose(model.weights, weights, atol=1e-7)


@frequency
def test_coloured_input_hardly_slows_it(kind, rng):
    x, taps = lfilter([1], [1, -0.9], noise(rng, 40_000)), response(rng, 1000)
    d = fftconvolve(x, taps)[: len(x)] + noise(rng, len(x)) / 1000
    model, plain = kind(1024), NLMS(1024)
    assert power_db(model.process(x, d).error[-4000:], plain.process(x, d).error[-4000:]) < -15
    assert power_db(model.apply(x) - d, d) < -40


def test_kalman_holds_through_loud_noise_and_follows_a_change(rng, kind=FrequencyKalman):
    x, first, second = noise(rng, 60_000), response(rng, 512), response(rng, 512)
    model = kind(512)
    model.process(x[:15_000], through(first, x)[:15_000] + noise(rng, 15_000) / 100)
    model.process(x[15_000:30_000], through(first, x)[15_000:30_000] + 3 * noise(rng, 15_000))
    assert power_db(model.weights - first, first) < -30
    model.process(x[30_000:], through(second, x)[30_000:] + noise(rng, 30_000) / 100)
    assert power_db(model.weights - second, second) < -35


def test_a_block_of_one_is_lms(rng, kind=BlockLMS):
    x, d = noise(rng, (2, 500))
    assert_allclose(kind(5, 0.02, 1).process(x, d).error, LMS(5, 0.02).process(x, d).error)


@pytest.mark.parametrize("block", [8, 32, 500])
@pytest.mark.parametrize(
    "x", [np.ones(9000), np.sin(np.arange(9000) ** 2 / 1e4), np.arange(9000) % 3000 < 99]
)
def test_the_safe_step_allows_for_the_block(x, block, kind=BlockLMS):
    d = through([0.5, 0.2], 1.0 * x)
    model = kind(4, kind.safe_step(x, d, 4, block_size=block), block)
    assert power_db(model.process(x, d).error[6000:], d[6000:]) < -3


@pytest.mark.parametrize(("dtype", "channels"), [("float64", 1), ("complex128", 2)])
def test_filtered_x_equals_its_twin(dtype, channels, rng, kind=FilteredXLMS):
    x, d = noise(rng, (1300, channels), dtype), noise(rng, 1300, dtype)
    model = kind(6, 0.005, [0, 0, 1, 0.5, -0.2], [0, 0.1, 0.9, 0.4])
    errors, weights = textbook.run(model, x, d)
    pieces = [model.process(x[i : i + 333], d[i : i + 333]).error for i in range(0, 1300, 333)]
    assert_allclose(np.concatenate(pieces), errors, atol=1e-10)
    assert_allclose(model.weights, weights, atol=1e-10)


def test_filtered_x_cancels_through_a_delay_that_defeats_lms(kind=FilteredXLMS):
    x, path = np.sin(0.3 * np.arange(30_000)), np.eye(1, 11, 10)[0] * 40  # half a period late
    d = np.roll(x, 3)
    step = kind.safe_step(x, d, 8, secondary_path=path)
    assert power_db(kind(8, step, path).process(x, d).error[-1000:], d[-1000:]) < -60
    with pytest.raises(DivergenceError, match="path_estimate"):
        kind(8, step, path, path_estimate=[40]).process(x, d)


@pytest.mark.parametrize(("dtype", "channels", "n"), [("float64", 1, 130), ("complex128", 2, 400)])
@pytest.mark.parametrize("from_rest", [True, False])
def test_the_long_fit_is_least_squares(dtype, channels, n, from_rest, rng):
    x, d = lfilter([1], [1, -0.9], noise(rng, (n, channels), dtype), axis=0), noise(rng, n, dtype)
    fit = LongFit(40, channels, from_rest)
    for part in np.split(np.arange(n), [7, 8, 70]):
        fit.add(x[part], d[part])
    rows = np.column_stack([textbook.regressors(x, 40), np.full(n, not from_rest)])[0 if from_rest else 39 :]
    weights = fit.solve(np.zeros((40, channels)))
    assert_allclose(
        [*weights.ravel(), fit.offset(weights)], np.linalg.lstsq(rows, d[-len(rows) :])[0], atol=1e-7
    )


@pytest.mark.parametrize(("n_taps", "n"), [(600, 30_000), (6000, 100_000)])
def test_identify_takes_a_long_system_to_the_frequency_domain(n_taps, n, rng, kind=FrequencyKalman):
    x, taps = lfilter([1], [1, -0.9], noise(rng, n)), response(rng, n_taps)
    d, hiss = fftconvolve(x, taps)[:n], noise(rng, n) / 10
    exact, noisy = identify(x, d, n_taps), identify(x, d + hiss, n_taps)
    assert type(exact.filter) is kind and exact.nmse_db < -100
    assert_allclose(exact.weights, taps, atol=1e-7)
    assert abs(noisy.nmse_db - power_db(hiss, d)) < 0.5
    assert type(identify(x[:2000], d[:2000], 600, forgetting=0.9999).filter).__name__ == "LatticeRLS"


def test_cancel_with_a_long_filter_is_clean_from_the_start(rng, kind=FrequencyKalman):
    x, wanted = noise(rng, (40_000, 2)), np.sin(0.1 * np.arange(40_000)) / 10
    noisy = through(np.column_stack([response(rng, 400), response(rng, 400)]), x)
    result = cancel(wanted + noisy, x, 400)
    assert type(result.filters[0]) is kind
    assert power_db(result.cleaned - wanted, noisy) < -35


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FrequencyNLMS(64, block_size=0), "block_size"),
        (lambda: FrequencyKalman(64, regressors=True), "needs a delay line"),
        (lambda: BlockLMS(4, 0.1, 2.5), "block_size"),
        (lambda: FilteredXLMS(4, 0.1, [0, 0]), "secondary_path"),
        (lambda: FilteredXLMS(4, 0.1, [1], [1j]), "path_estimate"),
        (lambda: setattr(FrequencyNLMS(64), "block_size", 32), "cannot change"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_identify_finds_a_constant_and_needs_no_start_from_rest_at_any_length(rng, kind=FrequencyKalman):
    x, taps = noise(rng, 45_000), response(rng, 4200)
    result = identify(x[5000:], fftconvolve(x, taps)[5000:45_000] + 0.5, 4200)
    assert_allclose([*result.weights, result.offset], [*taps, 0.5], atol=1e-7)
    assert result.nmse_db < -100


def test_cancel_follows_a_gliding_tone_with_a_long_filter(rng, kind=FrequencyKalman):
    x = np.sin(np.cumsum(0.4 + 0.15 * np.sin(np.arange(60_000) / 10_000))) + noise(rng, 60_000) / 1000
    assert cancel(through(response(rng, 600), x), x, 600).reduction_db > 25


@pytest.mark.parametrize("n_taps", [100, 600])
def test_cancel_has_no_blast_where_the_opening_is_unlike_the_excerpt(n_taps, rng, kind=FrequencyKalman):
    x = np.append(noise(rng, 20_000) / 2, np.sin(0.1 * np.arange(150_000))) + noise(rng, 170_000) / 1e4
    d = through(response(rng, n_taps), x) + noise(rng, len(x)) / 3
    assert np.abs(cancel(d, x, n_taps).cleaned).max() < 1.5 * np.abs(d).max()
