"""Inputs that are easily got wrong: weights, data frames, far offsets and hard sparse matrices."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sigsift import InputError
from sigsift.regression import LinearMLE, estimate
from tests.helpers import noise


@pytest.mark.parametrize("law", ["gaussian", "laplace"])
def test_sample_weight_equals_repeating_the_rows(law, rng):
    A, y, counts = noise(rng, (30, 2)), noise(rng, 30), rng.integers(0, 5, 30)
    expected = LinearMLE(law).fit(A.repeat(counts, 0), y.repeat(counts)).coef_
    pipeline = make_pipeline(LinearMLE(law)).fit(A, y, linearmle__sample_weight=counts)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(LinearMLE(law).set_fit_request(sample_weight=True))
        routed.fit(A, y, sample_weight=list(counts))
    assert_allclose([pipeline[0].coef_, routed[0].coef_], [expected] * 2, rtol=1e-7)
    with pytest.raises(InputError, match="use weights"):
        LinearMLE("uniform").fit(A, y, sample_weight=counts)
    with pytest.raises(TypeError, match="sample_weights"):
        LinearMLE().fit(A, y, sample_weights=counts)


@pytest.mark.parametrize("name", [n for n in dir(estimator_checks) if n.startswith("check_sample_weight")])
def test_scikit_learn_checks_of_weights_pass_if_too_few_rows_are_allowed(name):
    getattr(estimator_checks, name)("LinearMLE", LinearMLE(minimum_norm=True))


def test_r2_follows_the_weights(rng):
    A, y, counts = noise(rng, (30, 2)), np.r_[1e4, noise(rng, 29)], np.r_[0, rng.integers(1, 5, 29)]
    repeated = estimate(A.repeat(counts, 0), y.repeat(counts), intercept=True)
    assert estimate(A, y, intercept=True, weights=counts).r2 == pytest.approx(repeated.r2)
    assert np.isnan(estimate(A, np.full(30, 0.1), intercept=True).r2)


@pytest.mark.parametrize("law", ["gaussian", "laplace"])
def test_time_stamps_in_y_cost_the_slopes_no_digits(law, rng):
    A = noise(rng, (3000, 8))
    y = 4e9 + (A.sum(axis=1) + noise(rng, 3000)) / 1000
    far, near = (estimate(A, y - shift, law, intercept=True).coef for shift in (0, 4e9))
    assert_allclose(far, near, rtol=1e-9)


def test_a_polynomial_in_years(rng):
    years, y = np.arange(1980.0, 2021), noise(rng, 41)
    fit = estimate(years, y, intercept=True, degree=6)
    assert_allclose(fit.predict(years), np.polynomial.Polynomial.fit(years, y, 6)(years))


@pytest.mark.parametrize("degree", [1, 2])
def test_data_frames(degree, rng):
    table = pd.DataFrame({"t": 4e9 + np.arange(20), "n": rng.integers(0, 9, 20), "v": noise(rng, 20)})
    y = noise(rng, 20)
    fit = estimate(table.convert_dtypes(), y, intercept=True, degree=degree)
    assert_allclose(fit.predict(table[["v", "t", "n"]]), y - fit.residuals, atol=1e-6)
    dated = table.assign(day=pd.date_range("2020", periods=20))
    with pytest.raises(InputError, match="column day of A holds datetime"):
        estimate(dated, y)
    with pytest.raises(InputError, match="dates"):
        LinearMLE().fit(dated, y)
    with pytest.raises(InputError, match="masked"):
        LinearMLE().fit(table, np.ma.masked_less(y, 0))


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("kind", ["stamps", "powers", "units"])
def test_a_hard_sparse_matrix_is_solved_exactly(form, kind, rng, monkeypatch):
    monkeypatch.setattr("sigsift.regression.linear.inputs.DENSE", 0)
    A = {
        "stamps": np.column_stack([np.ones(200), 4e9 + np.arange(200), noise(rng, 200)]),
        "powers": np.vander(np.linspace(0, 1, 200), 12),
        "units": noise(rng, (200, 60)) * np.logspace(-8, 8, 60),
    }[kind]
    y = noise(rng, 200)
    fit, exact = (estimate(matrix, y, minimum_norm=kind == "units") for matrix in (form(A), A))
    assert_allclose([fit.coef, fit.stderr], [exact.coef, exact.stderr], rtol=1e-6)


def test_sparse_matrices_in_other_roles(rng, monkeypatch):
    monkeypatch.setattr("sigsift.regression.linear.inputs.DENSE", 0)
    A, y = np.column_stack([noise(rng, 50), np.ones(50)]), 5 + noise(rng, 50)
    for law in "gaussian", "laplace":
        assert estimate(scipy.sparse.csr_array(A), y, law).r2 == pytest.approx(estimate(A, y, law).r2)
    for cov in 4, 4 * scipy.sparse.eye_array(50):
        assert_allclose(estimate(A, y, noise_cov=cov).stderr, estimate(A, y, noise_std=2).stderr)
    with pytest.raises(InputError, match="rmatvec"):
        estimate(LinearOperator(A.shape, A.dot), y)
