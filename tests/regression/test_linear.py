import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigsift
from sigsift import InputError
from sigsift.regression import LinearMLE, estimate
from sigsift.regression.linear.noise import NOISES, draw
from tests.helpers import noise
from tests.reference.linear import exact_least_squares, generalised, least_error

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


def with_ones(A):
    return np.column_stack([np.ones(len(A)), A])


@parametrize_with_checks([LinearMLE()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(name, data):
    truth = json.loads((data / "nist/certified.json").read_text())[name]
    table = np.loadtxt(data / f"nist/{name}.dat", skiprows=60)
    beta, errors = np.array(truth["beta"], float), np.array(truth["se"], float)
    A = table[:, 1:] ** np.arange(1, len(beta)) if "degree" in truth["model"] else table[:, 1:]
    model = LinearMLE(fit_intercept=truth["intercept"]).fit(A, table[:, 0])
    for fit in model.fit_, estimate(with_ones(A) if truth["intercept"] else A, table[:, 0]):
        assert_allclose(fit.unknowns, beta, rtol=1e-7 if name == "Filip" else 10**-12.5)
        assert_allclose(fit.unknowns_stderr, errors, rtol=1e-6, atol=0 if errors.any() else 1e-12)


def test_public_hard_cases(data):
    cases = {case["name"]: case for case in json.loads((data / "tables/hard_cases.json").read_text())}

    def fit(name):
        return LinearMLE().fit(np.reshape(cases[name]["x"], (len(cases[name]["y"]), -1)), cases[name]["y"])

    assert_allclose(fit("huge_inputs").fit_.unknowns, [25 / 6, -1e-13 / 6], rtol=1e-12)
    assert_allclose(fit("unequal_scales").coef_, [1e-7, 2], rtol=1e-12)
    with pytest.raises(InputError, match="columns 1, 2 and the intercept are dependent"):
        fit("dependent_columns")


@pytest.mark.parametrize("digits", [0, 3, 4.5, 6, 9, 12])
@pytest.mark.parametrize("size", [0, 1])
def test_the_answer_is_exact_at_any_condition_and_in_any_units(digits, size, rng):
    U, V = np.linalg.qr(noise(rng, (40, 6)))[0], np.linalg.qr(noise(rng, (6, 6)))[0]
    units = 10.0 ** rng.integers(-30, 30, 6)
    A = U * np.logspace(0, -digits, 6) @ V * units
    y = A @ (1 / units) + size * noise(rng, 40)
    fit = estimate(A, y)
    assert_allclose(fit.coef, exact_least_squares(A, y), rtol=1e-13)
    assert fit.method == ("Cholesky" if digits < 5 else "QR") or digits == 4.5


@pytest.mark.parametrize("copies", [300, 20_000])
@pytest.mark.parametrize("degree", [2, 9])
def test_a_long_table_is_as_exact_as_a_short_one(copies, degree, rng):
    A, y = np.vander(np.linspace(0, 1, 24), degree + 1), noise(rng, 24)
    assert_allclose(estimate(np.tile(A, (copies, 1)), np.tile(y, copies)).coef, estimate(A, y).coef, 1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("law", NOISES)
def test_units_do_not_matter(scale, law, rng):
    A, y = noise(rng, (30, 2)), noise(rng, 30)
    plain, scaled = estimate(A, y, law, intercept=True), estimate(A * scale, y * scale, law, intercept=True)
    assert_allclose([scaled.coef, scaled.stderr], [plain.coef, plain.stderr], rtol=1e-7)


@pytest.mark.parametrize(("start", "step"), [(4e9, 1e-3), (1.7e18, 1e6)])
def test_time_stamps(start, step, rng):
    time = start + step * np.arange(200)
    A = np.column_stack([time, noise(rng, 200)])
    y = (time - start) / step + 0.01 * noise(rng, 200)
    expected = exact_least_squares(with_ones(A), y)
    assert_allclose(estimate(A, y, intercept=True).unknowns, expected, rtol=1e-14)
    assert_allclose(estimate(np.column_stack([A, np.full(200, 2)]), y).coef[:2], expected[1:], rtol=1e-14)
    for law in NOISES:
        far, near = (estimate(A - [shift, 0], y, law, intercept=True) for shift in (0, start))
        assert_allclose([far.coef, far.stderr], [near.coef, near.stderr], rtol=1e-6)


def test_the_powers_of_a_time_stamp_keep_its_digits():
    seconds = np.arange(100.0)
    fit = estimate(4e9 + seconds, 1 + 2 * seconds + 3 * seconds**2, intercept=True, degree=2, names=["t"])
    assert fit.terms == ["(t - 4000000050)", "(t - 4000000050)^2"]
    assert_allclose(fit.predict([[4e9 + 200]]), 1 + 400 + 120_000, rtol=1e-13)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("form", ["dense", "sparse", "operator"])
@pytest.mark.parametrize("given", ["nothing", "weights", "variances", "covariance"])
def test_gaussian_noise_equals_the_textbook(dtype, form, given, rng, monkeypatch):
    monkeypatch.setattr("sigsift.regression.linear.inputs.DENSE", 0)
    A, Y = noise(rng, (30, 4), dtype) * [1, 1e3, 1e-3, 1] + 1, noise(rng, (30, 2), dtype)
    mixing, variances = noise(rng, (30, 60), dtype), rng.uniform(0.1, 10, 30)
    cov = {"nothing": np.eye(30), "covariance": mixing @ mixing.conj().T}.get(given, np.diag(variances))
    options = {"weights": {"weights": 1 / variances}, "variances": {"noise_cov": variances}, "nothing": {}}
    matrix = {"dense": np.array, "sparse": scipy.sparse.coo_matrix, "operator": aslinearoperator}[form](A)
    fit = estimate(matrix, Y, intercept=True, **options.get(given, {"noise_cov": cov}))

    x, covariance = generalised(with_ones(A), Y, cov)
    residuals = Y - with_ones(A) @ x
    powers = np.einsum("ik,ik->k", residuals.conj(), np.linalg.solve(cov, residuals)).real / 25
    covariance = covariance * (powers if given in ("nothing", "weights") else np.ones(2))[:, None, None]
    assert_allclose(fit.unknowns, x.T, rtol=1e-8)
    assert_allclose(fit.residuals, residuals, atol=1e-9)
    assert_allclose(fit.noise_std**2, powers)
    assert_allclose(fit.covariance, covariance, rtol=1e-7)
    assert_allclose(fit.cramer_rao, covariance, rtol=1e-7)
    assert_allclose(fit.stderr**2, np.einsum("kii->ki", covariance).real[:, 1:])
    assert ("LSQR" in fit.method) == (form != "dense")


@pytest.mark.parametrize("law", NOISES)
def test_a_row_of_weight_zero_is_ignored(law, rng):
    A, y = noise(rng, (20, 2)), noise(rng, 20)
    weighted = LinearMLE(law).fit(A, y + 100 * (np.arange(20) < 3), weights=np.arange(20) >= 3)
    plain = LinearMLE(law).fit(A[3:], y[3:])
    assert_allclose([weighted.coef_, weighted.stderr_], [plain.coef_, plain.stderr_], rtol=1e-7)


@pytest.mark.parametrize("law", ["laplace", "uniform"])
@pytest.mark.parametrize("shape", [(2, 1), (9, 1), (40, 30), (300, 4), (6000, 2)])
@pytest.mark.parametrize("values", ["smooth", "ties", "exact", "outliers"])
def test_laplace_and_uniform_fits_reach_the_optimum(law, shape, values, rng):
    A = rng.integers(1, 4, shape).astype(float) if values == "ties" else rng.standard_t(2, shape)
    errors = {"smooth": noise(rng, len(A)), "ties": rng.integers(-1, 2, len(A)), "exact": 0}
    y = A.sum(axis=1) + errors.get(values, 1e4 * (np.arange(len(A)) % 7 == 0))
    sizes = np.abs(y - A @ estimate(A, y, law).coef)
    reached = sizes.sum() if law == "laplace" else sizes.max()
    assert reached == pytest.approx(least_error(A, y, law), rel=1e-9, abs=1e-9)


def test_the_median_and_the_midrange():
    y, ones = [1.0, 2, 3, 4, 1e9], np.ones(5)
    assert estimate(ones, y, "laplace").coef == pytest.approx(3, abs=1e-6)
    assert estimate(ones, y, "uniform").coef == pytest.approx(500_000_000.5, rel=1e-12)


@pytest.mark.parametrize("law", [*NOISES, "complex"])
@pytest.mark.parametrize("shape", [(12, 3), (60, 30), (300, 3)])
def test_errors_and_intervals_are_what_they_claim(law, shape, rng):
    A, trials = rng.random(shape), 600 if shape[1] > 3 else 2000
    Y = noise(rng, (len(A), trials), complex) if law == "complex" else draw(rng, law, (len(A), trials))
    fit = estimate(A, Y, "gaussian" if law == "complex" else law)
    lower, upper = fit.interval()
    assert np.mean((lower.real < 0) & (upper.real > 0)) == pytest.approx(0.95, abs=0.02)
    assert np.mean(fit.stderr**2) == pytest.approx(np.mean(np.abs(fit.coef) ** 2), rel=0.17)
    assert np.mean(fit.noise_std) == pytest.approx(1, abs=0.06)


def test_the_cramer_rao_bound_is_given_only_where_it_applies(rng):
    A, y = noise(rng, (50, 2)), noise(rng, 50)
    bound = estimate(A, y, "laplace", noise_std=3).cramer_rao
    assert_allclose(bound, 4.5 * np.linalg.inv(A.T @ A))
    assert estimate(A, y, "uniform").cramer_rao is None and estimate(A, y, ridge=1).cramer_rao is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(e=0.1 * t.a + 0.7 * t.c), "columns a, c, e are dependent"),
        (lambda t: t.assign(e=1e9 * (t.a + 3)), "columns a, e and the intercept are dependent"),
        (lambda t: t.assign(e=5.0), "column e is constant"),
        (lambda t: t.assign(e=0.0), "column e is all zeros"),
        (lambda t: t.assign(a=t.a + 4e9, e=t.a + 4e9 + t.b), "columns a, b.*e.* are dependent"),
        (lambda t: t.assign(e=t.a, f=t.b), "columns a, e are dependent.*columns b, f are"),
        (lambda t: t.head(3), "fewer rows than unknowns: 3 samples for 4"),
    ],
)
def test_dependence_is_named_or_else_solved_on_request(spoil, message, rng):
    table = spoil(pd.DataFrame(noise(rng, (50, 3)), columns=list("abc")))
    y = noise(rng, len(table))
    with pytest.raises(InputError, match=f"{message}.*minimum-norm"):
        LinearMLE().fit(table, y)
    model = LinearMLE(minimum_norm=True).fit(table, y)
    centred = (table - table.mean()).to_numpy()
    shortest = np.linalg.pinv(centred, rcond=1e-5 if table.a.mean() > 1e9 else 1e-14) @ (y - y.mean())
    assert_allclose(model.coef_, shortest, atol=1e-5)
    assert_allclose(model.predict(table), centred @ shortest + y.mean(), atol=1e-5)
    assert "rank" in model.fit_.notes[0]


