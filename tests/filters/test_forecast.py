import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from sigsift import InputError
from sigsift.filters import FILTERS, KRLST, RLS, LatticeRLS, forecast
from sigsift.filters.frequency import FrequencyFilter
from sigsift.io import as_signal, read_signal
from tests.helpers import noise, over
from tests.reference.filters import regressors


def henon(rng, n, hiss=0.01):
    series = list(rng.uniform(0, 0.1, 2))
    for _ in range(n - 2):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    return series + hiss * noise(rng, n)


def autoregression(rng, n):
    return 20 + lfilter([1], [1, -1.5, 0.7], noise(rng, n))


def test_a_linear_series_gets_least_squares_without_warm_up_windows(rng):
    train, test = autoregression(rng, 2000), autoregression(rng, 3000)
    result = forecast(train, test)
    assert isinstance(result.model.filter, RLS) and result.model.lags == 2
    rows = [np.column_stack([regressors(s, 2)[1:-1], np.ones(len(s) - 2)]) for s in (train, test)]
    error = test[2:] - rows[1] @ np.linalg.lstsq(rows[0], train[2:])[0]
    assert_allclose(result.errors, error, atol=1e-6)
    assert result.baselines == pytest.approx(
        {"linear": np.mean(error**2), "persistence": np.mean(np.diff(test)[1:] ** 2)}
    )
    assert_allclose(result.mse_by_step[:3], np.cumsum(np.square([1, 1.5, 1.55])), rtol=0.1)


def test_chaos_gets_a_kernel_filter_in_any_units_and_on_any_number_of_threads(rng):
    series = henon(rng, 800)
    result, other = forecast(series, jobs=1), forecast(3e4 + 1e-2 * series, jobs=3)
    assert isinstance(result.model.filter, KRLST) and result.test_mse < result.baselines["linear"] / 100
    assert_allclose((other.future - 3e4) * 100, result.future, atol=1e-3)


def test_a_trend_is_extrapolated(rng):
    time = np.arange(1010)
    clean = 0.05 * time + np.sin(2 * np.pi * time / 12)
    assert_allclose(forecast((clean + noise(rng, 1010) / 20)[:1000]).future, clean[1000:], atol=0.15)


@over(kind for kind in FILTERS.values() if not issubclass(kind, LatticeRLS | FrequencyFilter))
@pytest.mark.parametrize("online", [False, True])
def test_a_later_sample_changes_no_choice_and_no_earlier_prediction(kind, online, rng):
    name, series = next(name for name in FILTERS if FILTERS[name] is kind), henon(rng, 200)
    first = forecast(series, filter=name, online=online)
    series[180:] = series[180:][::-1]
    second = forecast(series, filter=name, online=online)
    assert_array_equal(first.errors[:30], second.errors[:30])
    assert first.validation_mse == second.validation_mse and first.test_mse != second.test_mse


@pytest.mark.parametrize("seed", range(8))
def test_a_growing_series_gets_a_model_that_can_follow_it(seed):
    series = np.exp(np.arange(400) / 60) * (1 + 0.02 * noise(np.random.default_rng(seed), 400))
    result = forecast(series)
    assert isinstance(result.model.filter, RLS)
    assert "widened" in result.notes[0] and result.model.half_widths[0] > np.sqrt(result.test_mse)


@pytest.mark.parametrize("place", [50, 250])
def test_a_marker_for_a_missing_value_does_not_decide_the_model(place, rng):
    series = 10 * np.sin(2 * np.pi * np.arange(400) / 12) + noise(rng, 400)
    series[place] = 9999
    result = forecast(series)
    assert result.test_mse < 1.6 and f"9999 at sample {place}" in result.notes[0]


def test_online_follows_a_change_that_the_frozen_model_cannot(rng):
    series = np.append(autoregression(rng, 1500), 20 + lfilter([1], [1, 0.9], 3 * noise(rng, 500)))
    assert forecast(series, online=True).test_mse < forecast(series).test_mse / 3


@pytest.mark.parametrize("make", [henon, autoregression])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_hold_their_share_of_unseen_values(make, level):
    runs = [np.random.default_rng(seed) for seed in range(6)]
    coverage = np.mean(
        [forecast(make(r, 600), make(r, 2000), level=level, steps=4).coverage for r in runs], axis=0
    )
    assert np.all(coverage > level - 0.03) and np.all(coverage < level + 0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: forecast(s[:15]), "too few"),
        (lambda s: forecast(0 * s), "is constant"),
        (lambda s: forecast(1j * s), "one real channel"),
        (lambda s: forecast(np.column_stack([s, s])), "one real channel"),
        (lambda s: forecast(np.append(s, np.nan)), "NaN at index 100"),
        (lambda s: forecast(s, s[:1]), "no samples after"),
        (lambda s: forecast(s, steps=90), "steps.* from 1 to 18"),
        (lambda s: forecast(s, lags=50), "lags"),
        (lambda s: forecast(as_signal(s, rate=1), as_signal(s, rate=2)), "2 Hz but"),
        (lambda s: forecast(s, lags=3).model.predict(s[:2]), "needs the last 3"),
    ],
)
def test_bad_forecasts_are_named(call, message, rng):
    with pytest.raises(InputError, match=message):
        call(autoregression(rng, 100))


@pytest.mark.parametrize(("name", "best"), [("lorenz", -56.82), ("mg30", -45.61), ("santafe", 15.83)])
@pytest.mark.parametrize("scored", ["last quarter", "all but the first thousand"])
def test_online_is_within_a_decibel_of_the_best_in_kafbox(name, best, scored, data):
    series = read_signal(data / f"series/{name}.dat")[0]
    holdout = 0.25 if scored == "last quarter" else 1 - 1000 / len(series)
    assert 10 * np.log10(forecast(series, online=True, holdout=holdout).test_mse) < best + 1
