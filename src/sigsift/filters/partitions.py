"""A long filter cut into partitions of one block each, which filter by overlap-save (Soo and Pang, 1990).

Row p · channels + c of an array belongs to partition p of channel c. A spectrum has shape (2, width):
real parts, then imaginary ones.
"""

from typing import NamedTuple

import numpy as np

from sigsift.filters.packs import PACK, get, put
from sigsift.filters.spectra import complexes, forward, inverse, n_bins, reals, samples
from sigsift.jit import inline, subroutine
from sigsift.simd import Array, clear, copy, like, power, scale

GROUP = 4  # rows that are constrained together: the FFT takes four in about the time of two
ROTA = 5  # each block constrains one group in so many
TAPER = 32  # a block's error fades in and out over one part in so many


class Partitions(NamedTuple):
    n_taps: int
    block: int
    bins: int
    width: int  # the bins, and zeros up to whole packs
    weights: Array  # a spectrum a row
    inputs: Array  # the same, of past frames, in a ring
    found: Array  # the spectra of the last block's error and output
    spare: Array  # two spectra of scratch
    spectra: Array  # (GROUP, width), complex: scratch for the FFT
    times: Array  # (GROUP, 2 · block): the same
    frames: Array  # (channels, 2 · block): the last block of input, then the present one
    desired: Array  # the present block
    energies: Array  # of the newer half of each frame in the ring
    neglect: Array  # the squared changes since each group was constrained
    end: int  # bytes of the state that all these take


@subroutine
def partitions(work: Array, n_taps: int, block: int, channels: int) -> Partitions:
    rows, bins = (n_taps + block - 1) // block * channels, n_bins(block, work)
    width = (bins + PACK - 1) // PACK * PACK
    weights, at = reals(work, 0, (rows, 2, width))
    inputs, at = reals(work, at, (rows, 2, width))
    found, at = reals(work, at, (2, 2, width))
    spare, at = reals(work, at, (2, 2, width))
    spectra, at = complexes(work, at, (GROUP, width))
    times, at = samples(work, at, (GROUP, 2 * block))
    frames, at = samples(work, at, (channels, 2 * block))
    desired, at = samples(work, at, (block,))
    energies, at = reals(work, at, (rows,))
    neglect, at = reals(work, at, ((rows + GROUP - 1) // GROUP,))
    arrays = weights, inputs, found, spare, spectra, times, frames, desired, energies, neglect
    return Partitions(*((n_taps, block, bins, width) + arrays + ((at + 63) // 64 * 64,)))  # noqa: RUF005


@inline
def newest(f: Partitions, number: int) -> int:
    """Where the ring starts in block `number`: row r of the weights meets its row `ring_row(f, newest, r)`."""
    return -number * len(f.frames) % len(f.inputs)


@inline
def ring_row(f: Partitions, first: int, row: int) -> int:
    return first + row if first + row < len(f.inputs) else first + row - len(f.inputs)


@subroutine
def estimate(f: Partitions, first: int) -> None:
    """Put the frames into the ring, and leave the present block's output in the second half of times[0]."""
    for channel in range(len(f.frames)):
        forward(f.frames[channel : channel + 1], f.spectra, f.inputs[first + channel :])
        f.energies[first + channel] = power(f.frames[channel][f.block :])
    y = f.spare[0]
    clear(y[0])
    clear(y[1])
    for row in range(len(f.weights)):
        x, w = f.inputs[ring_row(f, first, row)], f.weights[row]
        for k in range(0, f.width, PACK):
            put(y, k, get(y, k) + get(x, k) * get(w, k))
    inverse(f.spare[:1], f.spectra, f.times)


@subroutine
def find_error(f: Partitions, n_spectra: int) -> None:
    """After `estimate`: the spectrum of the error and, if two are asked for, of the output.

    Without the taper, a block's edges would fill the bands that the signals leave empty with
    the same leakage in all of them, which passes for evidence.
    """
    estimated, error, output = f.times[0][f.block :], f.times[1], f.times[2]
    for i in range(f.block):
        error[i] = output[i] = 0
    error, output, edge = error[f.block :], output[f.block :], f.block // TAPER
    for i in range(f.block):
        error[i], output[i] = f.desired[i] - estimated[i], estimated[i]
    for i in range(2 * edge):
        at, ramp = i // 2 if i % 2 else f.block - 1 - i // 2, (i // 2 + 0.5) / edge
        ramp *= ramp * (3 - 2 * ramp)
        error[at], output[at] = scale(error[at], ramp), scale(output[at], ramp)
    forward(f.times[1 : 1 + n_spectra], f.spectra, f.found)


@subroutine
def finish_block(f: Partitions) -> None:
    """Zero the taps past each partition's end, which would wrap round, in the groups that most need it.

    Doing so everywhere in each block would take most of the time, to gain about 0.1 dB.
    """
    for _ in range((len(f.neglect) + ROTA - 1) // ROTA):
        worst = 0
        for group in range(len(f.neglect)):
            worst = group if f.neglect[group] > f.neglect[worst] else worst
        if not f.neglect[worst]:
            break
        f.neglect[worst], rows = 0, f.weights[worst * GROUP :][:GROUP]
        inverse(rows, f.spectra, f.times)
        for row in range(len(rows)):
            first_tap = (worst * GROUP + row) // len(f.frames) * f.block
            clear(f.times[row][min(f.block, f.n_taps - first_tap) :])
        forward(f.times[: len(rows)], f.spectra, rows)
    for channel in range(len(f.frames)):
        copy(f.frames[channel], f.frames[channel][f.block :])
        clear(f.frames[channel][f.block :])


@subroutine
def blur(values: Array, target: Array, decay: float, share: float) -> None:
    """Add `values` to `target`, with a share of each spread over its neighbours, as a block's edges do."""
    keep, fade, spread = like(1 - share, values), like(decay, values), like(share / 2 * (1 - decay), values)
    last = len(values) - 1
    below, above = values[0] / like(1 - decay, values), values[last] / like(1 - decay, values)
    for i in range(len(values)):
        up, down = np.uintp(i), np.uintp(last - i)
        target[up] += keep * values[up] + spread * below
        target[down] += spread * above
        below, above = fade * below + values[up], fade * above + values[down]


def read_taps(f: Partitions, weights: Array) -> Array:
    """Any number of copies of `f.weights` as (copies, n_taps, channels), newest tap first."""
    parts = weights.reshape(-1, len(f.weights) // len(f.frames), len(f.frames), 2, f.width)[..., : f.bins]
    transform = np.fft.ifft if np.iscomplexobj(f.times) else np.fft.irfft
    times = transform(parts[..., 0, :] + 1j * parts[..., 1, :], 2 * f.block)[..., : f.block]
    return times.swapaxes(2, 3).reshape(len(parts), parts.shape[1] * f.block, len(f.frames))[:, : f.n_taps]


def write_taps(f: Partitions, taps: Array) -> None:
    padded = np.pad(taps, ((0, -len(taps) % f.block), (0, 0))).reshape(-1, f.block, len(f.frames))
    spectra = np.fft.fft(padded.swapaxes(1, 2).reshape(-1, f.block), 2 * f.block)[:, : f.bins]
    f.weights[:, :, : f.bins] = np.stack([spectra.real, spectra.imag], axis=1)


def forget_input(f: Partitions) -> None:
    f.inputs[:] = f.frames[:] = f.desired[:] = f.energies[:] = 0
