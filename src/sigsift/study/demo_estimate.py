"""The demo's linear model."""

import numpy as np

from sigsift.plot.linear import plot_linear_fit
from sigsift.plot.report import Section
from sigsift.regression import estimate


def estimation(rng: np.random.Generator) -> Section:
    phase = 2 * np.pi * 0.013 * np.arange(1000)
    waves = {f"{wave.__name__} {k}f": wave(k * phase) for k in (1, 2, 3) for wave in (np.sin, np.cos)}
    A, truth = np.column_stack(list(waves.values())), np.array([3, -2, 0.4, 0, -0.1, 0.2])
    y = A @ truth + rng.uniform(-0.5, 0.5, len(A))
    squares, minimax = (estimate(A, y, noise, names=list(waves)) for noise in ("gaussian", "uniform"))
    return Section(
        "Estimate a linear model",
        "A tone and two harmonics are measured by a dithered converter, whose noise is uniform."
        " estimate() finds their amplitudes. Told the kind of noise, it uses the minimax fit, which beats"
        " least squares.",
        {
            "RMS error of least squares": np.sqrt(np.mean((squares.coef - truth) ** 2)),
            "RMS error of the minimax fit": np.sqrt(np.mean((minimax.coef - truth) ** 2)),
            "RMS error that the minimax fit predicts": np.sqrt(np.mean(minimax.stderr**2)),
        },
        plot_linear_fit(minimax),
    )
