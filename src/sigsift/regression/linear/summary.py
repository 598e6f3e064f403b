"""A fit, for programs and for people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sigsift.regression.linear.fit import LinearFit

SHOWN = 40  # coefficients, in all
_CRITERIA = {"gaussian": "least squares", "laplace": "least absolute error", "uniform": "least maximum error"}


def summarise(
    fit: LinearFit, targets: Sequence[str] | None = None, level: float = 0.95
) -> tuple[dict[str, Any], list[str]]:
    """The keys of a JSON object, in which NaN is None, and the lines of a table."""
    first, bounds, errors = int(fit.has_intercept), fit.interval(level), fit.unknowns_stderr
    numbers = {"coef": fit.coef, "stderr": fit.stderr, "noise_std": fit.noise_std, "r2": fit.r2}
    numbers |= {"intercept": fit.intercept if first else None, "intercept_stderr": fit.intercept_stderr}
    numbers |= {"lower": bounds and bounds.lower[..., first:], "upper": bounds and bounds.upper[..., first:]}
    has_bound = fit.efficiency is not None and fit.stderr is not None
    numbers["cramer_rao"] = fit.efficiency * fit.stderr**2 if has_bound else None  # type: ignore[operator]
    facts: dict[str, Any] = {
        k: None if v is None else np.where(np.isfinite(v), v, np.array(None)) for k, v in numbers.items()
    }
    facts |= {"terms": fit.terms, "level": level, "noise": fit.noise, "method": fit.method, "dof": fit.dof}

    names = ["intercept"] * first + fit.terms
    columns = {"estimate": (fit.unknowns, 10)}
    if bounds and errors is not None and np.isfinite(errors).all():
        columns |= {
            "std. error": (errors, 4),
            f"{100 * level:g}% from": (bounds.lower, 6),
            "to": (bounds.upper, 6),
        }
    added = "" if first else "; no intercept was added"
    lines = [f"{fit.noise.capitalize()} noise: {_CRITERIA[fit.noise]}, by {fit.method}{added}"]
    stds, r2 = np.atleast_1d(fit.noise_std, fit.r2)
    sides = min(len(stds), 8)
    shown = SHOWN // sides
    for side in range(sides):
        cells = [["", *(name[:40] for name in names[:shown])]]
        for title, (values, digits) in columns.items():
            cells.append([title, *(f"{v:.{digits}g}" for v in np.atleast_2d(values)[side, :shown])])
        widths = [max(map(len, column)) for column in cells]
        lines += [f"{targets[side] if targets else side}:"] * (len(stds) > 1)
        for name, *row in zip(*cells, strict=True):
            lines.append(
                f"  {name:{widths[0]}}"
                + "".join(c.rjust(w + 3) for c, w in zip(row, widths[1:], strict=True))
            )
        lines += [f"  ... {len(names) - shown:,} more: see --json"] * (len(names) > shown)
        if fit.dof:
            lines.append(
                f"Noise deviation {stds[side]:.6g} on {fit.dof:,} degrees of freedom, R² {r2[side]:.6g}"
            )
    return facts, lines + [f"... {len(stds) - sides:,} more right-hand sides: see --json"] * (
        len(stds) > sides
    )


def estimate_columns(
    fit: LinearFit, targets: Sequence[str] | None = None, level: float = 0.95, with_errors: bool = True
) -> dict[str, Any]:
    """A table with a row for each unknown, for `write_table`. Without errors, it holds only the estimates."""
    parts = {"estimate": fit.unknowns}
    if with_errors and (bounds := fit.interval(level)) and fit.unknowns_stderr is not None:
        parts |= {"stderr": fit.unknowns_stderr, "lower": bounds.lower, "upper": bounds.upper}
    columns: dict[str, Any] = {"term": ["intercept"] * fit.has_intercept + fit.terms} if with_errors else {}
    if fit.unknowns.ndim == 1:
        return columns | parts
    sides = enumerate(targets or map(str, range(len(fit.unknowns))))
    return columns | {f"{part} {name}": values[i] for i, name in sides for part, values in parts.items()}