@pytest.mark.parametrize("form", [np.array, aslinearoperator])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_ridge_and_least_norm_with_few_rows(form, dtype, rng):
    A, y = noise(rng, (8, 20), dtype), noise(rng, 8, dtype)
    assert_allclose(estimate(form(A), y, minimum_norm=True).coef, np.linalg.pinv(A) @ y)
    B = with_ones(A)
    normal = B.conj().T @ B + np.diag([0] + [0.3] * 20)
    fit = estimate(form(A), y, ridge=0.3, intercept=True, noise_std=1)
    assert_allclose(fit.unknowns, np.linalg.solve(normal, B.conj().T @ y))
    assert_allclose(fit.covariance, np.linalg.inv(normal), atol=1e-10)


def test_a_ridge_on_very_many_columns(rng):
    A, y = noise(rng, (10, 100_000)) + np.eye(1, 100_000) * 4e9, noise(rng, 10)
    fit, centred = estimate(A, y, ridge=1e4, intercept=True), A - A[0] - (A - A[0]).mean(axis=0)
    expected = centred.T @ np.linalg.solve(centred @ centred.T + 1e4 * np.eye(10), y - y.mean())
    assert_allclose(fit.coef, expected, atol=1e-15)
    assert_allclose(fit.predict(A), centred @ expected + y.mean(), atol=1e-9)
    assert fit.stderr is None


