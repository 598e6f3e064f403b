from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import sigsift
from sigsift import InputError
from sigsift.checkpoint import Checkpoint
from sigsift.classify import (
    Hinge,
    LeastSquares,
    LinearSVM,
    Network,
    Ridge,
    RobustSVM,
    TableClassifier,
    spectrum,
)
from sigsift.io import read_arrays

MODELS = [LeastSquares(), Ridge(), Hinge(), LinearSVM(), RobustSVM(), Network(8), TableClassifier()]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def overlapping(n=120, width=4, n_classes=2):
    """The files in models/ were fitted to overlapping(n_classes=3). They must never be rewritten."""
    X = np.sin(np.arange(n * width) ** 2.0).reshape(n, width)
    y = np.arange(n) % n_classes
    X[np.arange(n), y] += 1.5
    return X + 3, y


@parametrize_with_checks(MODELS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@every_model
def test_units_offsets_and_constant_columns_change_nothing(model):
    X, y = overlapping(n_classes=3)
    expected = clone(model).fit(X, y).decision_function(X)
    odd = X * [1e-200, 1e200, -3, 1] + [0, 0, 0, 1e6]
    if not isinstance(model, Network):  # whose random weights depend on the columns
        odd = np.column_stack([odd, np.full(len(X), 0.1)])
    else:
        odd[:, 2] *= -1
    assert_allclose(clone(model).fit(odd, y).decision_function(odd), expected, atol=0.02)


@every_model
def test_files_of_format_1_and_new_ones(model, tmp_path):
    X, y = overlapping(n_classes=3)
    old = sigsift.load(Path(__file__).parents[1] / f"models/v1-{type(model).__name__}.safetensors")
    assert old.score(X, y) > 0.8
    sigsift.save(fitted := clone(model).fit(X, np.array(["a", "b", "c"])[y]), tmp_path / "m")
    assert_array_equal(sigsift.load(tmp_path / "m").predict(X), fitted.predict(X))
    fitted.n_features_in_ = 5
    sigsift.save(fitted, tmp_path / "m")
    with pytest.raises(InputError, match="damaged"):
        sigsift.load(tmp_path / "m")


@pytest.mark.parametrize("shape", [(60, 6), (6, 60)])
@pytest.mark.parametrize("spread", [1, 1e-6])
@pytest.mark.parametrize("rank", [None, 3])
def test_least_squares_is_the_pseudoinverse(shape, spread, rank, rng):
    X, y = rng.standard_normal(shape) * np.geomspace(1, spread, shape[1]), np.arange(shape[0]) % 2
    X[:, 1] = 2 * X[:, 0]
    U, s, V = np.linalg.svd(X, full_matrices=False)
    expected = np.linalg.pinv(U[:, :rank] * s[:rank] @ V[:rank], 1e-13) @ (2 * y - 1)
    model = LeastSquares(rank, scale=False, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_[0], expected, atol=1e-7 * abs(expected).max())


def test_the_rank_is_chosen_where_the_signal_ends(rng):
    y = np.arange(80) % 2
    X = np.outer(y, np.ones(70)) + rng.standard_normal((80, 70))
    assert LeastSquares("auto").fit(X, y).rank_ < 10


@pytest.mark.parametrize("shape", [(30, 4, 2), (30, 4, 3), (12, 40, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_ridge_path_equals_refitting_without_each_row(shape, intercept):
    (X, y), alphas = overlapping(*shape), [0.01, 30]
    model = Ridge(alphas, scale=False, fit_intercept=intercept).fit(X, y)
    targets = np.where(y[:, None] == np.arange(shape[2] == 2, shape[2]), 1, -1)
    for index, alpha in enumerate(alphas):
        peer = RidgeClassifier(alpha, fit_intercept=intercept)
        fits = [clone(peer).fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(X))]
        scores = np.vstack([fit.decision_function(X[[i]]) for i, fit in enumerate(fits)])
        mistakes = [fit.predict(X[[i]])[0] != y[i] for i, fit in enumerate(fits)]
        expected = alpha, np.linalg.norm(peer.fit(X, y).coef_), 1 - peer.score(X, y), np.mean(mistakes)
        found = [values[index] for values in vars(model.path_).values()]
        assert_allclose(found, [*expected, np.mean((scores - targets) ** 2)], atol=1e-9)
        if alpha == model.alpha_:
            assert_allclose(
                X @ model.coef_.T + model.intercept_, peer.decision_function(X).reshape(len(X), -1)
            )


@pytest.mark.parametrize(("descent", "width"), [(False, 4), (True, 4), (False, 18)])
def test_hinge_reaches_the_minimum_of_the_linear_programme(descent, width, rng):
    X, y = overlapping(120 if width == 4 else 400, width)
    if width > 4:  # nearly collinear, with the classes apart along the faintest directions
        X = X * np.geomspace(1e-3, 1, width) @ rng.standard_normal((width, width))
    A, free = (2 * y - 1)[:, None] * np.column_stack([X, np.ones(len(X))]), width + 1
    costs = np.r_[np.zeros(free), np.ones(len(X)) / len(X)]
    bounds = [(None, None)] * free + [(0, None)] * len(X)
    least = scipy.optimize.linprog(
        costs, -np.hstack([A, np.eye(len(X))]), -np.ones(len(X)), bounds=bounds
    ).fun
    margins = (2 * y - 1) * Hinge(descent=descent).fit(X, y).decision_function(X)
    assert 0.1 < least <= np.maximum(0, 1 - margins).mean() < least + 1e-3


@pytest.mark.parametrize(
    "model", [LeastSquares(), LinearSVM(0.3), LinearSVM(scale=False, fit_intercept=False)]
)
def test_descent_converges_to_the_direct_solution(model):
    X, y = overlapping(n_classes=3)
    X[:, 3] = X[:, 2] + 1e-3 * X[:, 3]
    stepped = clone(model).set_params(descent=True).fit(X, y)
    assert stepped.converged_
    assert stepped.loss_curve_[-1] < 0.6 * stepped.loss_curve_[0]
    assert_allclose(stepped.decision_function(X), clone(model).fit(X, y).decision_function(X), atol=2e-3)


def test_the_network_learns_what_no_line_can(rng):
    X = rng.standard_normal((900, 2))
    y = X[:, 0] * X[:, 1] > 0
    model = Network().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.95
    assert model.runs_[:, 0].tolist() == [16, 64, 256]
    assert model.width_ == min(model.runs_.tolist(), key=lambda run: run[1:])[0]


@pytest.mark.parametrize(("model", "saves"), [(Hinge(descent=True), 130), (Network(8, restarts=2), 3)])
def test_a_killed_run_resumes_exactly(model, saves, tmp_path, monkeypatch):
    (X, y), left, save = overlapping(), [saves], Checkpoint.save

    def dying(self, state):
        left[0] -= 1
        if left[0] == 0:
            save(self, state)
            raise KeyboardInterrupt

    expected = clone(model).fit(X, y)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)
    monkeypatch.setattr(Checkpoint, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(X, y, tmp_path / "c")
    resumed, repeated = clone(model).fit(X, y, tmp_path / "c"), -left[0]
    assert_array_equal(resumed.decision_function(X), expected.decision_function(X))
    left[0] = 0
    clone(model).fit(X, y)
    assert repeated == -left[0] - saves  # no step was taken twice
    with pytest.raises(InputError, match="other data"):
        clone(model).fit(X, y[::-1], tmp_path / "c")
    with pytest.raises(InputError, match="other"):
        clone(model).set_params(scale=False).fit(X, y, tmp_path / "c")


def test_restarts_are_added_and_never_make_things_worse(tmp_path):
    X, y = overlapping()
    fits = [Network(8, restarts).fit(X, y, tmp_path / "c") for restarts in (1, 2, 4, 1)]
    assert [len(fit.runs_) for fit in fits] == [1, 2, 4, 4]
    assert_array_equal(fits[2].decision_function(X), Network(8, 4).fit(X, y).decision_function(X))
    for fit in fits:
        assert min(fit.runs_[:, 1:].tolist())[1] in fit.validation_curve_


def test_ctrl_c_stops_the_network(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupted)
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="interrupted"):
        Network(4).fit(*overlapping())


def test_the_spectrum():
    X, _ = overlapping()
    Z, result = (X - X.mean(axis=0)) / X.std(axis=0), spectrum(X)
    assert_allclose(result.singular_values, np.linalg.svd(Z)[1])
    assert_allclose(result.scores @ result.components, Z)


@pytest.mark.parametrize(("file", "percent"), [("3", 1.78), ("4", 3.25), ("5", 8.61), ("v73/4", 3.25)])
@pytest.mark.parametrize("descent", [False, True])
def test_plain_least_squares_reproduces_the_study(file, percent, descent, data):
    arrays = read_arrays(data / f"uav/{file[:-1]}pub_dataset{file[-1]}.mat")
    train, test = ((arrays[name][:, :-1], arrays[name][:, -1]) for name in ("data_tr", "data_te"))
    model = LeastSquares(scale=False, fit_intercept=False, descent=descent).fit(*train)
    assert round(100 * (1 - model.score(*test)), 2) == percent


@pytest.mark.parametrize("model", [Hinge(), Network(32)])
def test_training_by_steps_does_not_depend_on_the_threads_of_blas(model, rng):
    X, y = rng.standard_normal((1200, 64)), rng.integers(8, size=1200)
    scores = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            model.fit(X, y)
        scores.append(model.decision_function(X[:9]))
    assert np.array_equal(*scores)
