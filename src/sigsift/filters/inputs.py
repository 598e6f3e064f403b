"""Lining up the signals of a job, finding the part that has the most to teach, and going through them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike, check_outputs, require_suffix
from sigsift.errors import InputError
from sigsift.io.signal import BLOCK, Signal, as_signal, join_channels, require_in_step
from sigsift.io.sinks import SUFFIXES
from sigsift.metrics import energy

EXCERPT = 1 << 17  # samples
MAX_CHANNELS = 256

Signals = Signal | ArrayLike | Sequence[Signal]
Progress = Callable[[float], object]


def line_up(inputs: Signals, name: str, other: str, rate: float | None) -> Signal:
    """One signal with the channels of all the inputs, at the rate of `other`."""
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Signal):
        x = join_channels(inputs, other, rate)
    else:
        x = join_channels([as_signal(inputs, name)], other, rate)  # type: ignore[arg-type]
    if x.n_channels > MAX_CHANNELS:
        shape = x.n_samples, x.n_channels
        raise InputError(f"{x.name}: has shape {shape}, as (n, channels); {MAX_CHANNELS} channels at most")
    return x


def pair_notes(x: Signal, d: Signal, consequence: str) -> list[str]:
    """What the user should know of two signals. A tail of a few samples goes without saying."""
    require_in_step(x, d)
    notes = list(dict.fromkeys(x.notes + d.notes))
    if abs(x.n_samples - d.n_samples) > max(32, d.n_samples // 100):
        lengths = f"{x.name} has {x.n_samples:,} samples and {d.name} has {d.n_samples:,}"
        notes.append(f"{lengths}; {consequence}." + ("" if x.rate and d.rate else " Are their rates equal?"))
    return notes


def check_output(output: PathLike | None, *inputs: Signal) -> None:
    """Refuse, before the work, a file that a job could not stream to."""
    if output is not None:
        require_suffix(output, SUFFIXES)
        check_outputs([output], [path for signal in inputs for path in signal.paths])


def walk(signal: Signal, progress: Progress | None, size: int = BLOCK) -> Iterator[tuple[int, int]]:
    """The start and stop of each block. The share that is done is reported after each."""
    for start, stop in signal.spans(size):
        yield start, stop
        if progress:
            progress(stop / signal.n_samples)


def add_energies(totals: np.ndarray, stretch: int, start: int, *blocks: np.ndarray) -> None:
    """totals[i, k] sums |block i|² over the kth `stretch` of a signal. The blocks begin at `start`."""
    edges = np.maximum(np.arange(-(start % stretch), len(blocks[0]), stretch), 0)
    for total, block in zip(totals, blocks, strict=True):
        total[start // stretch :][: len(edges)] += np.add.reduceat(np.abs(block) ** 2, edges)


def find_excerpt(x: Signal, d: Signal) -> tuple[int, int]:
    """The stretch in which x is loudest while d is not silent."""
    n, step = min(x.n_samples, d.n_samples), EXCERPT // max(8, x.n_channels)
    spans = [(start, min(start + step, n)) for start in range(0, n, step)]
    inputs, desired = np.array([[energy(signal.read(*span)) for span in spans] for signal in (x, d)])
    for signal, energies in (x, inputs), (d, desired):
        if not energies.max() < 1e190:
            raise InputError(f"{signal.name}: its samples are too large; rescale them to below 1e90")
    if not inputs.any():
        raise InputError(f"{x.name}: is all zeros, so there is nothing to learn from it")
    scores = np.sqrt(inputs) * np.sqrt(np.minimum(desired, desired.mean() / 4))
    start = step * int(np.convolve(scores, np.ones(min(8, len(scores))), "valid").argmax())
    return start, min(start + 8 * step, n)
