import copy

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigsift
from sigsift import InputError
from sigsift.filters import KRLST
from sigsift.kernels import WEIGHTINGS, Cauchy, Custom, Epanechnikov, Gaussian, Laplacian, Polynomial
from tests.reference.kernel_filters import gram
from tests.reference.smoothing import PROFILES


@pytest.mark.parametrize(
    "kernel", [Gaussian(0.7), Laplacian(2), Cauchy(0.3), Polynomial(3, 0.5, 2)], ids=repr
)
@pytest.mark.parametrize("seed", range(5))
def test_kernels_equal_their_formulas(kernel, seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 12)
    a, b = (rng.standard_normal((rng.integers(1, 50), size)) * 10.0 ** (seed - 2) for _ in "ab")
    assert_allclose(kernel(a, b), gram(kernel, a, b), rtol=1e-11, atol=1e-120)
    assert_allclose(kernel.diagonal(a), gram(kernel, a, a).diagonal())


@pytest.mark.parametrize("name", PROFILES)
def test_the_kernels_of_regression_equal_their_formulas(name):
    distances = np.linspace(0, 2, 81)
    assert_allclose(WEIGHTINGS[name]([0], distances)[0], PROFILES[name](distances), atol=1e-14)


def test_the_exponential_is_exact_to_rounding():
    distances = np.linspace(0, 299, 20_001)
    assert_allclose(Laplacian(1)([0], distances)[0], np.exp(-distances), rtol=1e-15)


def test_a_custom_kernel_works_in_a_filter_but_is_never_saved(rng, tmp_path):
    custom = Custom(numba.njit(lambda a, b: 1 / (1 + np.sum((a - b) ** 2))))
    x = rng.standard_normal(300)
    model = copy.deepcopy(KRLST(3, kernel=custom))
    assert_allclose(
        model.process(x, x**2).error, KRLST(3, kernel=Cauchy(1)).process(x, x**2).error, atol=1e-6
    )
    with pytest.raises(InputError, match="holds no code"):
        sigsift.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(0), "width"),
        (lambda: Epanechnikov(order=4), "order"),
        (lambda: KRLST(3, kernel=Epanechnikov()), "needs a kernel"),
        (lambda: Polynomial(1.5), "degree"),
        (lambda: Custom(lambda a, b: "text"), "cannot compile"),
        (lambda: Gaussian(1)([[1, 2]], [[1, 2, 3]]), "2 columns but b has 3"),
        (lambda: Gaussian(1)([1j], [1]), "complex"),
    ],
)
def test_bad_kernels_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
