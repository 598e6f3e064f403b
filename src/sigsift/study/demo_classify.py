"""The demo's section on classifiers."""

import numpy as np

from sigsift.classify import classify
from sigsift.plot.classify import plot_comparison
from sigsift.plot.report import Section


def classifying(rng: np.random.Generator) -> Section:
    kinds = rng.integers(0, 3, 900)
    phases = rng.uniform(0, 2 * np.pi, len(kinds))
    X = rng.normal(0, 0.3, (len(kinds), 6))
    X[:, :2] += (1.2 * kinds * [np.cos(phases), np.sin(phases)]).T
    result = classify((X, np.array(["off", "weak", "strong"])[kinds]), width=16)
    return Section(
        "Choose a classifier",
        "A simulated carrier is off, weak or strong, at a random phase, and four more columns are noise."
        " No line separates rings. classify() finds that out by cross-validation, and keeps the network.",
        {f"test error of {score.name} (%)": 100 * (score.test_error or 0) for score in result.scores}
        | {"leaks found": len(result.leaks)},
        plot_comparison(result),
    )
