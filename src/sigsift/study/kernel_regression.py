"""A worked study: what the bandwidth, the kernel and the stored points do to a Nadaraya-Watson fit."""

from typing import Any

import numpy as np

from sigsift.io import Frame, read_table
from sigsift.kernels import WEIGHTINGS, Custom
from sigsift.plot import plot_regression
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.regression import KernelRegression, Regression, regress
from sigsift.study.data import built_in_table

MOST_ROWS, NOISE_STD = 3000, 0.1
KERNELS = {
    name: WEIGHTINGS[name] for name in ["gaussian", "cauchy", "picard", "uniform", "triangle", "cosine"]
}
KERNELS |= {f"epanechnikov{power}": WEIGHTINGS[f"epanechnikov{power}"] for power in (1, 2, 3)}
VARIANTS: dict[str, dict[str, Any]] = {
    "one bandwidth for each column": {},
    "one for all standardised columns": {"bandwidth_type": "shared"},
    "one for each stored point, K(r/h)/h": {"bandwidth_type": "point"},
    "one for each stored point, K(r/h)": {"bandwidth_type": "point", "scaled": False},
    "powers 1 and 2: K(u + u²)": {"powers": [1, 2]},
    "chosen by leave-one-out": {"bandwidth": "cv"},
    "local lines (degree 1)": {"degree": 1},
}


def study_kernel_regression(
    table: Any = None, target: Any = None, drop: Any = None, seed: int = 0, jobs: int | None = None
) -> list[Section]:
    """`table`, a file or a Frame, and the other arguments are as in `regress`."""
    rng = np.random.default_rng(seed)
    if table is None:
        frame, target = _surfaces(rng), target or ["wave", "peak"]
        origin = (
            f"In this built-in table two targets depend on x1 and x2, in noise of deviation {NOISE_STD}, and"
            " not on x3."
        )
    else:
        frame = table if isinstance(table, Frame) else read_table(table)
        origin = f"The table is {frame.name}." + f" {MOST_ROWS:,} random rows are used." * (
            len(frame) > MOST_ROWS
        )
        frame = frame.take(np.sort(rng.permutation(len(frame))[:MOST_ROWS]))
    result = regress(frame, target, drop=drop or (), degree=0, bandwidth="validation", seed=seed, jobs=jobs)
    sections = [_fit(result, origin, NOISE_STD if table is None else None), _bandwidth(result)]
    return [*sections, _choices(result), _reduction(result, rng)]


def _surfaces(rng: np.random.Generator) -> Frame:
    x1, x2, x3 = rng.uniform(0, 1, (3, 1000))
    wave = np.sin(6 * x1) * x2
    peak = 2 * np.exp(-((x1 - 0.5) ** 2 + (x2 - 0.5) ** 2) / 0.02)
    targets = np.array([wave, peak]) + NOISE_STD * rng.standard_normal((2, len(x1)))
    return built_in_table({"x1": x1, "x2": 100 * x2, "x3": x3, "wave": targets[0], "peak": targets[1]})


def _refit(result: Regression, rows: Any = None, **changes: Any) -> KernelRegression:
    """The same model with other parameters, on the stored rows or on some of them."""
    X, y, checked = result.inputs, result.outputs.to_numpy(), result.parts["validation"].rows
    rows = result.parts["stored"].rows if rows is None else rows
    model = KernelRegression(**result.model.get_params() | changes)
    judges = {"X_val": X[checked], "y_val": y[checked]} if str(model.bandwidth) == "validation" else {}
    return model.fit(X[rows], y[rows], **judges)


def _scores(result: Regression, model: KernelRegression) -> dict[str, float]:
    X, y = result.inputs, result.outputs.to_numpy()
    return {f"{name} R²": model.score(X[part.rows], y[part.rows]) for name, part in result.parts.items()}


def _fit(result: Regression, origin: str, noise_std: float | None) -> Section:
    model, test, rows = result.model, result.parts["test"], []
    standard = model.predict(result.inputs[test.rows], standardized=True).reshape(len(test.rows), -1)
    for t, name in enumerate(result.outputs.columns):
        truth = (test.truth[:, t] - model.y_mean_[t]) / model.y_scale_[t]
        rows.append({"target": name} | {f"{part} R²": scores[name] for part, scores in result.r2.items()})
        if noise_std:
            rows[-1]["test R² of the true function"] = 1 - noise_std**2 / test.truth[:, t].var()
        rows[-1]["test RMS error"] = np.sqrt(np.mean((test.estimate - test.truth)[:, t] ** 2))
        rows[-1]["in deviations"] = np.sqrt(np.mean((standard[:, t] - truth) ** 2))
    columns = [
        {"column": name, "bandwidth": width, "adds nothing": "yes" if is_idle else "no"}
        for name, width, is_idle in zip(model.input_names(), model.bandwidth_, model.irrelevant_, strict=True)
    ]
    return Section(
        "The fit",
        " ".join([origin, *result.notes])
        + " Each estimate is a mean of the stored rows, weighted by a Gaussian of their distance. Rows are"
        " split 60/20/20, and only the stored ones set the standardisation. The bandwidths follow the"
        " gradient of the validation MSE, so of the three scores only the test's is free of choices made on"
        " its rows.",
        {f"{name} rows": len(part.rows) for name, part in result.parts.items()},
        plot_regression(result),
        [Table("Scores", rows), Table("Bandwidths, in each column's units", columns)],
    )


