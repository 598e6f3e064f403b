"""A worked study: an input's colour slows LMS but not RLS, and costs a careless linear fit its digits."""

from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter

from sigsift.errors import InputError
from sigsift.filters import LMS, RLS, theory
from sigsift.filters.inputs import find_excerpt
from sigsift.metrics import decibels
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.regression import estimate
from sigsift.study import monte_carlo
from sigsift.study.data import one_channel, require_usable

POLES, N_TAPS, N_SAMPLES, NOISE = (0, 0.5, 0.8, 0.9, 0.95), 8, 5000, 1e-3


def study_conditioning(x: Any = None, n_trials: int = 200, seed: int = 0, **options: Any) -> list[Section]:
    """x, an array or FILE:NAME, is tried beside the built-in inputs. The options are for `monte_carlo`."""
    white = np.random.default_rng(seed).standard_normal(100_000)
    inputs = {f"pole {pole:g}": lfilter([1], [1, -pole], white) for pole in POLES}
    if x is not None:
        signal = one_channel(x, "x")
        samples = inputs["your input"] = signal.read(*find_excerpt(signal, signal))[:, 0]
        if len(samples) < 10 * N_TAPS:
            raise InputError(f"{signal.name}: has fewer than {10 * N_TAPS} samples")
        require_usable(samples, signal.name)
    inputs = {name: u / np.sqrt(np.mean(np.abs(u) ** 2)) for name, u in inputs.items()}
    steps = {name: LMS.safe_step(u, u, N_TAPS) for name, u in inputs.items()}
    study = monte_carlo(
        partial(_trial, inputs, steps), n_trials, {"name": list(inputs)}, seed=seed, **options
    )

    time, rows = np.arange(N_SAMPLES), []
    drawn = np.unique(np.geomspace(1, N_SAMPLES - 1, 300).astype(int))
    lms, rls, expected = (dict[str, Any]() for _ in range(3))
    for name, (of_lms, of_rls) in zip(inputs, study["excess"].mean, strict=True):
        values, step = theory.eigenvalues(inputs[name], N_TAPS), steps[name]
        jitter = NOISE * theory.misadjustment(inputs[name], N_TAPS, step)
        modes = np.mean(values * (1 - step * values) ** (2 * time[:, None]), axis=1) + jitter
        for curves, excess in (lms, of_lms), (rls, of_rls), (expected, modes):
            curves[name] = drawn, decibels(excess[drawn])
        times = {"LMS in theory": modes, "LMS": of_lms, "RLS": of_rls}
        rows.append(
            {"input": name, "eigenvalue spread": theory.eigenvalue_spread(inputs[name], N_TAPS), "step": step}
            | {key: np.sum(e > NOISE) if e[-100:].mean() < NOISE else None for key, e in times.items()}
        )
    late, unit = drawn[drawn > N_TAPS + 1], "excess MSE (dB)"
    of_any = {"theory, for any input": (late, decibels(NOISE * N_TAPS / (late - N_TAPS - 1)))}
    speed = Section(
        "Speed of learning",
        f"In each trial LMS and RLS learn a random system of {N_TAPS} taps, in noise of {decibels(NOISE):g}"
        " dB, from a random stretch of an input of power 1. The built-in inputs are noise through one pole."
        " LMS learns along each eigenvector of the autocorrelation matrix at the rate (1 − μλ)², so the"
        " smallest eigenvalue λ sets its pace. RLS undoes that matrix: on any steady input its excess error"
        " is about noise·taps/(n − taps − 1) after n samples, which equals the noise at n ="
        f" {2 * N_TAPS + 1}. A dash means that {N_SAMPLES:,} samples were not enough.",
        {"trials": n_trials},
        plot_panels(
            Panel("LMS", "sample", unit, lms, expected, log="x", ylim=(-62, 8)),
            Panel("RLS", "sample", unit, rls, of_any, log="x", ylim=(-62, 8)),
        ),
        [Table("Samples in which the excess error is above the noise", rows)],
    )
    return [speed, _digits()]


def _trial(inputs: dict[str, Any], steps: dict[str, float], rng: Any, name: str) -> dict[str, Any]:
    x = inputs[name].take(rng.integers(len(inputs[name])) + np.arange(N_SAMPLES), mode="wrap")
    clean = np.convolve(x, rng.standard_normal(N_TAPS) / N_TAPS**0.5)[:N_SAMPLES]
    d = clean + NOISE**0.5 * rng.standard_normal(N_SAMPLES)
    filters = LMS(N_TAPS, steps[name]), RLS(N_TAPS, 1, initial_covariance=100, guard=False)
    return {"excess": [np.abs(model.process(x, d).output - clean) ** 2 for model in filters]}


def _digits() -> Section:
    rows = []
    for degree in range(2, 11):
        A = np.vander(np.arange(21.0), degree + 1)  # whole numbers, so that A and y are exact
        y, condition = A.sum(axis=1), np.linalg.cond(A / np.linalg.norm(A, axis=0))
        fits = {
            "inverting AᵀA": np.linalg.inv(A.T @ A) @ (A.T @ y),
            "numpy's lstsq": np.linalg.lstsq(A, y)[0],
            "sigsift's estimate": estimate(A, y).coef,
        }
        digits = {name: -np.log10(np.clip(np.abs(fit - 1).max(), 1e-15, 1)) + 0 for name, fit in fits.items()}
        rows.append({"degree": degree, "condition number": condition} | digits)
    lines = {name: ([row["degree"] for row in rows], [row[name] for row in rows]) for name in fits}
    return Section(
        "Digits of a fit",
        "The same spread, the square of the condition number of a matrix's scaled columns, decides how far"
        " rounding spoils a linear fit. Here the polynomial 1 + x + x² + ... is fitted at x = 0 to 20, so"
        " each coefficient should be 1. Inverting AᵀA loses digits with the square of the condition number,"
        " and lstsq loses them to the columns' different sizes. estimate() scales the columns, and refines"
        " its answer in extended precision.",
        {},
        plot_panels(Panel("", "degree", "correct digits", lines)),
        [Table("Correct digits in the worst coefficient, up to 15", rows)],
    )
