"""A worked study: the step of LMS trades speed against misadjustment, up to a bound."""

from dataclasses import replace
from typing import Any

import numpy as np

from sigsift.filters import LMS, theory
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study.data import LEVEL, System, settled, system_or_fir

SHARES = 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4  # of the bound 2 / (taps·power)
NOISE = 0.01  # of the output's power; without any, there would be no misadjustment to measure


def study_step_size(x: Any = None, d: Any = None, n_taps: int | None = None, seed: int = 0) -> list[Section]:
    """The signals are as in `study_taps`."""
    system = system_or_fir(x, d, seed)
    n, rng = system.length(n_taps), np.random.default_rng([seed, 1])
    noisy = replace(system, d=system.d + (NOISE * system.power) ** 0.5 * rng.standard_normal(len(system.d)))
    return [_misadjustment(noisy, n), _stability(noisy, n)]


def _misadjustment(system: System, n: int) -> Section:
    x, eigenvalues = system.x, theory.eigenvalues(system.x, n)
    least, bound = system.least(n), theory.step_bounds(x, n).mean_square
    rows, curves = [], {}
    for step in bound * np.array(SHARES):
        error = system.run(LMS(n, step)).error
        load = np.sum(step * eigenvalues / (2 - 2 * step * eigenvalues))
        rows.append(
            {
                "step": step,
                "small-step theory": theory.misadjustment(x, n, step),
                "Gaussian theory": load / (1 - load) if load < 1 else np.nan,
                "measured": settled(error) / least - 1,
            }
        )
        curves[f"step {step:.2g}"] = system.curve(error)
    steps, small, gaussian, found = np.array([list(row.values()) for row in rows]).T
    lines = {"measured": (steps, np.where(found > 0, found, np.nan)), "Gaussian theory": (steps, gaussian)}
    some, floor = dict(list(curves.items())[::2]), {"Wiener minimum": system.db(least)}
    return Section(
        "Speed against misadjustment",
        f"{system.origin} Noise with {NOISE:.0%} of the output's power is added. A larger step μ learns"
        " sooner, but keeps the weights jittering. Misadjustment is the resulting excess over the Wiener"
        " minimum, as a share of it, here in the last half. For small steps theory gives μ·taps·power/2;"
        " for independent Gaussian regressors, S/(1 − S) with S = Σ μλ/(2 − 2μλ) over the eigenvalues λ."
        " Both assume steady signals and a filter that has converged; on others, following their changes"
        " can even bring the error below the minimum. A dash stands for divergence.",
        {"taps": n, "power of the input": eigenvalues.mean()},
        plot_panels(
            Panel("Learning curves", "sample", LEVEL, some, floor, log="x"),
            Panel("Misadjustment", "step", "", lines, {"μ·taps·power/2": (steps, small)}, log="xy"),
        ),
        [Table("Misadjustment", rows)],
    )


def _stability(system: System, n: int) -> Section:
    bounds = theory.step_bounds(system.x, n)
    steps = np.geomspace(bounds.gaussian / 30, 1.5 * bounds.mean, 160)
    errors = np.array([np.mean(np.abs(system.run(LMS(n, step)).error) ** 2) for step in steps])
    marks = {
        "2 / (3·taps·power)": bounds.gaussian,
        "2 / (taps·power)": bounds.mean_square,
        "2 / largest eigenvalue": bounds.mean,
    }
    firsts = {
        "whose error is louder than the output": ~(errors < system.power),
        "that diverges": np.isnan(errors),
    }
    return Section(
        "The largest step",
        "The mean of the weights converges below 2 / λmax, but their variance grows without bound sooner."
        " The usual bound for that is 2 / (taps·power), and a third of it is in theory enough for any steady"
        " Gaussian input. An input with loud bursts, such as speech, needs less again. The curve ends where"
        " the error passes the output's peak by 60 dB, which LMS reports as divergence.",
        marks
        | {f"smallest step {what}": steps[mask][0] if mask.any() else None for what, mask in firsts.items()}
        | {"step of the least MSE": steps[np.nan_to_num(errors, nan=np.inf).argmin()]},
        plot_panels(Panel("", "step", LEVEL, {"whole signal": (steps, system.db(errors))}, {}, marks, "x")),
    )
