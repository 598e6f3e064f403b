"""The figure of modulation classifiers under test."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigsift.plot.figures import BEFORE, draw_confusion, literal, new_figure

if TYPE_CHECKING:
    from sigsift.radio.evaluation import Evaluation, Score

_MOST_MATRICES, _MOST_CLASSES = 4, 40


def plot_evaluation(result: "Evaluation") -> Figure:
    """Accuracy by SNR and by class, the loss curves, and the confusion matrices of the first four models."""
    scores, first = result.scores, result.scores[0]
    drawn = {"snr": first.by_snr, "loss": any(score.history for score in scores)}
    curves = [name for name, is_wanted in drawn.items() if is_wanted]
    rows: list[list[Any]] = [[curves[0], curves[-1]]] if curves else []
    rows.append(["class", "class"])
    count = min(len(scores), _MOST_MATRICES)
    rows += [[str(i), str(i + 1) if i + 1 < count else "."] for i in range(0, count, 2)]
    figure, axes = new_figure(rows, 4.3 * len(rows))
    for index, score in enumerate(scores):
        colour = f"C{index}" if index + 1 < len(scores) else BEFORE
        if "snr" in axes:
            axes["snr"].plot(list(score.by_snr), _percent(score.by_snr), ".-", color=colour)
        if score.history:
            _draw_losses(axes["loss"], score, colour)
        places = np.arange(len(score.by_class)) + 0.8 * ((index + 0.5) / len(scores) - 0.5)
        label = f"{literal(score.name)}: {score.accuracy:.1%}"
        axes["class"].bar(places, _percent(score.by_class), 0.8 / len(scores), color=colour, label=label)
        if index < count:
            draw_confusion(axes[str(index)], score.confusion, result.classes, score.name, as_percent=True)
    if "snr" in axes:
        axes["snr"].axhline(100 / len(first.by_class), color="black", linestyle=":", label="chance")
        axes["snr"].set(title="Accuracy by SNR", xlabel="SNR (dB)", ylabel="accuracy (%)", ylim=(0, 101))
        axes["snr"].legend(frameon=False)
    if len(names := [literal(name, 20) for name in first.by_class]) <= _MOST_CLASSES:
        axes["class"].set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 90))
    axes["class"].set(title="Accuracy by class", ylabel="accuracy (%)", ylim=(0, 101))
    axes["class"].grid(False, axis="x")
    figure.legend(
        *axes["class"].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    return figure


def _percent(accuracies: dict[Any, float]) -> list[float]:
    return [100 * accuracy for accuracy in accuracies.values()]


def _draw_losses(panel: Axes, score: "Score", colour: str) -> None:
    whole = [row for row in score.history if not row["epoch"] % 1]  # a few batches' loss is only noise
    for key, style, rows in ("validation_loss", ".-", score.history), ("loss", "--", whole):
        panel.plot([row["epoch"] for row in rows], [row[key] for row in rows], style, color=colour, lw=1.1)
    panel.set(title="Loss in validation, and dashed in training", xlabel="epoch", ylabel="cross-entropy")
