"""A recording's spectrogram, with a labelled box around each signal."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from sigsift.plot.figures import new_figure

if TYPE_CHECKING:
    from sigsift.radio.recognition import Recognition

_BOXES, _LABELS = 500, 25  # of the strongest


def plot_recognition(result: "Recognition") -> Figure:
    figure, axes = new_figure("a", 5.5)
    panel, recording = axes["a"], result.recording
    rate = recording.rate or 1.0
    duration, band = recording.n_samples / rate, (0 if recording.is_real else -rate / 2, rate / 2)
    levels = 10 * np.log10(result.overview.T + 1e-12 * result.overview.max() + 1e-300)
    low, high = np.quantile(levels, [0.25, 0.9995])
    image = panel.imshow(
        levels,
        "Greys",
        aspect="auto",
        origin="lower",
        extent=(0, duration, *band),
        vmin=low,
        vmax=max(high, low + 15),
    )
    figure.colorbar(image, label="power in a bin (dB)", pad=0.01)
    names = list(dict.fromkeys(signal.modulation for signal in result.signals))
    written: list[tuple[float, float]] = []
    for signal in result.signals[:_BOXES]:
        colour, top = f"C{names.index(signal.modulation) % 10}", signal.offset + signal.bandwidth / 2
        margin = (band[1] - band[0]) / 150  # so that a box does not hide a narrow signal
        corner, height = (signal.start, top - signal.bandwidth - margin), signal.bandwidth + 2 * margin
        panel.add_patch(Rectangle(corner, signal.duration, height, fill=False, color=colour, linewidth=1.3))
        x, y = (
            min(signal.start / duration, 0.88),
            min((top + 2 * margin - band[0]) / (band[1] - band[0]), 0.96),
        )
        if len(written) < _LABELS and all(abs(x - a) > 0.12 or abs(y - b) > 0.045 for a, b in written):
            written.append((x, y))
            style = {"facecolor": colour, "edgecolor": "none", "pad": 1.5}
            text = f"{signal.modulation} {signal.confidence:.2f}"
            panel.text(
                x,
                y,
                text,
                transform=panel.transAxes,
                color="white",
                bbox=style,
                size=9,
                va="bottom",
                parse_math=False,
            )
    if len(result.signals) > len(written):
        keys = [Rectangle((0, 0), 1, 1, fill=False, color=f"C{index % 10}") for index in range(len(names))]
        figure.legend(keys, names, loc="outside lower center", ncols=7, frameon=False)
    panel.grid(False)
    panel.set(xlim=(0, duration), ylim=band, xlabel="time (s)", ylabel="frequency")
    if not recording.rate:
        panel.set(xlabel="sample", ylabel="cycles a sample")
    else:
        panel.yaxis.set_major_formatter(EngFormatter("Hz"))
        if recording.center:
            panel.set_ylabel(f"offset from {recording.center / 1e6:.9g} MHz")
    panel.set_title(recording.paths[0].name if recording.paths else "", parse_math=False)
    return figure
