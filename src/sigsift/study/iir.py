"""A worked study: a system with feedback, modelled by taps alone and by taps with feedback."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from sigsift.checks import require_count
from sigsift.filters import identify, theory
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.study.data import IIR, LEVEL, System, measured, simulated
from sigsift.study.taps import compare_lengths, curve_panels

LONGEST, DRAWN = 15, (1, 2, 5, 15)  # taps


def study_iir(x: Any = None, d: Any = None, order: int = 2, seed: int = 0) -> list[Section]:
    """The signals are as in `study_taps`. `order` is the number of past outputs that are fed back."""
    require_count(order, "order", LONGEST)
    name = "the built-in system d[n] = x[n] + 0.95·d[n−1] − 0.15·d[n−2]"
    system = measured(x, d) or simulated(name, np.random.default_rng(seed), IIR)
    rows, curves = compare_lengths(system, list(range(1, LONGEST + 1)))
    without = Section(
        "Taps alone",
        f"{system.origin} Feedback makes an impulse response endless. A filter of N taps can model its first"
        " N samples, and the rest stays as error. For white input the Wiener minimum (dashed) is the energy"
        " of that rest, plus any noise, so each further tap gains as many dB as the response falls in a"
        " sample.",
        {"mean gain of a tap (dB)": (rows[0]["Wiener minimum"] - rows[-1]["Wiener minimum"]) / (LONGEST - 1)},
        plot_panels(*curve_panels([rows[n - 1] for n in DRAWN], curves), share_y=True),
        [Table("MSE of the last half, in dB of the output's power", rows)],
    )
    return [without, _feedback(system, order, rows)]


def _feedback(system: System, order: int, rows: list[dict[str, Any]]) -> Section:
    fit = identify(system.x, system.d, order, feedback=True)
    assert fit.feedback is not None
    response = lfilter(fit.weights, np.append(1, -fit.feedback), np.eye(1, 2 * LONGEST)[0]).real
    taps, lengths = theory.wiener(system.x, system.d, LONGEST).weights.real, [row["taps"] for row in rows]
    errors = {name: (lengths, [row[name] for row in rows]) for name in ("LMS", "RLS")}
    minimum, level = (
        [row["Wiener minimum"] for row in rows],
        system.db(10 ** (fit.nmse_db / 10) * system.power),
    )
    errors["with feedback"] = [1, LONGEST], [level, level]
    responses = {
        "with feedback": (range(len(response)), response),
        f"{LONGEST} taps": (range(LONGEST), taps),
    }
    weights = [
        {"k": k, "weight of x[n − k]": b.real, "weight of d[n − 1 − k]": a.real}
        for k, (b, a) in enumerate(zip(fit.weights, fit.feedback, strict=True))
    ]
    return Section(
        "With feedback",
        f"Given the last {order} outputs as further inputs, least squares has {2 * order} weights and an"
        " endless response of its own. Its error is that of one step ahead from the true past, an easier task"
        " than the other filters have. Noise in the measured output biases its weights.",
        {"MSE with feedback (dB)": level, f"least MSE of {LONGEST} taps (dB)": minimum[-1]},
        plot_panels(
            Panel("Error", "taps", LEVEL, errors, {"Wiener minimum": (lengths, minimum)}),
            Panel("Impulse response", "sample", "", responses),
        ),
        [Table("The model with feedback" + " (real parts)" * np.iscomplexobj(fit.weights), weights)],
    )
