"""A worked study: the MSE of two taps is a bowl, and LMS walks down it."""

from typing import Any

import numpy as np

from sigsift.errors import InputError
from sigsift.filters import LMS, theory
from sigsift.plot.report import Section, Table
from sigsift.plot.study import plot_surface
from sigsift.study.data import measured, simulated

MOST_DRAWN = 20_000  # points of a path


def study_error_surface(x: Any = None, d: Any = None, seed: int = 0) -> list[Section]:
    """The signals are as in `study_taps`, but must be real."""
    rng = np.random.default_rng(seed)
    system = measured(x, d) or simulated(
        "a built-in system of 3 taps", rng, ([0.9, -0.4, 0.1], [1]), pole=0.7
    )
    x, d = system.x, system.d
    if np.iscomplexobj(x) or np.iscomplexobj(d):
        raise InputError("two complex weights have four dimensions; the error surface needs real signals")
    wiener, step, every = theory.wiener(x, d, 2), LMS.safe_step(x, d, 2), 1 + len(d) // MOST_DRAWN
    paths = {
        f"LMS, step {size:.2g}": np.vstack([[0, 0], system.tracks(LMS(2, size), every)[1]])
        for size in (step, step / 10)
    }
    # Along each axis of the bowl, steepest descent closes the share μλ of the distance in each step.
    eigenvalues, axes = np.linalg.eigh(wiener.covariance)
    left = (1 - step / 10 * eigenvalues) ** np.arange(0, len(d) + 1, every)[:, None]
    descent = (1 - left) * (wiener.weights @ axes) @ axes.T

    ends = {"start": np.zeros(2), "Wiener optimum": wiener.weights, "steepest descent": descent[-1]}
    rows = [
        {
            "weights": name,
            "of x[n]": w[0],
            "of x[n − 1]": w[1],
            "MSE by the formula": float(wiener.error_surface(w)),
            "MSE measured": np.mean((d[1:] - w[0] * x[1:] - w[1] * x[:-1]) ** 2),
        }
        for name, w in (ends | {name: path[-1] for name, path in paths.items()}).items()
    ]
    return [
        Section(
            "The bowl",
            f"{system.origin} The MSE of two fixed weights w is σ² + wᵀRw − 2pᵀw, where σ² is the output's"
            " power, R the input's autocorrelation and p their cross-correlation. Its contours are ellipses"
            " around the Wiener optimum R⁻¹p, longer than wide by the root of R's eigenvalue spread. Steepest"
            " descent, here with the smaller step, crosses them at right angles. LMS guesses the slope from"
            " one sample, so on steady signals it follows that path on average, and the more closely the"
            " smaller its step.",
            {"eigenvalue spread": theory.eigenvalue_spread(x, 2)},
            plot_surface(wiener, paths, descent),
            [Table("Where each ends", rows)],
        )
    ]
