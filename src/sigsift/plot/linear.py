"""The figure of a linear fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from sigsift.plot.figures import AFTER, BEFORE, literal, new_figure

if TYPE_CHECKING:
    from sigsift.regression.linear.fit import LinearFit

_POINTS = 4000


def plot_linear_fit(fit: "LinearFit", level: float = 0.95) -> Figure:
    """The coefficients with their intervals, and the residuals: those of the first right-hand side."""
    assert fit.y is not None and fit.residuals is not None, "a saved fit has no residuals"
    figure, axes = new_figure([["coef"] * 3, ["fit", "residuals", "noise"]], 7)
    first, is_complex = int(fit.has_intercept), fit.unknowns.dtype.kind == "c"
    coef, places, bounds = np.atleast_2d(fit.coef)[0], np.arange(len(fit.terms)), fit.interval(level)
    reach = np.atleast_2d(bounds.upper)[0, first:] - coef if bounds else np.nan * coef
    top, size = axes["coef"], 5 if len(coef) < 100 else 1.5
    for part, colour in [(np.real, AFTER), (np.imag, BEFORE)][: 1 + is_complex]:
        top.errorbar(
            places, part(coef), part(reach), fmt="o", color=colour, ms=size, lw=size / 4, label=part.__name__
        )
    top.axhline(0, color="black", linewidth=0.6)
    top.set(title=f"Coefficients, with {100 * level:g}% intervals", xlim=(-0.5, len(coef) - 0.5))
    if len(coef) <= 30:
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, fit.terms)) > 80 else {}
        top.set_xticks(places, [literal(term, 24) for term in fit.terms], **tilt)
    if is_complex:
        top.legend()

    y, residuals = (values.reshape(len(values), -1)[:, 0].real for values in (fit.y, fit.residuals))
    rows, real = np.arange(0, len(y), 1 + len(y) // _POINTS), " (real part)" * is_complex
    axes["fit"].plot((y - residuals)[rows], y[rows], ".", color=AFTER, markersize=4)
    axes["fit"].axline((y[0], y[0]), slope=1, color=BEFORE, linewidth=1)
    axes["fit"].set(title=f"Measured against fitted{real}", xlabel="fitted")
    axes["residuals"].plot(rows, residuals[rows], ".", color=AFTER, markersize=4)
    axes["residuals"].axhline(0, color=BEFORE, linewidth=1)
    axes["residuals"].set(title="Residuals", xlabel="row")
    axes["noise"].hist(residuals, int(np.clip(len(y) ** 0.5, 5, 60)), color=AFTER)
    axes["noise"].set(title="Their histogram", xlabel="residual")
    return figure
