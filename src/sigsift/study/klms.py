"""A worked study: kernel LMS predicts a series, beside the baselines that it has to beat."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigsift.errors import InputError
from sigsift.filters import KLMS, KRLS, KRLST, LMS, QKLMS, RLS
from sigsift.filters.forecaster import as_series
from sigsift.kernels import Gaussian
from sigsift.metrics import decibels
from sigsift.plot.figures import moving_power
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.regression import estimate
from sigsift.study.data import nearest_power_of_ten, one_channel, require_usable

LAGS, WIDTHS, STEPS = (5, 10), (0.1, 0.5, 1), (0.01, 0.1, 0.5, 1)  # widths are in a unit near the range
SHORTEST, MOST_TRAINING, MOST_TEST, MOST_RIDGE = 100, 3000, 10_000, 800  # samples


def study_klms(series: Any = None, test: Any = None, seed: int = 0) -> list[Section]:
    """Each is an array or FILE:NAME. Without `test`, what follows the training samples is held out."""
    if series is None and test is not None:
        raise InputError("a test series needs a series to learn from")
    train = _mackey_glass(np.random.default_rng(seed)) if series is None else _read(series, 2 * SHORTEST)
    count = min(MOST_TRAINING, len(train) // (2 if test is None else 1))
    train, later = train[:count], (train[count:] if test is None else _read(test, SHORTEST))[:MOST_TEST]
    require_usable(train, "the training part of the series")
    unit = nearest_power_of_ten(np.ptp(train))
    level = train.mean() if abs(train.mean()) > 2 * np.ptp(train) else 0  # the filters have no constant term
    train, later = train - level, later - level

    grid = []
    for lags, width, step in product(LAGS, WIDTHS, STEPS):
        model = KLMS(lags, step, kernel=Gaussian(width * unit), regressors=True)
        X, y = windows(train, lags)
        model.process(X[: (cut := 3 * len(y) // 4)], y[:cut])
        row = {"lags": lags, "width": width * unit, "step": step}
        row["validation MSE"] = _mse(y[cut:] - model.apply(X[cut:]))
        model.process(X[cut:], y[cut:])
        grid.append(row | {"test MSE": _score(model.apply, later, lags)})
    panels = [
        Panel(
            f"{lags} lags",
            "step",
            "test MSE",
            _by_width(grid, lags),
            {"last sample": _mse(np.diff(later))},
            log="xy",
        )
        for lags in LAGS
    ]
    origin = "A built-in Mackey-Glass series" if series is None else "The series"
    settings = Section(
        "Width and step",
        f"{origin} is predicted one step ahead from its last samples. KLMS learns once from {len(train):,}"
        f" samples, and is then frozen and tested on {len(later):,} others. No window holds its own target,"
        " or is padded with zeros. A narrow kernel says little about windows that it has not seen, and a"
        " small step needs many samples. The validation MSE is that of the last quarter of the training"
        " samples, before any of them is learnt; it alone chooses the settings below.",
        {},
        plot_panels(*panels, share_y=True),
        [Table("KLMS with a Gaussian kernel", grid)],
    )
    return [settings, _baselines(train, later, grid, unit), _online(later, _best(grid))]


def windows(series: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray]:
    """Each run of `lags` samples, and the sample that follows it."""
    return sliding_window_view(series[:-1], lags), series[lags:]


def _read(source: Any, shortest: int) -> np.ndarray:
    signal = one_channel(source, "the series")
    if signal.n_samples < shortest:
        raise InputError(f"{signal.name}: {signal.n_samples} samples are too few; this needs {shortest}")
    return as_series(signal.read(0, min(signal.n_samples, MOST_TRAINING + MOST_TEST)), signal.name)


def _mackey_glass(rng: np.random.Generator) -> np.ndarray:
    x = list(rng.uniform(0.5, 1.3, 30))
    for _ in range(6 * 3100):
        x.append(0.9 * x[-1] + 0.2 * x[-30] / (1 + x[-30] ** 10))
    return np.array(x[::6][-3000:]) + 0.005 * rng.standard_normal(3000)


def _mse(error: np.ndarray) -> float:
    return float(np.mean(error**2))


def _score(predict: Any, series: np.ndarray, lags: int) -> float:
    X, y = windows(series, lags)
    return _mse(y - predict(X))


def _best(rows: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return min(rows, key=lambda row: row["validation MSE"])


def _by_width(grid: list[dict[str, Any]], lags: int) -> dict[str, Any]:
    rows = [row for row in grid if row["lags"] == lags]
    return {
        f"width {row['width']:g}": (STEPS, [r["test MSE"] for r in rows if r["width"] == row["width"]])
        for row in rows
    }


def _kernel_ridge(X: np.ndarray, y: np.ndarray, unit: float) -> Any:
    """Its predictions, with the width and penalty of the least leave-one-out error."""
    fits, mean = [], y.mean()
    for kernel in map(Gaussian, unit * np.geomspace(0.25, 16, 7)):
        values, vectors = np.linalg.eigh(kernel(X, X))
        for penalty in np.geomspace(1e-11, 1, 12):
            weights = vectors @ (vectors.T @ (y - mean) / (values + penalty))
            fits.append((_mse(weights / (vectors**2 @ (1 / (values + penalty)))), kernel, weights))
    _, kernel, weights = min(fits, key=lambda fit: fit[0])
    return lambda rows: mean + kernel(rows, X) @ weights


def _baselines(train: np.ndarray, test: np.ndarray, grid: list[dict[str, Any]], unit: float) -> Section:
    rows: dict[str, dict[str, Any]] = {}
    for lags in LAGS:
        (X, y), chosen = windows(train, lags), _best(row for row in grid if row["lags"] == lags)
        lms = LMS(lags, min(0.01 / unit**2, 2 * LMS.safe_step(X, y, 1)), regressors=True)
        lms.process(X, y)
        models = {
            "LMS": lms.apply,
            "repeating the last sample": lambda rows: rows[:, -1],
            "linear least squares": estimate(X, y, minimum_norm=True).predict,
            "kernel ridge": _kernel_ridge(X[-MOST_RIDGE:], y[-MOST_RIDGE:], unit),
        }
        scores = {name: _score(predict, test, lags) for name, predict in models.items()}
        for name, mse in ({"KLMS": chosen["test MSE"]} | scores).items():
            rows.setdefault(name, {"model": name})[f"{lags} lags"] = mse
    least = {name: min(row[f"{lags} lags"] for lags in LAGS) for name, row in rows.items()}
    winners = [name for name in least if least[name] < least["KLMS"]]
    verdict = f"is beaten by: {', '.join(winners)}" if winners else "beats them all"
    return Section(
        "Baselines",
        "A small error means little until it is set beside simple rivals. Kernel ridge solves exactly for the"
        " kind of model that KLMS approaches in one pass; its width and penalty are chosen by leave-one-out"
        f" on at most {MOST_RIDGE} training samples. On this series, KLMS {verdict}.",
        {},
        tables=[Table("Test MSE", list(rows.values()))],
    )


def _online(series: np.ndarray, chosen: dict[str, Any]) -> Section:
    lags, kernel = chosen["lags"], Gaussian(chosen["width"])
    filters = {
        "linear RLS": RLS(lags, regressors=True),
        "KLMS": KLMS(lags, chosen["step"], kernel=kernel, regressors=True),
        "QKLMS": QKLMS(lags, chosen["step"], kernel=kernel, regressors=True),
        "KRLS": KRLS(lags, max_centres=200, kernel=kernel, regressors=True),
        "KRLST": KRLST(lags, kernel=kernel, regressors=True),
    }
    rows, curves, start = [], {}, min(1000, len(series) // 2)
    for name, model in filters.items():
        samples, power = moving_power(error := model.process(*windows(series, lags)).error)
        curves[name] = samples, decibels(power)
        rows.append(
            {"filter": name, "weights": len(model.weights), "MSE (dB)": float(decibels(_mse(error[start:])))}
        )
    return Section(
        "Learning online",
        "New filters predict each test sample and then learn it, all with the lags and width that suited"
        " KLMS. KLMS stores every sample. QKLMS merges those that lie close, and the two kernel RLS filters"
        " solve least squares on a bounded dictionary.",
        {"lags": lags, "width": chosen["width"], "step": chosen["step"]},
        plot_panels(Panel("", "sample", "MSE (dB)", curves)),
        [Table(f"After the first {start:,} samples", rows)],
    )
