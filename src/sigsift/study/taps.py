"""A worked study: LMS and RLS with too few, enough and too many taps."""

from typing import Any

import numpy as np

from sigsift.filters import theory
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study.data import FLOOR_DB, LEVEL, System, settled, system_or_fir

SHARES = 0.2, 0.4, 1, 1.6  # of the system's length: for 5 taps, 1, 2, 5 and 8


def study_taps(x: Any = None, d: Any = None, n_taps: int | None = None, seed: int = 0) -> list[Section]:
    """x and d are arrays or FILE:NAME; without them the system is built in. `n_taps` is its length."""
    system = system_or_fir(x, d, seed)
    length = system.length(n_taps)
    return [_learning(system, length), _spare_taps(system, length)]


def lengths_around(length: int) -> list[int]:
    return sorted({int(np.ceil(share * length)) for share in SHARES})


def compare_lengths(system: System, lengths: list[int]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A table's row for each length, and each filter's learning curve at each."""
    rows: list[dict[str, Any]] = []
    curves: dict[str, Any] = {"LMS": {}, "RLS": {}}
    for n in lengths:
        rows.append({"taps": n, "Wiener minimum": system.db(system.least(n))})
        for name, model in system.filters(n).items():
            error = system.run(model).error
            rows[-1][name], curves[name][n] = system.db(settled(error)), system.curve(error)
    return rows, curves


def curve_panels(rows: list[dict[str, Any]], curves: dict[str, Any]) -> list[Panel]:
    named = {f"{row['taps']} tap{'s' * (row['taps'] > 1)}": row for row in rows}
    minima = {label: row["Wiener minimum"] for label, row in named.items()}
    return [
        Panel(name, "sample", LEVEL, {label: own[row["taps"]] for label, row in named.items()}, minima)
        for name, own in curves.items()
    ]


def _learning(system: System, length: int) -> Section:
    rows, curves = compare_lengths(system, lengths_around(length))
    return Section(
        "Learning curves",
        f"{system.origin} Each curve is the squared error, averaged over 200 samples or more. Its dashed"
        " line is the Wiener minimum, the least error that any fixed filter of that length has on the last"
        " half. What too few taps cannot model stays as error, however long they learn. On steady signals"
        " RLS settles at the minimum, and LMS, which is given a safe step, a few tenths of a dB above it. On"
        " others, such as speech, a filter that keeps adapting can get below it. Levels stop at"
        f" {FLOOR_DB:g} dB.",
        {"taps taken as the system's length": length},
        plot_panels(*curve_panels(rows, curves), share_y=True),
        [Table("MSE of the last half, in dB of the output's power", rows)],
    )


def _spare_taps(system: System, length: int) -> Section:
    n_taps, every = 4 * length, 1 + len(system.d) // 2000
    best = theory.wiener(system.x, system.d, n_taps).weights
    weights, panels, reach = {"Wiener": best}, [], 1.4 * np.abs(best).max()
    for name, model in system.filters(n_taps).items():
        samples, history = system.tracks(model, every)
        weights[name] = history[-1]
        late = samples > (1.5 * n_taps if name == "RLS" else 0)  # with fewer samples, its guesses are wild
        tracks = {f"tap {k}": (samples[late], track.real) for k, track in enumerate(history[late].T)}
        panels.append(Panel(name, "sample", "weight", tracks, log="x", ylim=(-reach, reach)))
    rows = [{"tap": k} | {name: own[k].real for name, own in weights.items()} for k in range(min(length, 20))]
    return Section(
        "Spare taps",
        f"The filters now have {n_taps} taps, {n_taps - length} of them beyond the system's length. A tap"
        " that the system lacks goes to zero, as far as the noise allows, so spare taps cost time and a"
        " little error, but cause no bias. Where the Wiener filter's own spare weights are large, the system"
        " is longer than it was taken to be.",
        {f"largest spare weight: {name}": np.abs(own[length:]).max() for name, own in weights.items()},
        plot_panels(*panels),
        [Table("The first weights at the end" + " (real parts)" * np.iscomplexobj(best), rows)],
    )