@pytest.mark.parametrize("columns", [1, 3])
def test_a_minimax_fit_whose_worst_rows_say_nothing(columns, rng):
    A = rng.integers(0, 2, (3000, columns)) * 1.0
    y = A.sum(axis=1) + np.where(A.any(axis=1), 1, 5) * rng.integers(0, 2, 3000)
    assert np.abs(y - A @ estimate(A, y, "uniform").coef).max() == pytest.approx(5)


def test_a_large_sparse_matrix(rng):
    A = scipy.sparse.random_array((20_000, 6000), density=1.5e-3, rng=rng) * 10.0 ** rng.integers(-6, 6, 6000)
    A, x = scipy.sparse.hstack([A, 4e9 + rng.random((20_000, 1))]).tocsc(), np.r_[noise(rng, 6000), 0]
    x[:-1] /= A.max(axis=0).toarray()[:-1]
    model = LinearMLE().fit(A, A @ x + 2)
    assert_allclose(model.coef_[:-1], x[:-1], rtol=1e-6)
    assert abs(model.coef_[-1]) < 1e-10 and model.stderr_ is None
    with pytest.raises(InputError, match="columns 7, 6001 are dependent"):
        LinearMLE().fit(scipy.sparse.hstack([A, 3 * A[:, [7]]]), A @ x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "pink"}, "no noise 'pink'"),
        ({"y": np.ones(2)}, "is A transposed"),
        ({"y": [1, np.nan, 3]}, "y has NaN or infinity in row 1"),
        ({"A": [["a"]] * 3}, "must hold numbers"),
        ({"y": [1j, 2, 3], "noise": "laplace"}, "only Gaussian"),
        ({"weights": [1, -1, 1]}, "at index 1"),
        ({"weights": [1, 0, 0]}, "of weight above zero"),
        ({"noise_cov": np.ones((3, 3))}, "positive definite"),
        ({"noise_cov": np.triu(np.ones((3, 3)))}, "not symmetric"),
        ({"noise_cov": np.eye(2)}, "3 rows"),
        ({"A": np.zeros((3, 2)), "minimum_norm": True}, "all zeros"),
        ({"ridge": -1}, "ridge"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        estimate(**{"A": [[1, 0], [1, 1], [1, 3]], "y": [1, 2, 3]} | options)


def test_doubts_are_noted(rng):
    square = estimate(np.eye(2), [1, 2])
    assert np.isnan(square.stderr).all() and "No row is left" in square.notes[0]
    assert "nearly dependent" in estimate(np.vander(np.linspace(0, 1, 30), 12), np.ones(30)).notes[0]
    assert "times the size" in estimate(np.ones(100), 3 * noise(rng, 100), noise_std=1).notes[0]


def test_the_inputs_are_left_alone_and_costly_results_wait(rng):
    A, y = with_ones(5 + rng.random((20, 2))), noise(rng, 20)
    before = A.copy()
    fit = estimate(A, y)
    assert_array_equal(A, before)
    assert "spread" not in vars(fit)


@pytest.mark.parametrize("law", NOISES)
def test_a_model_survives_saving_and_pickling(law, rng, tmp_path):
    table = pd.DataFrame(rng.random((30, 2)), columns=["a", "b"])
    model = LinearMLE(law, degree=2).fit(table, pd.Series(noise(rng, 30), name="c"))
    copy = pickle.loads(pickle.dumps(model))
    sigsift.save(model, tmp_path / "m")
    for other in copy, sigsift.load(tmp_path / "m"):
        assert_array_equal(other.predict(table), model.predict(table))
        assert_array_equal(other.interval(), model.interval())
        assert other.get_params() == model.get_params() and other.target_names_ == ["c"]


def test_a_file_of_format_1():
    model = sigsift.load(Path(__file__).parents[1] / "models/v1-LinearMLE.safetensors")
    assert_allclose(model.predict(pd.DataFrame({"x": [10]})), 21)
    assert_allclose(model.stderr_, 0.004**0.5)
