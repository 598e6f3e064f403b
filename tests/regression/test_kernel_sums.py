"""The fast sums and their shortcuts, against the textbook."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift.kernels import WEIGHTINGS, Custom, Epanechnikov, Gaussian
from sigsift.regression import KernelRegression
from sigsift.regression.smoothing import transform
from sigsift.regression.smoothing.cells import CellCriterion
from sigsift.regression.smoothing.criteria import Criterion, PairCriterion, Problem
from sigsift.regression.smoothing.points import Recipe, Rows
from sigsift.regression.smoothing.space import Space
from tests.reference import smoothing as textbook

pytestmark = pytest.mark.xdist_group("KernelRegression")
degrees = pytest.mark.parametrize("degree", [0, 1, 2])


def surface(rng, n, d, targets=1, draw="uniform"):
    X = rng.uniform(-1.7, 1.7, (n, d)) if draw == "uniform" else rng.standard_normal((n, d))
    y = np.sin(2 * X[:, :1] + np.arange(targets)) + 0.3 * X[:, -1:] ** 2
    return Rows(X, y + 0.2 * rng.standard_normal(y.shape), rng.uniform(0.3, 1, n))


def problem(rows, degree=0, method="cv", kernel="gaussian", held_out=None, **options):
    d = rows.x.shape[1]
    options = {"numeric": d, "caps": np.full(d, np.inf)} | options
    return Problem(Recipe(WEIGHTINGS[kernel], degree, **options), rows, method, held_out, 0)


@degrees
@pytest.mark.parametrize("kernel", textbook.PROFILES)
@pytest.mark.parametrize(
    "shape", [{}, {"product": True}, {"powers": (1, 2)}, {"powers": (0.5,), "product": True}]
)
def test_fits_equal_weighted_least_squares(degree, kernel, shape, rng):
    X, y, weights = surface(rng, 400, 2, targets=2)
    X, h, queries = (
        X * [1, 1e6] + [0, 1e9],
        np.array([1.2, 1.5e6]),
        rng.uniform(-1.5, 1.5, (8, 2)) * [1, 1e6] + [0, 1e9],
    )
    model = KernelRegression(degree, kernel, h, **shape).fit(X, y, weights)
    matrix = textbook.hat((X - X[0]) / h, (queries - X[0]) / h, 1, degree, weights, kernel=kernel, **shape)
    assert_allclose(model.predict(queries), matrix @ y, atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_tree_drops_nothing_that_matters(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = surface(rng, int(rng.integers(2000, 30_000)), int(rng.integers(1, 5)), draw="normal")
    kernel, degree = ["gaussian", "picard", "triangle"][seed % 3], seed % 2
    h, queries = rng.uniform(0.5, 1, X.shape[1]) * (1.5 if seed % 3 == 2 else 0.1 * X.shape[1]), X[:10] / 2
    model = KernelRegression(degree, kernel, h, product=seed > 5).fit(X, y, weights**8)
    matrix = textbook.hat(X, queries, h, degree, weights**8, kernel=kernel, product=seed > 5)
    assert_allclose(model.predict(queries), matrix @ y, atol=1e-8)


@pytest.mark.parametrize("kernel", ["gaussian", "cauchy", "picard", "cosine", "epanechnikov2"])
@pytest.mark.parametrize("shape", [{}, {"product": True, "powers": (1, 2)}])
def test_the_slope_of_degree_0_is_the_derivative_of_its_curve(kernel, shape, rng):
    X, y, _ = surface(rng, 200, 2, targets=2)
    model, queries = KernelRegression(0, kernel, [0.9, 1.2], **shape).fit(X, y), rng.uniform(-1, 1, (5, 2))
    differences = [
        (model.predict(queries + step) - model.predict(queries - step)) / 2e-6 for step in 1e-6 * np.eye(2)
    ]
    assert_allclose(model.slopes(queries), np.stack(differences, axis=1), atol=1e-6)


@pytest.mark.parametrize("degree", [1, 2])
def test_slopes_and_standard_errors_of_a_polynomial(degree, rng):
    X, y, weights = surface(rng, 300, 2)
    y, query = y[:, 0], np.array([0.4, -1.5])
    model, k = (
        KernelRegression(degree, bandwidth=0.6).fit(X, y, weights),
        weights * textbook.kernel_weights(X, query, 0.6),
    )
    matrix = textbook.smoother(X, query, k, degree)
    assert_allclose(model.slopes([query])[0], matrix[1:3] @ y, atol=1e-9)
    local = textbook.design(X, query, degree) @ matrix
    variance = k @ (y - local @ y) ** 2 / (k.sum() - k @ local.diagonal())
    assert_allclose(model.predict([query], return_std=True)[1], np.sqrt(variance * matrix[0] @ matrix[0]))


@degrees
def test_criteria_equal_their_formulas(degree, rng):
    X, y, _ = surface(rng, 80, 2)
    rows, h = Rows(X, y, np.ones(80)), np.array([0.6, 0.9])
    cv, aic = (Criterion(problem(rows, degree, method), h**-2).value(h**-2) for method in ("cv", "aic"))
    assert_allclose(np.exp(cv), textbook.leave_one_out(X, y, h, degree), rtol=1e-5)
    assert_allclose(aic, textbook.corrected_aic(X, y, h, degree), rtol=1e-5)


@degrees
@pytest.mark.parametrize("method", ["cv", "aic", "validation"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "cauchy", "product": True, "scaled": False},
        {"kernel": "epanechnikov3"},
        {"kernel": "picard", "powers": (1.0, 1.5)},
    ],
)
def test_gradients_equal_differences(degree, method, options, rng):
    rows, held_out = (surface(rng, n, 4, targets=2) for n in (300, 40))
    for each in rows, held_out:
        each.x[:, 2:] = each.x[:, 2:].round()
    options |= {"numeric": 2, "caps": np.array([np.inf, np.inf, 1, np.inf])}
    precisions, logs = np.array([0.5, 0.4, 1.0, 0.7]), 0.1 * rng.standard_normal(300)
    criterion = Criterion(
        problem(rows, degree, method, held_out=held_out if method == "validation" else None, **options),
        precisions,
    )

    def value(precisions, logs):
        criterion.points.widen(np.exp(logs))
        return criterion.value(precisions)

    a, b = 1e-6 * rng.standard_normal(4), 1e-6 * rng.standard_normal(300)
    changes = [
        value(precisions + a, logs) - value(precisions - a, logs),
        value(precisions, logs + b) - value(precisions, logs - b),
    ]
    value(precisions, logs)
    _, by_precision, by_point = criterion.gradient(precisions, by_point=True)
    assert_allclose([2 * by_precision @ a, 2 * by_point @ b], changes, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize(("n", "h"), [(417, 0.5), (417, 0.05), (7100, 0.2)])
def test_the_symmetric_sums_equal_the_full_ones(n, h, rng):
    each, precisions = problem(surface(rng, n, 3, draw="normal")), np.array([1, 0.1, 0.5]) / h**2
    assert PairCriterion.suits(each)
    fast, full = (kind(each, precisions).gradient(precisions) for kind in (PairCriterion, Criterion))
    assert_allclose(fast[0], full[0], atol=1e-5)
    assert_allclose(fast[1] * precisions, full[1] * precisions, atol=1e-4)


@degrees
@pytest.mark.parametrize(
    ("d", "kernel", "h"), [(1, "gaussian", 0.25), (1, "epanechnikov2", 0.9), (2, "gaussian", 0.5)]
)
@pytest.mark.parametrize("method", ["cv", "aic"])
def test_cells_give_nearly_the_exact_criterion(degree, d, kernel, h, method, rng):
    each, precisions = (
        problem(surface(rng, 1500, d, draw="normal"), degree, method, kernel),
        np.full(d, h**-2),
    )
    cells = CellCriterion(each, Space(each, False).spreads)
    cells.levels = cells.levels_for(precisions, 8)
    assert_allclose(cells.value(precisions), Criterion(each, precisions).value(precisions), atol=3e-3)


@degrees
@pytest.mark.parametrize("h", [[0.03], [5000.0], [0.15, 0.3], [0.2, 5000.0]])
def test_the_fast_transform_is_within_a_millionth_or_declines(degree, h, rng):
    rows, h = surface(rng, 25_000, len(h), targets=2, draw="normal"), np.array(h)
    queries = np.vstack([rng.standard_normal((300, len(h))), rng.uniform(-6, 6, (100, len(h)))])
    fits = transform.predict(problem(rows, degree).recipe, rows, h**-2.0, queries, np.inf)
    model = KernelRegression(degree, bandwidth=h).fit(*rows)
    exact, are_sure = model.predict(queries, return_std=True)[0], np.isfinite(fits[:, 0])
    assert are_sure[:300].mean() > 0.9
    assert_allclose(fits[are_sure], exact[are_sure], atol=5e-7, rtol=0)
    assert_allclose(model.predict(queries), exact, atol=1e-6, rtol=1e-7)


def test_no_result_depends_on_the_threads(rng):
    X, y, _ = surface(rng, 2500, 3)
    one, three = (KernelRegression(1, bandwidth_type="shared", n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert_array_equal(one.predict(X), three.predict(X))


def test_a_custom_kernel_and_a_kernels_own_width(rng):
    X, y, _ = surface(rng, 100, 2)
    custom = KernelRegression(kernel=Custom(lambda a, b: np.exp(-((a[0] - b[0]) ** 2) / 2))).fit(X, y)
    named, wide = KernelRegression().fit(X, y), KernelRegression(kernel=Gaussian(4)).fit(X, y)
    assert_allclose([custom.bandwidth_, 4 * wide.bandwidth_], [named.bandwidth_] * 2, rtol=0.01)
    assert_allclose(custom.slopes(X), named.slopes(X), atol=0.02)
    fits = [
        KernelRegression(kernel=k, bandwidth=h).fit(X, y).predict(X)
        for k, h in [(Epanechnikov(2), 1), ("epanechnikov", 2)]
    ]
    assert_allclose(*fits)
