"""The figures of a drone detector's training, and of a scan."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from sigsift.plot.figures import AFTER, BEFORE, new_figure

if TYPE_CHECKING:
    from sigsift.drones import Scan, Training

_COLOURS = {"drone": "#c62828", "other": AFTER, "unfamiliar": BEFORE}
_MOST_FLOWS = 12


def plot_training(result: "Training") -> Figure:
    """Each held-out window's two distances, over the regions of the three verdicts."""
    figure, axes = new_figure([["map"]], 6)
    panel, radius, margin = axes["map"], result.model.radius, result.model.margin
    edge = 1.05 * max([1.5 * radius * margin, *(part.distances.max() for part in result.held_out)])
    corner = radius / margin
    regions = {
        "drone": [(0, 0), (radius, radius * margin), (radius, edge), (0, edge)],
        "other": [(0, 0), (corner, radius), (edge, radius), (edge, 0)],
    }
    for label, outline in regions.items():
        panel.fill(*np.transpose(outline), color=_COLOURS[label], alpha=0.1, label=f"called {label}")
        if parts := [part.distances for part in result.held_out if part.label == label]:
            panel.plot(*np.vstack(parts).T, ".", color=_COLOURS[label], alpha=0.6, label=f"labelled {label}")
    panel.set(xlabel="distance to the nearest drone", ylabel="distance to the nearest other traffic")
    panel.set(xlim=(0, edge), ylim=(0, edge))
    figure.suptitle("Held-out windows; those on white are unfamiliar")
    panel.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return figure


def plot_scan(result: "Scan") -> Figure:
    """The scores of the most drone-like flows over time, and their windows by verdict."""
    figure, axes = new_figure([["scores"], ["counts"]], 7)
    flows, scores, bars = result.flows[:_MOST_FLOWS], axes["scores"], axes["counts"]
    start = min((flow.start for flow in flows), default=0)
    for flow in flows:
        ends, values = np.transpose(flow.history)
        scores.plot(ends - start, values, ".-", color=_COLOURS[flow.verdict], markersize=3, linewidth=0.8)
        if flow.time_to_detection is not None:
            scores.axvline(
                flow.start - start + flow.time_to_detection, color=_COLOURS["drone"], linestyle=":"
            )
    scores.axhline(0.5, color="black", linestyle="--", linewidth=0.8)
    scores.set(xlabel="time (s)", ylabel="score", ylim=(-0.03, 1.03))
    scores.set_title("Windows above 0.5 are a drone's; a dotted line marks each detection")

    left = np.zeros(len(flows))
    for verdict, colour in _COLOURS.items():
        counts = [flow.counts[verdict] for flow in flows]
        bars.barh(range(len(flows)), counts, left=left, color=colour, label=verdict)
        left += counts
    bars.set_yticks(range(len(flows)), [" and ".join(flow.stations) for flow in flows])
    bars.set(xlabel="windows", ylim=(max(len(flows), 1) - 0.5, -0.5))
    if flows:
        bars.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return figure