def _bandwidth(result: Regression) -> Section:
    model, factors = result.model, np.geomspace(1 / 8, 8, 13)
    is_numeric = np.array([levels is None for levels in model.levels_])
    fits = (_refit(result, bandwidth=model.bandwidth_ * np.where(is_numeric, f, 1)) for f in factors)
    scores = [_scores(result, fit) for fit in fits]
    lines = {name[:-3]: (factors, [max(1 - s[name], 1e-4) for s in scores]) for name in scores[0]}
    return Section(
        "Bandwidth",
        "All numeric bandwidths h are multiplied by one factor. In theory, for d columns that matter, the"
        " squared bias grows as h⁴ and the variance falls as 1/(rows·hᵈ), so the error on unseen rows has a"
        " valley. The stored rows cannot show it: a narrow kernel merely returns their own values.",
        {
            f"best factor on the {name} rows": factors[np.argmin(errors)]
            for name, (_, errors) in lines.items()
        },
        plot_panels(Panel("", "bandwidth over the chosen one", "1 − R²", lines, log="xy")),
    )


def _efficiency(kernel: Any) -> float:
    """Epanechnikov's √(∫u²K)·∫K² over this kernel's, for ∫K = 1."""
    u = np.linspace(-40, 40, 80_001)
    k = kernel([0], u)[0]
    k = k / np.trapezoid(k, u)
    has_variance = k[0] < 1e-9
    return has_variance * 3 / 5**1.5 / (np.sqrt(np.trapezoid(u**2 * k, u)) * np.trapezoid(k**2, u))


def _choices(result: Regression) -> Section:
    tricube = Custom(lambda a, b: max(1 - abs(a[0] - b[0]) ** 3, 0) ** 3)
    kernels: list[dict[str, Any]] = [
        {"kernel": name, "efficiency in theory": _efficiency(kernel)}
        | _scores(result, _refit(result, kernel=kernel))
        for name, kernel in (KERNELS | {"your own: tricube": tricube}).items()
    ]
    variants = [
        {"bandwidths": name} | _scores(result, _refit(result, **own)) for name, own in VARIANTS.items()
    ]
    tested = [row["test R²"] for row in kernels]
    return Section(
        "Kernels and kinds of bandwidth",
        "Each row has bandwidths tuned for it. In theory the kernel hardly matters: its efficiency, in one"
        " column, is the share of its rows with which Epanechnikov's would do as well. Cauchy's tails are the"
        f" exception, since they have no variance. Here the kernels' test R² lies from {min(tested):.3f} to"
        f" {max(tested):.3f}. The validation rows flatter what was tuned on them; judge by the test rows.",
        {},
        tables=[Table("Kernels", kernels), Table("Kinds of bandwidth, with a Gaussian kernel", variants)],
    )


def _reduction(result: Regression, rng: np.random.Generator) -> Section:
    stored, bandwidth, rows = result.parts["stored"].rows, result.model.bandwidth_, []
    for share in 0, 0.25, 0.5, 0.75, 0.9:
        reduced = _refit(result, bandwidth=bandwidth, reduce=share)
        count = max(len(reduced.support_), 2)
        chance = [_refit(result, rng.choice(stored, count, False), bandwidth=bandwidth) for _ in range(5)]
        rows.append(
            {"share dropped": share, "points kept": len(reduced.support_)}
            | {"least useful dropped": _scores(result, reduced)["test R²"]}
            | {"random ones dropped": np.mean([_scores(result, model)["test R²"] for model in chance])}
        )
    lines = {
        key: ([row["share dropped"] for row in rows], [row[key] for row in rows]) for key in [*rows[0]][2:]
    }
    return Section(
        "Fewer stored points",
        "A prediction's cost grows with the stored points. Reduction drops those that lie closest to another"
        " point, which inherits their weight. It is set beside the mean of five random choices of as many"
        " points, all with the same bandwidths.",
        {},
        plot_panels(Panel("", "share of the points dropped", "test R²", lines)),
        [Table("Test R²", rows)],
    )
