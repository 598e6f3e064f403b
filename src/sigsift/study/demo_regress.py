"""The demo's section on kernel regression."""

import numpy as np

from sigsift.plot.figures import new_figure
from sigsift.plot.regress import draw_curve
from sigsift.plot.report import Section
from sigsift.regression.kernel import KernelRegression


def smoothing(rng: np.random.Generator) -> Section:
    x = rng.uniform(0, 1, (800, 1))
    truth = np.sqrt(x * (1 - x))[:, 0] * np.sin(2.4 * np.pi / (x[:, 0] + 0.2))
    y = truth + 0.1 * rng.standard_normal(len(x))
    titles = {"column": "one bandwidth", "point": "a bandwidth for each point"}
    figure, axes = new_figure([list(titles)], 4)
    figures = {}
    for kind, title in titles.items():
        model = KernelRegression(degree=1, bandwidth_type=kind).fit(x, y)
        draw_curve(axes[kind], model, x, y)
        axes[kind].set_xlabel(title)
        figures[f"MSE against the true curve, with {title}"] = float(np.mean((model.predict(x) - truth) ** 2))
    return Section(
        "Fit a curve",
        "A chirp is measured in noise of variance 0.01. KernelRegression chooses its bandwidth by"
        " leave-one-out. One is too wide on the left and too narrow on the right. Many suit both.",
        figures,
        figure,
    )
