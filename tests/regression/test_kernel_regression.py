import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigsift
from sigsift import InputError
from sigsift.kernels import Epanechnikov
from sigsift.regression import KernelRegression
from sigsift.regression.parts import split_rows
from tests.reference import smoothing as textbook

pytestmark = pytest.mark.xdist_group("KernelRegression")
GRID = np.linspace(0, 1, 400)[:, None]


def wave(rng, n, d=1, noise=0.2, turns=1.0):
    X = rng.uniform(0, 1, (n, d))
    return X, np.sin(2 * np.pi * turns * X[:, 0]) + noise * rng.standard_normal(n)


def shops(n=120):
    """Generated without random numbers, since a saved model was fitted on it."""
    k = np.arange(n)
    table = pd.DataFrame(
        {"town": np.array(["Ely", "Rye", "Wem"])[k % 3], "area": k * 0.618 % 1, "floor": k // 3 % 5}
    )
    return table, pd.Series(
        np.sin(5 * table.area) + (k % 3 == 1) + table.floor / 5 + 0.1 * np.sin(k**2.0), name="sales"
    )


@parametrize_with_checks([KernelRegression()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["gaussian", "picard", "uniform", "triangle", "cosine"])
def test_the_search_matches_a_dense_grid(kernel, rng):
    X, y = wave(rng, 100)
    errors = [KernelRegression(0, kernel, h).fit(X, y).loo_mse() for h in np.geomspace(0.01, 0.3, 40)]
    model = KernelRegression(kernel=kernel).fit(X, y)
    assert model.loo_mse() < 1.002 * min(errors)
    if kernel == "gaussian":
        assert_allclose(model.loo_mse(), textbook.leave_one_out(X, y, model.bandwidth_))


@pytest.mark.parametrize(("n", "d", "turns"), [(600, 3, 15), (8000, 1, 400), (13_000, 2, 5), (13_000, 3, 5)])
def test_fine_detail_is_found_and_other_columns_are_smoothed_away(n, d, turns, rng):
    X, y = wave(rng, n, d, turns=turns)
    model = KernelRegression().fit(X, y)
    assert model.loo_mse() < 0.075
    assert model.irrelevant_.tolist() == [False] + [True] * (d - 1)
    assert (model.bandwidth_[1:] > 0.5).all()


@pytest.mark.parametrize("n", [300, 20_000])
def test_a_straight_trend_is_not_irrelevant_and_one_outlier_decides_nothing(n, rng):
    X, y = wave(rng, n)
    assert not KernelRegression(1).fit(X, X[:, 0] + rng.standard_normal(n) / 5).irrelevant_[0]
    X[0] = 9999
    assert KernelRegression(1).fit(X, y).score(GRID, np.sin(2 * np.pi * GRID)) > 0.99


def test_results_do_not_depend_on_units_or_the_order_of_rows(rng):
    X, y = wave(rng, 150, 2)
    y += X[:, 1]
    model, units = KernelRegression().fit(X, y), np.array([1e-170, 1e170])
    other = KernelRegression().fit(X[::-1] * units, 1e100 * y[::-1])
    assert_allclose(other.bandwidth_, model.bandwidth_ * units, rtol=1e-4)


def test_shared_and_validated_bandwidths(rng):
    (X, y), (X_val, y_val) = wave(rng, 200, 2), wave(rng, 80, 2)
    shared = KernelRegression(bandwidth_type="shared").fit(X * [1, 50], y)
    assert_allclose(*shared.bandwidth_ / (X * [1, 50]).std(axis=0))
    model = KernelRegression(bandwidth="validation").fit(X, y, X_val=X_val, y_val=y_val)
    others = [KernelRegression(bandwidth=model.bandwidth_ * [f, 1]).fit(X, y) for f in (0.9, 1.1)]
    assert model.score(X_val, y_val) > max(other.score(X_val, y_val) for other in others)
    assert KernelRegression(bandwidth="validation").fit(X, y).score(X_val, y_val) > 0.85


@pytest.mark.parametrize("options", [{}, {"degree": 1, "scaled": False}, {"kernel": "uniform"}])
def test_a_bandwidth_for_each_point_beats_one_on_uneven_data(options, rng):
    def truth(x):
        return np.sin(3 * x[:, 0]) / 3 + np.exp(-(((x[:, 0] - 0.5) / 0.02) ** 2))

    X = rng.uniform(0, 1, (600, 1))
    y = truth(X) + 0.1 * rng.standard_normal(600)
    one, each = (KernelRegression(bandwidth_type=kind, **options).fit(X, y) for kind in ("column", "point"))
    assert 1 - each.score(GRID, truth(GRID)) < 0.95 * (1 - one.score(GRID, truth(GRID)))


@pytest.mark.parametrize("scaled", [True, False])
def test_given_bandwidths_for_each_point(scaled, rng):
    (X, y), h = wave(rng, 300), rng.uniform(0.005, 0.1, 300)
    weights = np.exp(-0.5 * ((GRID - X.T) / h) ** 2) / h**scaled
    model = KernelRegression(bandwidth=h, bandwidth_type="point", scaled=scaled).fit(X, y)
    assert_allclose(model.predict(GRID), weights @ y / weights.sum(axis=1), atol=1e-8)


def test_neighbours(rng):
    (X, y), queries = wave(rng, 300, 2), rng.uniform(0, 1, (50, 2))
    model = KernelRegression(kernel="uniform", bandwidth=7, bandwidth_type="neighbors").fit(X, y)
    assert_allclose(
        model.predict(queries), KNeighborsRegressor(7).fit(X / X.std(0), y).predict(queries / X.std(0))
    )
    chosen = KernelRegression(kernel="uniform", bandwidth_type="neighbors").fit(X, y)
    assert chosen.loo_mse() <= model.loo_mse() < 0.1


@pytest.mark.parametrize("kernel", ["gaussian", "picard", "uniform", "epanechnikov"])
def test_far_from_the_rows_the_fit_is_the_nearest_value(kernel):
    model = KernelRegression(kernel=kernel, bandwidth=1e-5).fit(GRID, 10 + 2 * GRID[:, 0])
    assert_allclose(model.predict([[5], [1e300], [-1e9]]), [12, 12, 10])


def test_the_guard_tames_a_wild_polynomial_and_leaves_a_sure_one(rng):
    X, y = wave(rng, 100)
    guarded = KernelRegression(2).fit(X, y)
    plain = KernelRegression(2, bandwidth=guarded.bandwidth_).fit(X, y)
    assert_allclose(guarded.predict(X), plain.predict(X))
    assert abs(guarded.predict([[2.5]])) < 2 < 10 < abs(plain.predict([[2.5]]))
    assert_allclose(KernelRegression(2).fit(X, X[:, 0] ** 2).predict([[3.0]]), 9, rtol=1e-6)


def test_bands_hold_the_curve_about_as_often_as_they_claim(rng):
    inside = []
    for _ in range(30):
        X = rng.uniform(0, 1, (300, 1))
        y = X[:, 0] + (0.05 + X[:, 0]) * rng.standard_normal(300)
        lower, upper = KernelRegression(1, bandwidth=0.04).fit(X, y).band(GRID[::20], 0.9)
        inside.append((lower < GRID[::20, 0]) & (GRID[::20, 0] < upper))
    assert 0.87 < np.mean(inside) < 0.95


def test_copies_are_merged_but_chance_ties_are_not(rng):
    X, y = wave(rng, 200)
    once = KernelRegression().fit(X, y).bandwidth_
    assert_allclose(KernelRegression().fit(np.tile(X, (2, 1)), np.tile(y, 2)).bandwidth_, once)
    rows = rng.integers(200, size=300)
    assert 0.6 < KernelRegression().fit(X[rows], y[rows]).bandwidth_ / once < 2
    for coarse in (X * 8).round(), (X * 50).round():
        for labels in y > 0, (3 * y).round():
            assert KernelRegression().fit(coarse, labels).n_copies_ == 0
            assert KernelRegression().fit(np.tile(coarse, (3, 1)), np.tile(labels, 3)).n_copies_ == 400


def test_categories_follow_their_formulas_in_any_kind_of_table():
    table, y = shops()
    query = table.iloc[[7]]
    weights = np.where(table.town == "Rye", 0.7, 0.15) * 0.4 ** abs(table.floor - 2)
    weights *= np.exp(-0.5 * ((table.area - table.area[7]) / 0.1) ** 2)
    words = np.array(["low", "mid", "high", "top", "roof"])
    named = table.assign(floor=words[table.floor])
    for X, ordered in [
        (table, "floor"),
        (table.to_numpy(), [2]),
        (table.to_numpy().tolist(), -1),
        (named, {"floor": words}),
        (named.astype({"floor": pd.CategoricalDtype(words, ordered=True), "town": "category"}), None),
        (pl.DataFrame(named.to_dict("list"), schema_overrides={"floor": pl.Enum(words)}), None),
    ]:
        model = KernelRegression(bandwidth=[0.3, 0.1, 0.4], ordered=ordered).fit(X, y)
        assert_allclose(model.predict(X)[7], weights @ y / weights.sum())
        assert_allclose(model.bandwidth_, [0.3, 0.1, 0.4])
    model = KernelRegression(1, ordered="floor").fit(table, y)
    towns = model.predict(pd.concat([query.assign(town=town) for town in ("Ely", "Diss", "Rye")]))
    assert towns[0] < towns[1] < towns[2] and towns[2] - towns[0] > 0.8
    assert np.isnan(model.slopes(query)[0]).tolist() == [True, False, True]
    assert np.argmax(model.effect("town")[1]) == 1
    assert KernelRegression().fit(table[["town"]], y).score(table[["town"]], y) > 0.1


def test_several_targets_by_name_and_in_standard_units(rng):
    X, y = wave(rng, 100)
    Y = pd.DataFrame({"a": y, "b": 5 + 100 * y})
    model = KernelRegression().fit(X, Y)
    assert_allclose(model.predict(X, "b"), 5 + 100 * model.predict(X)[:, 0])
    assert_allclose(*model.predict(X, [1, "a"], standardized=True).T, atol=1e-12)
    assert_allclose(model.r2(X, Y), [model.score(X, Y)] * 2)


def test_reduction_keeps_the_fit_better_than_chance(rng):
    X, y = wave(rng, 600, 2)
    queries, full = rng.uniform(0, 1, (200, 2)), KernelRegression().fit(X, y)
    half, fewer = (KernelRegression(reduce=amount).fit(X, y) for amount in (0.5, 595))
    assert (len(half.support_), len(fewer.support_)) == (300, 5)
    chance = KernelRegression(bandwidth=full.bandwidth_).fit(X[:300], y[:300])
    gaps = [np.std(model.predict(queries) - full.predict(queries)) for model in (half, chance)]
    assert gaps[0] < gaps[1] / 3


def test_every_row_is_in_one_part_and_with_its_group():
    groups = np.arange(1001) // 2
    parts = split_rows(1001, {"a": 5, "none": 0, "b": 3, "c": 1, "d": 1}, 3, groups)
    assert sorted(np.concatenate(list(parts.values()))) == list(range(1001))
    assert [len(set(groups[rows])) for rows in parts.values()] == [250, 151, 50, 50]


@pytest.mark.parametrize(
    "options", [{"bandwidth_type": "point", "reduce": 0.2}, {"bandwidth_type": "neighbors"}]
)
def test_saved_and_pickled_models_predict_the_same(options, tmp_path):
    table, y = shops()
    model = KernelRegression(1, Epanechnikov(order=2), ordered="floor", **options).fit(table, y)
    sigsift.save(model, tmp_path / "m")
    for twin in sigsift.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.band(table), model.band(table))


def test_a_model_of_format_1_opens():
    model = sigsift.load(Path(__file__).parent.parent / "models/v1-KernelRegression.safetensors")
    table, y = shops()
    expected = KernelRegression(1, bandwidth=[0.1, 0.1, 0.5], ordered="floor").fit(table, y).predict(table)
    assert_allclose(model.predict(table), expected)


@pytest.mark.parametrize("name", ["_stored", "_precisions", "levels_", "x_scale_", "ordered_", "support_"])
def test_a_model_whose_parts_disagree_is_refused(name, tmp_path):
    model = KernelRegression(bandwidth=[0.1, 0.1, 0.5]).fit(*shops())
    setattr(model, name, getattr(model, name)[1:])
    sigsift.save(model, tmp_path / "m")
    with pytest.raises(InputError, match="damaged"):
        sigsift.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 3}, "degree must be a whole number from 0 to 2"),
        ({"kernel": "box"}, "kernel must be one of gaussian"),
        ({"kernel": np.exp}, "Custom"),
        ({"bandwidth": "silverman"}, "cv, aic, validation"),
        ({"bandwidth": 0.1}, "one bandwidth for each column"),
        ({"bandwidth": [0.1, 0.1]}, "one for each column"),
        ({"bandwidth": [0.1, 0, 1]}, "must be positive"),
        ({"bandwidth": [0.1, -1, 1]}, "not negative"),
        ({"bandwidth": [0.9, 1, 1]}, r"town must be in \[0, 0.6667\]"),
        ({"bandwidth": 500, "bandwidth_type": "neighbors"}, "from 1 to 120"),
        ({"ordered": "town"}, "its order must be given"),
        ({"ordered": {"town": ["Ely", "Rye"]}}, "'Wem' has no place"),
        ({"categorical": "roof"}, "no column 'roof'"),
        ({"powers": [1, -1]}, "each power"),
        ({"reduce": 120}, "from 0 to 119"),
    ],
)
def test_bad_parameters_are_named_and_leave_no_model(options, message):
    table, y = shops()
    model = KernelRegression(bandwidth=[0.1, 0.1, 0.5]).fit(table, y).set_params(**options)
    with pytest.raises(InputError, match=message):
        model.fit(table, y)
    with pytest.raises(NotFittedError):
        model.predict(table)


@pytest.mark.parametrize(
    ("column", "dtype"), [("town", "str"), ("town", "category"), ("floor", "Int64"), ("area", float)]
)
def test_a_missing_value_is_named(column, dtype):
    table, y = shops()
    table = table.astype({column: dtype})
    table.loc[4, column] = None
    with pytest.raises(InputError, match=f"{column}.*row 4"):
        KernelRegression().fit(table, y)
