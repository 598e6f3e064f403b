"""Each fast filter equals its slow twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigsift.filters import GNGD, LMS, MCC, NLMS, LatticeRLS, SignErrorLMS, SignSignLMS
from sigsift.filters.windup import LeastSquaresFilter
from tests.helpers import build, every_type, linear, multichannel, noise, normalised, through, tolerance
from tests.reference import filters as textbook


def plain(kind, n_taps, x, d):
    settings = {"guard": False}
    if issubclass(kind, LeastSquaresFilter):
        # The lattice's prior is the same as the matrix filters' only without forgetting.
        settings |= {"forgetting": 1.0 if kind is LatticeRLS else 0.99, "initial_covariance": 10.0}
    return build(kind, n_taps, x, d, **settings, **({"kernel_width": 1.5} if kind is MCC else {}))


def compare(model, x, d):
    errors, weights = textbook.run(model, x, d)
    atol = tolerance(x.dtype)
    if isinstance(model, SignErrorLMS | SignSignLMS) and atol > 1e-6:
        atol = 0.03  # rounding may flip the sign of an error near zero
    assert_allclose(model.process(x, d).error, errors, atol=atol)
    assert_allclose(model.weights, weights, atol=atol)


@linear
@every_type
@pytest.mark.parametrize("n_taps", [3, 32, 45])
def test_one_channel(kind, dtype, n_taps, rng):
    x = through([1, 0.5], noise(rng, 1200, dtype))
    d = through(noise(rng, n_taps, dtype) / n_taps**0.5, x) + noise(rng, len(x), dtype) / 20
    compare(plain(kind, n_taps, x, d), x, d)


@multichannel
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_several_channels(kind, dtype, rng):
    x = noise(rng, (700, 3), dtype)
    d = through(noise(rng, (6, 3), dtype) / 4, x) + noise(rng, len(x), dtype) / 20
    compare(plain(kind, 6, x, d), x, d)


@every_type
def test_lattice_with_forgetting_reaches_the_least_squares_weights(dtype, rng, kind=LatticeRLS):
    x = through([1, 0.9], noise(rng, 3000, dtype))
    d = through(noise(rng, 20, dtype), x) + noise(rng, len(x), dtype)
    model = kind(20, forgetting=0.99, initial_covariance=1.0)
    errors, weights = textbook.run(model, x, d)
    assert_allclose(model.process(x, d).error[-100:], errors[-100:], atol=tolerance(dtype))
    assert_allclose(model.weights, weights, atol=tolerance(dtype))


@normalised
def test_the_guard_leaves_steady_signals_alone(kind, rng):
    x = noise(rng, 6000)
    d = through(noise(rng, 32), x) + noise(rng, len(x)) / 10
    with_guard, without = kind(32).process(x, d), kind(32, guard=False).process(x, d)
    # GNGD remembers its first samples, in which the guard does act.
    assert_allclose(with_guard.error[-1000:], without.error[-1000:], atol=0.1 if kind is GNGD else 1e-5)


@every_type
@pytest.mark.parametrize("seed", range(8))
def test_block_form_is_exact_through_jumps_in_level(dtype, seed):
    rng = np.random.default_rng(seed)
    n_taps, levels = (
        int(rng.integers(8, 150)),
        np.repeat(10 ** rng.uniform(-4, 0, 20), rng.integers(5, 300, 20)),
    )
    x = (noise(rng, len(levels), dtype) * levels).astype(dtype)
    d = through(noise(rng, n_taps, dtype) / n_taps**0.5, x)
    compare(NLMS(n_taps, guard=False), x, d)
    compare(LMS(n_taps, 0.3 / n_taps), x, d)
