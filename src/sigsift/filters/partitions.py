"""A long filter cut into partitions of one block each, which filter by overlap-save (Soo and Pang, 1990).

Row p · channels + c of an array belongs to partition p of channel c. A spectrum has shape (2, width):
real parts, then imaginary ones.
"""

from typing import NamedTuple

import numpy as np

from sigsift.filters.packs import PACK, get, put
from sigsift.filters.spectra import complexes, forward, move, n_bins, reals, samples, to_spectra, to_times
from sigsift.jit import inline, subroutine
from sigsift.simd import Array, clear, copy, like, power, scale

GROUP = 4  # rows that are constrained together: the FFT takes four in about the time of two
ROTA = 7  # each block constrains at least one row in so many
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
    neglect: Array  # the squared changes since each row was constrained
    chosen: Array  # (GROUP,): scratch for row numbers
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
    neglect, at = reals(work, at, (rows,))
    chosen, at = reals(work, at, (GROUP,))
    arrays = weights, inputs, found, spare, spectra, times, frames, desired, energies, neglect, chosen
    return Partitions(*((n_taps, block, bins, width) + arrays + ((at + 63) // 64 * 64,)))  # noqa: RUF005


@inline
def newest(f: Partitions, number: int) -> int:
    """Where the ring starts in block `number`. Row r of the weights meets its `ring_row(f, newest, r)`."""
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
    move(f.spectra[0], y)
    to_times(f.spectra, f.times[:1])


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
    """Zero the taps past a partition's end, which wrap round, and make room for the next block.

    Doing so everywhere would take most of the time, to gain about 0.1 dB. The first partition's would reach
    into the future, so they always go. The other rows are dealt into hands, and each hand's neediest goes.
    """
    rows, channels = len(f.weights), len(f.frames)
    turns = min((channels + (rows - channels + ROTA - 1) // ROTA + GROUP - 1) // GROUP * GROUP, rows)
    for start in range(0, turns, GROUP):
        times = f.times[: turns - start]
        for i in range(len(times)):
            neediest = start + i
            for row in range(neediest, rows if neediest >= channels else 0, max(turns - channels, 1)):
                neediest = row if f.neglect[row] > f.neglect[neediest] else neediest
            f.chosen[i], f.neglect[neediest] = neediest, 0
            move(f.spectra[i], f.weights[neediest])
        to_times(f.spectra, times)
        for i in range(len(times)):
            clear(times[i][min(f.block, f.n_taps - int(f.chosen[i]) // channels * f.block) :])
        to_spectra(times, f.spectra)
        for i in range(len(times)):
            move(f.weights[int(f.chosen[i])], f.spectra[i])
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
