"""A worked study: how RLS follows a sudden change, by its forgetting and by its number of taps."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigsift.filters import RLS, theory
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study.data import FIR, IIR, LEVEL, System, measured, settled, simulated
from sigsift.study.taps import lengths_around

FORGETTING = 1, 0.99, 0.98, 0.95, 0.4
CHANGES = {
    "FIR": ("a built-in system of 5 taps that all change half way", FIR, ([0.2, 0.3, -0.4, 0, 0.25], [1])),
    "IIR": ("a built-in system whose feedback weakens half way", IIR, ([1], [1, -0.45, 0.05])),
}


def study_tracking(x: Any = None, d: Any = None, n_taps: int | None = None, seed: int = 0) -> list[Section]:
    """The signals are as in `study_taps`. Without them, an FIR and an IIR system change."""
    if system := measured(x, d):
        return _sections("", system, system.length(n_taps))
    rng, sections = np.random.default_rng(seed), []
    for kind, (name, *parts) in CHANGES.items():
        system = simulated(name, rng, *parts)
        sections += _sections(f", {kind}", system, system.length(n_taps or {"FIR": 5, "IIR": 15}[kind]))
    return sections


def _find_change(system: System, n: int) -> int:
    """Least squares from each end gives the error of every split into two fixed filters."""
    rows = sliding_window_view(np.pad(system.x, (n - 1, 0)), n)
    ahead, back = (
        np.abs(RLS(n, 1, regressors=True).process(rows[::way], system.d[::way]).error) ** 2 for way in (1, -1)
    )
    ahead[: 4 * n] = back[: 4 * n] = 0  # the first guesses are wild, and their sum would drown the rest
    edge = len(rows) // 8
    return edge + 1 + int((np.cumsum(ahead)[:-1] + np.cumsum(back)[-2::-1])[edge:-edge].argmin())


def _sections(suffix: str, system: System, n: int) -> list[Section]:
    change = _find_change(system, n)
    parts = [
        replace(system, x=system.x[part], d=system.d[part]) for part in (slice(change), slice(change, None))
    ]
    old, new = (theory.wiener(part.x, part.d, n) for part in parts)
    tap, every = int(np.abs(new.weights - old.weights).argmax()), 1 + len(system.d) // 50_000
    rows, curves, tracks = [], {}, {}
    for forgetting in FORGETTING:
        model = system.filters(n, forgetting)["RLS"]
        result, (samples, history) = system.run(model), system.tracks(model, every)
        later = history[change // every :]
        to_old, to_new = (np.linalg.norm(later - fit.weights, axis=1) for fit in (old, new))
        excess = n * (1 - forgetting) / (1 + forgetting)
        rows.append(
            {
                "forgetting": forgetting,
                "MSE before, in theory (dB)": system.db(parts[0].least(n) * (1 + excess)),
                "MSE before (dB)": system.db(settled(result.error[:change])),
                "half way after, in theory": change if forgetting == 1 else np.log(0.5) / np.log(forgetting),
                "half way after": every * (1 + np.argmax(to_new < to_old)) if any(to_new < to_old) else None,
                "MSE after (dB)": system.db(settled(result.error[change:])),
            }
        )
        near = np.abs(samples - change - 100) < 200
        curves[f"λ = {forgetting}"] = system.curve(result.error)
        tracks[f"λ = {forgetting}"] = samples[near], history[near, tap].real
    ends = np.real([old.weights[tap], new.weights[tap]])
    limits = tuple(np.sort(ends) + np.array([-0.5, 0.5]) * np.ptp(ends)) if np.ptp(ends) else None
    truth = {"Wiener": (change + np.array([-100, 0, 0, 300]), ends.repeat(2))}
    both = (old.min_mse * change + new.min_mse * (len(system.d) - change)) / len(system.d)
    gain = system.db(theory.wiener(system.x, system.d, n).min_mse) - system.db(both)
    by_forgetting = Section(
        f"Forgetting{suffix}",
        f"{system.origin} Two fixed filters fit best if they meet at sample {change:,}, where they leave"
        f" {gain:.1f} dB less error than one; near 0 dB would mean that nothing changes. RLS weighs a sample"
        " of age k by λᵏ, so its weights are half way to new ones after ln ½ / ln λ samples; with λ = 1,"
        " only after as many as came before. The price is an excess error of taps·(1 − λ)/(1 + λ) times the"
        " least. Both rules need a steady input and a memory, 1/(1 − λ), of well over the number of taps.",
        {"taps": n, "sample of the change": change, "gain of two fixed filters over one (dB)": gain},
        plot_panels(
            Panel("Learning curves", "sample", LEVEL, curves),
            Panel(f"Tap {tap} around the change", "sample", "weight", tracks, truth, ylim=limits),
        ),
        [Table(f"RLS by its forgetting{suffix}; times are in samples", rows)],
    )
    return [by_forgetting, _by_length(suffix, system, parts, lengths_around(n))]


def _by_length(suffix: str, system: System, parts: list[System], lengths: list[int]) -> Section:
    rows, panels, change = {n: {"taps": n} for n in lengths}, [], len(parts[0].d)
    for n in lengths:
        rows[n]["Wiener minimum"] = system.db(parts[1].least(n))
    for name in "LMS", "RLS":
        curves = {}
        for n in lengths:
            error = system.run(system.filters(n, 0.99)[name]).error
            curves[f"{n} tap{'s' * (n > 1)}"] = system.curve(error)
            rows[n][name] = system.db(settled(error[change:]))
        panels.append(Panel(name, "sample", LEVEL, curves))
    return Section(
        f"Number of taps{suffix}",
        "LMS has a safe step, and RLS has λ = 0.99. A change shows in the error only as far as it rises"
        " above what the filter is too short to model anyway.",
        {},
        plot_panels(*panels, share_y=True),
        [Table(f"MSE of the last half after the change, in dB{suffix}", list(rows.values()))],
    )
