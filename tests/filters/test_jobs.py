import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import sigsift
from sigsift import InputError
from sigsift.filters import FILTERS, NLMS, cancel, identify, predict
from sigsift.filters.taps import NestedFits, long_enough_fits
from sigsift.io import as_signal
from tests.helpers import linear, noise, power_db, through

TAPS = [0.5, -0.3, 0.1]


@pytest.mark.parametrize("n_taps", [1, 2, 7, 33, 150, 700])
def test_identify_finds_the_exact_length_without_noise(n_taps, rng):
    x, taps = lfilter([1], [1, -0.7], noise(rng, 8000)), noise(rng, n_taps)
    assert_allclose(identify(x, np.convolve(x, taps)).weights, taps, atol=1e-6)


def test_identify_finds_the_length_in_noise_nearly_always():
    lengths = []
    for seed in range(30):
        x, hiss = noise(np.random.default_rng(seed), (2, 3000))
        lengths.append(len(identify(x, through([1, 0.5, -0.4, 0.2], x) + hiss / 3).weights))
    assert min(lengths) == 4 and lengths.count(4) >= 27


def test_identify_sees_past_a_long_gap(rng):
    x, taps = noise(rng, 20_000), np.zeros(901)
    taps[[100, 900]] = 1, 0.2
    assert_allclose(identify(x, through(taps, x)).weights, taps, atol=1e-6)


@pytest.mark.parametrize("system", ["short", "faint tail", "late in a difference", "complex"])
def test_the_search_stops_early_only_where_more_taps_would_not_help(system, rng):
    x = lfilter(
        [1], [1, -0.95], noise(rng, (12_000, 2), "complex128" if system == "complex" else float), axis=0
    )
    taps = np.zeros((400, 2))
    taps[:5] = noise(rng, (5, 2))
    if system == "faint tail":  # no one tap of it stands out of the noise
        taps[5:] = noise(rng, (395, 2)) / 150
    elif system != "short":
        x[:, 1], taps[300] = x[:, 0] + x[:, 1] / 100, (10, -10)
    d = through(taps, x) + noise(rng, len(x)) / 2
    fits = long_enough_fits(x, d, 500)
    assert fits.best_length() == pytest.approx(NestedFits(x, d, 500).best_length(), rel=0.15)
    assert (fits._longest < 100) == (system == "short")


@pytest.mark.parametrize("n_taps", [3, 60])
@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(("x_offset", "d_offset"), [(0, 0), (2048, 0), (0, -3), (2048, 1500)])
def test_a_start_in_mid_stream_and_offsets_do_not_bias_the_taps(n_taps, given, x_offset, d_offset, rng):
    x, taps = noise(rng, 3000), noise(rng, n_taps)
    result = identify(x[100:] + x_offset, through(taps, x)[100:] + d_offset, n_taps if given else None)
    assert_allclose(result.weights, taps, atol=1e-6)
    assert result.offset == pytest.approx(d_offset - x_offset * taps.sum(), abs=1e-3)
    assert result.nmse_db < -100


@pytest.mark.parametrize("feedback", [False, True])
@pytest.mark.parametrize(("x_offset", "d_offset"), [(0, 0), (5, 75), (0, 20), (2048, -3)])
def test_the_saved_model_keeps_the_operating_point(feedback, x_offset, d_offset, rng, tmp_path):
    x = noise(rng, 3000)
    x, d = x[100:] + x_offset, lfilter([1, 0.5], [1, -0.9 * feedback], x)[100:] + d_offset
    result = identify(x, d, feedback=feedback)
    assert_allclose(result.weights, [1, 0.5], atol=1e-6)
    sigsift.save(result.model, tmp_path / "m")
    assert_allclose(predict(sigsift.load(tmp_path / "m"), x).values[300:], d[300:], atol=1e-4)


def test_identify_takes_complex_channels_in_any_units(rng):
    x, taps = noise(rng, (2000, 2), "complex128"), noise(rng, (4, 2), "complex128")
    assert_allclose(identify(x * [1e-6, 1e4], through(taps, x)).weights * [1e-6, 1e4], taps, atol=1e-6)


def test_identify_looks_where_the_input_is_loud(rng):
    x = np.concatenate([np.zeros(300_000), noise(rng, 5000), np.zeros(100)])
    assert_allclose(identify(x, through(TAPS, x)).weights, TAPS, atol=1e-6)


@pytest.mark.parametrize("event", ["impulse", "step"])
@pytest.mark.parametrize(("at", "level"), [(0, 0), (1, 0), (100, 0), (500, 0), (100, 20)])
@pytest.mark.parametrize("n_taps", [None, 3])
def test_identify_takes_an_impulse_or_a_step(event, at, level, n_taps):
    x = 1.0 * (np.arange(1000) == at if event == "impulse" else np.arange(1000) >= at)
    result = identify(x + level, through(TAPS, x) + 2 * level, n_taps)
    assert_allclose(result.weights, TAPS, atol=1e-5)
    assert result.nmse_db < -80 and not result.notes


