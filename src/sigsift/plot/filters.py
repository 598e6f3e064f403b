"""Figures of identification and cancelling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sigsift.plot.figures import AFTER, BEFORE, literal, moving_power, new_figure

if TYPE_CHECKING:
    from sigsift.filters import Cancellation, Identification, Prediction, Preview

MOST_TRACKS = 20
DETAIL = 1500  # samples in a close-up


def plot_identification(result: Identification) -> Figure:
    """The learning curve and, if linear, the weights' tracks and the impulse and frequency responses."""
    model, history = result.filter, result.weight_history
    if history is None:
        figure, axes = new_figure([["curve"]], 4)
    else:
        figure, axes = new_figure([["curve", "tracks"], ["impulse", "frequency"]], 7)
    figure.suptitle(f"{type(model).__name__}, {model.n_taps} taps: NMSE {result.nmse_db:.1f} dB")
    samples = np.linspace(0, result.n_samples, len(result.learning_curve))
    axes["curve"].plot(samples, _levels(result.learning_curve, 300), color=AFTER, linewidth=1)
    axes["curve"].set(title="Learning curve", xlabel="sample", ylabel="squared error (dB)")
    if history is None:
        return figure

    weights = model.weights.reshape(model.n_taps, -1)
    part = " (real part)" if np.iscomplexobj(weights) else ""
    tracks = np.concatenate([[0 * model.weights], history]).reshape(-1, weights.size)
    largest = np.sort(np.argsort(-np.abs(weights.ravel()))[:MOST_TRACKS])
    axes["tracks"].plot(np.arange(len(tracks)) * result.record_every, tracks[:, largest].real, linewidth=1)
    if reach := np.abs(tracks[len(tracks) // 10 :, largest]).max():  # the first guesses can be wild
        low, high = axes["tracks"].get_ylim()
        axes["tracks"].set_ylim(max(low, -1.5 * reach), min(high, 1.5 * reach))
    which = f"The {MOST_TRACKS} largest weights" if weights.size > MOST_TRACKS else "Weights"
    axes["tracks"].set(title=which + part, xlabel="sample")

    size, denominator = max(1024, 4 * model.n_taps), np.ones(1)
    if result.feedback is not None:
        denominator, inputs = np.append(1, -result.feedback), result.weights.reshape(model.n_taps, -1)
        weights = _recursive_response(inputs, denominator)
    numerators = result.weights.reshape(model.n_taps, -1).T
    for channel, (taps, numerator) in enumerate(zip(weights.T, numerators, strict=True)):
        color = f"C{channel}" if weights.shape[1] > 1 else AFTER
        if len(taps) <= 64:
            axes["impulse"].vlines(np.arange(len(taps)), 0, taps.real, color=color, linewidth=1)
        style = "o" if len(taps) <= 64 else "-"
        axes["impulse"].plot(
            taps.real, style, color=color, markersize=4, linewidth=0.8, label=f"input {channel}"
        )
        if part:
            axes["impulse"].plot(taps.imag, "x" if len(taps) <= 64 else ":", color=color, label="imaginary")
        gain = np.abs(np.fft.fft(numerator, size)) ** 2 / (np.abs(np.fft.fft(denominator, size)) ** 2 + 1e-30)
        _draw_spectrum(axes["frequency"], gain, model.sample_rate, bool(part), color)
    if (part or weights.shape[1] > 1) and weights.shape[1] <= 10:
        axes["impulse"].legend()
    axes["impulse"].margins(x=0.04)
    axes["impulse"].xaxis.set_major_locator(MaxNLocator(integer=True))
    axes["impulse"].set(title="Impulse response", xlabel="tap")
    axes["frequency"].set(title="Frequency response", ylabel="gain (dB)")
    return figure


def plot_cancellation(result: Cancellation) -> Figure:
    """The first channel before and after: whole, close up, and as spectra."""
    figure = _compare(result.preview, "Before", "After")
    figure.suptitle(f"Power reduced by {result.reduction_db:.1f} dB")
    return figure


def plot_prediction(result: Prediction) -> Figure:
    """The input's first channel and the output: whole, close up, and as spectra."""
    return _compare(result.preview, "Input", "Output")


def _compare(preview: Preview, before: str, after: str) -> Figure:
    figure, axes = new_figure([[before, before], [after, after], ["detail", "spectra"]], 8)
    unit, label = preview.rate or 1, "time (s)" if preview.rate else "sample"
    is_complex = bool(preview.excerpt.imag.any())
    for row, (name, color) in enumerate([(before, BEFORE), (after, AFTER)]):
        axes[name].plot(*preview.outline(row), color=color, linewidth=0.7)
        axes[name].set(title=name + " (real part)" * is_complex, xlabel=label)
        samples = preview.excerpt[row]
        shown = np.arange(len(samples))[-min(DETAIL, len(samples) // 4 + 1) :]
        axes["detail"].plot((preview.span[0] + shown) / unit, samples.real[shown], color=color, linewidth=0.9)
        _draw_spectrum(axes["spectra"], _welch(samples), preview.rate, is_complex, color, name.lower())
    axes["detail"].set(title="Close-up", xlabel=label)
    axes["spectra"].set(title="Spectra", ylabel="power (dB)")
    axes["spectra"].legend()
    return figure


def plot_learning_curves(errors: Mapping[str, np.ndarray], window: int = 200) -> Figure:
    """The moving average of each named error's square."""
    figure, axes = new_figure([["curves"]], 4)
    for name, error in errors.items():
        samples, power = moving_power(error, window)
        axes["curves"].plot(samples, _levels(power, 300), label=literal(name), linewidth=1.2)
    axes["curves"].set(xlabel="sample", ylabel="squared error (dB)")
    axes["curves"].legend()
    return figure


def _recursive_response(numerators: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    from scipy.signal import lfilter

    return lfilter([1], denominator, np.pad(numerators, ((0, 50), (0, 0))), axis=0)


def _levels(power: np.ndarray, depth: float) -> np.ndarray:
    """In dB, no more than `depth` below the peak."""
    return 10 * np.log10(np.maximum(power, power.max() * 10 ** (-depth / 10) + 1e-300))


def _welch(samples: np.ndarray) -> np.ndarray:
    size = min(len(samples), max(16, min(4096, len(samples) // 8)))
    window = np.hanning(size + 2)[1:-1]
    segments = np.lib.stride_tricks.sliding_window_view(samples - samples.mean(), size)[:: size // 2 + 1]
    return np.mean(np.abs(np.fft.fft(segments * window)) ** 2, axis=0) / np.sum(window**2)


def _draw_spectrum(
    axes: Axes, power: np.ndarray, rate: float | None, two_sided: bool, color: str, label: str = ""
) -> None:
    frequencies = np.fft.fftshift(np.fft.fftfreq(len(power), 1 / (rate or 1)))
    shown = two_sided | (frequencies >= 0)
    levels = _levels(np.fft.fftshift(power), 150)
    axes.plot(frequencies[shown], levels[shown], color=color, label=label, linewidth=1)
    axes.set_xlabel("frequency (Hz)" if rate else "frequency (cycles a sample)")
