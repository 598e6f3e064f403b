"""A worked study: an image from noisy random measurements, and the bias and variance of such estimates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sigsift.atomic import PathLike
from sigsift.checks import require_count
from sigsift.plot.report import Section
from sigsift.plot.study import plot_bias_variance, plot_recovery, plot_sweep
from sigsift.regression import estimate
from sigsift.study.engine import monte_carlo
from sigsift.study.linear import LinearTrials, bias_variance

MAX_SIZE = 128  # which takes 5 GB
ROWS_AN_UNKNOWN = 1.2
NOISE_STD = 12**-0.5  # of noise that is uniform between -½ and ½


def study_mle(
    image: PathLike | None = None,
    size: int = 48,
    n_trials: int = 100_000,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Callable[[float], object] | None = None,
    **workers: Any,
) -> list[Section]:
    """The sections of `sigsift study mle`, for `write_report`. `workers` are `jobs` and `cluster`."""
    require_count(size, "size", MAX_SIZE, least=2)
    require_count(seed, "seed", least=0)
    small, large = (_picture(image, side) for side in (10, size))
    rngs = np.random.default_rng(seed).spawn(3)
    # The long run comes first, so that a bad checkpoint or address is refused at once.
    settling = _settling(small, rngs[1], n_trials, seed, checkpoint=checkpoint, progress=progress, **workers)
    return [recovery(large, rngs[0]), settling, _uniform_noise(rngs[2], seed, workers)]


def _picture(image: PathLike | None, size: int) -> np.ndarray:
    if image is not None:
        from sigsift.io.images import read_image

        return read_image(image, size)
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    hills = y > 0.3 + 0.2 * np.sin(4 * x + 1)
    sky = np.where(np.hypot(x - 0.4, y + 0.4) < 0.28, 1.0, 0.6 + 0.2 * y)
    return np.where(hills, 0.2 + 0.15 * np.sin(14 * (y + 0.4 * x)), sky)


def _measurements(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.random((int(np.ceil(ROWS_AN_UNKNOWN * picture.size)), picture.size))


def recovery(picture: np.ndarray, rng: np.random.Generator) -> Section:
    A = _measurements(picture, rng)
    m, n = A.shape
    fit = estimate(A, A @ picture.ravel() + rng.uniform(-0.5, 0.5, m))
    del A  # to make room for the standard errors
    error, bounds = fit.coef - picture.ravel(), fit.interval()
    return Section(
        "Recover an image",
        f"Each of {m:,} measurements is a random mix of all {n:,} pixels, with weights from 0 to 1,"
        " plus noise that is uniform between −½ and ½. Least squares recovers the pixels, and predicts its"
        " own error without seeing the original.",
        {
            "RMS error of a pixel": np.sqrt(np.mean(error**2)),
            "RMS error that the fit predicts": np.sqrt(np.mean(fit.stderr**2)),
            "share of pixels within their 95% interval": np.mean(np.abs(error) <= bounds.upper - fit.coef),
            "estimated noise deviation": fit.noise_std,
            "true noise deviation": NOISE_STD,
        },
        plot_recovery(picture, fit.coef.reshape(picture.shape)),
    )


def _settling(
    picture: np.ndarray, rng: np.random.Generator, n_trials: int, seed: int, **options: Any
) -> Section:
    A = _measurements(picture, rng)
    result = bias_variance(A, picture.ravel(), "uniform", NOISE_STD, n_trials, seed, **options)
    assert result.coverage is not None
    return Section(
        "Bias and variance",
        "The same image at 10 × 10 pixels is recovered from 120 measurements again and again, with fresh"
        " noise. Least squares has no bias, so what is measured is chance, and falls as 1/√trials. It is"
        " shown as a root mean square, since in a plain mean the pixels' errors would cancel. The variance"
        " settles at σ²·tr((AᵀA)⁻¹)/n.",
        {
            "trials": n_trials,
            "RMS bias": np.sqrt(np.mean(result.bias**2)),
            "RMS bias that chance explains": np.sqrt(result.theory_variance.mean() / n_trials),
            "variance": result.mean_variance.value,
            "Monte Carlo error of the variance": result.mean_variance.error,
            "variance in theory": result.theory_variance.mean(),
            "coverage of 95% intervals": result.coverage.value,
            "Monte Carlo error of the coverage": result.coverage.error,
        },
        plot_bias_variance(result),
    )


def _squared_error(rng: np.random.Generator, count: int, estimator: str, A: np.ndarray) -> dict[str, Any]:
    trials = LinearTrials(A, np.zeros(A.shape[1]), "uniform", NOISE_STD, estimator)
    return {"mse": trials(rng, count)["squared error"]}


def _uniform_noise(rng: np.random.Generator, seed: int, workers: dict[str, Any]) -> Section:
    A, rows = rng.random((1000, 5)), [10, 30, 100, 300, 1000]
    sweep: dict[str, Any] = {"estimator": ["least-squares", "mle"], "A": [A[:m] for m in rows]}
    mse = monte_carlo(_squared_error, 500, sweep, seed=seed, batch=250, vectorised=True, **workers)["mse"]
    square: dict[str, Any] = {"estimator": sweep["estimator"], "A": [rng.random((120, 100))]}
    few = monte_carlo(_squared_error, 100, square, seed=seed, batch=50, vectorised=True, **workers)[
        "mse"
    ].mean
    return Section(
        "The most likely estimate in uniform noise",
        "Least squares is the most likely estimate only in Gaussian noise. In uniform noise that is the"
        " minimax fit, whose MSE falls as 1/rows² instead of 1/rows, so it wins once there are many rows an"
        " unknown. The Cramér-Rao bound does not apply. Here there are 5 unknowns, and 500 trials a point."
        " With few rows an unknown, as at 120 × 100, it has no such advantage.",
        {
            "MSE of least squares at 1,000 rows": mse.mean[0, -1],
            "MSE of the minimax fit at 1,000 rows": mse.mean[1, -1],
            "their ratio": mse.mean[1, -1] / mse.mean[0, -1],
            "the same ratio at 120 × 100, in 100 trials": few[1, 0] / few[0, 0],
        },
        plot_sweep(rows, ["least squares", "minimax"], mse, "rows", "MSE of an unknown"),
    )
