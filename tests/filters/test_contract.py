"""What every filter promises."""

import copy
import dataclasses
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import sigsift
from sigsift import InputError, filters
from sigsift.filters import (
    FILTERS,
    LMS,
    NLMS,
    RLS,
    AdaptiveFilter,
    AffineProjection,
    KernelFilter,
    LatticeRLS,
)
from sigsift.filters.frequency import FrequencyFilter
from tests.helpers import (
    build,
    every_filter,
    every_filter_and_type,
    every_type,
    fixed_step,
    linear,
    noise,
    over,
    through,
    tolerance,
)
from tests.reference.filters import regressors


def signals(rng, dtype="float64", n=1500):
    x = noise(rng, n, dtype)
    return x, through([0.5, -0.3, 0.1], x) + noise(rng, n, dtype) / 100


def test_the_catalog_has_every_public_filter():
    public = [getattr(filters, name) for name in filters.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, AdaptiveFilter)}
    assert kinds - {AdaptiveFilter, KernelFilter, filters.ConstantModulus, filters.DecisionDirected} == set(
        FILTERS.values()
    )


@every_filter_and_type
def test_it_computes_in_the_type_of_its_input(kind, dtype, rng):
    x, d = signals(rng, dtype)
    model = build(kind, 4, x, d)
    result = model.process(x, d)
    assert result.output.dtype == result.error.dtype == model.weights.dtype == model.apply(x).dtype == dtype
    assert_allclose(result.output + result.error, d, atol=1e-5)
    if isinstance(model, KernelFilter):  # it predicts what `process` would, before learning
        frozen = model.apply(np.append(x, x[:1]))[-1]
        assert_allclose(model.process(x[:1], d[:1]).output, frozen, atol=1e-4)
    else:
        assert_allclose(model.apply(x), lfilter(model.weights, 1, x), atol=1e-5)


@every_filter_and_type
def test_pieces_equal_the_whole(kind, dtype, rng):
    x, d = signals(rng, dtype)
    whole, pieces = build(kind, 9, x, d), build(kind, 9, x, d)
    expected = whole.process(x, d, record_every=70)
    cuts = [0, 1, 1, 2, 66, *np.sort(rng.integers(66, len(x), 12))]
    results = [pieces.process(a, b, 70) for a, b in zip(np.split(x, cuts), np.split(d, cuts), strict=True)]
    assert_allclose(np.concatenate([r.error for r in results]), expected.error, atol=tolerance(dtype))
    width = len(whole.weights)  # a dictionary grows
    history = np.vstack([np.pad(h := r.weight_history, ((0, 0), (0, width - h.shape[1]))) for r in results])
    assert_allclose(history, expected.weight_history, atol=tolerance(dtype))


@linear
def test_errors_are_a_priori_and_records_are_the_weights(kind, rng):
    x, d = (signal[1:] for signal in signals(rng, n=300))  # not a first sample lost in the noise
    model = build(kind, 3, x, d)
    result = model.process(x, d, record_every=1)
    before = np.vstack([np.zeros(3), result.weight_history[:-1]])
    assert_allclose(result.output, np.sum(before * regressors(x, 3), axis=1), atol=1e-6)
    assert_array_equal(result.weight_history[-1], model.weights)


@every_filter_and_type
def test_saved_in_mid_stream_it_resumes_exactly(kind, dtype, rng, tmp_path):
    x, d = signals(rng, dtype)
    model = build(kind, 5, x, d, sample_rate=8000)
    model.process(x[:701], d[:701])
    sigsift.save(model, tmp_path / "m.safetensors")
    copies = [
        sigsift.load(tmp_path / "m.safetensors"),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    ]
    expected = model.process(x[701:], d[701:]).error
    for resumed in copies:
        assert repr(resumed) == repr(model)
        assert_array_equal(resumed.process(x[701:], d[701:]).error, expected)


@over(
    kind
    for kind in FILTERS.values()
    if not (issubclass(kind, LatticeRLS | FrequencyFilter) or hasattr(kind, "n_features"))
)
def test_a_matrix_of_regressors_equals_the_delay_line(kind, rng):
    x, d = signals(rng)
    line = build(kind, 4, x, d)
    matrix = dataclasses.replace(line, regressors=True)
    rows = regressors(x, 4)
    assert_allclose(matrix.process(rows, d).error, line.process(x, d).error, atol=1e-7)
    assert_allclose(matrix.weights, line.weights, atol=1e-6, rtol=1e-5)
    assert_allclose(matrix.apply(rows), line.apply(x), atol=1e-6)


@every_filter
def test_the_future_does_not_change_the_past(kind, rng):
    x, d = signals(rng)
    first = build(kind, 6, x, d)
    second = copy.deepcopy(first)
    expected = first.process(x, d).output[:1001]
    x[1001:], d[1000:] = 0.5 * x[:1000:-1], 0
    assert_allclose(second.process(x, d).output[:1001], expected, atol=1e-12)


