"""Against R's np package, and on public tables."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigsift.io import read_table
from sigsift.regression import KernelRegression

pytestmark = pytest.mark.xdist_group("KernelRegression")


@pytest.fixture(scope="module")
def np_values(data):
    return json.loads((data / "tables/reference_np.json").read_text())


def columns(data, file, inputs, target):
    table = read_table(data / "tables" / file)
    table = table.select([*table.choose(inputs), *table.choose(target)]).complete()
    return table.select(inputs), table[target]


@pytest.mark.parametrize("number", range(18))
def test_fits_slopes_and_bandwidths_match_np(number, np_values, data):
    case = np_values["cases"][number]
    X, y = columns(data, case["file"], case["x"], case["y"])
    X, grid, degree = X.numbers(), np.array(case["grid"])[:, None], int(case["regtype"] == "ll")
    model = KernelRegression(degree, bandwidth=case["h"]).fit(X, y)
    # np's local linear fit breaks down where one row has all the weight, as at Engel's richest household.
    limit = 2700 if case["file"] == "engel.csv" and degree and case["method"] == "cv.aic" else np.inf
    near, usual = grid[:, 0] < limit, X[:, 0] < limit
    assert_allclose(model.predict(grid)[near], np.array(case["fit"])[near], atol=1e-6, rtol=0)
    assert_allclose(model.slopes(grid)[near, 0], np.array(case["grad"])[near], atol=1e-6, rtol=0)
    assert_allclose(model.predict(X)[usual], np.array(case["fitted_train"])[usual], atol=1e-6, rtol=0)
    chosen = KernelRegression(degree, bandwidth={"cv.ls": "cv", "cv.aic": "aic"}[case["method"]]).fit(X, y)
    assert_allclose(chosen.bandwidth_, case["h"], rtol=1e-3)
    if case["method"] == "cv.ls":
        assert_allclose(chosen.loo_mse(), case["cv"], rtol=1e-6)
        twice = KernelRegression(degree).fit(np.tile(X, (2, 1)), np.tile(y, 2))
        assert_allclose(twice.bandwidth_, case["h"], rtol=1e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "uniform"])
@pytest.mark.parametrize("degree", [0, 1])
def test_other_kernels_match_np(kernel, degree, np_values, data):
    case, (X, y) = (
        np_values["fixed"][f"{kernel} {('lc', 'll')[degree]}"],
        columns(data, "mcycle.csv", "times", "accel"),
    )
    model = KernelRegression(degree, kernel, case["h"] * (5**0.5 if kernel == "epanechnikov" else 1))
    assert_allclose(model.fit(X.numbers(), y).predict(np.c_[case["grid"]]), case["fit"], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("name", "inputs", "target", "ordered"),
    [("Italy", "year", "gdp", "year"), ("wage1", "female,married,educ,exper,tenure", "lwage", None)],
)
def test_categorical_columns_match_np(name, inputs, target, ordered, np_values, data):
    case, (X, y) = np_values["mixed"][name], columns(data, f"{name}.csv", inputs, target)
    X = X.to_polars()
    given = KernelRegression(bandwidth=case["bw"], ordered=ordered).fit(X, y)
    assert_allclose(given.predict(X), case["fitted_train"], atol=1e-6, rtol=0)
    assert KernelRegression(ordered=ordered).fit(X, y).loo_mse() < 1.0001 * case["cv"]


def test_the_hard_cases(data):
    cases = json.loads((data / "tables/hard_cases.json").read_text())
    cases = {case["name"]: (np.c_[case["x"]], case["y"]) for case in cases}
    assert_allclose(KernelRegression(bandwidth=0.05).fit(*cases["far_from_data"]).predict([[5]]), 12)
    assert_allclose(KernelRegression(bandwidth=0.1).fit(*cases["slope"]).slopes([[0.5]]), 2, rtol=1e-4)
    assert_allclose(KernelRegression(1, bandwidth=1e8).fit(*cases["large_units"]).predict([[5e8]]), 11)
    assert_allclose(KernelRegression().fit(*cases["every_row_twice"]).bandwidth_, 0.02, rtol=0.05)
    assert_allclose(KernelRegression().fit(*cases["two_scales"]).bandwidth_, 0.0037, rtol=0.05)


UCI = [
    ("yacht_hydrodynamics.data", "0-5", 6, 1.031),
    ("Concrete_Data.csv", "0-7", 8, 31.07),
    ("auto-mpg.data", "1-7", 0, 5.920),
    ("ENB2012_data.xlsx", "0-7", 8, None),
    ("winequality-red.csv", "0-10", 11, None),
]


@pytest.mark.parametrize(("file", "inputs", "target", "best"), UCI[:3])
def test_the_search_finds_the_best_known_error(file, inputs, target, best, data):
    X, y = columns(data, file, inputs, target)
    assert KernelRegression().fit(X.numbers(), y).loo_mse() < 1.02 * best


def test_reduction_by_half_loses_less_than_a_random_half(data, rng):
    gains = []
    for file, inputs, target, _ in UCI:
        X, y = columns(data, file, inputs, target)
        X, y = np.hsplit(rng.permutation(np.unique(np.c_[X.numbers(), y], axis=0)), [-1])
        test, stored, half = slice(len(y) // 4), slice(len(y) // 4, None), slice(len(y) * 5 // 8, None)
        reduced = KernelRegression(reduce=0.5).fit(X[stored], y[stored])
        chance = KernelRegression(bandwidth=reduced.bandwidth_).fit(X[half], y[half])
        gains.append(reduced.score(X[test], y[test]) - chance.score(X[test], y[test]))
    assert np.mean(gains) > 0.005
