import dataclasses
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.filters import LMS
from sigsift.regression import estimate
from sigsift.study import Moments, bias_variance, learning_curves, monte_carlo, noisy_system
from sigsift.study.demo_estimate import estimation
from sigsift.study.linear import LinearTrials


def trial(rng, scale=1.0, shift=0.0):
    return {"pair": shift + scale * rng.exponential(size=2), "hit": rng.random() < 0.3}


def assert_same(first, second):
    for ours, theirs in zip(first.results, second.results, strict=True):
        for name in ours:
            for field, other in zip(ours[name], theirs[name], strict=True):
                assert_array_equal(field, other)


def test_merged_moments_equal_those_of_the_whole(rng):
    values = 1e6 + rng.exponential(size=(100, 3))
    merged = Moments.of(values[:1]).merged(Moments.of(values[1:30])).merged(Moments.of(values[30:]))
    assert_allclose(merged[2:], [((values - values.mean(axis=0)) ** p).sum(axis=0) for p in (2, 3, 4)], 1e-8)
    assert_allclose(merged.variance, values.var(axis=0, ddof=1), 1e-9)


def test_the_monte_carlo_errors_are_the_scatter_between_studies():
    many = monte_carlo(lambda rng: {"x": rng.exponential(size=2000)}, 1000)["x"]
    assert many.mean.std() == pytest.approx(many.mean_error.mean(), rel=0.05)
    assert many.variance.std() == pytest.approx(np.sqrt(np.mean(many.variance_error**2)), rel=0.06)


def test_a_sweep_has_an_axis_a_parameter_and_shares_its_random_numbers():
    sweep, shares = {"scale": [1, 2, 3], "shift": [0, 5]}, []
    study = monte_carlo(trial, 130, sweep, history=True, jobs=3, progress=shares.append)
    assert study["pair"].mean.shape == (3, 2, 2) and shares[-1] == 1 and shares == sorted(shares)
    assert_allclose(study["pair"].mean[2, 1], 3 * study["pair"].mean[0, 0] + 5)
    assert_same(study, monte_carlo(trial, 130, sweep, jobs=1))
    assert list(study.history("hit").n.ravel()[::6]) == [10, 20, 50, 100, 130]
    assert_array_equal(study.history("pair").variance[2], monte_carlo(trial, 50, sweep)["pair"].variance)
    assert monte_carlo(trial, 130, seed=1)["pair"].mean[0] != study["pair"].mean[0, 0, 0]


def test_memory_does_not_grow_with_the_trials():
    tracemalloc.start()
    monte_carlo(lambda rng: {"x": rng.random(10_000)}, 4000, batch=5, jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 10_000 * 8 / 10


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rng: rng.random(), "dictionary"),
        (lambda rng: {"x": 1j}, "real numbers"),
        (lambda rng: {"x": np.ones(rng.integers(1, 9))}, "one shape"),
        (lambda rng: {"x": np.inf if rng.random() < 0.1 else 0}, "infinite in one of trials"),
    ],
)
def test_bad_trials(function, message):
    with pytest.raises(InputError, match=message):
        monte_carlo(function, 100)


def test_a_killed_run_resumes_to_the_same_numbers(tmp_path):
    path, calls = tmp_path / "c", []
    code = (
        "import sys, time; from sigsift.study import monte_carlo\n"
        "def trial(rng): time.sleep(0.01); return {'x': rng.random()}\n"
        "monte_carlo(trial, 2000, jobs=1, checkpoint=sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", code, path]) as child:
        while child.poll() is None and not path.exists():
            time.sleep(0.02)
        child.kill()

    def counted(rng):
        calls.append(1)
        return {"x": rng.random()}

    resumed = monte_carlo(counted, 2000, checkpoint=path)
    assert 10 < len(calls) < 2000
    assert_same(resumed, monte_carlo(counted, 2000))


def test_a_finished_run_goes_on_and_another_is_refused(tmp_path):
    options = {"sweep": {"scale": [1, 2]}, "history": True, "checkpoint": tmp_path / "c"}
    monte_carlo(trial, 133, **options)
    longer, whole = (
        monte_carlo(trial, 500, **options),
        monte_carlo(trial, 500, **options | {"checkpoint": None}),
    )
    assert_same(longer, whole)
    assert_array_equal(monte_carlo(trial, 500, **options).history("pair").m4, whole.history("pair").m4)
    saved = options["checkpoint"].read_bytes()
    for change, message in [
        ({"seed": 1}, "seed was 0, not 1"),
        ({"sweep": {"scale": [1, 2.001]}}, "the sweep of scale was"),
        ({"n_trials": 100}, "already holds 500"),
    ]:
        with pytest.raises(InputError, match=message):
            monte_carlo(trial, **{"n_trials": 600} | options | change)
    assert options["checkpoint"].read_bytes() == saved