def test_awkward_arrays_are_accepted_and_left_alone(rng):
    x, d = signals(rng)
    expected = NLMS(4).process(x, d).error
    frozen = x.copy()
    frozen.flags.writeable = False
    for form in (list(x), frozen, np.repeat(x, 2)[::2], x.astype(">f8"), x[:, None]):
        assert_array_equal(NLMS(4).process(form, d[:, None]).error, expected)
    assert_array_equal(frozen, x)
    assert NLMS(4).process(np.arange(9, dtype=np.int16), np.ones(9, np.int16)).error.dtype == np.float64


@pytest.mark.parametrize("seed", range(6))
@every_type
def test_apply_is_lfilter_for_any_size(seed, dtype):
    rng = np.random.default_rng(seed)
    n_taps, channels, n = (int(rng.integers(1, top)) for top in (300, 4, 10_000))
    x = noise(rng, (n, channels), dtype)
    model = NLMS(n_taps)
    model.process(x, through([1.0], x[:, 0]))
    assert_allclose(model.apply(x), through(model.weights, x), atol=tolerance(dtype) / 10)
    assert len(model.apply(x[:0])) == 0


@every_type
@pytest.mark.parametrize(("n_taps", "channels", "n"), [(600, 1, 70_000), (700, 2, 5000), (3000, 1, 1000)])
def test_apply_is_the_same_through_the_fft(dtype, n_taps, channels, n, rng):
    x, model = noise(rng, (n, channels), dtype), NLMS(n_taps)
    model.process(x[:4000], x[:4000, 0])
    assert model.apply(x).dtype == dtype
    assert_allclose(model.apply(x), through(model.weights, x), atol=tolerance(dtype) / 10)


def test_memory_is_that_of_the_returned_arrays(rng):
    x, d = signals(rng, n=1_000_000)
    model = NLMS(64)
    model.process(x[:10], d[:10])
    tracemalloc.start()
    model.process(x, d)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.05 * x.nbytes


def test_a_setting_can_change_in_mid_stream_but_the_shape_cannot(rng):
    x, d = signals(rng)
    model = NLMS(3)
    model.process(x, d)
    model.step_size, before = 1e-12, model.weights
    model.process(x, 2 * d)
    assert_allclose(model.weights, before, atol=1e-6)
    for name, value in ("step_size", 2), ("n_taps", 4), ("stepsize", 0.1):
        with pytest.raises(InputError, match=name):
            setattr(model, name, value)
    assert model.step_size == 1e-12


def test_a_rule_of_ones_own_may_have_no_settings_and_may_raise():
    class Counter(AdaptiveFilter):
        @staticmethod
        @filters.sample_rule
        def rule(w, u, d, level, work, settings):
            if d < 0:
                raise ValueError("negative")
            w[0] += 1
            return w[0]

    model = Counter(1)
    assert model.process(np.ones(3), np.full(3, 9.0)).output.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="negative"):
        model.process([1.0, 1], [9.0, -9])
    assert model.weights == [3]


@fixed_step
def test_a_fixed_step_must_be_given(kind):
    with pytest.raises(InputError, match="needs a step_size"):
        kind(n_taps=4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NLMS(0), "n_taps must be a whole number from 1"),
        (lambda: NLMS(2.5), "n_taps"),
        (lambda: RLS(5000), "from 1 to 4,096"),
        (lambda: NLMS(4, step_size=2), r"step_size must be a number in \(0, 2\)"),
        (lambda: LMS(4, step_size=float("nan")), "step_size"),
        (lambda: RLS(4, forgetting=1.01), r"\(0, 1\]"),
        (lambda: RLS(4, guard="no"), "True or False"),
        (lambda: AffineProjection(4, order=1.5), "order"),
        (lambda: NLMS(4).process(np.ones(5), np.ones(6)), "x has 5 samples.*d has 6"),
        (lambda: NLMS(4).process(np.ones(5), np.ones((5, 2))), "one channel"),
        (lambda: NLMS(4).process(["a"], [1]), "must hold numbers"),
        (lambda: NLMS(4).process(np.ma.masked_equal([1, 2], 2), [1, 2]), "masked"),
        (lambda: NLMS(4).process([1], [1], record_every=0), "record_every"),
        (lambda: NLMS(4, regressors=True).process(np.ones((5, 3)), np.ones(5)), "4 columns, not 3"),
        (lambda: LatticeRLS(4).process(np.ones((5, 2)), np.ones(5)), "one channel"),
        (lambda: RLS(64).process(np.ones((2, 5000)), np.ones(2)), r"shape \(n, channels\)"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_later_calls_must_match_the_first():
    model = NLMS(2)
    model.process(np.ones((9, 2)), np.ones(9))
    with pytest.raises(InputError, match="3 channels"):
        model.process(np.ones((9, 3)), np.ones(9))
    with pytest.raises(InputError, match="reset"):
        model.process(np.ones((9, 2)), np.ones(9) * 1j)
