"""A worked study: how fast and how well three filters learn."""

from typing import Any

import numpy as np

from sigsift.filters import LMS, NLMS, RLS
from sigsift.plot.report import Section
from sigsift.plot.study import plot_ensemble
from sigsift.study.curves import learning_curves, noisy_system

N_TAPS, STEP, NOISE_STD = 16, 0.005, 0.03


def study_learning(pole: float = 0.0, n_trials: int = 500, seed: int = 0, **options: Any) -> list[Section]:
    """The section of `sigsift study learning`. The options are those of `monte_carlo`."""
    taps = 0.85 ** np.arange(N_TAPS) * np.cos(0.9 * np.arange(N_TAPS))
    filters = {"LMS": LMS(N_TAPS, STEP), "NLMS": NLMS(N_TAPS, 0.5), "RLS": RLS(N_TAPS)}
    result = learning_curves(filters, noisy_system(taps, 3000, NOISE_STD, pole), n_trials, seed, **options)
    figures = {"trials": n_trials, "misadjustment of LMS in theory": STEP * N_TAPS / 2}
    for name in filters:
        figures[f"misadjustment of {name}"] = result.steady_mse[name] / NOISE_STD**2 - 1
        figures[f"its Monte Carlo error, for {name}"] = result.steady_mse_error[name] / NOISE_STD**2
    source = f"input with a pole at {pole:g}" if pole else "white input"
    text = (
        f"Three filters learn a system of {N_TAPS} taps from {source}. Each curve is the squared error at"
        " each sample, averaged over the trials. Misadjustment is the excess over the noise in the last"
        " quarter; for LMS with a small step it is μ·N·power/2, once converged."
    )
    return [Section("Learning curves", text, figures, plot_ensemble(result, NOISE_STD**2))]
