"""The figure of echo cancelling."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from sigsift.plot.figures import AFTER, BEFORE, new_figure

if TYPE_CHECKING:
    from sigsift.echo import Echo


def plot_echo(result: "Echo") -> Figure:
    """The first microphone before and after, the ERLE over time, and the echo path."""
    figure, axes = new_figure([["sound"], ["erle"], ["path"]], 8)
    found = "no echo found"
    if result.delay is not None:
        found = f"delay {1000 * result.delay:.1f} ms, drift {result.drift_ppm:.0f} ppm"
    figure.suptitle(f"ERLE {result.erle_db:.1f} dB, {found}")
    for row, (name, color) in enumerate([("microphone", BEFORE), ("output", AFTER)]):
        axes["sound"].plot(*result.preview.outline(row), color=color, linewidth=0.7, label=name)
    axes["sound"].set(title="Sound", xlabel="time (s)")
    axes["sound"].legend(loc="upper right")
    axes["erle"].sharex(axes["sound"])
    axes["erle"].plot(*result.erle_curve, color=AFTER, linewidth=1.2)
    title = "ERLE: the microphone's power over the output's, which is near 0 dB while the near end talks"
    axes["erle"].set(title=title, xlabel="time (s)", ylabel="dB")
    lags, taps = result.echo_path
    for channel, color in zip(range(taps.shape[1]), (AFTER, "C1"), strict=False):
        path = taps[:, channel] if result.delay is not None else np.zeros(len(lags))
        axes["path"].plot(1000 * lags, path, color=color, linewidth=0.7, label=f"far channel {channel}")
    axes["path"].set(title="Echo path at the end", xlabel="delay (ms)")
    if taps.shape[1] > 1:
        axes["path"].legend()
    return figure