def test_identify_takes_a_noisy_impulse_response(rng):
    x, taps = 1.0 * (np.arange(2000) == 50), 0.8 ** np.arange(60)
    weights = identify(x, through(taps, x) + noise(rng, 2000) / 1000).weights
    assert 20 < len(weights) < 35
    assert_allclose(weights, taps[: len(weights)], atol=4e-3)


@pytest.mark.parametrize(("n", "n_taps"), [(10_000, 150), (300_000, 450)])
def test_identify_is_least_squares_with_long_filters_of_several_channels(n, n_taps, rng):
    x, taps = lfilter([1], [1, -0.95], noise(rng, (n, 2)), axis=0), noise(rng, (n_taps, 2))
    assert_allclose(identify(x * [1, 100], through(taps, x), n_taps).weights * [1, 100], taps, atol=1e-4)


def test_a_silent_end_does_not_spoil_the_score(rng):
    x = np.pad(noise(rng, 5000), (0, 5000))
    assert identify(x, through(TAPS, x) + noise(rng, 10_000) / 1000).nmse_db < -50


def test_cancel_finds_a_coupling_that_starts_late(rng):
    x = noise(rng, 400_000) * np.repeat([1.1, 1], [140_000, 260_000])
    d = through([0] * 50 + TAPS, x) * (np.arange(len(x)) > 140_000) + noise(rng, len(x)) / 100
    assert cancel(d, x).reduction_db > 15


def test_cancel_outlives_a_click_in_the_reference(rng):
    x = noise(rng, 100_000)
    d = through(noise(rng, 24), x) + noise(rng, len(x)) / 100
    x[20_000] = 1000
    assert power_db(cancel(d, x).cleaned[70_000:], d[70_000:]) < -30


def test_identify_tracks_a_change_and_says_what_is_odd(rng):
    x = noise(rng, 4000)
    d = np.concatenate([through(TAPS, x)[:2000], through([1, 0, 1], x)[2000:]])
    assert_allclose(identify(x, d, 3, forgetting=0.95).weights, [1, 0, 1], atol=1e-6)
    assert "Are their rates equal?" in identify(x, d[:2000]).notes[0]
    assert "No fixed filter" in identify(x, noise(rng, 4000)).notes[0]
    assert "changes" in identify(x, d).notes[0]
    assert not identify(x, np.convolve(x, TAPS)).notes


@linear
def test_every_filter_works_with_no_settings_in_any_units(kind, rng):
    name = next(name for name in FILTERS if FILTERS[name] is kind)
    x, wanted = 3e4 * noise(rng, 10_000), 1e3 * np.sin(0.05 * np.arange(10_000))
    assert identify(x, through(TAPS, x), filter=name).nmse_db < -20
    assert cancel(wanted + through(TAPS, x), x, filter=name).reduction_db > 12


def test_cancel_leaves_the_wanted_signal_and_its_offset(rng):
    x, wanted = noise(rng, 150_000), np.sin(0.01 * np.arange(150_000))
    cleaned = cancel(wanted + 512 + through(3 * noise(rng, 40), x), x + 2048).cleaned
    assert power_db((cleaned - wanted - 512)[5000:], wanted[5000:]) < -17


def test_cancel_follows_a_reference_whose_phase_drifts(rng):
    time = np.arange(120_000) / 1000
    wanted, hum = noise(rng, len(time)) / 10, np.sin(2 * np.pi * 50.03 * time)
    result = cancel(as_signal(wanted + hum, rate=1000), np.sin(2 * np.pi * 50 * time))
    assert power_db((result.cleaned - wanted)[5000:], hum[5000:]) < -12


def test_cancel_keeps_the_length_and_channels_of_the_primary(rng):
    x = noise(rng, 5000)
    primary = np.column_stack([through(TAPS, x), through([0, 2], x)])
    result = cancel(primary, x[:4000])
    assert np.abs(result.cleaned[100:4000]).max() < 1e-4
    assert_array_equal(result.cleaned[4005:], primary[4005:])
    assert "the rest is unchanged" in result.notes[0]


def test_predict_in_blocks_equals_apply(rng):
    x = noise(rng, (150_000, 2))
    model = NLMS(20)
    model.process(x[:500], x[:500, 0] * 1j)
    assert_allclose(predict(model, x).values, model.apply(x), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: identify(0 * x, x), "x: is all zeros"),
        (lambda x: identify(x, 0 * x), "d: is constant"),
        (lambda x: identify(x[:5], x[:5]), "too few"),
        (lambda x: identify(x, x, 500), "cannot determine 500 taps"),
        (lambda x: identify(x, x, filter="kalman"), "choose from lms"),
        (lambda x: identify(x, x, filter="nlms", forgetting=0.9), "NLMS has no setting forgetting"),
        (lambda x: identify(x, np.column_stack([x, x])), "2 channels"),
        (lambda x: cancel(np.where(np.arange(100) == 42, np.nan, x), x), "primary has NaN at index 42"),
        (lambda x: cancel(as_signal(x, rate=250), as_signal(x, rate=500)), "500 Hz but .* 250 Hz"),
        (lambda x: cancel(x[:0], x), "no samples"),
    ],
)
def test_bad_jobs_are_named(call, message, rng):
    with pytest.raises(InputError, match=message):
        call(noise(rng, 100))
