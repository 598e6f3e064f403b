"""The ways in which adaptive filters fail silently, each tried on every filter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, lfilter

from sigsift import DivergenceError, InputError
from sigsift.filters import LMF, LMS, MCC, RLS, InverseQRRLS, LeakyLMS, SignDataLMS, SignErrorLMS
from sigsift.filters.windup import LeastSquaresFilter
from sigsift.io import read_signal
from tests.helpers import (
    both_precisions,
    build,
    every_filter,
    every_type,
    least_squares,
    linear,
    loudest_db,
    noise,
    normalised,
    over,
    power_db,
    through,
)

TAPS = [0.5, -0.3, 0.1]


def reach(kind):
    """How near a filter gets to the true taps. Signs never settle, and LMF slows down as it nears them."""
    return 0.1 if kind is LMF else 0.03 if "Sign" in kind.__name__ else 2e-3


@linear
@every_type
@pytest.mark.parametrize(("pause", "forgetting"), [("zeros", 0.99), ("tone", 0.9), ("constant", 0.95)])
def test_it_converges_again_after_an_input_that_teaches_nothing(kind, dtype, pause, forgetting, rng):
    middle = {"zeros": np.zeros(80_000), "tone": np.sin(0.3 * np.arange(80_000)), "constant": np.ones(80_000)}
    x = np.concatenate([noise(rng, 2000, dtype), middle[pause].astype(dtype), noise(rng, 20_000, dtype)])
    later = [-0.2, 0.4, 0.3]
    d = (
        np.concatenate([through(TAPS, x)[:82_000], through(later, x)[82_000:]])
        + noise(rng, len(x), dtype) / 1e4
    )
    settings = {"forgetting": forgetting} if issubclass(kind, LeastSquaresFilter) else {}
    model = build(kind, 8, x[:2000], d[:2000], **settings)
    result = model.process(x, d)
    assert np.isfinite(result.error).all()
    assert_allclose(model.weights, np.pad(later, (0, 5)), atol=reach(kind))
    if settings:
        assert np.abs(result.error[3000:82_000]).max() < 2e-3
        assert np.abs(result.error[84_000:]).max() < 2e-3


@least_squares
@both_precisions
def test_least_squares_keeps_tracking_a_tone(kind, dtype, rng):
    n = np.arange(40_000)
    x, d = np.sin(0.3 * n).astype(dtype), np.sin(0.3 * n + np.where(n < 30_000, 1, 2)).astype(dtype)
    hiss = noise(rng, len(n), dtype) / 100
    error = kind(8, forgetting=0.9).process(x, d + hiss).error
    assert power_db(error[1000:30_000], hiss[1000:30_000]) < 3
    assert power_db(error[30_300:], hiss[30_300:]) < 3


@least_squares
@both_precisions
@pytest.mark.parametrize("first", [1e-16, 1e-7, 0.0])
def test_least_squares_survives_a_tiny_first_sample(kind, dtype, first, rng):
    x = noise(rng, 5000, dtype)
    x[:3] = first
    d = through(TAPS, x) + noise(rng, len(x), dtype) / 100
    model = kind(16, forgetting=1.0)
    model.process(x, d)
    assert_allclose(model.weights, np.pad(TAPS, (0, 13)), atol=1e-3)


@least_squares
@both_precisions
def test_least_squares_weights_are_the_model_on_band_limited_input(kind, dtype, rng):
    x = lfilter(*butter(8, 0.2), noise(rng, 30_000)).astype(dtype)
    hiss = noise(rng, len(x), dtype) / 1000
    d = through(noise(rng, 24), x) + hiss
    model = kind(24)
    assert power_db(model.process(x, d).error[5000:], hiss[5000:]) < 3
    assert power_db((model.apply(x) - d)[5000:], hiss[5000:]) < 3


@over([RLS, InverseQRRLS])
@both_precisions
def test_channels_may_have_any_units_or_fall_dead(kind, dtype, rng):
    units = np.array([1e-6, 1, 1e5])
    x = (noise(rng, (100_000, 3)) * units).astype(dtype)
    x[1000:99_000, 1] = 0
    taps = noise(rng, (4, 3))
    model = kind(4, forgetting=0.99)
    model.process(x, through(taps / units, x))
    assert_allclose(model.weights * units, taps, atol=1e-3)


@linear
@pytest.mark.parametrize(("x_unit", "d_unit"), [(1e-6, 1e-6), (1e-6, 1), (1e6, 1e-9)])
def test_units_do_not_matter(kind, x_unit, d_unit, rng):
    x = rng.integers(-32768, 32768, 3000).astype(np.int16)
    d = (through(TAPS, x.astype(float)) + 300 * noise(rng, len(x))).astype(np.int16)
    x[:2] = -32768, 32767
    counts, volts = build(kind, 8, x, d), build(kind, 8, x * x_unit, d * d_unit)
    counts.process(x, d)
    volts.process(x * x_unit, d * d_unit)
    assert_allclose(volts.weights * x_unit / d_unit, counts.weights, atol=1e-8)


@linear
@both_precisions
@pytest.mark.parametrize("n_taps", [1, 4, 64])
@pytest.mark.parametrize("quiet", [1e-2, 1e-4, 1e-8])
@pytest.mark.parametrize("when", ["first", "between"])
def test_a_nearly_silent_reference_never_makes_it_louder(kind, dtype, n_taps, quiet, when, rng):
    x = noise(rng, 50_000, dtype)
    x[0 if when == "first" else 5000 : 40_000] *= quiet
    near = noise(rng, len(x), dtype) / 2
    near[:5000] *= 1 if when == "first" else 1e-3
    d = through(TAPS[:n_taps], x) + near
    model = build(kind, n_taps, x[40_000:], d[40_000:])
    error = model.process(x, d).error
    assert loudest_db(error, d) < 3
    assert power_db(error[-3000:], near[-3000:]) < 4


@normalised
@both_precisions
def test_a_restart_just_before_the_reference_falls_silent_does_no_harm(kind, dtype, rng):
    x = noise(rng, 12_000, dtype)
    x[4096:6000] = 0
    d = through(TAPS, x) + noise(rng, len(x), dtype) / 100
    d[3800:4096], d[4096:6000] = d[3800:4096] / 100, noise(rng, 1904)  # the weights are now worse than none
    assert power_db(kind(128).process(x, d).error[-1000:], d[-1000:]) < -20


@normalised
def test_weights_outlast_a_pause_in_the_reference(kind, rng):
    x = noise(rng, 60_000)
    x[5000:] *= 1e-5
    d = through(TAPS, x)
    d[5010:] += noise(rng, 54_990)
    model = kind(3)
    model.process(x, d)
    assert_allclose(model.weights, TAPS, atol=0.05)


@normalised
@pytest.mark.parametrize("event", ["bump", "turned down"])
def test_the_guard_lets_go_when_a_quieter_reference_still_explains_the_primary(kind, event, rng):
    x = noise(rng, 60_000)
    d = through(TAPS, x) + noise(rng, len(x)) / 100
    x[20_000 : 21_000 if event == "bump" else None] *= 100 if event == "bump" else 1e-3
    assert power_db(kind(8).process(x, d).error[50_000:], d[50_000:]) < -25


@least_squares
def test_the_guard_allows_a_right_output_that_is_louder_than_the_primary(kind):
    time = np.arange(200_000) / 48_000
    bass, hum = (
        np.sin(2 * np.pi * 55 * time),
        np.sin(2 * np.pi * 50 * time),
    )  # they cancel five times a second
    error = kind(2, forgetting=1.0).process(hum, bass + hum).error
    assert np.abs(error - bass)[100_000:].max() < 0.1


@least_squares
def test_a_loud_onset_keeps_what_was_learnt(kind, rng):
    x = noise(rng, 5000) * np.repeat([1, 1e5], [4900, 100])
    d = through(noise(rng, 16), x)
    assert power_db(kind(16).process(x, d).error[-100:], d[-100:]) < -100


@normalised
def test_real_speech_over_a_silent_reference_is_not_made_louder(kind, data):
    x, d = (
        read_signal(next(data.glob(f"echo/*nearend_singletalk_{part}.wav")))[0][:175_000]
        for part in ("lpb", "mic")
    )
    assert loudest_db(kind(32).process(x, d).error, d, 4096) < 3


@normalised
def test_it_recovers_from_a_silent_start_on_coloured_input(kind, rng):
    x = lfilter([1], [1, -0.95], noise(rng, 30_000))
    x[:10_000] *= 1e-7
    near = noise(rng, len(x)) / 100
    d = through(noise(rng, 64) / 8, x) + near
    assert power_db(kind(64).process(x, d).error[-2000:], d[-2000:]) < -20


@linear
@pytest.mark.parametrize("taps", [TAPS, [1, 0.5j], [0.7]])
def test_taps_come_back_in_order_and_unconjugated(kind, taps, rng):
    x = noise(rng, 20_000, np.result_type(*taps))
    d = through(taps, x)
    model = build(kind, len(taps), x, d)
    model.process(x, d)
    assert_allclose(model.weights, taps, atol=reach(kind))


@every_filter
def test_a_reset_filter_equals_a_new_one(kind, rng):
    x = noise(rng, 900)
    d = through(TAPS, x)
    used, new = build(kind, 4, x, d), build(kind, 4, x, d)
    used.process(x.astype("float32"), -d.astype("float32"))
    used.reset()
    assert not used.weights.any() and used.n_samples == 0
    assert_array_equal(used.process(x, d).error, new.process(x, d).error)


@every_filter
@pytest.mark.parametrize(("name", "index"), [("x", 0), ("x", 1400), ("d", 777), ("d", 1999), ("x", 1999)])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_nan_and_infinity_are_refused_and_change_nothing(kind, name, index, value, rng):
    x = noise(rng, 2000)
    d = through(TAPS, x)
    model, twin = build(kind, 4, x, d), build(kind, 4, x, d)
    spoilt = {"x": x.copy(), "d": d.copy()}
    spoilt[name][index] = value
    for _ in range(2):  # new, and in mid-stream
        with pytest.raises(InputError, match=f"{name} has (NaN|infinity) at index {index}$"):
            model.process(**spoilt)
        assert_array_equal(model.process(x, d).error, twin.process(x, d).error)


@over([LMS, LeakyLMS, SignDataLMS, LMF])
@both_precisions
@pytest.mark.parametrize("n", [100, 5000])
def test_divergence_gives_the_sample_and_a_step_that_works(kind, dtype, n, rng):
    x = noise(rng, n, dtype)
    d = through(TAPS, x)
    model = kind(16, step_size=1.0)
    with pytest.raises(DivergenceError, match=r"diverged at sample \d+.* is a safe step") as caught:
        model.process(x, d)
    assert 0 < caught.value.sample < n and model.n_samples == 0
    model.step_size = caught.value.safe_step
    assert power_db(model.process(x, d).error, d) < 0


@linear
@both_precisions
@pytest.mark.parametrize("seed", range(10))
def test_wild_signals_give_finite_results_or_an_error(kind, dtype, seed):
    rng = np.random.default_rng(seed)
    span = 37 if dtype == "float32" else 300
    x, d = (noise(rng, 2000) * np.repeat(10 ** rng.uniform(-span, span * seed / 10, 10), 200) for _ in "xd")
    model = kind(5, 0.1) if hasattr(kind, "safe_step") else kind(5)
    try:
        outputs = model.process(x.astype(dtype), d.astype(dtype)).output
    except DivergenceError:
        outputs = np.zeros(1)
    assert np.isfinite(outputs).all() and np.isfinite(model.weights).all()


@over([MCC, SignErrorLMS])
def test_robust_rules_ignore_impulses(kind, rng):
    x = noise(rng, 10_000)
    clean = through(TAPS, x)
    model = build(kind, 3, x, clean)
    history = model.process(x, clean + 100 * (rng.random(len(x)) < 0.01), record_every=10).weight_history
    assert np.abs(history[300:] - TAPS).max() < 0.05
