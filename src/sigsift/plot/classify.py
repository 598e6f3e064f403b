"""The figures of a table's singular values, a ridge path, and a comparison of classifiers."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sigsift.plot.figures import AFTER, BEFORE, POINTS, draw_confusion, literal, new_figure

if TYPE_CHECKING:
    from sigsift.classify import Comparison, RidgePath, Spectrum

_MOST_NAMES = 10


def plot_spectrum(result: "Spectrum") -> Figure:
    """The singular values, and the rows along the first two principal components."""
    figure, axes = new_figure([["values", "components"]], 4.5)
    _draw_spectrum(axes["values"], axes["components"], result)
    return figure


def plot_ridge_path(result: "RidgePath") -> Figure:
    """The errors against the norm of the weights."""
    figure, axes = new_figure([["path"]], 4.5)
    _draw_path(axes["path"], result)
    return figure


def plot_comparison(result: "Comparison") -> Figure:
    """The errors, the confusion matrix and the spectrum, and any ridge path and loss curves."""
    paths = [score.model.path_ for score in result.scores if hasattr(score.model, "path_")]
    trained = [score for score in result.scores if hasattr(score.model, "loss_curve_")]
    extras = ["path"] * len(paths) + ["loss"] * bool(trained)
    mosaic = [["errors", "confusion"], ["values", "components"], *[(2 * extras)[:2]] * bool(extras)]
    figure, axes = new_figure(mosaic, 3.6 * len(mosaic))
    _draw_errors(axes["errors"], result)
    draw_confusion(axes["confusion"], result.confusion, result.classes, result.best.name)
    _draw_spectrum(axes["values"], axes["components"], result.spectrum)
    if paths:
        _draw_path(axes["path"], paths[0])
    for score in trained:
        curves = {score.name: score.model.loss_curve_}
        if hasattr(score.model, "validation_curve_"):
            curves["network, validation"] = score.model.validation_curve_
        for name, curve in curves.items():
            axes["loss"].loglog(np.arange(len(curve)) + 1, np.maximum(curve, 1e-8), label=name)
        axes["loss"].set(title="Loss", xlabel="step of descent, or round of the network")
        axes["loss"].legend(frameon=False)
    return figure


def _draw_errors(panel: Axes, result: "Comparison") -> None:
    places = np.arange(len(result.scores))
    panel.plot(
        [100 * s.cv_error for s in result.scores], places, "x", color="black", label="cross-validation"
    )
    if result.n_test:
        low, high = 100 * np.array([score.interval for score in result.scores]).T
        panel.hlines(places + 0.2, low, high, color=AFTER)
        errors = 100 * np.array([score.test_error for score in result.scores])
        panel.plot(errors, places + 0.2, "o", color=AFTER, label="test, with its 95% interval")
    panel.set_yticks(places, [score.name + " (kept)" * (score is result.best) for score in result.scores])
    panel.set(xlabel="error (%)", ylim=(len(places) - 0.4, -0.5))
    panel.margins(x=0.05)
    panel.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def _draw_spectrum(values: Axes, components: Axes, result: "Spectrum") -> None:
    shown = np.maximum(result.singular_values, 1e-16 * result.singular_values[0] + 1e-300)
    values.semilogy(np.arange(len(shown)) + 1, shown, ".-", color=AFTER)
    values.set(title="Singular values", xlabel="rank")
    values.xaxis.set_major_locator(MaxNLocator(integer=True))

    points, shares = np.pad(result.scores[:, :2], ((0, 0), (0, 1))), np.append(result.explained, 0)
    labels = np.zeros(len(points)) if result.labels is None else result.labels
    for label in (classes := np.unique(labels)):
        own = points[labels == label][: max(1, POINTS // len(classes))]
        components.plot(own[:, 0], own[:, 1], ".", markersize=4, alpha=0.6, label=literal(label, 20))
    components.set(xlabel=f"first ({shares[0]:.0%} of the variance)", ylabel=f"second ({shares[1]:.0%})")
    components.set_title("Principal components")
    if 1 < len(classes) <= _MOST_NAMES:
        components.legend(markerscale=2, fontsize="small")


def _draw_path(panel: Axes, path: "RidgePath") -> None:
    order = np.argsort(path.alphas)
    norms = np.maximum(path.weight_norms[order], 1e-12)
    panel.semilogx(norms, 100 * path.training_errors[order], ".-", color=BEFORE, label="training")
    panel.semilogx(norms, 100 * path.loo_errors[order], ".-", color=AFTER, label="leave-one-out")
    panel.set(title="Ridge path", xlabel="norm of the weights, as λ falls", ylabel="error (%)")
    panel.tick_params(which="minor", labelbottom=False)
    panel.legend(frameon=False)
