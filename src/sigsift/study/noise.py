"""A worked study: what noise in the measured output does to the error, and to the weights."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sigsift.filters import LMS, theory
from sigsift.plot.figures import moving_power
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study import monte_carlo
from sigsift.study.data import LEVEL, System, nearest_power_of_ten, settled, system_or_fir

VARIANCES = 0.001, 0.1, 1, 10  # times the power of ten that is nearest to the output's power


def study_noise(
    x: Any = None, d: Any = None, n_taps: int | None = None, n_trials: int = 20, seed: int = 0, **options: Any
) -> list[Section]:
    """The signals are as in `study_taps`, and the options are those of `monte_carlo`."""
    system = system_or_fir(x, d, seed)
    n, variances = system.length(n_taps), nearest_power_of_ten(system.power) * np.array(VARIANCES)
    filters, wiener = system.filters(n), theory.wiener(system.x, system.d, n)
    clean = {name: _final_weights(model, system.x, system.d) for name, model in filters.items()}
    sweep = {"name": list(filters), "variance": variances}
    study = monte_carlo(partial(_trial, system, filters, clean), n_trials, sweep, seed=seed, **options)

    step = LMS.safe_step(system.x, system.d, n)
    floors = system.db(system.least(n) + variances)
    scatter = {  # of the weights, for noise of variance 1
        "LMS": step * n / 2,
        "RLS": np.trace(np.linalg.pinv(wiener.covariance)).real / len(system.d),
    }
    labels, samples = [f"variance {v:g}" for v in variances], moving_power(system.d)[0]
    errors = [{"noise variance": v, "least possible": db} for v, db in zip(variances, floors, strict=True)]
    shifts, panels = [{"noise variance": v} for v in variances], []
    for f, name in enumerate(filters):
        curves = {label: (samples, system.db(study["curve"].mean[f, v])) for v, label in enumerate(labels)}
        panels.append(Panel(name, "sample", LEVEL, curves, dict(zip(labels, floors, strict=True)), log="x"))
        for v, variance in enumerate(variances):
            errors[v][name] = system.db(study["mse"].mean[f, v])
            shifts[v][f"{name} in theory"] = variance * scatter[name]
            shifts[v] |= {name: study["shift"].mean[f, v], f"± for {name}": study["shift"].mean_error[f, v]}
    return [
        Section(
            "Added noise",
            f"{system.origin} Fresh Gaussian noise is added to the output in each trial. No fixed filter can"
            " predict it, so the error has a floor (dashed): the Wiener minimum plus the noise's variance"
            " σ². The noise also moves the weights. In theory their squared distance from where they would"
            " have been is σ²·tr(R⁻¹)/samples for RLS, which averages over the whole signal, and σ²·μ·taps/2"
            " for LMS once it has converged, however long the signal is. Both are less where the input"
            " hardly excites some frequencies, since the filters then leave those weights near zero.",
            {"taps": n, "step of LMS": step, "trials": n_trials},
            plot_panels(*panels, share_y=True),
            [
                Table("MSE of the last half, in dB of the output's power", errors),
                Table("Squared shift of the final weights, with its Monte Carlo error", shifts),
            ],
        )
    ]


def _final_weights(template: Any, x: np.ndarray, d: np.ndarray) -> np.ndarray:
    (model := replace(template)).process(x, d)
    return model.weights


def _trial(
    system: System, filters: dict[str, Any], clean: dict[str, Any], rng: Any, name: str, variance: float
) -> dict[str, Any]:
    model = replace(filters[name])
    error = model.process(system.x, system.d + variance**0.5 * rng.standard_normal(len(system.d))).error
    shift = np.sum(np.abs(model.weights - clean[name]) ** 2)
    return {"curve": moving_power(error)[1], "mse": settled(error), "shift": shift}
