"""Every job, on signals that are generated here."""

from pathlib import Path

import numpy as np

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.filters import NLMS, RLS, cancel, forecast, identify, theory
from sigsift.io import as_signal
from sigsift.metrics import nmse_db
from sigsift.plot import plot_cancellation, plot_forecast, plot_identification, plot_learning_curves
from sigsift.plot.report import Section, write_report
from sigsift.study.demo_classify import classifying
from sigsift.study.demo_drones import finding_drones
from sigsift.study.demo_echo import echo
from sigsift.study.demo_estimate import estimation
from sigsift.study.demo_radio import listening
from sigsift.study.demo_regress import smoothing

REPORT = "report.html"


def run_demo(folder: PathLike, seed: int = 0) -> list[Section]:
    """Run the jobs and write `report.html` into the folder."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}") from error
    on_signals = identification, cancelling, echo, convergence, forecasting
    on_tables = estimation, smoothing, classifying, finding_drones, listening
    sections = [job(np.random.default_rng(seed)) for job in on_signals + on_tables]
    write_report(Path(folder) / REPORT, "sigsift demo", sections)
    return sections


def _through(taps: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.convolve(x, taps)[: len(x)]


def _resonance(n_taps: int) -> np.ndarray:
    return 0.85 ** np.arange(n_taps) * np.cos(0.9 * np.arange(n_taps))


def identification(rng: np.random.Generator) -> Section:
    truth, x = _resonance(12), rng.standard_normal(4000)
    result = identify(x, _through(truth, x) + 0.03 * rng.standard_normal(len(x)))
    found = np.pad(result.weights, (0, len(truth)))
    return Section(
        "Identify a system",
        "White noise drives a resonator of 12 taps, whose output is measured in noise."
        " identify() picks the number of taps on held-out samples and learns them.",
        {
            "taps chosen": result.filter.n_taps,
            "largest error in a tap": np.abs(found - np.pad(truth, (0, len(result.weights)))).max(),
            "NMSE (dB)": result.nmse_db,
            "NMSE of the best fixed filter (dB)": result.wiener_nmse_db or 0.0,
        },
        plot_identification(result),
    )


def cancelling(rng: np.random.Generator) -> Section:
    rate = 500
    time = np.arange(10 * rate) / rate
    phase = time * 1.2 % 1
    waves = [
        (0.12, 0.2, 0.025),
        (-0.15, 0.37, 0.01),
        (1.0, 0.4, 0.01),
        (-0.25, 0.43, 0.01),
        (0.3, 0.68, 0.04),
    ]
    heart = np.sum([top * np.exp(-0.5 * ((phase - at) / width) ** 2) for top, at, width in waves], axis=0)
    pickup = 2 * np.sin(2 * np.pi * 50 * time) + rng.standard_normal(len(time))
    primary = heart + _through(_resonance(6), pickup)
    result = cancel(as_signal(primary, rate=rate), pickup)
    assert result.cleaned is not None
    return Section(
        "Cancel noise",
        "A simulated heartbeat lies under mains hum and broadband noise. A second sensor hears only the"
        " interference, and cancel() removes what that explains.",
        {
            "power removed (dB)": result.reduction_db,
            "signal-to-noise ratio before (dB)": -nmse_db(primary - heart, heart),
            "signal-to-noise ratio after the first second (dB)": -nmse_db(
                (result.cleaned - heart)[rate:], heart[rate:]
            ),
        },
        plot_cancellation(result),
    )


def convergence(rng: np.random.Generator) -> Section:
    x = _through(0.9 ** np.arange(100), rng.standard_normal(4000))
    d = _through(_resonance(16), x) + 0.01 * rng.standard_normal(len(x))
    errors = {type(f).__name__: f.process(x, d).error for f in (NLMS(16), RLS(16))}
    early = {f"{name}: MSE of samples 200 to 400": np.mean(e[200:400] ** 2) for name, e in errors.items()}
    return Section(
        "Compare filters",
        "On coloured input, NLMS slows down as the eigenvalue spread grows. RLS does not.",
        {"eigenvalue spread": theory.eigenvalue_spread(x, 16), "minimum MSE": theory.wiener(x, d, 16).min_mse}
        | early,
        plot_learning_curves(errors, window=50),
    )


def forecasting(rng: np.random.Generator) -> Section:
    series = [0.1, 0.1]
    for _ in range(1200):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    result = forecast(series + 0.005 * rng.standard_normal(len(series)))
    return Section(
        "Forecast a series",
        "The Hénon map is chaotic, and here it is measured in noise. forecast() chooses between linear and"
        " kernel filters on the first three quarters, and is scored on the last.",
        {
            "test MSE": result.test_mse,
            "MSE of linear least squares": result.baselines["linear"],
            "MSE of repeating the last sample": result.baselines["persistence"],
            "share of samples within the 95% interval": result.coverage[0],
        },
        plot_forecast(result),
    )