def test_a_dask_cluster_gives_the_numbers_of_one_thread_even_if_a_worker_is_killed(tmp_path, rng):
    distributed = pytest.importorskip("distributed")
    file, A = tmp_path / "scheduler.json", rng.random((12, 10))

    def slow(rng, scale):
        time.sleep(0.001)
        return {"x": scale * A @ rng.random(10)}

    with ExitStack() as stack:

        def start(*words):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *common, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        pair = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        deadline = time.monotonic() + 120
        while not file.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        client = stack.enter_context(distributed.Client(scheduler_file=file, set_as_default=False))
        client.wait_for_workers(2, 120)
        address = client.scheduler.address

        assert set(monte_carlo(lambda rng: {"pid": os.getpid()}, 2, cluster=client)["pid"].mean[None]) <= {
            worker.pid for worker in pair
        }
        on_cluster, at_home = (
            bias_variance(A, np.ones(10), n_trials=30_000, **where)
            for where in ({"cluster": address}, {"jobs": 1})
        )
        assert_same(on_cluster.study, at_home.study)

        def kill_one(done):
            if done > 0.3 and pair[0].poll() is None:
                pair[0].kill()
                pair[0].wait()

        survived = monte_carlo(slow, 500, {"scale": [1, 2]}, cluster=address, progress=kill_one)
        assert pair[0].returncode == -signal.SIGKILL
        assert_same(survived, monte_carlo(slow, 500, {"scale": [1, 2]}, jobs=1))


def test_variance_and_coverage_agree_with_theory(rng):
    A, x = rng.random((120, 100)), rng.random(100)
    s = bias_variance(A, x, noise="uniform", noise_std=12**-0.5, n_trials=100_000, seed=0)
    theory = np.diag(np.linalg.inv(A.T @ A)) / 12
    assert_allclose(s.theory_variance, theory)
    assert abs(s.variance.mean() - theory.mean()) < 3 * s.mean_variance.error < 0.005 * theory.mean()
    assert (np.abs(s.bias) < 4 * s.bias_error).all() and (np.abs(s.mse - theory) < 4 * s.mse_error).all()
    assert s.coverage.value == pytest.approx(0.95, abs=0.002)
    assert s.mean_mse.value == pytest.approx(s.mse.mean())


def test_the_minimax_fit_beats_least_squares_in_uniform_noise(rng):
    A = rng.random((1000, 5))
    squares, minimax = (
        bias_variance(A, np.ones(5), "uniform", 1, 500, estimator=e) for e in ("least-squares", "mle")
    )
    assert minimax.mse.mean() < squares.mse.mean() / 10
    assert abs(squares.coverage.value - 0.95) < 3 * squares.coverage.error


@pytest.mark.parametrize(("law", "ridge"), [("gaussian", 0), ("gaussian", 2), ("laplace", 0), ("uniform", 0)])
def test_a_trial_is_a_fit_to_its_noise(law, ridge, rng):
    from sigsift.regression.linear.noise import draw

    A, x = rng.random((15, 3)), np.array([1.0, -2, 3])
    errors = LinearTrials(A, x, law, 0.3, "mle", ridge)(np.random.default_rng(1), 4)["error"]
    Y = A @ x + 0.3 * draw(np.random.default_rng(1), law, (4, 15))
    assert_allclose(errors, estimate(A, Y.T, law, ridge=ridge).coef - x, atol=1e-9)


def test_learning_curves_settle_at_the_misadjustment_of_theory():
    slow = LMS(8, 0.005)
    filters = {"slow": slow, "fast": dataclasses.replace(slow, step_size=0.02)}
    curves = learning_curves(filters, noisy_system(np.ones(8), 4000, 0.1), 200)
    for name, step in ("slow", 0.005), ("fast", 0.02):
        expected = 0.01 * (1 + 4 * step / (1 - 5 * step))
        assert abs(curves.steady_mse[name] - expected) < 3 * curves.steady_mse_error[name] < 0.02 * expected
    assert curves.mse["fast"][200] < curves.mse["slow"][200] / 10 and slow.n_samples == 0


def test_coloured_and_complex_signals_have_the_power_asked_for(rng):
    x, d = noisy_system([1j], 200_000, 0.5, pole=0.8)(rng)
    powers = [np.mean(np.abs(x) ** 2), np.mean(np.abs(d - 1j * x) ** 2), np.vdot(x[1:], x[:-1]).real / len(x)]
    assert_allclose(powers, [1, 0.25, 0.8], rtol=0.03)


def test_the_demo_section(rng):
    squares, minimax, predicted = estimation(rng).figures.values()
    assert minimax < squares / 2 and predicted / 3 < minimax < 3 * predicted


def test_a_checkpoint_of_another_rare_event_is_refused(tmp_path):
    def rare(chance):
        return lambda rng: {"error": rng.random() < chance}

    assert monte_carlo(rare(0.002), 3000, checkpoint=tmp_path / "c")["error"].mean > 0
    with pytest.raises(InputError, match="other data or settings"):
        monte_carlo(rare(1e-6), 3000, checkpoint=tmp_path / "c")


def test_a_trial_may_reuse_its_array():
    values, reused = np.zeros(2), lambda rng: {"x": rng.random(out=values)}
    assert_array_equal(
        monte_carlo(reused, 100, jobs=1)["x"].m2, monte_carlo(lambda rng: {"x": rng.random(2)}, 100)["x"].m2
    )


@pytest.mark.parametrize("values", [3, "abc"])
def test_a_sweep_needs_a_list(values):
    with pytest.raises(InputError, match="list of values for scale"):
        monte_carlo(trial, 10, {"scale": values})
